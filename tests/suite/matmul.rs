use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use warpmat::untyped::{Sizes, Task};
use warpmat::{Algorithm, Compute, Device, MatmulOptions, ProductOf, Shape, bf16, f16};

use crate::generators::{self, Kind};
use crate::harness::{Answer, Buffer, Call, Expected, Layout, Op, Operand, Problem, Real, Rig, Suite, each};
use crate::reference::Type::{Bf16, F16, F32, F64};
use crate::reference::{Matrix, Type, Verdict, close, equal};

/// Square products with the default options. The tests below cover the rest.
pub const SUITE: Suite = Suite {
    variants: &[Op::of(Task::Matmul(MatmulOptions::new()))],
    types: Type::ALL,
    generate,
    corrupt,
    verify,
};

contract_tests!(with half storage);
on_every_device!(
    any_shape_and_options,
    naive_equals_the_scalar_model,
    skinny_and_large_shapes,
    short_sums,
    long_sums,
    a_long_sum_keeps_its_bits_in_any_batch_and_needs_no_workspace,
    f32_is_not_tf32
);

/// The types of the inputs and of the output.
const TYPES: &[(Type, Type)] = &[(F32, F32), (F64, F64), (F16, F16), (Bf16, Bf16), (F16, F32), (Bf16, F32)];

/// C = alpha A B + beta C, with A of m by k and B of k by n.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub types: (Type, Type),
    pub mnk: (usize, usize, usize),
    pub alpha: f64,
    pub beta: f64,
    pub compute: Compute,
    pub algorithm: Algorithm,
    pub layouts: [Layout; 3],
}

impl Product {
    pub fn new(ty: Type, mnk: (usize, usize, usize)) -> Self {
        let (compute, algorithm) = Default::default();
        Self { types: (ty, ty), mnk, alpha: 1.0, beta: 0.0, compute, algorithm, layouts: [Layout::TIGHT; 3] }
    }

    /// Where `c` is empty, the output starts as NaN.
    pub fn run(
        self,
        device: &Device,
        a: &[Matrix],
        b: &[Matrix],
        c: &[Matrix],
    ) -> Result<Vec<Matrix>, String> {
        let ((input, output), (m, n, k), count) = (self.types, self.mnk, a.len().max(b.len()));
        let buffers = [
            Buffer::of(input, Shape::new(count, m, k), self.layouts[0], a),
            Buffer::of(input, Shape::new(count, k, n), self.layouts[1], b),
            Buffer::of(output, Shape::new(count, m, n), self.layouts[2], c),
        ];
        let multiply = match self.types {
            (F32, _) => multiply::<f32, f32>,
            (F64, _) => multiply::<f64, f64>,
            (F16, F16) => multiply::<f16, f16>,
            (F16, _) => multiply::<f16, f32>,
            (Bf16, Bf16) => multiply::<bf16, bf16>,
            (Bf16, _) => multiply::<bf16, f32>,
        };
        let options = MatmulOptions::new().alpha(self.alpha).beta(self.beta);
        multiply(device, buffers, options.compute(self.compute).algorithm(self.algorithm))
            .map_err(|message| format!("{self:?} on {count} matrices: {message}"))
    }

    /// Runs on random operands, and has `judge` compare each result with its A, B and C.
    fn check(self, rig: &Rig, count: usize, judge: fn(Self, [&Matrix; 3], &Matrix) -> Verdict) -> Verdict {
        let ((input, output), (m, n, k)) = (self.types, self.mnk);
        let rng = &mut Rng::with_seed((m + n + k) as u64);
        let mut random = |layout: Layout, ty, rows, columns| match layout.is_broadcast() {
            true => vec![generators::uniform(rng, ty, rows, columns); count],
            false => (0..count).map(|_| generators::uniform(rng, ty, rows, columns)).collect(),
        };
        let [a, b, c] = self.layouts;
        let (a, b, c) = (random(a, input, m, k), random(b, input, k, n), random(c, output, m, n));
        let results = self.run(&rig.device, &a, &b, if self.beta == 0.0 { &[] } else { &c })?;
        results.iter().enumerate().try_for_each(|(i, found)| {
            judge(self, [&a[i], &b[i], &c[i]], found)
                .map_err(|message| format!("{self:?}, matrix {i} of {count}: {message}"))
        })
    }

    /// Each element is within (k + 2) ‖row‖₂ ‖column‖₂ u, and the output's rounding.
    fn is_accurate(self, [a, b, c]: [&Matrix; 3], found: &Matrix) -> Verdict {
        let ((input, output), (m, n, k)) = (self.types, self.mnk);
        // Of a large result, some columns: the last, and a stride that meets every place in a tile.
        let stride = (m * n * k / 3_000_000) | 1;
        let kept: Vec<_> = (0..n).filter(|j| j % stride == 0 || j + 1 == n).collect();
        let [b, c, found] =
            [b, c, found].map(|x| Matrix::from_fn(x.rows, kept.len(), |i, j| x[(i, kept[j])]));

        let lengths = |x: &Matrix| {
            (0..x.columns).map(|j| x.column(j).iter().map(|v| v * v).sum::<f64>().sqrt()).collect()
        };
        let (rows, columns): (Vec<_>, Vec<_>) = (lengths(&a.transposed()), lengths(&b));
        let expected = a.times_plus(&b.scaled(self.alpha), c.scaled(self.beta));
        let u = input.widened().roundoff();
        close(&found, &expected, |i, j| {
            let scaling = 2.0 * u * (self.beta * c[(i, j)]).abs();
            (k + 2) as f64 * u * self.alpha.abs() * rows[i] * columns[j]
                + scaling
                + output.rounding_error(expected[(i, j)])
        })
    }

