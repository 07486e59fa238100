//! The exponential, the logarithm, general and generalised eigenproblems, and tridiagonal systems.
//!
//! Real matrices go through the same checks as complex ones, as `eig` has complex results for both.

use fastrand::Rng;
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Decomposition::{Exp, ExpFrechet, Log};
use warpmat::untyped::ElementType::{self, C64, F32};
use warpmat::untyped::{Sizes, Task};

use super::matrix::{Matrix, Number, ONE, ZERO, identity};
use super::problems::{dominant, random};
use super::trial::Trial;
use crate::harness::{Rig, each};
use crate::reference::{BOUND, Verdict, below};

on_every_device!(
    exponentials,
    logarithms,
    general_eigenproblems,
    definite_pencils,
    graded_pencils,
    tridiagonal_systems
);

/// The inputs of one matrix, and the status that they must get.
type Case = (Vec<Matrix>, i32);

/// One call, on matrices of one order.
#[derive(Clone, Copy)]
struct Bench<'a> {
    rig: &'a Rig,
    task: Task,
    element: ElementType,
    sizes: Sizes,
}

impl Bench<'_> {
    fn is_single(&self) -> bool {
        matches!(self.element, F32 | C64)
    }

    /// As the type holds it.
    fn rounded(&self, a: &Matrix) -> Matrix {
        let round = |part: f64| if self.is_single() { f64::from(part as f32) } else { part };
        a.map(|x| Number::new(round(x.re), if self.element.is_complex() { round(x.im) } else { 0.0 }))
    }

    fn definite(&self, rng: &mut Rng) -> Matrix {
        let half = self.rounded(
            &(&dominant(rng, self.sizes.n, self.sizes.n) - &identity(self.sizes.n).map(|x| 3.0 * x)),
        );
        (&half * &half.adjoint()).hermitian()
    }

    /// `error` is explained by n roundings of `size`.
    fn small(&self, what: &str, error: f64, size: f64) -> Verdict {
        let roundoff = if self.is_single() { f32::EPSILON.into() } else { f64::EPSILON } / 2.0;
        if error == 0.0 {
            Ok(())
        } else {
            below(what, error / size / (self.sizes.n as f64 * roundoff), BOUND)
        }
    }

    /// Runs the `cases`, and one with NaN. It has `verify` judge those that succeed, and runs the last again alone.
    fn check(&self, mut cases: Vec<Case>, verify: impl Fn(&[Matrix], &[Matrix]) -> Verdict) -> Verdict {
        let mut spoilt = cases[0].0.clone();
        spoilt[0][(0, 0)] = f64::NAN.into();
        cases.insert(1, (spoilt, -1));
        let (Self { task, element, sizes, .. }, outputs) = (*self, self.task.description().outputs);
        let blanks = outputs.iter().map(|output| output.shape(sizes));
        let blanks = blanks.map(|shape| Matrix::from_fn(shape.rows, shape.columns, |_, _| ZERO));
        let operands =
            |(inputs, _): &Case| inputs.iter().map(|x| self.rounded(x)).chain(blanks.clone()).collect();
        let problems: Vec<Vec<_>> = cases.iter().map(operands).collect();
        let trial = Trial { task, element, sizes, seed: (sizes.n + element.bytes()) as u64 };
        let answers = trial.run(&self.rig.device, &problems)?;
        for (m, ((problem, (results, status)), (_, expected))) in
            problems.iter().zip(&answers).zip(&cases).enumerate()
        {
            let is_nan = results.iter().flat_map(|result| &result.values).all(|value| value.re.is_nan());
            let verdict = match *status {
                status if status != *expected => Err(format!("the status is {status}, and not {expected}")),
                0 => verify(problem, results),
                _ => is_nan.then_some(()).ok_or("a failed result is not NaN".into()),
            };
            verdict.map_err(|message| format!("{task:?}, matrix {m}: {message}"))?;
        }
        let alone = trial.run(&self.rig.device, &problems[..1])?;
        (alone[0] == answers[0]).then_some(()).ok_or("alone, the first matrix gives other numbers".into())
    }
}

