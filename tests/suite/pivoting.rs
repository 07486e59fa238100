//! Where partial pivoting misleads: growth, and proportional rows. Also the ends of a solve's range.

use fastrand::Rng;
use warpmat::{
    Batch, Device, Diagonal, Factor, Outcome, RealOrComplex, Shape, Side, Triangle, TriangularRef,
};
use warpmat_kernels::abi::PIVOT_GROWTH;
use warpmat_kernels::abi::growth::shuffled_column;

use crate::harness::{Rig, each};
use crate::reference::{BOUND, Matrix, Type, Verdict, below, equal, inverse_ratio, power_of_two, residual};

/// An element type that holds the tests' real matrices.
trait Holder: RealOrComplex<Real: Into<f64>> {
    const PRECISION: Type;
    fn of(value: f64) -> Self;
    fn real_part(self) -> f64;
}

macro_rules! holders {
    ($($real:ident: $precision:ident),*) => {$(
        impl Holder for $real {
            const PRECISION: Type = Type::$precision;
            fn of(value: f64) -> Self {
                value as $real
            }
            fn real_part(self) -> f64 {
                self.into()
            }
        }

        #[cfg(feature = "complex")]
        impl Holder for warpmat::Complex<$real> {
            const PRECISION: Type = Type::$precision;
            fn of(value: f64) -> Self {
                Self::new(value as $real, 0.0)
            }
            fn real_part(self) -> f64 {
                self.re.into()
            }
        }
    )*};
}
holders!(f32: F32, f64: F64);

/// Makes a test on every device of each `fn name::<T>(&Rig)`.
macro_rules! in_every_type {
    ($($name:ident),* $(,)?) => {
        mod every_type {
            $(fn $name(rig: &super::Rig) {
                super::$name::<f32>(rig);
                super::$name::<f64>(rig);
                #[cfg(feature = "complex")]
                {
                    super::$name::<warpmat::Complex<f32>>(rig);
                    super::$name::<warpmat::Complex<f64>>(rig);
                }
            })*
            on_every_device!($($name),*);
        }
    };
}

in_every_type!(
    growth_is_cured,
    kept_factors_are_lapacks_and_their_solves_fail,
    growth_in_both_orders_fails,
    an_ill_conditioned_l_is_not_growth,
    proportional_rows_are_singular,
    rcond_does_not_depend_on_scale,
    rcond_of_a_failed_matrix_is_zero,
    a_solution_near_overflow_is_found,
    products_near_overflow_cancel,
    the_largest_subnormal_is_the_pivot,
    nan_stays_in_later_rows,
);

fn upload<T: Holder>(device: &Device, matrices: &[Matrix]) -> Batch<T> {
    let values: Vec<_> = matrices.iter().flat_map(|a| a.positions().map(|at| T::of(a[at]))).collect();
    device.upload(&values, Shape::new(matrices.len(), matrices[0].rows, matrices[0].columns)).unwrap()
}

fn download<T: Holder>(batch: &Batch<T>) -> Vec<Matrix> {
    let Shape { rows, columns, .. } = batch.shape();
    let matrix = |values: &[T]| Matrix::from_fn(rows, columns, |i, j| values[i * columns + j].real_part());
    batch.to_vec().unwrap().chunks(rows * columns).map(matrix).collect()
}

fn statuses<B>(outcome: warpmat::Result<Outcome<B>>) -> Vec<i32> {
    outcome.unwrap().into_parts().1.to_vec().unwrap()
}

fn random(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| f64::from(rng.f32() - 0.5))
}

fn dominant(rng: &mut Rng, n: usize) -> Matrix {
    let a = random(rng, n, n);
    Matrix::from_fn(n, n, |i, j| if i == j { n as f64 } else { a[(i, j)] })
}

/// One order for each way of eliminating.
fn orders(rig: &Rig) -> Vec<usize> {
    rig.chosen(rig.by_effort(
        &[12, 33, 131],
        &[12, 30, 65, 131],
        &[10, 12, 16, 30, 33, 60, 65, 128, 131, 200, 260, 520],
    ))
}