    /// In ascending k, with each product and each sum rounded.
    fn equals_the_model(self, [a, b, c]: [&Matrix; 3], found: &Matrix) -> Verdict {
        let ((input, output), (m, n, k)) = (self.types, self.mnk);
        // Rounding an f64 sum or product of two f32 to f32 gives the f32 operation's result.
        let round = |value| input.widened().round(value);
        let sums = if self.compute == Compute::Native { input } else { input.widened() };
        let model = Matrix::from_fn(m, n, |i, j| {
            let sum = (0..k).fold(0.0, |sum, l| sums.round(round(sum + round(a[(i, l)] * b[(l, j)]))));
            output.round(round(round(self.alpha * sum) + round(self.beta * c[(i, j)])))
        });
        equal(found, &model)
    }
}

fn multiply<T: Real, U: Real + ProductOf<T>>(
    device: &Device,
    [a, b, c]: [Buffer; 3],
    options: MatmulOptions,
) -> Result<Vec<Matrix>, String> {
    let (a, b, mut c) = (Operand::<T>::new(device, a), Operand::new(device, b), Operand::<U>::new(device, c));
    device.matmul_into(a.view(), b.view(), c.view_mut(), options).map_err(|error| error.to_string())?;
    a.check_unchanged("A")?;
    b.check_unchanged("B")?;
    c.written("C")
}

fn generate(rng: &mut Rng, call: Call, _: Kind) -> Problem {
    let [a, b] = [(); 2].map(|()| generators::uniform(rng, call.ty, call.n, call.n));
    Problem::of(a).with(b)
}

fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    let operand = if rng.bool() { &mut problem.a } else { &mut problem.b };
    operand[(generators::index(rng, call.n), generators::index(rng, call.n))] = f64::NAN;
    Expected::NonFinite
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    let (Problem { a, b, .. }, n) = (problem, call.n);
    if problem.expected == Expected::Success {
        return Product::new(call.ty, (n, n, n))
            .is_accurate([a, b, &Matrix::filled(n, n, 0.0)], &answer.value);
    }
    let is_nan = |x: &Matrix| x.map(|value| f64::from(value.is_nan()));
    let (rows, columns) = (is_nan(&a.transposed()), is_nan(b));
    let reached = Matrix::from_fn(n, n, |i, j| {
        f64::from(rows.column(i).contains(&1.0) || columns.column(j).contains(&1.0))
    });
    equal(&is_nan(&answer.value), &reached).map_err(|message| format!("where NaN is: {message}"))
}

/// The factors are powers of two, so that the reference can apply them exactly.
fn any_product() -> impl Strategy<Value = Product> {
    let extent = || prop_oneof![5 => 1..=12usize, 4 => 13..=40usize, 1 => 41..=140usize];
    let mnk = prop_oneof![3 => (extent(), extent(), extent()), 1 => extent().prop_map(|n| (n, n, n))];
    let factors = (select(&[1.0, 1.0, -2.0, 0.25][..]), select(&[0.0, 0.0, 1.0, -0.5][..]));
    let layouts = (Layout::any_input(), Layout::any_input(), Layout::any_output());
    (select(TYPES), mnk, factors, layouts).prop_map(|(types, mnk, (alpha, beta), layouts)| Product {
        types,
        alpha,
        beta,
        layouts: layouts.into(),
        ..Product::new(types.0, mnk)
    })
}

fn count_for(rig: &Rig, product: Product, share: f64) -> usize {
    let (m, n, k) = product.mnk;
    1 + (share * rig.count(product.types.0, (m * k).max(k * n).max(m * n)) as f64) as usize
}

fn any_shape_and_options(rig: &Rig) {
    rig.for_any(prop::array::uniform3((any_product(), 0.0..1.0)), |products| {
        products.into_iter().try_for_each(|(product, share)| {
            product.check(rig, count_for(rig, product, share), Product::is_accurate)
        })
    });
}

/// The same bits on every device, since each equals the model.
fn naive_equals_the_scalar_model(rig: &Rig) {
    let factors = select(vec![1.0, 0.7f32.into(), -3.0]);
    rig.for_any((any_product(), any::<bool>(), factors, 0.0..0.3), |(mut product, native, factor, share)| {
        product.algorithm = Algorithm::Naive;
        (product.alpha, product.beta) = (product.alpha * factor, product.beta * factor);
        if native && product.types.0 == product.types.1 {
            product.compute = Compute::Native;
        }
        product.check(rig, count_for(rig, product, share), Product::equals_the_model)
    });
}