/// Each type at each order, where the `tasks` take turns unless the device is quick.
fn at_orders(rig: &Rig, tasks: &[Task], orders: &[usize], check: impl Fn(&Bench<'_>, &mut Rng) -> Verdict) {
    let types = ElementType::FULL_PRECISION.iter().copied().enumerate();
    each(
        rig.chosen(orders).into_iter().flat_map(|n| types.clone().map(move |own| (n, own))),
        |(n, (turn, element))| {
            let (sizes, rng) = (Sizes::square(1, n), &mut Rng::with_seed(n as u64));
            let tasks = tasks.iter().cycle().skip(n + turn).take(rig.by_effort(1, 1, tasks.len()));
            tasks.into_iter().try_for_each(|&task| check(&Bench { rig, task, element, sizes }, rng))
        },
    );
}

fn plus(a: &Matrix, b: &Matrix) -> Matrix {
    a.map_at(|value, i, j| value + b[(i, j)])
}

/// exp A and its derivative along E, both times `x`, by Taylor's series in short steps.
fn flow(a: &Matrix, e: &Matrix, x: &Matrix) -> [Matrix; 2] {
    let steps = a.norm().ceil().max(1.0);
    (0..steps as usize).fold([x.clone(), x.map(|_| ZERO)], |start, _| {
        let (mut sum, mut term) = (start.clone(), start);
        for k in 1..22 {
            term = [a * &term[0], plus(&(a * &term[1]), &(e * &term[0]))]
                .map(|next| next.map(|x| x / (steps * f64::from(k))));
            sum = [plus(&sum[0], &term[0]), plus(&sum[1], &term[1])];
        }
        sum
    })
}

fn exponentials(rig: &Rig) {
    let orders: &[_] = rig.by_effort(
        &[1, 3, 8, 16, 30, 33, 100],
        &[1, 2, 3, 4, 5, 9, 17],
        &[1, 2, 3, 4, 5, 8, 13, 16, 17, 32, 33, 64, 65, 130],
    );
    let check = |bench: &Bench<'_>, rng: &mut Rng| {
        let (n, count) = (bench.sizes.n, bench.task.description().inputs.len());
        let probe = random(rng, n, 2);
        let mut case = |norm: f64, shift: f64, size: f64, status| {
            let a = random(rng, n, n);
            let factor = norm / a.norm();
            let a = a.map_at(|x, i, j| x * factor + if i == j { shift } else { 0.0 });
            ([a, random(rng, n, n).map(|x| x * size)][..count].to_vec(), status)
        };
        let mut cases = vec![case(6.0, 0.0, 1.0, 0), case(0.5, 1e30, 1.0, -1), case(0.0, 0.0, 1e30, 0)];
        // A hundred squarings of a large matrix would take racecheck minutes.
        cases.retain(|&(_, status)| rig.by_effort(status == 0 || n < 20, true, true));
        cases.extend([case(1e-30, 0.0, 1e-30, 0), case(1.0, -9.0, 1.0, 0)].into_iter().filter(|_| n < 20));
        bench.check(cases, |inputs, results| {
            let expected = &flow(&inputs[0], &inputs[count - 1], &probe)[count - 1];
            bench.small(
                "the error",
                (&(&results[0] * &probe) - expected).norm(),
                results[0].norm() * probe.norm(),
            )
        })
    };
    at_orders(rig, &[Exp.into(), ExpFrechet.into()], orders, check);

    // The small eigenvalue must survive 100 squarings, and one near overflow must end.
    at_orders(rig, &[Exp.into()], &[2], |bench, _| {
        let triangle = |[a, b, d]: [f64; 3]| Matrix::from_fn(2, 2, |i, j| [[a, b], [0.0, d]][i][j].into());
        let cases =
            [[-1e30, 0.0, -1.0], [1.0, 1e30, -1.0], [-3e38, 3e38, 0.0]].map(|own| (vec![triangle(own)], 0));
        bench.check(cases.to_vec(), |inputs, results| {
            let [a, b, d] = [(0, 0), (0, 1), (1, 1)].map(|at| inputs[0][at].re);
            let expected = triangle([a.exp(), b * (a.exp() - d.exp()) / (a - d), d.exp()]);
            let mut pairs = results[0].values.iter().zip(&expected.values);
            pairs.try_for_each(|(found, exact)| {
                bench.small("an element", (found - exact).norm(), exact.norm())
            })
        })
    });

    // These go by products.
    let (task, sizes) = (ExpFrechet.into(), Sizes::square(1, 81));
    rig.check_plan(task, crate::reference::Type::F32, sizes, "scaling and squaring by products").unwrap();
    check(&Bench { rig, task, element: F32, sizes }, &mut Rng::with_seed(0)).unwrap();
    let bench = Bench { rig, task: Exp.into(), element: ElementType::C128, sizes: Sizes::square(1, 55) };
    check(&bench, &mut Rng::with_seed(0)).unwrap();
    // The same small eigenvalue, with squarings on either side of the last that is a launch.
    let stiff = |corner: f64| {
        Matrix::from_fn(55, 55, |i, j| (f64::from(i == j) * if i == 0 { corner } else { -1.0 }).into())
    };
    let cases = [-1e3, -6e5, -2e6, -1e8].map(|corner| (vec![stiff(corner)], 0));
    let verdict = bench.check(cases.to_vec(), |inputs, results| {
        let expected = inputs[0].map_at(|x, i, j| x.exp() * f64::from(i == j));
        bench.small("the error", (&results[0] - &expected).norm(), 1.0)
    });
    verdict.unwrap();
}

