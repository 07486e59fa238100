//! The Rust examples of the README and docs/. Each test gives one its inputs, and checks its results.

#[path = "common/require_gpu.rs"]
mod require_gpu;

use include_file::include_markdown;
use warpmat::{
    Batch, BatchMut, BatchRef, Complex, Device, DeviceKind, Factor, LuRef, Program, Result, Shape, Status,
    Strides, Triangle,
};

/// `include_markdown!` does not tell Cargo what it reads.
const _: &[&str] = &[
    include_str!("../README.md"),
    include_str!("../docs/architecture.md"),
    include_str!("../docs/complex.md"),
    include_str!("../docs/decompositions.md"),
    include_str!("../docs/device-functions.md"),
    include_str!("../docs/factors.md"),
    include_str!("../docs/frameworks.md"),
    include_str!("../docs/fusion.md"),
    include_str!("../docs/gpus.md"),
    include_str!("../docs/steps.md"),
];

const A: [[f64; 2]; 2] = [[0.0, 2.0], [4.0, 1.0]];
const INVERSE: [f64; 4] = [-0.125, 0.25, 0.5, 0.0];
const B: [[f64; 1]; 2] = [[4.0], [6.0]];
const X: [f64; 2] = [1.0, 2.0];

fn upload<const N: usize>(device: &Device, rows: [[f64; N]; 2]) -> Result<Batch<f64>> {
    device.upload(rows.as_flattened(), Shape::new(1, 2, N))
}

#[track_caller]
fn assert_holds<'a>(batch: impl Into<BatchRef<'a, f64>>, expected: &[f64]) {
    let found = batch.into().to_vec().unwrap();
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-14), "{found:?} is not {expected:?}");
}

#[test]
fn first() -> Result<()> {
    include_markdown!("README.md", "first");
    Ok(())
}

#[test]
fn explain() -> Result<()> {
    let device = Device::auto()?;
    let (a, b) = (upload(&device, A)?, upload(&device, B)?);
    include_markdown!("docs/architecture.md", "explain");
    Ok(())
}

#[test]
fn program() -> Result<()> {
    let device = Device::auto()?;
    let (a, b, d) = (upload(&device, A)?, upload(&device, B)?, device.upload(&[20.0], Shape::new(1, 1, 1))?);
    include_markdown!("docs/fusion.md", "program");
    assert_holds(&s, &[4.0]);
    Ok(())
}

#[test]
fn export() -> Result<()> {
    include_markdown!("docs/device-functions.md", "export");
    assert!(header.contains("int solve6(const float* in0, const float* in1, float* out0, int* failed_step"));
    let complex = Program::<Complex<f32>, 1, 1>::new([(2, 2)], |[a]| [a.inverse()])?.export("inverse");
    assert!(complex.unwrap_err().to_string().contains("an input that does not hold f32"));
    Ok(())
}

#[test]
fn gram() -> Result<()> {
    let (device, count, antennas, users) = (Device::auto()?, 1, 2, 1);
    let channels = [Complex::new(3.0f32, 0.0), Complex::new(0.0, 4.0)];
    include_markdown!("docs/complex.md", "gram");
    assert_eq!(values.to_vec()?, [25.0]);
    Ok(())
}

#[test]
fn decompositions() -> Result<()> {
    let device = Device::auto()?;
    let (a, b) = (upload(&device, [[0.0, 2.0], [6.0, 0.0]])?, upload(&device, B)?);
    let covariance = upload(&device, [[4.0, 0.0], [0.0, 16.0]])?;
    let cross_covariance = upload(&device, [[0.0, -2.0], [3.0, 0.0]])?;
    include_markdown!("docs/decompositions.md", "decompositions");
    assert_holds(&svd.values, &[6.0, 2.0]);
    assert_holds(&x, &X);
    assert_holds(&whitener, &[0.5, 0.0, 0.0, 0.25]);
    assert_holds(&rotation, &[0.0, -1.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn kept() -> Result<()> {
    let device = Device::auto()?;
    let (a, b) = (upload(&device, A)?, upload(&device, B)?);
    include_markdown!("docs/factors.md", "kept");
    assert_holds(&x, &X);
    assert_holds(&z, &[2.5, 1.0]);
    assert_holds(&determinants, &[-8.0]);
    Ok(())
}

#[test]
fn borrowed() -> Result<()> {
    let device = Device::auto()?;
    let (mut a, mut b) = (upload(&device, A)?, upload(&device, B)?);
    let (mut pivots, mut status) = (device.pivots(1, 2)?, device.status(1)?);
    include_markdown!("docs/factors.md", "borrowed");
    assert_holds(&b, &X);
    status.check()
}

#[test]
#[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
fn foreign() -> Result<()> {
    let (owner, count, n) = (Device::cuda(0)?, 1, 2);
    let (mut batch, mut statuses) = (upload(&owner, A)?, owner.status(count)?);
    let stream = owner.raw_stream().unwrap();
    let (matrices, info) = (batch.view_mut().as_mut_ptr(), statuses.as_mut_ptr());
    include_markdown!("docs/frameworks.md", "foreign");
    assert_holds(&batch, &INVERSE);
    statuses.check()
}

#[test]
fn arrays() -> Result<()> {
    let device = Device::auto()?;
    let array = ndarray::Array4::from_shape_fn((5, 7, 3, 3), |(_, _, i, j)| if i == j { 2.0 } else { 0.0 });
    include_markdown!("docs/frameworks.md", "arrays");
    assert_eq!(y, &array / 4.0);
    assert_eq!(status, ndarray::Array2::<i32>::zeros((5, 7)));
    Ok(())
}

#[test]
fn fallback() -> Result<()> {
    include_markdown!("docs/gpus.md", "fallback");
    assert_eq!(device.fallback_reason().is_some(), device.kind() == DeviceKind::Cpu);
    Ok(())
}

#[test]
fn euler() -> Result<()> {
    let (device, n, h) = (Device::auto()?, 2, 0.5);
    let mut systems = upload(&device, [[-2.0, 0.0, 4.0], [0.0, -6.0, 16.0]])?;
    let (identity, mut y, mut status) = (device.identity(1, n)?, upload(&device, B)?, device.status(1)?);
    include_markdown!("docs/steps.md", "euler");
    assert_holds(&y, &[5.0, 8.0]);
    status.check()
}

#[test]
fn handover() -> Result<()> {
    let device = Device::auto()?;
    let (a, b) = (upload(&device, A)?, device.identity(1, 2)?);
    include_markdown!("docs/steps.md", "handover");
    assert_holds(&inverses.check()?, &INVERSE);
    Ok(())
}
