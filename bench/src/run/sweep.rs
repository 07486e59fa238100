//! Random cells off the grid, to find the shapes and layouts at which warpmat is slow.

use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use fastrand::Rng;
use warpmat::untyped::{Dimension, Task};

use super::measure::{Bench, Entrant};
use super::selection::HAS_CUDA;
use crate::base::cell::{Case, Cell, Hardware, Layout};
use crate::ops::operation::{Inputs, Operation};
use crate::{machine, ops};

/// A time beyond so many times its limit is a cliff.
const MOST_OVER_THE_LIMIT: f64 = 10.0;
const LARGEST_SMALLER_DIMENSION: usize = 256;
/// Larger products are left to cuBLAS, and are judged by their limit alone.
const LARGEST_PRODUCT_TO_WIN: usize = 128;

#[derive(clap::Args)]
pub struct SweepOptions {
    /// The same seed gives the same cells
    #[arg(long)]
    seed: u64,
    /// How many cells to draw
    #[arg(long, default_value_t = 300)]
    cells: usize,
    /// Operations to draw from, separated by commas [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(drawn().map(|op| op.name)))]
    op: Vec<String>,
    /// Where to run
    #[arg(long, default_value = if HAS_CUDA { "cuda" } else { "cpu" })]
    device: Hardware,
    /// The least that each cell's inputs and outputs hold
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=1024))]
    data_mib: u16,
    /// The card's peak in f32 and f64, in TFLOP/s. The default is an H100's
    #[arg(long, default_value_t = 67.0)]
    peak: f64,
    /// Its peak in 16-bit products
    #[arg(long, default_value_t = 989.0)]
    half_peak: f64,
}

struct Finding {
    cell: Cell,
    us: f64,
    /// The larger of the floor and the arithmetic at the card's peak. What iterates has none.
    limit: Option<f64>,
    /// The fastest, on row-major data whatever the cell's layout.
    peer: Option<(&'static str, f64)>,
}

impl Finding {
    /// Above 1, the cell is a cliff.
    fn badness(&self) -> f64 {
        let is_large_product =
            self.cell.op == "matmul" && self.cell.extents().iter().all(|&n| n > LARGEST_PRODUCT_TO_WIN);
        let peer = self.peer.filter(|_| !is_large_product).map(|(_, us)| us);
        let allowed = self.limit.map(|limit| MOST_OVER_THE_LIMIT * limit).into_iter().chain(peer);
        self.us / allowed.fold(f64::INFINITY, f64::min)
    }