fn logarithms(rig: &Rig) {
    let orders: &[_] = rig.by_effort(&[3, 33], &[1, 2, 5, 17], &[1, 2, 3, 8, 17, 33, 50, 130]);
    at_orders(rig, &[Log(Lower).into(), Log(Upper).into()], orders, |bench, rng| {
        let (n, mut scaled) = (bench.sizes.n, |factor: f64| vec![bench.definite(rng).map(|x| x * factor)]);
        let cases = vec![
            (scaled(0.1), 0),
            (scaled(-1.0), -4),
            (scaled(0.0), -4),
            (scaled(1e30), 0),
            (scaled(1e-30), 0),
        ];
        bench.check(cases, |inputs, results| {
            let (a, y, ones) = (&inputs[0], &results[0], Matrix::from_fn(n, 1, |_, _| ONE));
            (*y == y.adjoint()).then_some(()).ok_or("it is not Hermitian")?;
            let size = a.norm();
            let [found, _] = flow(&(y - &identity(n).map(|x| x * size.ln())), y, &ones);
            let error = (&found - &(a * &ones).map(|x| x / size)).norm();
            bench.small("exp Y - A", error, ones.norm() * y.norm().max(1.0))
        })
    });
}

/// Kinds that need exceptional shifts or balancing, that are defective, or that balancing would spoil.
fn hard_squares(rng: &mut Rng, n: usize) -> Vec<Matrix> {
    let ones_where =
        |is_one: &dyn Fn(usize, usize) -> bool| Matrix::from_fn(n, n, |i, j| f64::from(is_one(i, j)).into());
    let (a, cycle, jordan) =
        (random(rng, n, n), ones_where(&|i, j| i == (j + 1) % n), ones_where(&|i, j| i == j || i == j + 1));
    let (basis, grade) =
        (dominant(rng, n, n).map_at(|x, i, j| (x.re + f64::from(i == j) * 3.0).into()), |i| {
            1e12f64.powf(i as f64 / n as f64)
        });
    vec![
        a.clone(),
        cycle.clone(),
        a.map_at(|x, i, j| x * grade(i) / grade(j)),
        &(&basis * &jordan) * &basis.eliminated().1,
        a.map_at(|x, i, j| {
            x * if i > j + 1 {
                0.0
            } else if i > j {
                1e-7
            } else {
                f64::from(i < j)
            }
        }),
        cycle.map_at(|x, i, j| if i == 0 { a[(i, j)] * grade(j) } else { x }),
        jordan,
        a.map(|x| x * 1e35),
        a.map(|x| x * 1e-30),
        ones_where(&|_, _| true),
        ones_where(&|_, _| false),
    ]
}

