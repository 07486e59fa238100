//! The factors, the pivots and the determinant, against a plain `getrf`.

use fastrand::Rng;
use warpmat_kernels::abi::{Format, NOT_FINITE};
use warpmat_kernels::catalog::LU;

use super::launch::LuOutputs;
use crate::backend::Backend;
use crate::backend::gpu::{Gpu, Queue};
use crate::base::region::Region;
use crate::{Shape, Strides};

/// Row after row.
type Matrix = Vec<Vec<f64>>;

/// The factors, the pivots and the status.
fn getrf(mut a: Matrix) -> (Matrix, Vec<f64>, i32) {
    let (mut pivots, mut status) = (Vec::new(), 0);
    for k in 0..a.len().min(a[0].len()) {
        let best = (k..a.len()).fold(k, |best, i| if a[i][k].abs() > a[best][k].abs() { i } else { best });
        a.swap(k, best);
        pivots.push(best as f64 + 1.0);
        let pivot_row = a[k].clone();
        if pivot_row[k] == 0.0 {
            status = if status == 0 { k as i32 + 1 } else { status };
            continue;
        }
        for row in &mut a[k + 1..] {
            row[k] /= pivot_row[k];
            (k + 1..pivot_row.len()).for_each(|j| row[j] -= row[k] * pivot_row[j]);
        }
    }
    (a, pivots, status)
}

fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let element = |row: &[f64], j: usize| row.iter().zip(b).map(|(a, b)| a * b[j]).sum();
    a.iter().map(|row| (0..b[0].len()).map(|j| element(row, j)).collect()).collect()
}

fn matrix(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|i| (0..columns).map(|j| element(i, j)).collect()).collect()
}

/// Shuffled rows of an L U whose elimination has no rounding and no ties, so that every bit is known.
fn exact(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    let steps = rows.min(columns);
    let l = matrix(rows, steps, |i, j| if i > j { f64::from(rng.i8(-3..4)) / 4.0 } else { (i == j).into() });
    let u = matrix(steps, columns, |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Less => rng.i8(-4..5).into(),
        std::cmp::Ordering::Equal => [-3.0, -0.5, 0.5, 1.0][rng.usize(..4)],
        std::cmp::Ordering::Greater => 0.0,
    });
    let mut a = product(&l, &u);
    rng.shuffle(&mut a);
    a
}

/// A GPU, and the memory that one case has taken from it.
struct Bench<'a, Q: Queue> {
    gpu: &'a Gpu<Q>,
    allocations: Vec<(usize, usize)>,
}

