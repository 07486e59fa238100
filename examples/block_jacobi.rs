//! Conjugate gradients with a block-Jacobi preconditioner, whose blocks differ in size.
//!
//! `cargo run --release --example block_jacobi [FILE.mtx]` solves A x = b for a symmetric positive
//! definite Matrix Market file, or without one for a chain of stiff clusters.

use std::error::Error;
use std::ops::Range;

use sprs::{CsMat, TriMat};
use warpmat::{Batch, Device, MixedSizes, Shape};

const SMALLEST_BLOCK: usize = 8;
const LARGEST_BLOCK: usize = 32;
/// The residual to reach, relative to b.
const TOLERANCE: f64 = 1e-8;
const MOST_ITERATIONS: usize = 20_000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let a: CsMat<f64> = match std::env::args().nth(1) {
        Some(path) => sprs::io::read_matrix_market(path)?.to_csr(),
        None => chain_of_clusters(2000),
    };
    if !sprs::is_symmetric(&a) {
        return Err("conjugate gradients need a symmetric matrix".into());
    }
    let device = Device::auto()?;
    println!("{} unknowns and {} non-zeros, on {} ({})", a.rows(), a.nnz(), device.kind(), device.name());
    let b = multiply(&a, &(0..a.rows()).map(|i| (i as f64).cos()).collect::<Vec<_>>());

    let points = (0..a.rows()).map(|i| i..i + 1).collect();
    for (name, blocks) in [("point Jacobi", points), ("block Jacobi", weakly_coupled_blocks(&a))] {
        let preconditioner = BlockJacobi::new(&device, &a, &blocks)?;
        let (x, iterations) = conjugate_gradients(&a, &b, &preconditioner)?;
        let residual: Vec<_> = multiply(&a, &x).iter().zip(&b).map(|(ax, b)| ax - b).collect();
        let relative = (dot(&residual, &residual) / dot(&b, &b)).sqrt();
        println!(
            "{name}: {} blocks, {iterations} iterations, residual {relative:.1e}",
            preconditioner.sizes.count()
        );
        // The residual that the iteration tracks drifts a little from the true one.
        assert!(relative < 2.0 * TOLERANCE);
    }
    Ok(())
}

/// The inverses of a matrix's diagonal blocks, which stay on the device.
struct BlockJacobi {
    device: Device,
    sizes: MixedSizes,
    inverses: Batch<f64>,
}

impl BlockJacobi {
    fn new(device: &Device, a: &CsMat<f64>, blocks: &[Range<usize>]) -> Result<Self> {
        let sizes = device.mixed_sizes(&blocks.iter().map(Range::len).collect::<Vec<_>>())?;
        let mut elements = Vec::new();
        for block in blocks {
            for i in block.clone() {
                elements.extend(block.clone().map(|j| a.get(i, j).copied().unwrap_or(0.0)));
            }
        }
        let flat = device.upload(&elements, Shape::new(1, 1, sizes.elements()))?;
        let inverses = device.inverse_mixed(&sizes, &flat)?.check()?;
        Ok(Self { device: device.clone(), sizes, inverses })
    }

    fn apply(&self, vector: &[f64]) -> Result<Vec<f64>> {
        let vector = self.device.upload(vector, Shape::new(1, self.sizes.rows(), 1))?;
        Ok(self.device.matvec_mixed(&self.sizes, &self.inverses, &vector)?.to_vec()?)
    }
}

/// Ends each block where the fewest and weakest couplings are cut.
fn weakly_coupled_blocks(a: &CsMat<f64>) -> Vec<Range<usize>> {
    let (n, diagonal) = (a.rows(), a.diag().to_dense());
    let mut cost_of_cut = vec![0.0; n + 1];
    for (value, (i, j)) in a.iter().filter(|&(_, (i, j))| i < j && j - i < LARGEST_BLOCK) {
        let strength = value * value / (diagonal[i] * diagonal[j]);
        cost_of_cut[i + 1..=j].iter_mut().for_each(|cost| *cost += strength);
    }
    let (mut blocks, mut start) = (Vec::new(), 0);
    while start < n {
        let ends = start + SMALLEST_BLOCK..=n.min(start + LARGEST_BLOCK);
        let end = ends.min_by(|&i, &j| cost_of_cut[i].total_cmp(&cost_of_cut[j])).unwrap_or(n);
        blocks.push(start..end);
        start = end;
    }
    blocks
}

/// The solution, and the iterations that it took.
fn conjugate_gradients(a: &CsMat<f64>, b: &[f64], preconditioner: &BlockJacobi) -> Result<(Vec<f64>, usize)> {
    let (mut x, mut residual) = (vec![0.0; b.len()], b.to_vec());
    let mut direction = preconditioner.apply(&residual)?;
    let mut rho = dot(&residual, &direction);
    for iteration in 1..=MOST_ITERATIONS {
        let image = multiply(a, &direction);
        let step = rho / dot(&direction, &image);
        x.iter_mut().zip(&direction).for_each(|(x, direction)| *x += step * direction);
        residual.iter_mut().zip(&image).for_each(|(residual, image)| *residual -= step * image);
        if dot(&residual, &residual) < TOLERANCE * TOLERANCE * dot(b, b) {
            return Ok((x, iteration));
        }
        let preconditioned = preconditioner.apply(&residual)?;
        let old_rho = std::mem::replace(&mut rho, dot(&residual, &preconditioned));
        direction.iter_mut().zip(preconditioned).for_each(|(old, new)| *old = new + rho / old_rho * *old);
    }
    Err("no convergence: is the matrix positive definite?".into())
}

/// Masses joined by stiff springs within each cluster, and by a soft one to the next cluster.
fn chain_of_clusters(clusters: usize) -> CsMat<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut springs, mut n) = (Vec::new(), 0);
    for _ in 0..clusters {
        let first = n;
        n += rng.usize(2..=16);
        springs.extend((first + 1..n).map(|i| (rng.usize(first..i), i, 1.0 + 1000.0 * rng.f64())));
        springs.extend(first.checked_sub(1).map(|before| (before, first, 1.0)));
    }
    let mut a = TriMat::new((n, n));
    (0..n).for_each(|i| a.add_triplet(i, i, 0.01));
    for (i, j, stiffness) in springs {
        for (row, column, sign) in [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)] {
            a.add_triplet(row, column, sign * stiffness);
        }
    }
    a.to_csr()
}

fn multiply(a: &CsMat<f64>, vector: &[f64]) -> Vec<f64> {
    a.outer_iterator().map(|row| row.iter().map(|(j, value)| value * vector[j]).sum()).collect()
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}
