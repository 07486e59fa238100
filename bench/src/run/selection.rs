//! Which cells a run measures.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};

use super::mixed;
use crate::base::cell::{Case, Cell, Dtype, Hardware, Layout};
use crate::ops;
use crate::ops::operation::{Inputs, Operation};
use crate::ops::series::Series;

pub const HAS_CUDA: bool = cfg!(any(feature = "cuda", feature = "cuda-dynamic"));

/// The filters. Each takes a list, separated by commas.
#[derive(Args)]
pub struct Selection {
    /// Where to run
    #[arg(long, default_value = if HAS_CUDA { "cuda" } else { "cpu" })]
    pub device: Hardware,
    /// Operations [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(ops::ALL.iter().map(|op| op.name)))]
    op: Vec<String>,
    /// Element types [default: all]
    #[arg(long, value_delimiter = ',')]
    dtype: Vec<Dtype>,
    /// Sizes, such as 7,17..32,200. A range includes its ends, and picks from the standard sizes
    #[arg(long, value_delimiter = ',', value_parser = parse_sizes)]
    size: Vec<RangeInclusive<usize>>,
    /// Layouts of the inputs and the result
    #[arg(long, value_delimiter = ',', default_value = "row-major")]
    layout: Vec<Layout>,
    /// Kinds of measurement
    #[arg(long, value_delimiter = ',', default_value = "grid")]
    case: Vec<Case>,
    /// Every layout and every case
    #[arg(long, conflicts_with_all = ["layout", "case"])]
    all: bool,
    /// Beginnings of peers' names: warpmat, floor, by-size, cublas, cusolver, faer, nalgebra [default: all]
    #[arg(long, value_delimiter = ',')]
    peer: Vec<String>,
    /// The size of each input of the grid
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..=1024))]
    input_mib: u16,
}

fn parse_sizes(text: &str) -> Result<RangeInclusive<usize>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let sizes = first.parse()?..=last.trim_start_matches('=').parse()?;
    ensure!(
        *sizes.start() > 0 && *sizes.end() <= warpmat::MAX_ORDER,
        "sizes go from 1 to {}",
        warpmat::MAX_ORDER
    );
    Ok(sizes)
}

/// The values that a filter leaves, which are all of them if it is empty.
fn chosen<T: ValueEnum>(filter: &[T]) -> &[T] {
    if filter.is_empty() { T::value_variants() } else { filter }
}

impl Selection {
    pub fn wants_peer(&self, peer: &str) -> bool {
        self.peer.is_empty() || self.peer.iter().any(|wanted| peer.starts_with(wanted))
    }

    pub fn cells(&self) -> Vec<Cell> {
        let (cases, layouts) = if self.all { (&[][..], &[][..]) } else { (&*self.case, &*self.layout) };
        let wanted =
            |operation: &&&Operation| self.op.is_empty() || self.op.iter().any(|name| name == operation.name);
        let mut cells = Vec::new();
        for &case in chosen(cases).iter().filter(|case| !case.streams() || self.device == Hardware::Cuda) {
            for &layout in chosen(layouts) {
                for operation in ops::ALL.iter().filter(wanted) {
                    for &dtype in chosen(&self.dtype) {
                        let model =
                            Cell { layout, case, device: self.device, ..Cell::new(operation.name, dtype, 0) };
                        cells.extend(self.cells_like(operation, &model));
                    }
                }
            }
        }
        cells
    }

    /// The cells that differ from `model` only in size and batch.
    fn cells_like(&self, operation: &Operation, model: &Cell) -> Vec<Cell> {
        let has_model = |series: &&Series| {
            series.case == model.case
                && series.layouts.contains(&model.layout)
                && series.dtypes.contains(&model.dtype)
        };
        let Some(series) = operation.series.iter().chain(&Series::OF_EVERY_OPERATION).find(has_model) else {
            return Vec::new();
        };
        let mut extents = series.extents.list();
        match operation.inputs {
            Inputs::MixedSizes => extents.retain(|&(n, _)| n <= mixed::LARGEST),
            Inputs::Each(_) if series.case.takes_any_size() => {
                let single_sizes = self.size.iter().filter(|sizes| sizes.start() == sizes.end());
                extents.extend(single_sizes.map(|sizes| (*sizes.start(), None)));
                extents.sort_unstable();
                extents.dedup();
            }
            Inputs::Each(_) => {}
        }
        extents.retain(|(n, _)| self.size.is_empty() || self.size.iter().any(|sizes| sizes.contains(n)));
        extents.retain(|&(n, _)| n <= operation.task.description().limit);
        let cells = extents.into_iter().map(|(n, mk)| Cell { n, mk, ..model.clone() });
        cells.map(|cell| Cell { batch: self.batch(operation, series, &cell), ..cell }).collect()
    }

    fn batch(&self, operation: &Operation, series: &Series, cell: &Cell) -> usize {
        // The first input fills the size asked for, or, with rectangles, whichever operand is largest.
        let description = operation.task.description();
        let operands = description.inputs.iter().chain(description.outputs);
        let candidates = operands.take(if cell.mk.is_some() { usize::MAX } else { 1 });
        let elements = candidates.map(|operand| operation.elements(cell, operand)).fold(1.0, f64::max);
        let dtype = if series.batch_of_f32 { cell.dtype.widened() } else { cell.dtype };
        let grid =
            ((((usize::from(self.input_mib) << 20) / dtype.bytes()) as f64 / elements) as usize).max(1);
        let batch = match cell.case {
            Case::Grid | Case::Skinny | Case::ManyRhs | Case::Graded | Case::Deficient | Case::Gram => grid,
            Case::Tenfold => 10 * grid,
            Case::Stream | Case::PinnedStream => 4 * grid,
            Case::SmallBatch => 1000,
            Case::Latency => 100,
            Case::Ten | Case::FirstCall => 10,
            Case::Single => 1,
        };
        match operation.inputs {
            Inputs::Each(_) => batch,
            Inputs::MixedSizes => batch.next_multiple_of(mixed::period(cell.n)),
        }
    }
}