fn general_eigenproblems(rig: &Rig) {
    let orders: &[_] = rig.by_effort(
        &[1, 3, 9, 20],
        &[1, 2, 3, 4, 7, 12, 19],
        &[1, 2, 3, 4, 5, 7, 10, 12, 13, 18, 19, 33, 64],
    );
    at_orders(rig, &[Task::Eig { vectors: true }, Task::Eig { vectors: false }], orders, |bench, rng| {
        let n = bench.sizes.n;
        let cases = hard_squares(rng, n).into_iter().take(if n < 19 { 99 } else { rig.by_effort(2, 3, 99) });
        bench.check(cases.map(|a| (vec![a], 0)).collect(), |inputs, results| {
            let (a, w) = (&inputs[0], Matrix::on_diagonal(&results[0], n, n));
            let trace = |a: &Matrix| (0..n).map(|i| a[(i, i)]).sum::<Number>();
            bench.small("the trace", (trace(&w) - trace(a)).norm(), a.norm())?;
            bench.small(
                "the square's trace",
                (trace(&(&w * &w)) - trace(&(a * a))).norm(),
                2.0 * a.norm().powi(2),
            )?;
            let firsts = (0..n).filter(|&j| !bench.element.is_complex() && w[(j, j)].im > 0.0);
            let are_conjugate = |x: &Matrix, j| (0..x.rows).all(|i| x[(i, j)].conj() == x[(i, j + 1)]);
            let paired = firsts.filter(|&j| results.iter().all(|x| are_conjugate(x, j))).count();
            let unreal = (0..n).filter(|&j| !bench.element.is_complex() && w[(j, j)].im != 0.0).count();
            (2 * paired == unreal).then_some(()).ok_or("a pair is not conjugate")?;
            let Some(v) = results.get(1) else { return Ok(()) };
            let gram = &v.adjoint() * v;
            (0..n).try_for_each(|j| bench.small("a length", (gram[(j, j)] - 1.0).norm(), 1.0))?;
            bench.small("A V - V W", (&(a * v) - &(v * &w)).norm(), a.norm())
        })
    });
}

fn definite_pencils(rig: &Rig) {
    let tasks = [(Lower, true), (Upper, true), (Upper, false)]
        .map(|(triangle, vectors)| Task::GeneralisedEigh { triangle, vectors });
    let orders: &[_] = rig.by_effort(
        &[3, 7, 16, 30, 33],
        &[1, 2, 4, 5, 9, 17, 33],
        &[1, 2, 3, 4, 5, 8, 13, 16, 17, 32, 33, 50, 130],
    );
    at_orders(rig, &tasks, orders, |bench, rng| {
        let n = bench.sizes.n;
        let mut pencil = |last: f64| {
            let b = bench.definite(rng).map_at(|x, i, j| if i + j == 2 * n - 2 { x * last } else { x });
            vec![random(rng, n, n).hermitian(), b]
        };
        bench.check(vec![(pencil(1.0), 0), (pencil(-1.0), n as i32), (pencil(9.0), 0)], |inputs, results| {
            let (a, b, w) = (&inputs[0], &inputs[1], Matrix::on_diagonal(&results[0], n, n));
            let (reduced, values) = (&b.eliminated().1 * a, results[0].values.iter().map(|value| value.re));
            values.clone().is_sorted().then_some(()).ok_or("the values are out of order")?;
            let squares =
                (0..n).map(|i| (0..n).map(|j| reduced[(i, j)] * reduced[(j, i)]).sum::<Number>().re);
            let excess = values.map(|value| value * value).sum::<f64>() - squares.sum::<f64>();
            bench.small("the sum of squares", excess.abs(), reduced.norm().powi(2))?;
            let Some(v) = results.get(1) else { return Ok(()) };
            bench.small("Vᴴ B V - I", (&(&v.adjoint() * &(b * v)) - &identity(n)).norm(), 1.0)?;
            bench.small("A V - B V W", (&(a * v) - &(b * &(v * &w))).norm(), a.norm() * v.norm())
        })
    });
}

