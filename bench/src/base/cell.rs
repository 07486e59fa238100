//! What is measured, and the JSON line that records it.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use warpmat::untyped::ElementType;

pub const WARPMAT: &str = "warpmat";
pub const FLOOR: &str = "floor";
/// warpmat on a batch of mixed sizes, with one call a size.
pub const BY_SIZE: &str = "by-size";

/// Declares enums that have the same names on the command line, in JSON and in tables.
macro_rules! named_enums {
    ($($(#[$meta:meta])* pub enum $name:ident $variants:tt)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        $(#[$meta])*
        pub enum $name $variants

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

named_enums! {
    pub enum Dtype { F32, F64, F16, Bf16, C64, C128 }

    #[derive(Default)]
    pub enum Hardware {
        #[default]
        Cuda,
        Cpu,
    }

    #[derive(Default)]
    pub enum Layout {
        #[default]
        RowMajor,
        ColumnMajor,
        /// One unused element after each row
        Padded,
        /// Row-major, one element past 16-byte alignment
        Misaligned,
        /// A structure of arrays: the same element of every matrix lies together
        Interleaved,
    }

    #[derive(Default)]
    pub enum Case {
        /// Large batches of square matrices
        #[default]
        Grid,
        /// Operands that are far from square
        Skinny,
        /// n right-hand sides, where the grid has one
        ManyRhs,
        /// Ten times the grid's batch
        Tenfold,
        /// One matrix, or one of each size in a mixed batch
        Single,
        /// 10 matrices
        Ten,
        /// 1,000 matrices
        SmallBatch,
        /// 100 matrices, in calls back to back
        Latency,
        /// A new process with the driver's cache off, beyond creating the context
        FirstCall,
        /// Four times the grid's batch, from and to pageable host memory
        Stream,
        /// Singular values that fall evenly in the logarithm, from 1 to epsilon
        Graded,
        /// Half of the singular values are zero
        Deficient,
        /// XᵀX of a tall X
        Gram,
        /// As stream, from and to pinned memory
        PinnedStream,
    }
}

impl From<Dtype> for ElementType {
    fn from(dtype: Dtype) -> Self {
        match dtype {
            Dtype::F32 => Self::F32,
            Dtype::F64 => Self::F64,
            Dtype::F16 => Self::F16,
            Dtype::Bf16 => Self::Bf16,
            Dtype::C64 => Self::C64,
            Dtype::C128 => Self::C128,
        }
    }
}

impl Case {
    pub fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::PinnedStream)
    }

    /// Whether a size that is asked for is measured, even if it is not one of the standard ones.
    pub fn takes_any_size(self) -> bool {
        matches!(self, Self::Grid | Self::ManyRhs | Self::FirstCall | Self::Graded | Self::Deficient)
            || matches!(self, Self::Single | Self::Ten | Self::SmallBatch)
    }
}

impl Dtype {
    pub fn bytes(self) -> usize {
        ElementType::from(self).bytes()
    }

    pub fn is_half(self) -> bool {
        self.bytes() == 2
    }

    pub fn is_complex(self) -> bool {
        ElementType::from(self).is_complex()
    }

    /// The type that arithmetic on these elements is done in.
    pub fn widened(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }

    pub fn unit_roundoff(self) -> f64 {
        0.5f64.powi(match self {
            Self::F64 | Self::C128 => 53,
            Self::F32 | Self::C64 => 24,
            Self::F16 => 11,
            Self::Bf16 => 8,
        })
    }
}

/// One problem, which each peer is timed on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell {
    pub op: String,
    pub dtype: Dtype,
    pub n: usize,
    pub batch: usize,
    /// m and k, where they are not n. A product is of m by k and k by n, and a solve has k right-hand sides.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mk: Option<(usize, usize)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub layout: Layout,
    #[serde(default, skip_serializing_if = "is_default")]
    pub case: Case,
    #[serde(default, skip_serializing_if = "is_default")]
    pub device: Hardware,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Cell {
    /// A cell of the GPU's grid, without a batch.
    pub fn new(op: &str, dtype: Dtype, n: usize) -> Self {
        let (layout, case, device) = Default::default();
        Self { op: op.to_owned(), dtype, n, batch: 0, mk: None, layout, case, device }
    }

    /// m, k and n.
    pub fn extents(&self) -> [usize; 3] {
        let (m, k) = self.mk.unwrap_or((self.n, self.n));
        [m, k, self.n]
    }

    pub fn right_hand_sides(&self) -> usize {
        self.mk.map_or(if self.case == Case::ManyRhs { self.n } else { 1 }, |(_, k)| k)
    }

    /// Everything that names the cell but its size.
    pub fn series_name(&self) -> String {
        let mut name = format!("{} {}", self.op, self.dtype);
        if !is_default(&self.layout) {
            name += &format!(" {}", self.layout);
        }
        if !is_default(&self.case) {
            name += &format!(" {}", self.case);
        }
        if !is_default(&self.device) {
            name += &format!(" on the {}", self.device);
        }
        name
    }

    /// `n`, or `m×k×n`.
    pub fn size(&self) -> String {
        self.mk.map_or(self.n.to_string(), |(m, k)| format!("{m}×{k}×{}", self.n))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} n={}", self.series_name(), self.size())
    }
}

/// One line of `--json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub cell: Cell,
    pub peer: String,
    pub us: f64,
}

impl Record {
    /// Reads a file that `--json` wrote.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        (text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()))
            .map(|(line, number)| {
                Self::parse(line).with_context(|| format!("{}, line {number}", path.display()))
            })
            .collect()
    }

    fn parse(line: &str) -> Result<Self> {
        let record: Self = serde_json::from_str(line)?;
        ensure!(
            record.us > 0.0 && record.cell.n > 0 && record.cell.batch > 0,
            "us, n and batch must be positive"
        );
        Ok(record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"op":"inverse","dtype":"f32","n":32,"batch":32768,"peer":"warpmat","us":147.0}"#;

    #[test]
    fn a_grid_line_has_six_fields() {
        let record: Record = serde_json::from_str(LINE).unwrap();
        assert_eq!(serde_json::to_string(&record).unwrap(), LINE);
    }
}
