//! Each command: the shapes that it accepts, and its call to the library.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use warpmat::{
    Algorithm, BatchRef, Diagonal, FullPrecision, MAX_ORDER, MatmulOptions, PackedMut, PackedRef, Triangle,
    f16,
};

use crate::arguments::{Compute, Operation, Product, Storage};
use crate::input::Input;
use crate::job::{CHUNK_BYTES, Failures, Job, Sink, Source, Tally};
use crate::real::{Precision, Real};
use crate::report::say;

type Outcome = Result<Option<Failures>>;

pub fn run(operation: &Operation) -> Outcome {
    let (name, common, status) = operation.parts();
    let input = Input::open(&common.a)?;
    let a = match operation {
        Operation::Matmul { .. } => matrices(input)?,
        Operation::TriInverse { storage, .. } | Operation::Cholesky { storage, .. } if storage.packed => {
            packed(input)?
        }
        _ => square(input)?,
    };
    let job = Job { name, common, status, leading: a.leading.clone() };
    match a.input.precision {
        Precision::Half => any_precision::<f16>(job, operation, a),
        Precision::Single => full_precision::<f32>(job, operation, a),
        Precision::Double => full_precision::<f64>(job, operation, a),
    }
}

fn any_precision<T: Real>(job: Job<'_>, operation: &Operation, a: Source) -> Outcome {
    let result = shaped_like::<T>(&job, &a);
    match *operation {
        Operation::Inverse { ref rcond, .. } => inverse(&job, a, result, rcond.as_deref()),
        Operation::TriInverse { storage, unit, .. } => {
            let (n, diagonal) =
                (packed_order(a.columns), if unit { Diagonal::Unit } else { Diagonal::NonUnit });
            job.run([a], [result], |device, [a], [y], status| match storage.packed {
                true => device.triangular_inverse_packed_into(
                    PackedRef::new(a, n)?,
                    PackedMut::new(y, n)?,
                    diagonal,
                    status,
                ),
                false => device.triangular_inverse_into(a, y, triangle(storage), diagonal, status),
            })
        }
        Operation::Matmul { ref b, product, .. } => {
            let b = second_input(&a, b)?;
            matmul::<T>(job, a, b, product)
        }
        Operation::InverseGrad { ref g, .. } => {
            let g = second_input(&a, g)?;
            ensure!(g.input.shape == a.input.shape, "{} and {} must have the same shape", a.input, g.input);
            job.run([a, g], [result], |device, [y, g], [da], _| device.inverse_gradient_into(y, g, da, None))
        }
        _ => bail!(
            "{} holds {}, but {} takes float32 or float64",
            a.input.path.display(),
            a.input.precision,
            job.name
        ),
    }
}

fn full_precision<T: Real + FullPrecision>(job: Job<'_>, operation: &Operation, a: Source) -> Outcome {
    let result = shaped_like::<T>(&job, &a);
    match *operation {
        Operation::Cholesky { storage, .. } => {
            let n = packed_order(a.columns);
            job.run([a], [result], |device, [a], [factor], status| match storage.packed {
                true => {
                    device.cholesky_packed_into(PackedRef::new(a, n)?, PackedMut::new(factor, n)?, status)
                }
                false => device.cholesky_into(a, factor, triangle(storage), status),
            })
        }
        Operation::Solve { ref b, .. } => {
            let b = second_input(&a, b)?;
            ensure!(
                (&b.leading, b.rows) == (&a.leading, a.rows),
                "{} and {} must have the same leading dimensions and rows",
                a.input,
                b.input
            );
            let x = shaped_like::<T>(&job, &b);
            job.run([a, b], [x], |device, [a, b], [x], status| device.solve_into(a, b, x, status))
        }
        Operation::SpdInverse { .. } => {
            job.run([a], [result], |device, [a], [y], status| device.spd_inverse_into(a, y, status))
        }
        Operation::Slogdet { .. } => {
            let result = Sink { shape: [&*job.leading, &[2]].concat(), rows: 1, columns: 2, ..result };
            job.run([a], [result], |device, [a], [result], _| device.slogdet_into(a, result))
        }
        _ => any_precision::<T>(job, operation, a),
    }
}

/// Computes rcond whether or not it is wanted, to warn of matrices that no zero pivot gives away.
fn inverse<T: Real>(job: &Job<'_>, a: Source, y: Sink<'_, T>, rcond_path: Option<&Path>) -> Outcome {
    let mut doubtful = Tally::default();
    let mut watcher = |first: usize, rconds: &[T], statuses: &[i32]| {
        for (index, (&rcond, &status)) in rconds.iter().zip(statuses).enumerate() {
            if status == 0 && rcond.into() < T::EPSILON {
                doubtful.add(first + index);
            }
        }
    };
    let rcond = Sink {
        path: rcond_path,
        shape: job.leading.clone(),
        rows: 1,
        columns: 1,
        watcher: Some(&mut watcher),
    };
    let (precision, y) = (
        if T::EPSILON == f64::EPSILON { Precision::Double } else { Precision::Single },
        Sink { watcher: None, ..y },
    );
    let failures = job.run([a], [y, rcond], |device, [a], [y, rcond], status| {
        device.inverse_with_rcond_into(a, y, rcond, status)
    })?;
    if let Some(first) = doubtful.first {
        say(format!(
            "warning: {} of {} matrices have rcond below the epsilon of {precision}, {:.1e}, so their inverses \
             may have no correct digit; the first is {}",
            doubtful.count,
            job.count(),
            T::EPSILON,
            job.name_matrix(first)
        ));
    }
    Ok(failures)
}

