//! Which cells a run measures.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::cell::{Case, Cell, Dtype, Hardware, Layout, Op};

const SIZES_ABOVE_32: [usize; 12] = [33, 40, 45, 48, 56, 64, 65, 96, 128, 256, 512, 1024];
const LAYOUT_SIZES: [usize; 9] = [3, 4, 8, 13, 16, 24, 32, 64, 128];
/// m, k and n.
const SKINNY_SHAPES: [[usize; 3]; 6] =
    [[64, 64, 1], [1, 64, 64], [4, 1024, 4], [256, 4, 256], [1024, 16, 16], [16, 128, 512]];

/// The filters. Each takes a list, separated by commas.
#[derive(Args)]
pub struct Plan {
    /// Where to run
    #[arg(long, default_value = if cfg!(feature = "_cuda") { "cuda" } else { "cpu" })]
    pub device: Hardware,
    /// Operations [default: all]
    #[arg(long, value_delimiter = ',')]
    op: Vec<Op>,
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

impl Plan {
    pub fn wants_peer(&self, peer: &str) -> bool {
        self.peer.is_empty() || self.peer.iter().any(|wanted| peer.starts_with(wanted))
    }

    pub fn cells(&self) -> Vec<Cell> {
        let (cases, layouts) = if self.all { (&[][..], &[][..]) } else { (&*self.case, &*self.layout) };
        let mut cells = Vec::new();
        for &case in chosen(cases) {
            for &layout in chosen(layouts) {
                for &op in chosen(&self.op) {
                    for &dtype in chosen(&self.dtype).iter().filter(|&&dtype| op.takes(dtype)) {
                        let device = self.device;
                        let series = Cell { op, dtype, n: 0, batch: 0, mk: None, layout, case, device };
                        cells
                            .extend(self.series(series).map(|cell| Cell { batch: self.batch(cell), ..cell }));
                    }
                }
            }
        }
        cells
    }

    fn series(&self, series: Cell) -> impl Iterator<Item = Cell> {
        let mut sizes = standard_sizes(series);
        if !sizes.is_empty()
            && matches!(series.case, Case::Grid | Case::FirstCall)
            && series.op != Op::InverseMixed
        {
            sizes.extend(self.size.iter().filter(|sizes| sizes.start() == sizes.end()).map(|n| *n.start()));
            sizes.sort_unstable();
            sizes.dedup();
        }
        let skinny = (series.case, series.op, series.layout) == (Case::Skinny, Op::Matmul, Layout::RowMajor);
        let shapes = SKINNY_SHAPES.into_iter().filter(move |_| skinny);
        (sizes.into_iter().map(move |n| Cell { n, ..series }))
            .chain(shapes.map(move |[m, k, n]| Cell { n, mk: Some((m, k)), ..series }))
            .filter(|cell| self.size.is_empty() || self.size.iter().any(|sizes| sizes.contains(&cell.n)))
    }

    fn batch(&self, cell: Cell) -> usize {
        let (a, b, result) = cell.shapes();
        let largest =
            if cell.mk.is_some() { vec![a, result].into_iter().chain(b).collect() } else { vec![a] };
        let elements = largest.into_iter().map(|shape| cell.elements(shape)).fold(1.0, f64::max);
        // Half storage is compared with f32 matrix for matrix, and a half product with cuBLAS.
        let dtype = if cell.op == Op::Matmul { cell.dtype } else { cell.dtype.widened() };
        let grid =
            ((((usize::from(self.input_mib) << 20) / dtype.bytes()) as f64 / elements) as usize).max(1);
        match cell.case {
            _ if cell.op == Op::InverseMixed => grid.next_multiple_of(crate::mixed::PERIOD),
            Case::Tenfold => 10 * grid,
            Case::Stream => 4 * grid,
            Case::SmallBatch => 1000,
            Case::Latency => 100,
            Case::FirstCall => 10,
            _ => grid,
        }
    }
}

fn standard_sizes(Cell { op, dtype, layout, case, device, .. }: Cell) -> Vec<usize> {
    let up_to = |limit| (1..=32).chain(SIZES_ABOVE_32).filter(|&n| n <= limit).collect();
    let core = matches!(op, Op::Inverse | Op::TriInverse | Op::Cholesky | Op::Matmul | Op::InverseGrad);
    match (case, layout, op, dtype) {
        (Case::Grid, Layout::RowMajor, Op::InverseMixed, _) => vec![crate::mixed::LARGEST],
        (Case::Grid, Layout::RowMajor, Op::Matmul, _) => up_to(1024),
        (Case::Grid, Layout::RowMajor, _, Dtype::F32 | Dtype::F64) if core || op.is_packed() => up_to(1024),
        (Case::Grid, Layout::RowMajor, ..) => up_to(128),
        (Case::Grid, _, _, Dtype::F32 | Dtype::F64) if core => LAYOUT_SIZES.to_vec(),
        (Case::Tenfold, Layout::RowMajor, _, Dtype::F32) if core => vec![32, 128, 256, 1024],
        (Case::SmallBatch, Layout::RowMajor, Op::Inverse, Dtype::F32) => vec![32],
        (Case::Latency, Layout::RowMajor, Op::Inverse, Dtype::F32) => vec![4],
        (Case::FirstCall, Layout::RowMajor, Op::Inverse, Dtype::F32 | Dtype::F64) => vec![32, 128, 256],
        (Case::FirstCall, Layout::RowMajor, Op::TriInverse | Op::Cholesky | Op::SpdInverse, Dtype::F32) => {
            vec![32, 128]
        }
        (Case::Stream, Layout::RowMajor, Op::Inverse, Dtype::F32) if device == Hardware::Cuda => vec![16],
        _ => Vec::new(),
    }
}
