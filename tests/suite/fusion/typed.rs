//! `Program`, as users write one.

use warpmat::{Batch, Device, Error, Expr, Program, Shape, Triangle};

use crate::harness::Rig;

on_every_device!(
    a_kalman_step_is_one_kernel_whose_bits_do_not_depend_on_the_batch,
    a_failure_names_its_item_and_its_step,
    hard_matrices_get_the_bits_of_the_separate_call,
    the_plan_says_what_is_not_fused,
    bad_operands_are_refused,
);
#[cfg(feature = "complex")]
on_every_device!(complex_steps_agree_with_separate_calls);
#[cfg(feature = "decompositions")]
on_every_device!(functions_of_a_matrix_are_steps_of_one_kernel);
on_the_gpu!(Heavy: more_programs_than_are_kept_all_run);

fn random(device: &Device, shape: Shape, diagonal: f32) -> Batch<f32> {
    let rng = &mut fastrand::Rng::with_seed((shape.rows * 100 + shape.columns) as u64);
    let is_diagonal = |index: usize| index / shape.columns % shape.rows == index % shape.columns;
    let element =
        |index| (rng.f32() - 0.5) / shape.columns as f32 + if is_diagonal(index) { diagonal } else { 0.0 };
    device
        .upload(&(0..shape.count * shape.rows * shape.columns).map(element).collect::<Vec<_>>(), shape)
        .unwrap()
}

fn kalman<'a>([f, p, x, z, q, h, r]: [Expr<'a>; 7]) -> [Expr<'a>; 2] {
    let (x, p) = (f * x, f * p * f.transposed() + q);
    let g = p * h.transposed();
    let k = (h * g + r).spd_solve(g.transposed()).transposed();
    [p - k * g.transposed(), x + k * (z - h * x)]
}

fn a_kalman_step_is_one_kernel_whose_bits_do_not_depend_on_the_batch(rig @ Rig { device, .. }: &Rig) {
    for n in rig.chosen(&[2, 4, 6, 8, 12, 16, 32]) {
        let (m, count) = (n / 2, 3 + 300 / (n * n));
        let sizes = [(n, n), (n, n), (n, 1), (m, 1), (n, n), (m, n), (m, m)];
        let program = Program::<f32, 7, 2>::new(sizes, kalman).unwrap();
        let run = |device: &Device, items: std::ops::Range<usize>| {
            let shape =
                |index: usize| Shape::new(if index < 4 { count } else { 1 }, sizes[index].0, sizes[index].1);
            let inputs = [0, 1, 2, 3, 4, 5, 6].map(|index| random(device, shape(index), 1.0));
            let views = inputs.each_ref().map(|input| {
                input
                    .view()
                    .matrices(items.clone())
                    .ok()
                    .filter(|_| input.shape().count > 1)
                    .unwrap_or(input.view())
            });
            let mut results = Vec::new();
            let plans = device
                .explain(|| program.run(device, views)?.check().map(|[p, _]| results = p.to_vec().unwrap()))
                .unwrap();
            let is_one =
                matches!(&plans[..], [plan] if plan.launches().len() <= 1 && plan.workspace_size() == 0);
            assert!(is_one || rig.is_t4() && n > 16, "n = {n}");
            results
        };
        let all = run(device, 0..count);
        assert!(all.iter().zip(run(&Device::cpu(), 0..count)).all(|(x, y)| (x - y).abs() < 1e-5), "n = {n}");
        assert_eq!(run(device, 1..2), all[n * n..][..n * n], "n = {n}");
    }
}

fn a_failure_names_its_item_and_its_step(Rig { device, .. }: &Rig) {
    let program = Program::new([(1, 1)], |[a]| [a + 1.0, a.inverse().cholesky(Triangle::Lower)]).unwrap();
    let line = line!() - 1;
    let a = device.upload(&[0.25f32, -1.0, 0.0, f32::NAN, 1.0], Shape::new(5, 1, 1)).unwrap();
    let ([sums, roots], status) = program.run(device, [a.view()]).unwrap().into_parts();
    let failures: Vec<_> =
        status.to_vec().unwrap().iter().map(|failure| failure.map(|own| (own.step, own.status))).collect();
    assert_eq!(failures, [None, Some((1, 1)), Some((0, 1)), Some((0, -1)), None]);
    assert_eq!(format!("{:?}", roots.to_vec().unwrap()), "[2.0, NaN, NaN, NaN, 1.0]");
    assert_eq!(sums.to_vec().unwrap()[..3], [1.25, 0.0, 1.0]);
    let message = status.check().unwrap_err().to_string();
    assert!(message.starts_with("3 of 5 items failed; the first is item 1, in `cholesky` at "), "{message}");
    assert!(message.contains(&format!("typed.rs:{line}:")), "{message}");
}

