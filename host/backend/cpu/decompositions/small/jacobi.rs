//! The SVD of a square matrix, by one-sided Jacobi: rotations V make the columns of A V orthogonal.
//!
//! Their lengths are the singular values. U is the Q of their QR, so it is orthonormal whatever the rank.

use arrayvec::ArrayVec;
use warpmat_kernels::abi::decomposition::LEVEL;
use warpmat_kernels::abi::scaling::power_of_two;

use super::arithmetic::Arithmetic;
use super::sort::sort_ascending;
use crate::backend::cpu::decompositions::Field;
use crate::backend::cpu::decompositions::householder::Product;
use crate::backend::cpu::decompositions::small::reflections;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::LARGEST_IN_LANES;

/// Five to fifteen are usual. Steeply graded rows take more.
pub(super) const MOST_SWEEPS: usize = 200;

pub(in crate::backend::cpu::decompositions) struct Orthogonalise<'a, T> {
    /// It is used up.
    pub a: &'a mut Tile<T>,
    pub values: &'a mut Tile<T>,
    /// U and V.
    pub vectors: Option<&'a mut [Tile<T>; 2]>,
    pub converged: &'a mut [bool],
}

impl<T: Field> Kernel<T> for Orthogonalise<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        // A, and V if it is wanted.
        let (mut rotated, mut u) = (ArrayVec::<_, 2>::new(), None);
        rotated.push(self.a.vectors(lanes));
        if let Some([left, right]) = self.vectors {
            u = Some(left.vectors(lanes));
            rotated.push(right.vectors(lanes));
            lanes.set_identity(&mut rotated[1]);
        }
        let negligible = negligible_length(lanes, &mut rotated[0]);
        let (mut turned, mut sweeps) = (lanes.splat(1.0), 0);
        while sweeps < MOST_SWEEPS && lanes.any(lanes.greater(turned, lanes.splat(0.0))) {
            turned = sweep(lanes, &mut rotated, negligible);
            sweeps += 1;
        }
        lanes.find_zeros(turned, self.converged);
        extract(lanes, &mut rotated, bytemuck::cast_slice_mut(self.values.values_mut()), u);
    }
}

/// The sorted values, and U if it is wanted, from the orthogonal columns of A V.
#[inline(always)]
pub(super) fn extract<L: Lanes<Number: Field>>(
    lanes: L,
    rotated: &mut [Vectors<'_, L::Vector>],
    values: &mut [L::Vector],
    mut u: Option<Vectors<'_, L::Vector>>,
) {
    for (j, value) in values.iter_mut().enumerate() {
        let column = rotated[0].column(j);
        *value = lanes.neg(lanes.sqrt(lanes.dot(column, column)));
    }
    sort_ascending(lanes, values, if u.is_some() { rotated } else { &mut [] });
    for value in values {
        *value = lanes.abs(*value);
    }
    if let Some(u) = &mut u {
        normalise(lanes, &mut rotated[0], u);
    }
}

/// Far below a rounding error of the smallest element that is not zero.
///
/// A dependent column shrinks with each sweep, and may never become orthogonal to the others.
#[inline(always)]
pub(super) fn negligible_length<L: Lanes<Number: Field>>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
) -> L::Vector {
    let mut smallest = lanes.splat(power_of_two(LEVEL));
    for j in 0..a.columns {
        for &element in &*a.column(j) {
            let size = lanes.abs(element);
            let is_smaller = lanes.greater(lanes.only(lanes.greater(smallest, size), size), lanes.splat(0.0));
            smallest = lanes.select(is_smaller, size, smallest);
        }
    }
    lanes.max(lanes.mul(smallest, lanes.splat(L::Number::EPSILON / 16.0)), lanes.splat(L::Number::NEGLIGIBLE))
}