/// Unit lower triangular, with -1 below the diagonal. Its inverse has 2ⁿ⁻².
fn doubling(n: usize) -> Matrix {
    Matrix::from_fn(n, n, |i, j| f64::from(i == j) - f64::from(i > j))
}

/// Its condition is about n / 2, and its determinant 2ⁿ⁻¹, as is its last pivot.
fn wilkinson(n: usize) -> Matrix {
    let mut a = doubling(n);
    a.column_mut(n - 1).fill(1.0);
    a
}

/// Multiple shooting for a boundary value problem, after Wright. Two columns grow, and then cancel.
fn shooting(n: usize) -> Matrix {
    let (even, step) = (n / 2 * 2, [[0.96875, 0.75], [0.75, 0.96875]]);
    Matrix::from_fn(n, n, |i, j| match (i / 2, j / 2) {
        (row, column) if i < even && row == column + 1 => -step[i % 2][j % 2],
        _ => f64::from(i == j || i < 2 && j == even - 2 + i),
    })
}

/// U grows and shrinks again away from its diagonal, so every pivot is 1.
fn hidden_growth(n: usize) -> Matrix {
    let half = (n / 2).min(20);
    let is_in_chain = |i: usize, j: usize| j < half && j < i && i + j < 2 * half;
    let l = Matrix::from_fn(n, n, |i, j| f64::from(i == j) - f64::from(is_in_chain(i, j)));
    let u = Matrix::from_fn(n, n, |i, j| match (i as i32, j as i32, half as i32) {
        (i, j, _) if i == j => 1.0,
        (i, j, half) if i > j || j <= half || j >= 2 * half => 0.0,
        (i, j, half) if i < half => power_of_two(i + j - 2 * half - 1),
        (i, j, _) => power_of_two(j - i - 1),
    });
    l.times(&u)
}

fn solves(a: &Matrix, x: &Matrix, b: &Matrix, ty: Type) -> Verdict {
    below("A X - B", residual(a, x, b) / (a.rows as f64 * a.norm() * x.norm() * ty.roundoff()), BOUND)
}

fn growth_is_cured<T: Holder>(rig: &Rig) {
    let (device, ty) = (&rig.device, T::PRECISION);
    each(orders(rig), |n| {
        let rng = &mut Rng::with_seed(n as u64);
        // Columns of any scale keep the growth, and make the elimination round.
        let rounding = |a: Matrix| Matrix::from_fn(n, n, |i, j| a[(i, j)] * (1.0 + (j as f64).sin() / 3.0));
        let tiny = power_of_two(if ty == Type::F32 { -70 } else { -600 });
        let mut matrices = vec![wilkinson(n), dominant(rng, n), rounding(hidden_growth(n))];
        if n < 100 || rig.effort == crate::harness::Effort::Full {
            matrices.extend([shooting(n), rounding(wilkinson(n)).scaled(tiny)]);
        }
        let matrices: Vec<_> = matrices.iter().map(|a| a.rounded(ty)).collect();
        let a = upload::<T>(device, &matrices);

        let inverses = download(&device.inverse(&a).unwrap().check().unwrap());
        for (a, y) in matrices.iter().zip(&inverses) {
            below("Y A - I", inverse_ratio(y, a, ty), BOUND)?;
        }
        let alone = device.inverse(&upload::<T>(device, &matrices[1..2])).unwrap().check().unwrap();
        assert_eq!(download(&alone)[0], inverses[1], "a neighbour keeps its bits");
        if n <= 128 {
            let sizes = device.mixed_sizes(&[n]).unwrap();
            let flat = Matrix { rows: n * n, columns: 1, values: matrices[2].transposed().values };
            let mixed = device.inverse_mixed(&sizes, &upload::<T>(device, &[flat])).unwrap().check().unwrap();
            assert_eq!(download(&mixed)[0].values, inverses[2].transposed().values);
        }

        for columns in [1, if n <= 16 { 200 } else { 20 }] {
            let sides: Vec<_> = matrices.iter().map(|_| random(rng, n, columns)).collect();
            let (mut x, mut status) = (upload::<T>(device, &sides), device.status(sides.len()).unwrap());
            device.solve_in_place(&a, &mut x, &mut status).unwrap();
            status.check().unwrap();
            matrices.iter().zip(download(&x)).zip(&sides).try_for_each(|((a, x), b)| solves(a, &x, b, ty))?;
        }

        let both = &download(&device.slogdet(&a).unwrap())[0];
        let (sign, logarithm) = (both[(0, 0)], both[(0, 1)]);
        assert!((sign - 1.0).abs() < 1e-5);
        let error = logarithm / ((n - 1) as f64 * 2f64.ln()) - 1.0;
        below("log det", error.abs() / ty.roundoff(), BOUND)
    });
}

