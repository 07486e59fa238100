//! Inverts a large batch, and prints the device, the rate and the worst residual.

use std::error::Error;
use std::time::Instant;

use rayon::prelude::*;
use warpmat::{Device, DeviceKind, Shape};

const COUNT: usize = 131_072;
const N: usize = 16;
const REPETITIONS: u32 = 10;
/// LAPACK's own tests accept a residual ratio below this.
const BOUND: f64 = 30.0;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    if device.kind() == DeviceKind::Cpu
        && let Err(reason) = Device::cuda(0)
    {
        println!("Using the CPU, because {reason}.");
    }
    println!("Device: {} ({})", device.kind(), device.name());

    let mut rng = fastrand::Rng::with_seed(1);
    let a: Vec<f32> = (0..COUNT * N * N).map(|_| 2.0 * rng.f32() - 1.0).collect();
    let batch = device.upload(&a, Shape::new(COUNT, N, N))?;

    // The first call loads the kernel and allocates the result. The later ones do neither.
    let (mut inverses, mut status) = device.inverse(&batch)?.into_parts();
    device.synchronize()?;
    let start = Instant::now();
    for _ in 0..REPETITIONS {
        device.inverse_into(&batch, &mut inverses, &mut status)?;
    }
    device.synchronize()?;
    let time = start.elapsed() / REPETITIONS;
    status.check()?;
    let millions = COUNT as f64 / time.as_secs_f64() / 1e6;
    println!("Inverted {COUNT} f32 matrices of {N}x{N} in {time:.1?}: {millions:.1} million a second");

    let inverses = inverses.to_vec()?;
    let ratios = a.par_chunks(N * N).zip(inverses.par_chunks(N * N)).map(|(a, x)| residual_ratio(a, x));
    let worst = ratios.max_by(f64::total_cmp).unwrap_or(0.0);
    println!("Worst residual |XA - I| / (n |A| |X| u): {worst:.3}, and the bound is {BOUND}");
    if worst < BOUND { Ok(()) } else { Err("a residual is too large".into()) }
}

fn residual_ratio(a: &[f32], x: &[f32]) -> f64 {
    let a = |i: usize, j: usize| f64::from(a[i * N + j]);
    let x = |i: usize, j: usize| f64::from(x[i * N + j]);
    let residual = |i, j| (0..N).map(|k| x(i, k) * a(k, j)).sum::<f64>() - f64::from(i == j);
    let unit_roundoff = f64::from(f32::EPSILON) / 2.0;
    (one_norm(residual) / (N as f64 * one_norm(a) * one_norm(x) * unit_roundoff)).abs()
}

/// The largest column sum, or NaN if there is one.
fn one_norm(element: impl Fn(usize, usize) -> f64) -> f64 {
    (0..N).map(|j| (0..N).map(|i| element(i, j).abs()).sum()).max_by(f64::total_cmp).unwrap_or(0.0)
}