/// Rotates each pair of columns once. Gives 1 in the lanes that needed it, and 0 in the others.
#[inline(always)]
pub(super) fn sweep<L: Lanes<Number: Field>>(
    lanes: L,
    rotated: &mut [Vectors<'_, L::Vector>],
    negligible: L::Vector,
) -> L::Vector {
    let (n, mut turned) = (rotated[0].columns, lanes.splat(0.0));
    let mut rotations = ArrayVec::<_, { LARGEST_IN_LANES / 2 }>::new();
    for round in 0..(n - 1) | 1 {
        // A round's rotations are all worked out before any is applied, so that their latencies overlap.
        rotations.clear();
        for (p, q) in pairs(n, round) {
            let [x, y] = rotated[0].column_pair(p, q);
            let products = Products::of(lanes, x, y);
            let is_needed = products.are_oblique(lanes, n, negligible);
            if lanes.any(is_needed) {
                let (c, s) = products.rotation(lanes);
                rotations.push((
                    p,
                    q,
                    lanes.select(is_needed, c, lanes.splat(1.0)),
                    lanes.only(is_needed, s),
                ));
                turned = lanes.select(is_needed, lanes.splat(1.0), turned);
            }
        }
        for matrix in &mut *rotated {
            for &(p, q, c, s) in &rotations {
                lanes.rotate(matrix.column_pair(p, q), c, s);
            }
        }
    }
    turned
}

/// The disjoint pairs of one round of a tournament: an odd number play in a ring, and any other in its middle.
#[inline(always)]
fn pairs(n: usize, round: usize) -> impl Iterator<Item = (usize, usize)> {
    let ring = (n - 1) | 1;
    let wrapped = move |place: usize| if place < ring { place } else { place - ring };
    (n % 2..n.div_ceil(2)).map(move |reach| match reach {
        0 => (round, ring),
        _ => (wrapped(round + reach), wrapped(round + ring - reach)),
    })
}

/// Of two columns x and y.
#[derive(Clone, Copy)]
struct Products<V> {
    xy: V,
    /// yy - xx, the smaller of the two, and the reciprocal of the larger, which keeps fourth powers in range.
    gap: V,
    shorter: V,
    scale: V,
}

impl<V: Copy> Products<V> {
    #[inline(always)]
    fn of<L: Lanes<Vector = V>>(lanes: L, x: &[V], y: &[V]) -> Self {
        let [mut xx, mut xy, mut yy] = [lanes.splat(0.0); 3];
        for (&x, &y) in x.iter().zip(y) {
            (xx, xy, yy) = (
                lanes.mul_add(lanes.conj(x), x, xx),
                lanes.mul_add(lanes.conj(x), y, xy),
                lanes.mul_add(lanes.conj(y), y, yy),
            );
        }
        let (xx, yy) = (lanes.re(xx), lanes.re(yy));
        let (shorter, longer) = (lanes.select(lanes.greater(xx, yy), yy, xx), lanes.max(xx, yy));
        Self { xy, gap: lanes.sub(yy, xx), shorter, scale: lanes.div_by_real(lanes.splat(1.0), longer) }
    }

    /// Whether their cosine is more than rounding explains, and neither is negligible.
    #[inline(always)]
    fn are_oblique<L: Lanes<Vector = V, Number: Field>>(&self, lanes: L, n: usize, negligible: V) -> L::Mask {
        let epsilon = L::Number::EPSILON;
        let matters = lanes.greater(self.shorter, lanes.mul(negligible, negligible));
        let allowed = lanes.mul(self.shorter, lanes.splat(n.max(4) as f64 * epsilon * epsilon));
        lanes.greater(
            lanes.only(matters, lanes.mul(lanes.conj(self.xy), lanes.mul(self.xy, self.scale))),
            allowed,
        )
    }

    /// The cosine and the sine of the smaller angle that makes them orthogonal.
    #[inline(always)]
    fn rotation<L: Lanes<Vector = V>>(&self, lanes: L) -> (V, V) {
        let (gap, twice) =
            (lanes.mul(self.gap, self.scale), lanes.mul(lanes.add(self.xy, self.xy), self.scale));
        let adjacent = lanes.add(lanes.abs(gap), lanes.sqrt(lanes.squares(gap, twice)));
        let length = lanes.sqrt(lanes.squares(adjacent, twice));
        (lanes.div_by_real(adjacent, length), lanes.div_by_real(lanes.signed(twice, gap), length))
    }
}

/// Unit vectors along the orthogonal columns of `a`, which go from the longest to the shortest.
#[inline(always)]
fn normalise<L: Lanes<Number: Field>>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    u: &mut Vectors<'_, L::Vector>,
) {
    // The last reflection only makes an element real.
    let taus = &mut [lanes.splat(0.0); LARGEST_IN_LANES][..a.columns - usize::from(!L::Number::COMPLEX)];
    reflections::factor(lanes, a, taus);
    lanes.set_identity(u);
    for j in 0..a.columns {
        u[(j, j)] = lanes.signed(u[(j, j)], a[(j, j)]);
    }
    reflections::multiply(lanes, a, taus, Product::OfIdentity, u);
}