fn kept_factors_are_lapacks_and_their_solves_fail<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    each(orders(rig), |n| {
        let (rng, order) = (&mut Rng::with_seed(n as u64), n.min(60));
        let corner = wilkinson(order);
        let grown =
            Matrix::from_fn(n, n, |i, j| if i.max(j) < order { corner[(i, j)] } else { (i == j).into() });
        // Large pivots are no growth if their columns are as large.
        let plain = dominant(rng, n).lower();
        let graded = Matrix::from_fn(n, n, |i, j| plain[(i, j)] * power_of_two((40 * j / n) as i32));
        let (a, b) =
            (upload::<T>(device, &[grown, graded]), upload::<T>(device, &vec![random(rng, n, 2); 2]));
        let lu = device.lu(&a).unwrap().check().unwrap();
        assert_eq!(download(lu.factors())[0][(order - 1, order - 1)], power_of_two(order as i32 - 1));

        for lu in [lu.view(), lu.view().transposed()] {
            let (x, status) = lu.solve(&b).unwrap().into_parts();
            assert_eq!(status.to_vec().unwrap(), [PIVOT_GROWTH, 0]);
            assert!(download(&x)[0].values.iter().all(|value| value.is_nan()));
            assert!(status.check().unwrap_err().to_string().contains("pivot growth"));
        }
        let ((_, again), status) = device.solve_with_factors(&a, &b).unwrap().into_parts();
        assert_eq!(status.to_vec().unwrap(), [PIVOT_GROWTH, 0]);
        assert_eq!(download(again.factors()), download(lu.factors()));
        Ok(())
    });
}

/// Two of Wilkinson's matrices on the diagonal, of which the second is in order only once it is shuffled.
fn growth_in_both_orders_fails<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    each(orders(rig).into_iter().filter(|&n| n >= 30), |n| {
        let (half, block) = (n / 2, wilkinson(n / 2));
        let shuffled = (0..n).map(|j| shuffled_column(n as u32, j as u32) as usize);
        let columns: Vec<_> = (0..half).chain(shuffled.filter(|&j| j >= half)).collect();
        let mut a = Matrix::filled(n, n, 0.0);
        for (i, j) in block.positions() {
            (a[(i, j)], a[(half + i, columns[half + j])]) = (block[(i, j)], block[(i, j)]);
        }
        a[(n - 1, columns[n - 1])] = 1.0;
        let (a, b) = (upload::<T>(device, &[a]), upload::<T>(device, &[Matrix::filled(n, 1, 1.0)]));
        assert_eq!([statuses(device.inverse(&a)), statuses(device.solve(&a, &b))], [[PIVOT_GROWTH]; 2]);
        assert!(download(&device.det(&a).unwrap())[0][(0, 0)].is_nan());
        Ok(())
    });
}

fn an_ill_conditioned_l_is_not_growth<T: Holder>(rig: &Rig) {
    let n = 24;
    let y = rig.device.inverse(&upload::<T>(&rig.device, &[doubling(n)])).unwrap().check().unwrap();
    let exact = |i: usize, j: usize| if i > j { power_of_two((i - j - 1) as i32) } else { (i == j).into() };
    assert_eq!(download(&y)[0], Matrix::from_fn(n, n, exact));
}

