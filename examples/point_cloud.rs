//! The normals of a scanned surface, and the rigid motion between two scans of it.
//!
//! A normal is the direction in which a point's neighbours spread least: an eigenvector of their covariance.
//! The best rotation between two clouds is the rotation nearest to their cross-covariance.

use std::array::from_fn;

use warpmat::{Batch, Device, Isometry, Result, Shape, Triangle};

/// A scan has so many rows, and as many columns.
const SIDE: usize = 300;
/// A point's neighbours are a square of the scan, with this side.
const PATCH: usize = 5;
/// The most that a coordinate is off.
const NOISE: f32 = 1e-4;

/// From the first scan to the second.
const ROTATION: [Point; 3] = [[0.36, 0.48, -0.8], [-0.8, 0.6, 0.0], [0.48, 0.64, 0.6]];
const TRANSLATION: Point = [0.5, -2.0, 1.25];

type Point = [f32; 3];

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The point of z = sin(3x) cos(2y) / 4 in a row and a column of the scan, and its unit normal.
fn surface(row: usize, column: usize) -> (Point, Point) {
    let [x, y] = [column, row].map(|index| 2.0 * index as f32 / SIDE as f32 - 1.0);
    let ((sin_x, cos_x), (sin_y, cos_y)) = ((3.0 * x).sin_cos(), (2.0 * y).sin_cos());
    let normal = [-0.75 * cos_x * cos_y, 0.5 * sin_x * sin_y, 1.0];
    ([x, y, 0.25 * sin_x * cos_y], normal.map(|part| part / dot(&normal, &normal).sqrt()))
}

/// The rows and columns of a square with this side.
fn square(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side).flat_map(move |row| (0..side).map(move |column| (row, column)))
}

fn scan(rng: &mut fastrand::Rng, motion: impl Fn(Point) -> Point) -> Vec<Point> {
    let mut measure = |point: Point| point.map(|part| part + NOISE * (2.0 * rng.f32() - 1.0));
    square(SIDE).map(|(row, column)| measure(motion(surface(row, column).0))).collect()
}

fn centre(points: &[Point]) -> Point {
    from_fn(|axis| {
        (points.iter().map(|point| f64::from(point[axis])).sum::<f64>() / points.len() as f64) as f32
    })
}

/// A matrix for each group of so many points, with a row for each point's offset from the group's centre.
fn offsets(device: &Device, points: &[Point], group: usize) -> Result<Batch<f32>> {
    let mut values = Vec::new();
    for points in points.chunks(group) {
        let centre = centre(points);
        values.extend(points.iter().flat_map(|point| [0, 1, 2].map(|axis| point[axis] - centre[axis])));
    }
    device.upload(&values, Shape::new(points.len() / group, group, 3))
}

/// The normal in the middle of each whole patch, up to its sign.
fn normals(device: &Device, cloud: &[Point]) -> Result<Vec<Point>> {
    let patch =
        |(top, left)| square(PATCH).map(move |(row, column)| cloud[(top + row) * SIDE + left + column]);
    let patches = offsets(device, &Vec::from_iter(square(SIDE - PATCH + 1).flat_map(patch)), PATCH * PATCH)?;
    let covariances = device.matmul(patches.view().transposed(), &patches)?;
    let vectors = device.eigh(&covariances, Triangle::Lower)?.check()?.vectors.to_vec()?;
    // The eigenvalues ascend, so it is the first column.
    Ok(vectors.chunks(9).map(|v| [v[0], v[3], v[6]]).collect())
}

/// The rotation and the translation that bring each point of `from` nearest to its partner in `to`.
fn align(device: &Device, from: &[Point], to: &[Point]) -> Result<([Point; 3], Point)> {
    let (before, after) = (offsets(device, from, from.len())?, offsets(device, to, to.len())?);
    let cross_covariance = device.matmul(after.view().transposed(), &before)?;
    let u = device.polar(&cross_covariance, Isometry::Rotation)?.check()?.u.to_vec()?;
    let rotation: [Point; 3] = from_fn(|i| from_fn(|j| u[3 * i + j]));
    let (from, to) = (centre(from), centre(to));
    Ok((rotation, from_fn(|i| to[i] - dot(&rotation[i], &from))))
}

fn main() -> Result<()> {
    let (device, rng) = (Device::auto()?, &mut fastrand::Rng::with_seed(0));
    let first = scan(rng, |point| point);
    let second = scan(rng, |point| from_fn(|i| dot(&ROTATION[i], &point) + TRANSLATION[i]));

    let found = normals(&device, &first)?;
    let exact = square(SIDE - PATCH + 1).map(|(top, left)| surface(top + PATCH / 2, left + PATCH / 2).1);
    let cosine = found.iter().zip(exact).map(|(found, exact)| dot(found, &exact).abs()).fold(1.0, f32::min);
    let degrees = cosine.acos().to_degrees();
    println!("{} normals on {}: the worst is off by {degrees:.2}°", found.len(), device.name());
    assert!(degrees < 1.0, "a normal is wrong");

    let (rotation, translation) = align(&device, &first, &second)?;
    let found = rotation.as_flattened().iter().chain(&translation);
    let exact = ROTATION.as_flattened().iter().chain(&TRANSLATION);
    let error = found.zip(exact).map(|(found, exact)| (found - exact).abs()).fold(0.0, f32::max);
    println!("The motion between two scans of {} points is off by at most {error:.1e}", first.len());
    assert!(error < NOISE, "the motion is wrong");
    Ok(())
}
