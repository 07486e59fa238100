//! A million Kalman filter updates: 100,000 targets in a plane, each tracked for ten steps.
//!
//! The state is (x, y, vx, vy). Each target has a position sensor of its own accuracy.

use std::f32::consts::TAU;
use std::time::{Duration, Instant};

use warpmat::{Batch, Device, Expr, Program, Result, Shape};

const TARGETS: usize = 100_000;
const STEPS: usize = 10;

const TRANSITION: [[f32; 4]; 4] =
    [[1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]];
const OBSERVATION: [[f32; 4]; 2] = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]];
/// The standard deviations of the first state, and of what each step adds to it.
const FIRST_SPREAD: [f32; 4] = [10.0, 10.0, 1.0, 1.0];
const STEP_SPREAD: [f32; 4] = [0.05, 0.05, 0.1, 0.1];

/// One filter's prediction, and its update by the measurement z. All of it runs as one kernel.
fn step<'a>([x, p, z, f, h, q, r]: [Expr<'a>; 7]) -> [Expr<'a>; 2] {
    let (x, p) = (f * x, f * p * f.transposed() + q);
    let hp = h * p;
    let gain = (hp * h.transposed() + r).spd_solve(hp).transposed();
    [x + gain * (z - h * x), p - gain * hp]
}

/// All the filters, on the device. The model's matrices are stored once, for all.
struct Filters {
    device: Device,
    step: Program<f32, 7, 2>,
    transition: Batch<f32>,
    observation: Batch<f32>,
    process_noise: Batch<f32>,
    sensor_noise: Batch<f32>,
    state: Batch<f32>,
    covariance: Batch<f32>,
}

impl Filters {
    fn new(device: &Device, sensor_spreads: &[f32]) -> Result<Self> {
        let sensor_noise: Vec<_> = sensor_spreads.iter().flat_map(|&spread| variances([spread; 2])).collect();
        Ok(Self {
            device: device.clone(),
            step: Program::new([(4, 1), (4, 4), (2, 1), (4, 4), (2, 4), (4, 4), (2, 2)], step)?,
            transition: device.upload(TRANSITION.as_flattened(), Shape::new(1, 4, 4))?,
            observation: device.upload(OBSERVATION.as_flattened(), Shape::new(1, 2, 4))?,
            process_noise: device.upload(&variances(STEP_SPREAD), Shape::new(1, 4, 4))?,
            sensor_noise: device.upload(&sensor_noise, Shape::new(TARGETS, 2, 2))?,
            state: device.zeros(Shape::new(TARGETS, 4, 1))?,
            covariance: device.upload(&variances(FIRST_SPREAD).repeat(TARGETS), Shape::new(TARGETS, 4, 4))?,
        })
    }

    fn update(&mut self, measurements: &[f32]) -> Result<()> {
        let z = self.device.upload(measurements, Shape::new(TARGETS, 2, 1))?;
        let (f, h, q, r) = (&self.transition, &self.observation, &self.process_noise, &self.sensor_noise);
        let inputs = [&self.state, &self.covariance, &z, f, h, q, r].map(Batch::view);
        [self.state, self.covariance] = self.step.run(&self.device, inputs)?.check()?;
        Ok(())
    }

    /// The mean of eᵀ P⁻¹ e over the errors e. For a filter that is right, it is the state's length.
    fn mean_normalised_error(&self, errors: &[f32]) -> Result<f64> {
        let errors = self.device.upload(errors, self.state.shape())?;
        let weighted = self.device.spd_solve(&self.covariance, &errors)?.check()?;
        Ok(mean(self.device.matmul(errors.view().transposed(), &weighted)?.to_vec()?))
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let sensor_spreads: Vec<_> = (0..TARGETS).map(|_| 0.5 + 2.0 * rng.f32()).collect();
    let mut noise = |spread: f32| spread * (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos();
    let mut truth: Vec<_> = (0..TARGETS).map(|_| FIRST_SPREAD.map(&mut noise)).collect();

    let (mut filters, mut time) = (Filters::new(&device, &sensor_spreads)?, Duration::ZERO);
    for _ in 0..STEPS {
        let mut measurements = Vec::new();
        for (state, &sensor_spread) in truth.iter_mut().zip(&sensor_spreads) {
            *state = std::array::from_fn(|i| dot(TRANSITION[i], *state) + noise(STEP_SPREAD[i]));
            measurements.extend(OBSERVATION.map(|row| dot(row, *state) + noise(sensor_spread)));
        }
        let start = Instant::now();
        filters.update(&measurements)?;
        device.synchronize()?;
        time += start.elapsed();
    }
    println!("{} updates in {time:.1?}, on {} ({})", TARGETS * STEPS, device.kind(), device.name());

    let estimates = filters.state.to_vec()?;
    let errors: Vec<_> =
        estimates.iter().zip(truth.as_flattened()).map(|(estimate, truth)| estimate - truth).collect();
    let filter_error = mean(errors.iter().step_by(4).map(|error| error * error)).sqrt();
    let sensor_error = mean(sensor_spreads.iter().map(|spread| spread * spread)).sqrt();
    let normalised = filters.mean_normalised_error(&errors)?;
    println!("The error in x is {filter_error:.2}, where the sensors' is {sensor_error:.2}");
    println!("The normalised error is {normalised:.3}, where theory says 4");

    // Each normalised error is chi-squared, with variance 8. Allow five standard errors.
    assert!((normalised - 4.0).abs() < 5.0 * (8.0 / TARGETS as f64).sqrt());
    assert!(filter_error < sensor_error);
    Ok(())
}

/// The diagonal covariance matrix with these standard deviations.
fn variances<const N: usize>(spreads: [f32; N]) -> Vec<f32> {
    (0..N * N).map(|place| if place / N == place % N { spreads[place / N].powi(2) } else { 0.0 }).collect()
}

fn dot(x: [f32; 4], y: [f32; 4]) -> f32 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn mean(values: impl IntoIterator<Item = f32>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + f64::from(value), count + 1.0));
    sum / count
}