impl<Q: Queue> Bench<'_, Q> {
    /// Matrices by rows, by columns, or with gaps, as `layout` is 0, 1 or 2.
    fn upload(&mut self, format: Format, layout: u8, matrices: &[Matrix]) -> Region {
        let shape = Shape::new(matrices.len(), matrices[0].len(), matrices[0][0].len());
        let (rows, columns) = (shape.rows as isize, shape.columns as isize);
        let strides = match layout {
            0 => Strides::row_major(shape),
            1 => Strides::new(rows * columns, 1, rows),
            _ => Strides::new(rows * (2 * columns + 1), 2 * columns + 1, 2),
        };
        let region = Region { strides, ..Region::row_major(0, format, shape) };
        let mut bytes = vec![0; region.reach().end as usize * format.bytes()];
        for (m, matrix) in matrices.iter().enumerate() {
            for (i, j) in (0..shape.rows).flat_map(|i| (0..shape.columns).map(move |j| (i, j))) {
                let (target, value) = (&mut bytes[region.at(m, i, j)..][..format.bytes()], matrix[i][j]);
                match format == Format::F64 {
                    true => target.copy_from_slice(&value.to_ne_bytes()),
                    false => target.copy_from_slice(&(value as f32).to_ne_bytes()),
                }
            }
        }
        let address = self.gpu.memory().allocate(bytes.len()).unwrap();
        self.allocations.push((address, bytes.len()));
        // SAFETY: the allocation has that length.
        unsafe { self.gpu.memory().write(address, &bytes).unwrap() };
        Region { address, ..region }
    }

    /// Room for a result, filled with a number that none has.
    fn output(&mut self, format: Format, layout: u8, [count, rows, columns]: [usize; 3]) -> Region {
        self.upload(format, layout, &vec![matrix(rows, columns, |_, _| 0.123); count])
    }

    fn read(&self, region: Region, decode: impl Fn(&[u8]) -> f64) -> Vec<Matrix> {
        let Shape { count, rows, columns } = region.shape;
        let mut bytes = vec![0; region.reach().end as usize * region.format.bytes()];
        // SAFETY: `upload` allocated that much.
        unsafe { self.gpu.memory().read(region.address, &mut bytes).unwrap() };
        let element =
            |m, i, j| decode(&bytes[region.at(m, i, j) - region.address..][..region.format.bytes()]);
        (0..count).map(|m| matrix(rows, columns, |i, j| element(m, i, j))).collect()
    }

    fn reals(&self, region: Region) -> Vec<Matrix> {
        self.read(region, |bytes| match region.format == Format::F64 {
            true => bytemuck::pod_read_unaligned(bytes),
            false => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
        })
    }

    fn integers(&self, region: Region) -> Vec<Matrix> {
        self.read(region, |bytes| bytemuck::pod_read_unaligned::<i32>(bytes).into())
    }

    fn run(&self, a: Region, outputs: LuOutputs) {
        let kernel = self.gpu.card.smallest(LU, a.format, a.shape.rows.max(a.shape.columns)).unwrap();
        // SAFETY: each operand has an allocation of its own, but for factors in place.
        unsafe { self.gpu.lu_in_registers(kernel, a, outputs).unwrap() }
    }
}

impl<Q: Queue> Drop for Bench<'_, Q> {
    fn drop(&mut self) {
        // SAFETY: each came from this queue, and is freed once.
        self.allocations
            .iter()
            .for_each(|&(address, bytes)| unsafe { self.gpu.memory().free(address, bytes) });
    }
}