    fn line(&self) -> String {
        let Self { cell, us, limit, peer } = self;
        let limit =
            limit.map_or(String::new(), |limit| format!("{:6.1} of the limit ({limit:.0})", us / limit));
        let peer =
            peer.map_or(String::new(), |(name, theirs)| format!("{:7.2}x {name} ({theirs:.0})", theirs / us));
        format!("{:<62} batch {:<9}{us:9.0} µs | {limit:<27} | {peer}", cell.to_string(), cell.batch)
    }
}

/// Fails if warpmat gives an error or a wrong result. A peer that does is left out.
pub fn run(options: &SweepOptions) -> Result<ExitCode> {
    let (machine, mut rng) = (machine::open(options.device)?, Rng::with_seed(options.seed));
    eprintln!("{} cells of seed {} on {}", options.cells, options.seed, machine.describe()?);
    let (mut bench, mut findings) = (Bench::new(&*machine), Vec::new());
    for _ in 0..options.cells {
        let (operation, cell) = draw(&mut rng, options);
        match measure(&mut bench, operation, &cell, options) {
            Ok(finding) => {
                eprintln!("{}", finding.line());
                findings.push(finding);
            }
            Err(error) => eprintln!("FAILED {cell}: {error:#}"),
        }
    }
    findings.sort_by(|a, b| b.badness().total_cmp(&a.badness()));
    let cliffs = findings.iter().take_while(|finding| finding.badness() > 1.0).count();
    println!(
        "{cliffs} of {} cells are beyond {MOST_OVER_THE_LIMIT} times their limit, or behind a peer. The worst:",
        findings.len()
    );
    findings.iter().take(cliffs.max(10)).for_each(|finding| println!("{}", finding.line()));
    Ok(if findings.len() == options.cells { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// All but those on mixed sizes.
fn drawn() -> impl Iterator<Item = &'static Operation> {
    ops::ALL.iter().copied().filter(|operation| matches!(operation.inputs, Inputs::Each(_)))
}

/// From 1 to `most`, evenly in the logarithm.
fn extent(rng: &mut Rng, most: usize) -> usize {
    (((most + 1) as f64).powf(rng.f64()) as usize).clamp(1, most)
}

fn draw(rng: &mut Rng, options: &SweepOptions) -> (&'static Operation, Cell) {
    let wanted = |operation: &&Operation| {
        options.op.is_empty() || options.op.iter().any(|name| name == operation.name)
    };
    let operations: Vec<_> = drawn().filter(wanted).collect();
    let operation = operations[rng.usize(..operations.len())];
    let dtypes: Vec<_> = operation.series.iter().flat_map(|series| series.dtypes).collect();
    let (dtype, layouts) = (*dtypes[rng.usize(..dtypes.len())], Layout::value_variants());
    let (layout, bytes) = (layouts[rng.usize(..layouts.len())], usize::from(options.data_mib) << 20);

    // The longest leaves a batch a few matrices.
    let n = extent(rng, LARGEST_SMALLER_DIMENSION.min(operation.task.description().limit));
    let longest = (bytes / 32 / n).max(n);
    let (long, description) = (extent(rng, longest), operation.task.description());
    let (n, mk) = if let Task::Matmul(_) = operation.task {
        let mut extents = [n, long, extent(rng, n)];
        rng.shuffle(&mut extents);
        (extents[2], Some((extents[0], extents[1])))
    } else {
        let can_be_tall = description.limits_the_smaller && description.inputs[0].rows == Dimension::M;
        let has_sides = description.inputs.iter().any(|input| input.columns == Dimension::K);
        let tall = can_be_tall.then_some((n * extent(rng, longest / n), 1));
        (n, tall.or(has_sides.then_some((n, long))).filter(|_| rng.bool()))
    };
    let case = if mk.is_some() { Case::Skinny } else { Case::Grid };
    let cell =
        Cell { batch: 1, mk, layout, case, device: options.device, ..Cell::new(operation.name, dtype, n) };
    (operation, Cell { batch: bytes.div_ceil(operation.bytes_moved(&cell)), ..cell })
}

fn measure(
    bench: &mut Bench<'_>,
    operation: &Operation,
    cell: &Cell,
    options: &SweepOptions,
) -> Result<Finding> {
    let us = bench.time(operation, cell, Entrant::Warpmat)?;
    let (row_major, mut peers) = (Cell { layout: Layout::RowMajor, ..cell.clone() }, Vec::new());
    for entrant in
        Entrant::all(operation, &row_major).into_iter().filter(|entrant| matches!(entrant, Entrant::Peer(_)))
    {
        match bench.time(operation, &row_major, entrant) {
            Ok(us) => peers.push((entrant.name(), us)),
            Err(error) => eprintln!("{} cannot do {row_major}: {error:#}", entrant.name()),
        }
    }
    let floor = bench.time(operation, cell, Entrant::Floor)?;
    let peak = if cell.dtype.is_half() && cell.op == "matmul" { options.half_peak } else { options.peak };
    let limit =
        operation.multiply_adds(cell).map(|each| floor.max(2.0 * each * cell.batch as f64 / (peak * 1e6)));
    Ok(Finding { cell: cell.clone(), us, limit, peer: peers.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)) })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::base::cell::Dtype;

    const OPTIONS: SweepOptions = SweepOptions {
        seed: 1,
        cells: 25,
        op: Vec::new(),
        device: Hardware::Cpu,
        data_mib: 1,
        peak: 1.0,
        half_peak: 1.0,
    };

    #[test]
    fn cells_are_large_enough_and_cover_every_operation_and_layout() {
        let mut rng = Rng::with_seed(1);
        let cells: Vec<_> =
            (0..300).map(|_| draw(&mut rng, &SweepOptions { data_mib: 64, ..OPTIONS })).collect();
        for (operation, cell) in &cells {
            assert!((64 << 20..128 << 20).contains(&operation.bytes_moved(cell)), "{cell}");
            assert!(cell.extents().into_iter().min() <= Some(LARGEST_SMALLER_DIMENSION), "{cell}");
        }
        // All but the two on mixed sizes.
        assert_eq!(BTreeSet::from_iter(cells.iter().map(|(_, cell)| &cell.op)).len(), ops::ALL.len() - 2);
        assert_eq!(
            BTreeSet::from_iter(cells.iter().map(|(_, cell)| cell.layout)).len(),
            Layout::value_variants().len()
        );
    }

    #[test]
    fn a_cliff_is_far_from_its_limit_or_behind_a_peer() {
        let badness = |op, limit, peer: Option<f64>| {
            Finding { cell: Cell::new(op, Dtype::F32, 200), us: 100.0, limit, peer: peer.map(|us| ("", us)) }
                .badness()
        };
        assert_eq!(badness("inverse", Some(5.0), Some(400.0)), 2.0);
        assert_eq!(badness("inverse", Some(50.0), Some(25.0)), 4.0);
        assert_eq!(badness("matmul", Some(50.0), Some(25.0)), 0.2);
        assert_eq!(badness("polar", None, None), 0.0);
    }

    #[test]
    fn operands_with_no_elements_are_measured() -> Result<()> {
        let machine = machine::open(Hardware::Cpu)?;
        let operation = drawn().find(|operation| operation.name == "tridiagonal-solve").expect("it is drawn");
        for &layout in Layout::value_variants() {
            let cell = Cell {
                batch: 100,
                layout,
                device: Hardware::Cpu,
                ..Cell::new(operation.name, Dtype::F32, 1)
            };
            assert!(measure(&mut Bench::new(&*machine), operation, &cell, &OPTIONS)?.us > 0.0);
        }
        Ok(())
    }

    #[test]
    fn random_cells_pass_their_checks() -> Result<()> {
        assert_eq!(run(&OPTIONS)?, ExitCode::SUCCESS);
        Ok(())
    }
}