/// B's diagonal spans most of the range, and what is left when that is scaled away is ill conditioned too.
fn graded_pencils(rig: &Rig) {
    let tasks = [Task::GeneralisedEigh { triangle: Lower, vectors: true }];
    at_orders(rig, &tasks, rig.by_effort(&[4], &[2, 4, 8, 12], &[2, 4, 7, 16, 32, 40]), |bench, rng| {
        let n = bench.sizes.n;
        let mut pencil = |ridge: f64, most: i32| {
            let scales: Vec<_> = (0..n).map(|_| 2f64.powi(rng.i32(-most..=most))).collect();
            let half = random(rng, n, n / 2);
            let b = plus(&(&half * &half.adjoint()), &identity(n).map(|x| x * ridge * n as f64));
            [random(rng, n, n), b].map(|x| x.hermitian().map_at(|x, i, j| x * scales[i] * scales[j])).to_vec()
        };
        let mut cases =
            vec![(pencil(1.0, 0), 0), (pencil(1.0, 50), 0), (pencil(1e-4, 0), 0), (pencil(1e-4, 50), 0)];
        let (mut spoilt, mut huge) = (pencil(1.0, 0), pencil(1.0, 0));
        spoilt[1][(n - 1, n - 1)] = f64::INFINITY.into();
        let size = if bench.is_single() { 1e30 } else { 1e300 };
        (huge[0], huge[1]) = (huge[0].map(|x| x * size), huge[1].map(|x| x / size));
        cases.extend([(spoilt, -1), (huge, -1)]);
        bench.check(cases, |inputs, results| {
            let root = |i: usize| inputs[1][(i, i)].re.sqrt();
            let [a, b] = [0, 1].map(|place| inputs[place].map_at(|x, i, j| x / root(i) / root(j)));
            let (w, v) = (Matrix::on_diagonal(&results[0], n, n), results[1].map_at(|x, i, _| x * root(i)));
            let condition = b.norm() * b.eliminated().1.norm();
            bench.small("Vᴴ B V - I", (&(&v.adjoint() * &(&b * &v)) - &identity(n)).norm(), condition)?;
            let residual = &(&a * &v) - &(&b * &(&v * &w));
            bench.small("A V - B V W", residual.norm(), (a.norm() + b.norm() * w.norm()) * v.norm())
        })
    });
}

fn tridiagonal_systems(rig: &Rig) {
    at_orders(rig, &[Task::TridiagonalSolve], &[1, 2, 3, 4, 5, 8, 30, 201], |bench, rng| {
        let (n, is_even) = (bench.sizes.n, bench.sizes.n.is_multiple_of(2));
        let k =
            if n > 8 { [1, 3, 40][bench.element.bytes() / 8] } else { [1, 3, 35, 0, 170][rng.usize(..5)] };
        let bench = Bench { sizes: Sizes { k, ..bench.sizes }, ..*bench };
        let mut system = |diagonal: f64, beside: f64| {
            let row =
                |rng: &mut Rng, len, factor: f64| random(rng, 1, len).map(|x| (x + x.re.signum()) * factor);
            vec![row(rng, n, diagonal), row(rng, n - 1, beside), row(rng, n - 1, beside), random(rng, n, k)]
        };
        let mut cases: Vec<_> =
            (0..rig.by_effort(70, 70, 300) / k.div_ceil(8).max(1)).map(|_| (system(1.0, 1.0), 0)).collect();
        cases.extend([(system(0.0, 0.0), 1), (system(1e30, 1e30), 0), (system(1e-25, 1e-25), 0)]);
        cases.push((system(0.0, 1.0), if is_even { 0 } else { n as i32 }));
        if k > 0 {
            let mut spoilt = system(1.0, 1.0);
            spoilt[3][(n / 2, k - 1)] = f64::NAN.into();
            cases.push((spoilt, -1));
        }
        bench.check(cases, |inputs, results| {
            let ([diagonal, lower, upper, b, _], x) = (inputs.as_array().unwrap(), &results[0]);
            let residual = b.map_at(|b, i, j| {
                let before = if i > 0 { lower[(0, i - 1)] * x[(i - 1, j)] } else { ZERO };
                let after = if i + 1 < n { upper[(0, i)] * x[(i + 1, j)] } else { ZERO };
                before + diagonal[(0, i)] * x[(i, j)] + after - b
            });
            // The bound does not grow with n.
            let norm = diagonal.norm() + lower.norm() + upper.norm();
            bench.small("A X - B", residual.norm(), norm * x.norm() / n as f64)
        })
    });
}