fn matmul<T: Real>(mut job: Job<'_>, mut a: Source, b: Source, product: Product) -> Outcome {
    let Product { transpose_a, transpose_b, naive, compute } = product;
    let (mut m, k) = if transpose_a { (a.columns, a.rows) } else { (a.rows, a.columns) };
    let (b_rows, n) = if transpose_b { (b.columns, b.rows) } else { (b.rows, b.columns) };
    ensure!(k == b_rows, "cannot multiply {} by {}: {k} columns against {b_rows} rows", a.input, b.input);
    if a.leading.is_empty() {
        job.leading.clone_from(&b.leading);
    }
    ensure!(
        b.leading.is_empty() || b.leading == job.leading,
        "{} and {} must have the same leading dimensions",
        a.input,
        b.input
    );
    let shape = [&*job.leading, &[m, n]].concat();

    // With one B, the rows of A are independent, so an A that is taller than a chunk is cut into a batch.
    let rows_a_chunk = (CHUNK_BYTES / size_of::<T>() / (k + n).max(1)).max(1);
    if b.leading.is_empty() && !transpose_a && m > rows_a_chunk {
        let rows = (1..=rows_a_chunk).rev().find(|rows| m % rows == 0).unwrap_or(1);
        job.leading.push(m / rows);
        a.leading.push(m / rows);
        (a.rows, m) = (rows, rows);
    }

    let algorithm = if naive { Algorithm::Naive } else { Algorithm::Tuned };
    let options = MatmulOptions::new().algorithm(algorithm).compute(match compute {
        Compute::Widened => warpmat::Compute::Widened,
        Compute::Native => warpmat::Compute::Native,
    });
    let c = Sink::<T> { path: Some(&job.common.output), shape, rows: m, columns: n, watcher: None };
    job.run([a, b], [c], |device, [a, b], [c], _| {
        let oriented = |view, transpose| if transpose { BatchRef::transposed(view) } else { view };
        device.matmul_into(oriented(a, transpose_a), oriented(b, transpose_b), c, options)
    })
}

fn triangle(storage: Storage) -> Triangle {
    if storage.upper { Triangle::Upper } else { Triangle::Lower }
}

/// The main output, with the shape of `source`.
fn shaped_like<'a, T>(job: &Job<'a>, source: &Source) -> Sink<'a, T> {
    let &Source { rows, columns, .. } = source;
    Sink { path: Some(&job.common.output), shape: source.input.shape.clone(), rows, columns, watcher: None }
}

fn matrices(input: Input) -> Result<Source> {
    let [ref leading @ .., rows, columns] = input.shape[..] else {
        bail!("{input} must have at least two dimensions: (..., rows, columns)");
    };
    Ok(Source { leading: leading.to_vec(), rows, columns, input })
}

fn square(input: Input) -> Result<Source> {
    let source = matrices(input)?;
    ensure!(source.rows == source.columns, "{} must hold square matrices", source.input);
    check_order(&source.input, source.rows)?;
    Ok(source)
}

fn packed(input: Input) -> Result<Source> {
    let [ref leading @ .., len] = input.shape[..] else {
        bail!("{input} must have at least one dimension: (..., n(n+1)/2)");
    };
    let n = packed_order(len);
    let fits = n * (n + 1) / 2;
    ensure!(
        len == fits,
        "{input} is not packed: {len} is not n(n+1)/2, which is {fits} for n = {n} and {} for n = {}",
        fits + n + 1,
        n + 1
    );
    check_order(&input, n)?;
    Ok(Source { leading: leading.to_vec(), rows: 1, columns: len, input })
}

/// The largest n whose triangle has at most `len` elements.
fn packed_order(len: usize) -> usize {
    ((8 * len + 1).isqrt() - 1) / 2
}

fn check_order(input: &Input, n: usize) -> Result<()> {
    ensure!(n <= MAX_ORDER, "{input} has n = {n}, and the limit is {MAX_ORDER}");
    Ok(())
}

fn second_input(first: &Source, path: &Path) -> Result<Source> {
    let (first, second) = (&first.input, Input::open(path)?);
    ensure!(
        first.precision == second.precision,
        "the types must agree, but {} is read as {} and {} as {}",
        first.path.display(),
        first.precision,
        path.display(),
        second.precision
    );
    matrices(second)
}