/// Each size class, full and barely begun, if it fits this card.
fn for_each_order<Q: Queue>(queue: Q, check: impl Fn(Bench<'_, Q>, &mut Rng, Format, usize)) {
    let gpu = Gpu::new(queue);
    for format in [Format::F32, Format::F64] {
        let tops = gpu.card.candidates(LU, format).map(|kernel| kernel.geometry.rows as usize);
        for n in tops.flat_map(|top| [top, top + 1]).filter(|&n| gpu.card.smallest(LU, format, n).is_some()) {
            check(Bench { gpu: &gpu, allocations: Vec::new() }, &mut Rng::with_seed(n as u64), format, n);
        }
    }
}

fn factors_are_those_of_getrf(queue: impl Queue) {
    for_each_order(queue, |mut bench, rng, format, n| {
        for (rows, columns) in [(n, n), (n, rng.usize(1..=n)), (rng.usize(1..=n), n)] {
            let (count, steps) = (if n <= 16 { 37 } else { 3 }, rows.min(columns));
            let mut matrices: Vec<_> = (0..count).map(|_| exact(rng, rows, columns)).collect();
            // With its first column zero, the pivot is the first row here as in LAPACK.
            if steps > 1 {
                let rest = exact(rng, rows - 1, columns - 1);
                let bordered = |i: usize, j: usize| if i * j > 0 { rest[i - 1][j - 1] } else { j as f64 };
                matrices[1] = matrix(rows, columns, bordered);
            } else {
                matrices[1] = matrix(rows, columns, |_, _| 0.0);
            }
            matrices[2][rng.usize(..rows)][rng.usize(..columns)] = [f64::NAN, f64::INFINITY][rng.usize(..2)];

            let a = bench.upload(format, rng.u8(..3), &matrices);
            let factors =
                if rng.bool() { a } else { bench.output(format, rng.u8(..3), [count, rows, columns]) };
            let pivots = bench.output(Format::F32, rng.u8(..3), [count, 1, steps]);
            let status = bench.output(Format::F32, 0, [count, 1, 1]);
            let outputs = LuOutputs { factors: Some(factors), pivots: Some(pivots), ..LuOutputs::default() };
            bench.run(a, LuOutputs { status: Some(status.address), ..outputs });

            let (factors, pivots, status) =
                (bench.reals(factors), bench.integers(pivots), bench.integers(status));
            for (m, a) in matrices.into_iter().enumerate() {
                let (found, case) =
                    (status[m][0][0] as i32, format!("{format:?}, {rows} x {columns}, matrix {m}"));
                if m == 2 {
                    assert!(found == NOT_FINITE && factors[m].concat().iter().all(|v| v.is_nan()), "{case}");
                    assert!(pivots[m][0].iter().all(|&row| (1.0..=rows as f64).contains(&row)), "{case}");
                } else {
                    assert!((factors[m].clone(), pivots[m][0].clone(), found) == getrf(a), "{case}");
                }
            }
        }
    });
}

fn one_launch_gives_every_result(queue: impl Queue) {
    for_each_order(queue, |mut bench, rng, format, n| {
        let (a, sides) = (exact(rng, n, n), [1, n + 1][n % 2]);
        let x = matrix(n, sides, |_, _| rng.i8(-2..3).into());
        let b = bench.upload(format, rng.u8(..3), &[product(&a, &x)]);
        let [factors, slogdet, det] =
            [[1, n, n], [1, 1, 2], [1, 1, 1]].map(|shape| bench.output(format, 0, shape));
        let outputs = LuOutputs { factors: Some(factors), system: Some((b, b)), ..LuOutputs::default() };
        let source = bench.upload(format, 0, std::slice::from_ref(&a));
        bench.run(source, LuOutputs { slogdet: Some(slogdet), det: Some(det), ..outputs });

        let (lu, pivots, _) = getrf(a);
        let expected: f64 =
            (0..n).map(|k| if pivots[k] == k as f64 + 1.0 { lu[k][k] } else { -lu[k][k] }).product();
        let (det, slogdet) = (bench.reals(det)[0][0][0], bench.reals(slogdet).concat().concat());
        assert!(bench.reals(factors) == [lu] && bench.reals(b) == [x], "{format:?}, n = {n}");
        assert!((det / expected - 1.0).abs() < 1e-7, "{format:?}, n = {n}: {det} is not {expected}");
        assert!(slogdet[0] == expected.signum() && (slogdet[1] - expected.abs().ln()).abs() < 1e-5);
    });
}

fn a_determinant_that_fits_is_found(queue: impl Queue) {
    for_each_order(queue, |mut bench, _, format, n| {
        let huge = if format == Format::F64 { 2f64.powi(1023) } else { 2f64.powi(127) };
        let diagonal =
            |entry: &dyn Fn(usize) -> f64| matrix(n, n, |i, j| if i == j { entry(i) } else { 0.0 });
        let balanced = diagonal(&|i| {
            if i < n / 2 {
                huge
            } else if i < n / 2 * 2 {
                1.0 / huge
            } else {
                1.0
            }
        });
        let singular = diagonal(&|i| if i == n / 2 { 0.0 } else { huge });
        let a = bench.upload(format, 0, &[balanced, singular, diagonal(&|_| f64::INFINITY)]);
        let det = bench.output(format, 0, [3, 1, 1]);
        bench.run(a, LuOutputs { det: Some(det), ..LuOutputs::default() });
        let found = bench.reals(det).concat().concat();
        assert!(found[..2] == [1.0, 0.0] && found[2].is_nan(), "{format:?}, n = {n}: {found:?}");
    });
}

macro_rules! on_each_queue {
    ($($check:ident),*) => {$(
        mod $check {
            #[cfg(feature = "emulator")]
            #[test]
            fn emulator() {
                super::$check(crate::backend::emulator::Emulator::default());
            }

            #[cfg(feature = "_cuda")]
            #[test]
            #[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
            fn cuda() {
                super::$check(crate::backend::cuda::tests::gpu());
            }
        }
    )*};
}
on_each_queue!(factors_are_those_of_getrf, one_launch_gives_every_result, a_determinant_that_fits_is_found);