fn skinny_and_large_shapes(rig: &Rig) {
    let long = rig.by_effort(300, 700, 5000);
    let skinny = [
        (1, 1, long),
        (long, 1, 1),
        (1, long, 1),
        (long, 3, 17),
        (2, long, 33),
        (8, 8, long),
        (130, 1, 130),
        (1, 130, 130),
        (150, 140, 1),
    ];
    let large: &[_] = rig.by_effort(
        &[(136, 72, 40)],
        &[(129, 200, 65), (256, 128, 64)],
        &[(129, 200, 65), (512, 384, 256), (1000, 515, 777)],
    );
    let shapes = skinny.iter().chain(large).enumerate();
    let cases = shapes.flat_map(|(i, &mnk)| {
        TYPES.iter().cycle().skip(i).take(rig.by_effort(1, 3, 6)).map(move |&types| (mnk, types))
    });
    let rng = &mut Rng::with_seed(0);
    each(cases, |(mnk, types)| {
        let layouts = [(); 3].map(|()| if rng.bool() { Layout::TIGHT } else { Layout::COLUMN_MAJOR });
        let product = Product { types, layouts, beta: f64::from(rng.bool()), ..Product::new(types.0, mnk) };
        product.check(rig, if mnk.0 * mnk.1 > 100_000 { 1 } else { 3 }, Product::is_accurate)
    });
}

fn check_plan(rig: &Rig, ty: Type, (m, n, k): (usize, usize, usize), words: &str) -> Verdict {
    rig.check_plan(Task::Matmul(MatmulOptions::new()), ty, Sizes { count: 1, m, n, k }, words)
}

/// Long strips, both ways round, whose threads on a GPU take several rows each.
fn short_sums(rig: &Rig) {
    let layouts = [Layout::ROW_MAJOR, Layout::COLUMN_MAJOR, Layout::INTERLEAVED];
    let shapes = [(65, 2, 5), (3, 301, 1), (203, 12, 8), (6, 139, 16)];
    let cases = TYPES.iter().flat_map(|&types| shapes.map(|mnk| (types, mnk))).enumerate();
    each(cases, |(index, (types, mnk))| {
        check_plan(rig, types.0, mnk, "route: product of short sums")?;
        let (layouts, beta) = ([layouts[index % 3]; 3], (index % 2) as f64);
        Product { types, layouts, beta, ..Product::new(types.0, mnk) }.check(rig, 5, Product::is_accurate)
    });
}

/// On a GPU these go in patches, by split-K, or both, with each kernel that a slice can have.
fn long_sums(rig: &Rig) {
    let longest = rig.by_effort(1100, 1700, 40_000);
    let shapes = [
        (1, 1, 40_000),
        (3, 5, 257),
        (12, 9, 1024),
        (8, 8, longest),
        (2, 40, 1025),
        (13, 20, longest),
        (70, 66, 1111),
    ];
    let cases = shapes.into_iter().enumerate().flat_map(|(i, mnk)| {
        TYPES.iter().cycle().skip(i).take(rig.by_effort(1, 2, 6)).map(move |&types| (mnk, types))
    });
    let rng = &mut Rng::with_seed(0);
    each(cases, |(mnk, types)| {
        check_plan(
            rig,
            types.0,
            mnk,
            if mnk.2 > 1024 { "route: split-K" } else { "route: product of long" },
        )?;
        let (layouts, beta) = ([(); 3].map(|()| Layout::random(rng)), f64::from(rng.bool()));
        Product { types, layouts, alpha: -2.0, beta, ..Product::new(types.0, mnk) }.check(
            rig,
            2,
            Product::is_accurate,
        )
    });
}

fn a_long_sum_keeps_its_bits_in_any_batch_and_needs_no_workspace(rig: &Rig) {
    let (rng, product) = (&mut Rng::with_seed(0), Product::new(F32, (3, 3, 1100)));
    let b: Vec<_> = (0..5).map(|_| generators::uniform(rng, F32, 1100, 3)).collect();
    let a: Vec<_> = b.iter().map(Matrix::transposed).collect();
    // The slices of one matrix take 108 bytes.
    each([0, 107, 108, 250, 1000], |bytes| {
        let device = rig.device.with_workspace(rig.device.workspace(bytes).unwrap()).unwrap();
        let alone = product.run(if bytes < 108 { &device } else { &rig.device }, &a[4..], &b[4..], &[])?;
        equal(&product.run(&device, &a, &b, &[])?[4], &alone[0])?;
        product.is_accurate([&a[4], &b[4], &Matrix::filled(3, 3, 0.0)], &alone[0])
    });
}

/// TF32 keeps 11 bits of each operand, and a product with the identity needs all 24.
fn f32_is_not_tf32(rig: &Rig) {
    each([4, 16, 32, 64, 128, 200], |n| {
        let a = [generators::uniform(&mut Rng::with_seed(0), F32, n, n)];
        equal(&Product::new(F32, (n, n, n)).run(&rig.device, &a, &[Matrix::identity(n)], &[])?[0], &a[0])
    });
}
