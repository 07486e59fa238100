//! MMSE detection at a base station with many antennas.
//!
//! On each subcarrier the users send the symbols x, and the antennas receive y = H x + noise. The estimate
//! of x solves (Hᴴ H + σ² I) x = Hᴴ y, whose matrix is Hermitian and positive definite.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use fastrand::Rng;
use warpmat::{Complex, Device, MatmulOptions, Result, Shape};

const SUBCARRIERS: usize = 20_000;
const ANTENNAS: usize = 16;
const USERS: usize = 8;
/// σ², where a symbol and a path each have the power 1.
const NOISE_POWER: f32 = 1.5;

type Sample = Complex<f32>;

fn gaussian(rng: &mut Rng, power: f32) -> Sample {
    Complex::from_polar((-power * (1.0 - rng.f32()).ln()).sqrt(), TAU * rng.f32())
}

/// A QPSK symbol carries a bit in the sign of each part.
fn bits(symbol: &Sample) -> [bool; 2] {
    [symbol.re > 0.0, symbol.im > 0.0]
}

fn detect(device: &Device, channels: &[Sample], received: &[Sample]) -> Result<Vec<Sample>> {
    let h = device.upload(channels, Shape::new(SUBCARRIERS, ANTENNAS, USERS))?;
    let y = device.upload(received, Shape::new(SUBCARRIERS, ANTENNAS, 1))?;
    let mut gram = device.identity::<Sample>(SUBCARRIERS, USERS)?;
    device.matmul_into(h.view().adjoint(), &h, &mut gram, MatmulOptions::new().beta(NOISE_POWER.into()))?;
    let matched = device.matmul(h.view().adjoint(), &y)?;
    device.spd_solve(&gram, &matched)?.check()?.to_vec()
}

/// The same for one subcarrier, by Gauss-Jordan in double precision.
fn detect_plainly(h: &[Sample], y: &[Sample]) -> [Sample; USERS] {
    let wide = |value: Sample| Complex::new(f64::from(value.re), f64::from(value.im));
    let mut rows = [[Complex::ZERO; USERS + 1]; USERS];
    for (i, row) in rows.iter_mut().enumerate() {
        row[i] += f64::from(NOISE_POWER);
        for (paths, heard) in h.chunks(USERS).zip(y) {
            for (sum, &value) in row.iter_mut().zip(paths.iter().chain([heard])) {
                *sum += wide(paths[i]).conj() * wide(value);
            }
        }
    }
    for k in 0..USERS {
        let pivot_row = rows[k].map(|value| value / rows[k][k]);
        rows = rows.map(|row| std::array::from_fn(|j| row[j] - row[k] * pivot_row[j]));
        rows[k] = pivot_row;
    }
    rows.map(|row| Complex::new(row[USERS].re as f32, row[USERS].im as f32))
}

/// The share of the bits in which two lists of symbols differ.
fn error_rate(found: &[Sample], sent: &[Sample]) -> f64 {
    let pairs = found.iter().flat_map(bits).zip(sent.iter().flat_map(bits));
    pairs.filter(|(found, sent)| found != sent).count() as f64 / (2 * sent.len()) as f64
}

fn main() -> Result<()> {
    let (device, rng) = (Device::auto()?, &mut Rng::with_seed(0));
    let mut part = || if rng.bool() { FRAC_1_SQRT_2 } else { -FRAC_1_SQRT_2 };
    let sent: Vec<_> = (0..SUBCARRIERS * USERS).map(|_| Complex::new(part(), part())).collect();
    let channels: Vec<_> = (0..SUBCARRIERS * ANTENNAS * USERS).map(|_| gaussian(rng, 1.0)).collect();
    let mut received = Vec::new();
    for (h, x) in channels.chunks(ANTENNAS * USERS).zip(sent.chunks(USERS)) {
        let signals = h.chunks(USERS).map(|paths| paths.iter().zip(x).map(|(h, x)| h * x).sum::<Sample>());
        received.extend(signals.map(|signal| signal + gaussian(rng, NOISE_POWER)));
    }

    let found = detect(&device, &channels, &received)?;
    let subcarriers = channels.chunks(ANTENNAS * USERS).zip(received.chunks(ANTENNAS));
    let reference: Vec<_> = subcarriers.flat_map(|(h, y)| detect_plainly(h, y)).collect();
    let (ours, theirs) = (error_rate(&found, &sent), error_rate(&reference, &sent));
    println!("{SUBCARRIERS} subcarriers on {}: {ours:.5} of the bits are wrong", device.name());
    println!("The plain reference gets {theirs:.5} wrong");
    assert!((0.001..0.05).contains(&theirs), "the noise should cause some errors, and only some");
    // Only an estimate within rounding of zero can fall on the other side.
    assert!(error_rate(&found, &reference) < 1e-5, "the detectors disagree");
    Ok(())
}
