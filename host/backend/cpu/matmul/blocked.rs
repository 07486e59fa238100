//! C += A B and C -= A B, a patch of C in registers at a time.

use std::array;

use arrayvec::ArrayVec;
use pulp::Arch;

use bytemuck::Zeroable;

use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::view::{Aligned, View, ViewMut, middle, pieces};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::subnormals;
use crate::base::threads::pool_size;

/// Whole patches cover a multiple of this, in either direction and for every vector width.
pub const WHOLE_PATCHES: usize = 48;

/// A is packed this many terms of this many patches at a time, which the L2 cache holds.
const DEPTH: usize = 128;
const PATCHES: usize = 4;

/// The multiply-adds that are worth offering to another thread.
const SHARED_WORK: usize = 1 << 23;

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Plus,
    Minus,
}

pub fn accumulate<T: Number>(c: ViewMut<'_, T>, sign: Sign, a: View<'_, T>, b: View<'_, T>) {
    if !c.view().is_column_major() {
        return accumulate(c.transposed(), sign, b.transposed(), a.transposed());
    }
    let ((m, n), depth) = (c.size(), a.size().1);
    assert!(a.size() == (m, depth) && b.size() == (depth, n));
    if (m * n).saturating_mul(depth) < SHARED_WORK || m.max(n) < 4 * WHOLE_PATCHES || pool_size().is_err() {
        dispatch(Arch::new(), Product { c, sign, a, b });
    } else if m > n {
        let i = middle(m, WHOLE_PATCHES);
        let [top, bottom] = c.split_rows(i);
        rayon::join(
            || subnormals::kept(|| accumulate(top, sign, a.block(0..i, 0..depth), b)),
            || subnormals::kept(|| accumulate(bottom, sign, a.block(i..m, 0..depth), b)),
        );
    } else {
        let j = middle(n, WHOLE_PATCHES);
        let [left, right] = c.split_columns(j);
        rayon::join(
            || subnormals::kept(|| accumulate(left, sign, a, b.block(0..depth, 0..j))),
            || subnormals::kept(|| accumulate(right, sign, a, b.block(0..depth, j..n))),
        );
    }
}

struct Product<'a, T> {
    c: ViewMut<'a, T>,
    sign: Sign,
    a: View<'a, T>,
    b: View<'a, T>,
}

impl<T: Number> Kernel<T> for Product<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        // The sums take three quarters of the registers. Three by four would spill from sixteen.
        if L::REGISTERS >= 32 { self.in_patches::<L, 3, 8>(lanes) } else { self.in_patches::<L, 2, 6>(lanes) }
    }
}

impl<T: Number> Product<'_, T> {
    /// With patches of `R` vectors by `C` columns.
    #[inline(always)]
    fn in_patches<L: Lanes<Number = T>, const R: usize, const C: usize>(self, lanes: L) {
        let Self { mut c, sign, a, b } = self;
        let ((m, n), height) = (c.size(), R * L::WIDTH);
        let mut packed = ArrayVec::<_, { DEPTH * PATCHES }>::new();
        for terms in pieces(a.size().1, DEPTH) {
            for rows in pieces(m, PATCHES * height) {
                let (a, mut c) = (a.block(rows.clone(), terms.clone()), c.block(rows.clone(), 0..n));
                packed.clear();
                for rows in pieces(rows.len(), height) {
                    let a = a.block(rows, 0..terms.len());
                    for k in 0..terms.len() {
                        packed.push(Aligned([L::Vector::zeroed(); R]));
                        let Aligned(column) = packed.last_mut().expect("just pushed");
                        a.gather(lanes, k, column);
                    }
                }
                if sign == Sign::Minus {
                    for Aligned(column) in &mut packed {
                        for vector in column {
                            *vector = lanes.neg(*vector);
                        }
                    }
                }

                for columns in pieces(n, C) {
                    let b = b.block(terms.clone(), columns.clone());
                    for (rows, a) in pieces(rows.len(), height).zip(packed.chunks(terms.len())) {
                        let c = c.block(rows.clone(), columns.clone());
                        match (rows.len().div_ceil(L::WIDTH), columns.len()) {
                            (1, _) => add_to_patch::<L, 1, C, R>(lanes, c, a, b),
                            (2, ..=4) => add_to_patch::<L, 2, 4, R>(lanes, c, a, b),
                            (2, _) => add_to_patch::<L, 2, C, R>(lanes, c, a, b),
                            _ => add_to_patch::<L, R, C, R>(lanes, c, a, b),
                        }
                    }
                }
            }
        }
    }
}

