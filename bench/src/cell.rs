//! What is measured, and the JSON line that records it.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use warpmat::Shape;

pub const WARPMAT: &str = "warpmat";
pub const FLOOR: &str = "floor";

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
    pub enum Op {
        Inverse,
        InverseRcond,
        TriInverse,
        TriInversePacked,
        Cholesky,
        CholeskyPacked,
        Matmul,
        InverseGrad,
        Solve,
        SpdInverse,
        Slogdet,
        InverseMixed,
    }

    pub enum Dtype { F32, F64, F16, Bf16 }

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
    }

    #[derive(Default)]
    pub enum Case {
        /// Large batches of square matrices
        #[default]
        Grid,
        /// Products that are far from square
        Skinny,
        /// Ten times the grid's batch
        Tenfold,
        /// 1,000 matrices
        SmallBatch,
        /// 100 matrices, in calls back to back
        Latency,
        /// A new process with the driver's cache off, beyond creating the context
        FirstCall,
        /// Four times the grid's batch, from and to pageable host memory
        Stream,
    }
}

impl Op {
    pub fn takes(self, dtype: Dtype) -> bool {
        !dtype.is_half()
            || matches!(self, Self::Inverse | Self::TriInverse | Self::Matmul | Self::InverseGrad)
    }

    pub fn has_status(self) -> bool {
        !matches!(self, Self::Matmul | Self::InverseGrad | Self::Slogdet)
    }

    /// The same operation on full storage.
    pub fn unpacked(self) -> Self {
        match self {
            Self::TriInversePacked => Self::TriInverse,
            Self::CholeskyPacked => Self::Cholesky,
            other => other,
        }
    }

    pub fn is_packed(self) -> bool {
        self != self.unpacked()
    }
}

impl Dtype {
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }

    pub fn is_half(self) -> bool {
        self.bytes() == 2
    }

    /// The type that arithmetic on these elements is done in.
    pub fn widened(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }

    pub fn unit_roundoff(self) -> f64 {
        0.5f64.powi(match self {
            Self::F64 => 53,
            Self::F32 => 24,
            Self::F16 => 11,
            Self::Bf16 => 8,
        })
    }
}

/// One problem, which each peer is timed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell {
    pub op: Op,
    pub dtype: Dtype,
    pub n: usize,
    pub batch: usize,
    /// m and k, for a product of m by k and k by n that is not square.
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
    /// The shapes of the first input, the second if there is one, and the result.
    pub fn shapes(self) -> (Shape, Option<Shape>, Shape) {
        let (n, (m, k)) = (self.n, self.mk.unwrap_or((self.n, self.n)));
        let shape = |rows, columns| Shape::new(self.batch, rows, columns);
        match self.op {
            Op::Matmul | Op::InverseGrad => (shape(m, k), Some(shape(k, n)), shape(m, n)),
            Op::Solve => (shape(n, n), Some(shape(n, 1)), shape(n, 1)),
            Op::Slogdet => (shape(n, n), None, shape(1, 2)),
            _ => (shape(n, n), None, shape(n, n)),
        }
    }

    /// The elements that one matrix of `shape` stores; on average, for mixed sizes.
    pub fn elements(self, shape: Shape) -> f64 {
        let (rows, columns) = (shape.rows as f64, shape.columns as f64);
        match self.op {
            Op::InverseMixed => (rows + 1.0) * (2.0 * rows + 1.0) / 6.0,
            op if op.is_packed() => rows * (rows + 1.0) / 2.0,
            _ => rows * columns,
        }
    }

    /// The bytes of each input, each output and the status.
    pub fn bytes_moved(self) -> usize {
        let (a, b, result) = self.shapes();
        let elements: f64 = [a, result].into_iter().chain(b).map(|shape| self.elements(shape)).sum();
        let rcond = if self.op == Op::InverseRcond { self.dtype.bytes() } else { 0 };
        let status = if self.op.has_status() { size_of::<i32>() } else { 0 };
        (elements * (self.batch * self.dtype.bytes()) as f64) as usize + self.batch * (rcond + status)
    }

    /// Everything that names the cell but its size.
    pub fn series(self) -> String {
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
    pub fn size(self) -> String {
        self.mk.map_or(self.n.to_string(), |(m, k)| format!("{m}×{k}×{}", self.n))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} n={}", self.series(), self.size())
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

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"op":"inverse","dtype":"f32","n":32,"batch":32768,"peer":"warpmat","us":147.0}"#;

    #[test]
    fn a_grid_line_has_six_fields() {
        let record: Record = serde_json::from_str(LINE).unwrap();
        assert_eq!(serde_json::to_string(&record).unwrap(), LINE);
    }

    #[test]
    fn the_floor_moves_inputs_outputs_and_status() {
        let cell = Cell { n: 3, batch: 10, ..serde_json::from_str(LINE).unwrap() };
        let bytes = |op| Cell { op, ..cell }.bytes_moved();
        assert_eq!(bytes(Op::Inverse), 10 * 4 * (9 + 9 + 1));
        assert_eq!(bytes(Op::InverseRcond), 10 * 4 * (9 + 9 + 1 + 1));
        assert_eq!(bytes(Op::CholeskyPacked), 10 * 4 * (6 + 6 + 1));
        assert_eq!(bytes(Op::Matmul), 10 * 4 * 27);
        assert_eq!(bytes(Op::Solve), 10 * 4 * (9 + 3 + 3 + 1));
        assert_eq!(bytes(Op::Slogdet), 10 * 4 * (9 + 2));
    }
}