fn proportional_rows_are_singular<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    for n in 2..=4 {
        let (rng, count) = (&mut Rng::with_seed(0), rig.by_effort(100, 100, 5000));
        let singular = |_| {
            let (multiples, row) = ([rng.i32(1..60), rng.i32(-60..0)], [(); 4].map(|()| rng.i32(1..60)));
            Matrix::from_fn(n, n, |i, j| if i < 2 { multiples[i] * row[j] } else { rng.i32(0..2) }.into())
        };
        let matrices: Vec<_> = (0..count).map(singular).collect();
        let (a, b) = (upload::<T>(device, &matrices), upload::<T>(device, &vec![random(rng, n, 1); count]));
        let flat = Matrix::from_fn(count * n * n, 1, |i, _| matrices[i / (n * n)][(i / n % n, i % n)]);
        let sizes = device.mixed_sizes(&vec![n; count]).unwrap();
        let mixed = statuses(device.inverse_mixed(&sizes, &upload::<T>(device, &[flat])));
        for found in
            [statuses(device.inverse(&a)), statuses(device.solve(&a, &b)), statuses(device.lu(&a)), mixed]
        {
            assert_eq!(found.iter().position(|&status| status <= 0), None, "n = {n}");
        }
        assert!(download(&device.det(&a).unwrap()).iter().all(|det| det[(0, 0)] == 0.0), "n = {n}");
    }
    // One unit in the last place is still told from zero.
    let u = T::PRECISION.roundoff();
    let near = [1.0 - u, 1.0 + 2.0 * u].map(|corner| Matrix::from_rows(&[[1.0, corner], [1.0, 1.0]]));
    let determinants = download(&device.det(&upload::<T>(device, &near)).unwrap());
    assert_eq!([determinants[0][(0, 0)], determinants[1][(0, 0)]], [u, -2.0 * u]);
    assert_eq!(statuses(device.inverse(&upload::<T>(device, &near))), [0, 0]);
}

fn rcond_does_not_depend_on_scale<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    let lowest = if T::PRECISION == Type::F32 { f32::MIN_EXP } else { f64::MIN_EXP };
    each([1, 2].into_iter().chain(orders(rig)), |n| {
        let a = Matrix::from_fn(n, n, |i, j| if i == j && i > 0 { 1.0 + power_of_two(-8) } else { 1.0 });
        let scales = [1.0, power_of_two(lowest + 3), power_of_two(lowest) * power_of_two(-12)];
        let a = upload::<T>(device, &scales.map(|scale| a.scaled(scale)));
        let b = upload::<T>(device, &scales.map(|scale| Matrix::filled(n, 1, scale)));
        let (_, rconds) = device.solve_with_rcond(&a, &b).unwrap().check().unwrap();
        let others = (n - 1) as f64;
        let exact = if n == 1 { 1.0 } else { 1.0 / ((n as f64 + power_of_two(-8)) * (1.0 + 512.0 * others)) };
        let error =
            |&rcond: &T::Real| (rcond.into() / exact - 1.0).abs() / (n as f64 * T::PRECISION.roundoff());
        rconds.to_vec().unwrap().iter().try_for_each(|rcond| below("rcond", error(rcond), BOUND))
    });
}

fn rcond_of_a_failed_matrix_is_zero<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    each([1, 2].into_iter().chain(orders(rig)), |n| {
        let a = upload::<T>(device, &[0.0, f64::NAN, f64::INFINITY].map(|value| Matrix::filled(n, n, value)));
        let b = upload::<T>(device, &[(); 3].map(|()| Matrix::filled(n, 1, 1.0)));
        let (_, rconds) = device.solve_with_rcond(&a, &b).unwrap().into_parts().0;
        assert!(rconds.to_vec().unwrap().into_iter().all(|rcond| rcond.into() == 0.0));
        Ok(())
    });
}