/// These need equilibration, the cure for pivot growth, or a zero pivot's number.
fn hard_matrices_get_the_bits_of_the_separate_call(rig @ Rig { device, .. }: &Rig) {
    for n in rig.chosen(&[3, 7, 20, 32]) {
        let wilkinson = |i: usize, j: usize| if i == j || j == n - 1 { 1.0 } else { -f32::from(i > j) };
        let kinds: [&dyn Fn(usize, usize) -> f32; 5] = [
            &|i, j| wilkinson(i, j) * (1.0 + (i * j % 7) as f32 / 64.0),
            &|i, j| wilkinson(j, i) * 1e-38,
            &|i, j| wilkinson(i, j) * 3e38,
            &|i, j| wilkinson(i, j) * 10f32.powi(30 * (i % 3) as i32 - 30),
            &|i, j| wilkinson(i, j) * f32::from(j != 1),
        ];
        let elements: Vec<_> =
            kinds.iter().flat_map(|kind| (0..n * n).map(|index| kind(index / n, index % n))).collect();
        let (a, b) = (
            device.upload(&elements, Shape::new(5, n, n)).unwrap(),
            random(device, Shape::new(5, n, 2), 0.0),
        );
        let program =
            Program::new([(n, n), (n, 2)], |[a, b]| [a.inverse(), a.solve(b), a.slogdet()[1]]).unwrap();
        let ([inverse, x, log], status) = program.run(device, [a.view(), b.view()]).unwrap().into_parts();
        let (expected, statuses) = device.inverse(&a).unwrap().into_parts();
        let text = |batch: warpmat::BatchRef<'_, f32>| format!("{:?}", batch.to_vec().unwrap());
        assert_eq!(text(inverse.view()), text(expected.view()));
        assert_eq!(text(x.view()), text(device.solve(&a, &b).unwrap().into_parts().0.view()));
        assert_eq!(text(log.view()), text(device.slogdet(&a).unwrap().view().block(.., 1..).unwrap()));
        assert_eq!(status.to_vec().unwrap()[4].unwrap().status, statuses.to_vec().unwrap()[4]);
    }
}

#[cfg(feature = "decompositions")]
fn functions_of_a_matrix_are_steps_of_one_kernel(rig @ Rig { device, .. }: &Rig) {
    for n in [3, 4, 7, 16] {
        let a = random(device, Shape::new(37, n, n), 1.5);
        let program = Program::new([(n, n)], |[a]| {
            let definite = (a + a.transposed()).matrix_exp();
            [if n <= 4 { definite.spd_log(Triangle::Lower) } else { definite }]
        })
        .unwrap();
        let plans = device.explain(|| program.run(device, [a.view()])).unwrap();
        assert!(rig.is_cpu() || plans.iter().map(|plan| plan.launches().len()).eq([1]), "{plans:#?}");

        let [fused] = program.run(device, [a.view()]).unwrap().check().unwrap();
        let sum = Program::new([(n, n)], |[a]| [a + a.transposed()]).unwrap();
        let [sum] = sum.run(device, [a.view()]).unwrap().check().unwrap();
        let expected = if n <= 4 { sum } else { device.matrix_exp(&sum).unwrap().check().unwrap() };
        for (found, expected) in fused.to_vec().unwrap().into_iter().zip(expected.to_vec().unwrap()) {
            assert!((found - expected).abs() < 1e-5 * expected.abs().max(1.0), "{found} for {expected}");
        }
    }
}

fn the_plan_says_what_is_not_fused(rig @ Rig { device, .. }: &Rig) {
    let sizes = [(40, 3), (3, 3)];
    let program = Program::new(sizes, |[a, r]| [(a.transposed() * a + r.inverse()).det()]).unwrap();
    let (a, r) = (random(device, Shape::new(3, 40, 3), 1.0), random(device, Shape::new(1, 3, 3), 1.0));
    let plans = device.explain(|| program.run(device, [a.view(), r.view()])).unwrap();
    let expected =
        ["once for all items", "as a separate call because a matrix has over 32", "1 det) of 3 items"];
    assert!(
        plans.len() >= 3 && plans.iter().zip(expected).all(|(plan, words)| plan.to_string().contains(words)),
        "{plans:#?}"
    );

    let given = |bytes| device.with_workspace(device.workspace(bytes).unwrap()).unwrap();
    let run = |bytes| program.run(&given(bytes), [a.view(), r.view()]).and_then(|outcome| outcome.check());
    assert!(matches!(run(plans[0].workspace_size() - 1), Err(Error::WorkspaceTooSmall { .. })));
    assert!(run(plans[0].workspace_size()).is_ok());
    assert_eq!(plans[0].launches().is_empty(), rig.is_cpu());

    // A program keeps no room for dense copies of a structure of arrays.
    let (program, shape) = (Program::new([(64, 64)], |[a]| [a.det()]).unwrap(), Shape::new(3, 64, 64));
    let a = random(device, shape, 1.0);
    let interleaved = a.view().strided(0, shape, warpmat::Strides::new(1, 3 * 64, 3)).unwrap();
    let plans = device.explain(|| program.run(device, [interleaved])).unwrap();
    assert!(plans.iter().all(|plan| !plan.route().contains("dense copies")), "{plans:#?}");
}