/// For a patch of `R` of the `PACKED` vectors by at most `C` columns. A narrow one repeats its last column.
#[inline(always)]
fn add_to_patch<L: Lanes, const R: usize, const C: usize, const PACKED: usize>(
    lanes: L,
    mut c: ViewMut<'_, L::Number>,
    a: &[Aligned<[L::Vector; PACKED]>],
    b: View<'_, L::Number>,
) {
    let (rows, width) = c.size();
    assert!(b.size() == (a.len(), width) && width > 0 && rows > (R - 1) * L::WIDTH);
    let columns: [usize; C] = array::from_fn(|j| j.min(width - 1));
    let mut sums = [[L::Vector::zeroed(); R]; C];
    for (sums, &j) in sums.iter_mut().zip(&columns) {
        for (r, sum) in sums.iter_mut().enumerate() {
            *sum = lanes.load(&c.column(j)[r * L::WIDTH..]);
        }
    }
    for (k, Aligned(terms)) in a.iter().enumerate() {
        for (sums, &j) in sums.iter_mut().zip(&columns) {
            // SAFETY: by the assertion, B has that row and that column.
            lanes.add_scaled(sums, terms, lanes.repeat(unsafe { b.get_unchecked(k, j) }));
        }
    }
    for (sums, &j) in sums.iter().zip(&columns) {
        for (r, &sum) in sums.iter().enumerate() {
            lanes.store(&mut c.column(j)[r * L::WIDTH..], sum);
        }
    }
}

#[test]
fn every_shape_of_patch_is_exact_on_small_integers() {
    /// The patch of a CPU with 32 registers, on any CPU.
    struct Large<'a>(Product<'a, f32>);
    impl Kernel<f32> for Large<'_> {
        #[inline(always)]
        fn run<L: Lanes<Number = f32>>(self, lanes: L) {
            self.0.in_patches::<L, 3, 8>(lanes);
        }
    }

    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut, clippy::useless_vec))]
    let mut arches = vec![Arch::Scalar, Arch::new()];
    #[cfg(target_arch = "x86_64")]
    arches.extend(pulp::x86::V3::try_new().map(Arch::V3));
    let numbers = |len: usize| (0..len).map(|i| (i * i % 11) as f32 - 5.0).collect::<Vec<_>>();
    for (m, depth, n) in (1..=WHOLE_PATCHES + 1)
        .map(|m| (m, 3, m % 19 + 1))
        .chain([(5, DEPTH + 1, 9), (PATCHES * WHOLE_PATCHES + 1, 2, 9)])
    {
        let (a, b) = (numbers(depth * m), numbers(depth * n));
        // A is transposed, and C has a gap after each column.
        let (a, b) =
            (View::column_major(&a, depth, m, depth).transposed(), View::column_major(&b, depth, n, depth));
        let expected =
            |(i, j)| if i == m { 1.0 } else { (0..depth).fold(1.0, |c, k| c - a.get(i, k) * b.get(k, j)) };
        for (arch, large) in arches.iter().flat_map(|&arch| [(arch, false), (arch, true)]) {
            let mut c = vec![1.0; (m + 1) * n];
            let product = Product { c: ViewMut::column_major(&mut c, m, n, m + 1), sign: Sign::Minus, a, b };
            if large {
                dispatch(arch, Large(product))
            } else {
                dispatch(arch, product)
            }
            let places = (0..n).flat_map(|j| (0..=m).map(move |i| (i, j)));
            assert!(places.map(expected).eq(c), "{arch:?}, large {large}: {m} x {depth} x {n}");
        }
    }
}