/// X is near the top of the range, where the sums of a substitution would overflow.
fn a_solution_near_overflow_is_found<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    let top = if T::PRECISION == Type::F32 { f32::MAX_EXP } else { f64::MAX_EXP };
    each(orders(rig), |n| {
        // The first row sums terms that cancel, and all the other rows are small.
        let sign = |j: usize| if j <= n / 2 { 1.0 } else { -1.0 };
        let small = power_of_two(4 - top);
        let a = Matrix::from_fn(n, n, |i, j| if i == 0 { 64.0 * sign(j) } else { small * f64::from(i == j) });
        let b = Matrix::from_fn(n, 1, |i, _| (i > 0).into());
        let x =
            device.solve(&upload::<T>(device, &[a]), &upload::<T>(device, &[b])).unwrap().check().unwrap();
        let first = -(1..n).map(sign).sum::<f64>();
        assert_eq!(download(&x)[0], Matrix::from_fn(n, 1, |i, _| if i == 0 { first } else { 1.0 } / small));
        Ok(())
    });
}

/// The first row is near the top of the range, and its products with X, which cancel, are beyond it.
fn products_near_overflow_cancel<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    let (top, digits) = if T::PRECISION == Type::F32 { (f32::MAX_EXP, 24) } else { (f64::MAX_EXP, 53) };
    let (large, small) = (power_of_two(top - 2), power_of_two(top - digits - 12));
    each(orders(rig), |n| {
        let first_row = |j: usize| [large, large, -large].get(j).copied().unwrap_or(0.0);
        let a = Matrix::from_fn(n, n, |i, j| if i == 0 { first_row(j) } else { small * f64::from(i == j) });
        let expected = Matrix::from_fn(n, 1, |i, _| 1024.0 * f64::from(i > 0));
        let (a, b) = (upload::<T>(device, &[a]), upload::<T>(device, &[expected.scaled(small)]));
        let x = device.solve(&a, &b).unwrap().check().map_err(|error| error.to_string())?;
        equal(&download(&x)[0], &expected)
    });
}

fn the_largest_subnormal_is_the_pivot<T: Holder>(rig: &Rig) {
    let device = &rig.device;
    each(orders(rig).into_iter().flat_map(|n| [(n, n), (n, n + 3)]), |(m, n)| {
        let first_column = |i: usize| T::PRECISION.tiniest() * if i == m - 1 { 8.0 } else { 1.0 };
        let a = Matrix::from_fn(m, n, |i, j| if j == 0 { first_column(i) } else { f64::from(i + 1 == j) });
        let lu = device.lu(&upload::<T>(device, &[a])).unwrap().into_parts().0;
        assert_eq!(download(lu.factors())[0].column(0)[1..], vec![0.125; m - 1]);
        Ok(())
    });
}

/// Without a status nothing fails, as in BLAS.
fn nan_stays_in_later_rows<T: Holder>(rig: &Rig) {
    use warpmat::untyped::{self, Input, Output, Storage, Task};
    let device = &rig.device;
    let cases = [3].into_iter().chain(orders(rig)).flat_map(|n| [(n, 1), (n, 20)]);
    each(cases, |(n, columns)| {
        let tiny = power_of_two(if T::PRECISION == Type::F32 { -120 } else { -1010 }) * 1.234375;
        let l = upload::<T>(device, &[Matrix::filled(n, n, 1.0)]);
        let b = Matrix::from_fn(n, columns, |i, _| if i == n - 2 { f64::NAN } else { tiny * (i + 1) as f64 });
        let (b, mut x) = (upload::<T>(device, &[b]), device.zeros::<T>(Shape::new(1, n, columns)).unwrap());
        let (storage, diagonal) = (Storage::Full(Triangle::Lower), Diagonal::NonUnit);
        let task = Task::TriangularSolve { storage, diagonal, transposed: false, side: Side::Left };
        let inputs = [Input::from(l.view()), Input::from(b.view())];
        untyped::run(device, task, &inputs, &mut [Output::from(x.view_mut())], None).unwrap();
        let x = &download(&x)[0];
        assert_eq!(
            x.positions().find(|&at| if at.0 < n - 2 { x[at] != tiny } else { !x[at].is_nan() }),
            None
        );
        let l = TriangularRef::new(&l, Triangle::Lower, diagonal);
        assert_eq!(statuses(device.triangular_solve(l, &b, Side::Left)), [-1]);
        Ok(())
    });
}
