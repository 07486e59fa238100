//! The first example of the documentation, as a program of its own.

use warpmat::{Device, Shape};

fn main() -> warpmat::Result<()> {
    let device = Device::auto()?;
    let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0], Shape::new(1, 2, 2))?;
    let y = device.inverse(&a)?.check()?;
    assert_eq!(y.to_vec()?, [-0.125, 0.25, 0.5, 0.0]);
    println!("The first example ran on {}", device.name());
    Ok(())
}