fn bad_operands_are_refused(Rig { device, .. }: &Rig) {
    let message =
        Program::<f32, 1, 1>::new([(2, 3)], |[a]| [(a * a).inverse() + 1.0]).unwrap_err().to_string();
    let place = format!("typed.rs:{}:", line!() - 1);
    assert!(message.contains(&place) && message.contains("matmul: `b`"), "{message}");
    let unrolled = |turns| Program::<f32, 1, 1>::new([(32, 32)], |[a]| [(0..turns).fold(a, |p, _| p * a)]);
    assert!(unrolled(100).is_ok() && unrolled(1000).is_err() && unrolled(5000).is_err());
    assert!(Program::<f32, 1, 1>::new([(0, 3)], |[a]| [a]).is_err());

    let program = Program::new([(2, 2); 2], |[a, b]| [a.solve(b)]).unwrap();
    let [a, few, wide, none] = [(3, 2), (2, 2), (3, 3), (0, 2)]
        .map(|(count, columns)| random(device, Shape::new(count, 2, columns), 1.0));
    let refusal = |b: &Batch<f32>| program.run(device, [a.view(), b.view()]).unwrap_err();
    assert!([&few, &wide].into_iter().all(|b| matches!(refusal(b), Error::ShapeMismatch { .. })));
    assert!(matches!(refusal(&random(&device.fork().unwrap(), a.shape(), 1.0)), Error::WrongDevice { .. }));
    assert_eq!(program.run(device, [none.view(); 2]).unwrap().check().unwrap()[0].shape(), none.shape());
}

#[cfg(feature = "complex")]
fn complex_steps_agree_with_separate_calls(Rig { device, .. }: &Rig) {
    use warpmat::Complex;
    for n in [3, 35] {
        let shape = Shape::new(3, n, n);
        let parts = random(device, Shape { count: 6, ..shape }, 1.0).to_vec().unwrap();
        let elements: Vec<_> =
            (0..3 * n * n).map(|index| Complex::new(parts[index], parts[3 * n * n + index])).collect();
        let a = device.upload(&elements, shape).unwrap();
        let program =
            Program::new([(n, n)], |[a]| [(a * a.adjoint()).spd_solve(a.inverse()) * 2.0 - a]).unwrap();
        let [found] = program.run(device, [a.view()]).unwrap().check().unwrap();

        let (gram, inverse) =
            (device.matmul(&a, a.view().adjoint()).unwrap(), device.inverse(&a).unwrap().check().unwrap());
        let x = device.spd_solve(&gram, &inverse).unwrap().check().unwrap().to_vec().unwrap();
        let expected = x.iter().zip(&elements).map(|(x, a)| x * 2.0 - a);
        assert!(found.to_vec().unwrap().iter().zip(expected).all(|(x, y)| (x - y).norm() < 1e-5));
    }
    let refused = Program::<Complex<f32>, 1, 1>::new([(2, 2)], |[a]| [a.exp()]).unwrap_err();
    assert!(refused.to_string().contains("exp: a complex operand"));
}

/// The first kernels are unloaded while the later ones are queued, and come back at their next call.
fn more_programs_than_are_kept_all_run(Rig { device, .. }: &Rig) {
    let a = device.upload(&[1.0f32; 64], Shape::new(64, 1, 1)).unwrap();
    let pairs = (0..300).map(|index| [f64::from(index % 60), f64::from(index / 60 + 2)]);
    let programs: Vec<_> =
        pairs.map(|[x, y]| ((1.0 + x) * y, Program::new([(1, 1)], |[a]| [(a + x) * y]).unwrap())).collect();
    let run = |(expected, program): &(f64, Program<f32, 1, 1>)| {
        (*expected as f32, program.run(device, [a.view()]).unwrap())
    };
    for (expected, outcome) in programs.iter().chain(&programs[..8]).map(run).collect::<Vec<_>>() {
        assert_eq!(outcome.check().unwrap()[0].to_vec().unwrap(), [expected; 64]);
    }
}
