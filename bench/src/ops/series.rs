//! Which cells of an operation are measured.

use crate::base::cell::{Case, Dtype, Layout};

pub const FULL_PRECISION: &[Dtype] = &[Dtype::F32, Dtype::F64];
pub const HALF_PRECISION: &[Dtype] = &[Dtype::F16, Dtype::Bf16];

const SIZES_ABOVE_32: [usize; 15] = [33, 40, 45, 48, 56, 64, 65, 96, 128, 129, 160, 192, 256, 512, 1024];

/// A cell for each of these layouts, types and sizes.
#[derive(Clone, Copy)]
pub struct Series {
    pub case: Case,
    pub layouts: &'static [Layout],
    pub dtypes: &'static [Dtype],
    pub extents: Extents,
    /// Whether half storage takes the batch of `f32`, to compare with it matrix for matrix.
    pub batch_of_f32: bool,
}

#[derive(Clone, Copy)]
pub enum Extents {
    /// Every n up to 32, and fifteen above, as far as this one.
    UpTo(usize),
    Squares(&'static [usize]),
    /// m, k and n.
    Rectangles(&'static [[usize; 3]]),
}

impl Series {
    pub const OTHER_LAYOUTS: Self = Self {
        layouts: &[Layout::ColumnMajor, Layout::Padded, Layout::Misaligned, Layout::Interleaved],
        ..Self::new(Case::Grid, FULL_PRECISION, Extents::Squares(&[3, 4, 8, 13, 16, 24, 32, 64, 128]))
    };
    pub const COMPLEX: Self = Self::new(
        Case::Grid,
        &[Dtype::C64, Dtype::C128],
        Extents::Squares(&[2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128]),
    );
    pub const MANY_RHS: Self =
        Self::new(Case::ManyRhs, FULL_PRECISION, Extents::Squares(&[4, 8, 16, 32, 64, 128, 256, 1024]));
    pub const TENFOLD: Self =
        Self::new(Case::Tenfold, &[Dtype::F32], Extents::Squares(&[32, 128, 256, 1024]));
    pub const OF_EVERY_OPERATION: [Self; 4] = [
        Self::new(Case::FirstCall, FULL_PRECISION, Extents::Squares(&[32, 128, 256])),
        Self::new(Case::Single, FULL_PRECISION, Extents::Squares(&[12, 32, 100, 200, 400])),
        Self::new(Case::Ten, FULL_PRECISION, Extents::Squares(&[12, 32, 100, 200, 400])),
        Self::new(Case::SmallBatch, FULL_PRECISION, Extents::Squares(&[12, 32, 100])),
    ];

    pub const fn new(case: Case, dtypes: &'static [Dtype], extents: Extents) -> Self {
        Self { case, layouts: &[Layout::RowMajor], dtypes, extents, batch_of_f32: true }
    }

    pub const fn grid(dtypes: &'static [Dtype], largest: usize) -> Self {
        Self::new(Case::Grid, dtypes, Extents::UpTo(largest))
    }
}

impl Extents {
    /// The `n` and the `mk` of each cell.
    pub fn list(self) -> Vec<(usize, Option<(usize, usize)>)> {
        match self {
            Self::UpTo(largest) => {
                (1..=32).chain(SIZES_ABOVE_32).filter(|&n| n <= largest).map(|n| (n, None)).collect()
            }
            Self::Squares(sizes) => sizes.iter().map(|&n| (n, None)).collect(),
            Self::Rectangles(shapes) => shapes.iter().map(|&[m, k, n]| (n, Some((m, k)))).collect(),
        }
    }
}
