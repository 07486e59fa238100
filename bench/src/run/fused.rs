//! Two programs in `f32`: a Kalman step and a Gaussian's log-density. Each result is checked against the CPU's.

use anyhow::{Result, ensure};
use fastrand::Rng;
use warpmat::{Batch, BatchRef, Device, Diagonal, Expr, Program, Shape, Triangle};

use crate::base::cell::Hardware;
use crate::machine::{self, Machine};

/// So many items are distinct, and the others repeat them.
const DISTINCT: usize = 61;

#[derive(clap::Args)]
pub struct FusedOptions {
    #[arg(long, value_enum, default_value = "cuda")]
    device: Hardware,
    /// The size of the covariances
    #[arg(long, default_value_t = 128)]
    input_mib: usize,
}

/// With an F for each filter, and one Q, H and R for all.
fn kalman<'a>([f, p, x, z, q, h, r]: [Expr<'a>; 7]) -> [Expr<'a>; 2] {
    let (x, p) = (f * x, f * p * f.transposed() + q);
    let g = p * h.transposed();
    let k = (h * g + r).spd_solve(g.transposed()).transposed();
    [p - k * g.transposed(), x + k * (z - h * x)]
}

fn density<'a>([covariance, x]: [Expr<'a>; 2]) -> [Expr<'a>; 1] {
    let l = covariance.cholesky(Triangle::Lower);
    let v = l.triangular_solve(Triangle::Lower, Diagonal::NonUnit, x);
    [-0.5 * (v.transposed() * v) - l.diagonal().ln().sum()]
}

pub fn run(options: &FusedOptions) -> Result<()> {
    let machine = machine::open(options.device)?;
    eprintln!("{}", machine.describe()?);
    for n in [4, 6, 8, 12, 16, 32] {
        let (count, m) = ((options.input_mib << 20) / (4 * n * n), n / 2);
        let own = [(n, n), (n, n), (n, 1), (m, 1)].map(|(rows, columns)| Shape::new(count, rows, columns));
        let shared = [(n, n), (m, n), (m, m)].map(|(rows, columns)| Shape::new(1, rows, columns));
        let ([f, p, x, z], [q, h, r]) = (own, shared);
        let times = [
            ("kalman", time(&*machine, [f, p, x, z, q, h, r], kalman)?),
            ("density", time(&*machine, [p, x], density)?),
        ];
        for (op, us) in times {
            println!(r#"{{"case": "fused", "op": "{op}", "n": {n}, "count": {count}, "us": {us:.1}}}"#);
        }
    }
    Ok(())
}

/// Matrices near the identity.
fn input(device: &Device, Shape { count, rows, columns }: Shape, most: usize) -> Result<Batch<f32>> {
    let (rng, len) = (&mut Rng::with_seed((rows * 64 + columns) as u64), rows * columns);
    let element = |index: usize| {
        f32::from(index % len / columns == index % columns) + (rng.f32() - 0.5) / columns as f32
    };
    let distinct: Vec<_> = (0..DISTINCT * len).map(element).collect();
    let shape = Shape::new(count.min(most), rows, columns);
    Ok(device.upload(&distinct.repeat(shape.count.div_ceil(DISTINCT))[..shape.count * len], shape)?)
}

/// The microseconds of a call, with its status.
fn time<const I: usize, const O: usize>(
    machine: &dyn Machine,
    shapes: [Shape; I],
    build: for<'a> fn([Expr<'a>; I]) -> [Expr<'a>; O],
) -> Result<f64> {
    let (device, cpu) = (machine.device(), &Device::cpu());
    let program = Program::new(shapes.map(|shape| (shape.rows, shape.columns)), build)?;
    let inputs =
        |device, most| shapes.iter().map(|&shape| input(device, shape, most)).collect::<Result<Vec<_>>>();
    let (inputs, few) = (inputs(device, usize::MAX)?, inputs(cpu, DISTINCT)?);
    let [inputs, few] =
        [&inputs, &few].map(|all| std::array::from_fn::<BatchRef<'_, f32>, I, _>(|index| all[index].view()));
    let (mut outputs, mut status) = program.run(device, inputs)?.into_parts();
    let us = machine.median_time(&mut || Ok(()), &mut || {
        Ok(program.run_into(device, inputs, outputs.each_mut().map(Batch::view_mut), &mut status)?)
    })?;
    status.check()?;
    for (found, expected) in outputs.iter().zip(program.run(cpu, few)?.check()?) {
        let agrees = |(x, y): (&f32, &f32)| (x - y).abs() < 1e-4 * (1.0 + y.abs());
        ensure!(
            found.to_vec()?.iter().zip(expected.to_vec()?.iter().cycle()).all(agrees),
            "a result is not the CPU's"
        );
    }
    Ok(us)
}
