//! The speed targets, which are set for an H100.

use std::fmt;

use super::results::Baseline::{
    self, BestPeer, F32, Floor, Grid, Inverse, Microsecond, Peer, RowMajor, Second,
};
use crate::cell::{Case, Cell, Dtype, Hardware, Layout, Op};
use crate::mixed::BY_SIZE;

/// warpmat's time over the baseline must be at most the limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub baseline: Baseline,
    pub limit: f64,
}

fn within(limit: f64, baseline: Baseline) -> Target {
    Target { baseline, limit }
}

fn faster(factor: f64, baseline: Baseline) -> Target {
    within(factor.recip(), baseline)
}

/// Every target that applies to `cell`.
pub fn of(cell: Cell) -> Vec<Target> {
    let Cell { op, dtype, n, layout, case, device, .. } = cell;
    if device == Hardware::Cpu {
        let inverse = (op, layout, case) == (Op::Inverse, Layout::RowMajor, Case::Grid) && !dtype.is_half();
        return Vec::from_iter(
            (inverse && n >= 4).then(|| faster(if n <= 16 { 3.0 } else { 1.0 }, Peer("faer"))),
        );
    }
    match (case, layout) {
        (Case::Grid, Layout::RowMajor) if dtype.is_half() && op != Op::Matmul => {
            Vec::from_iter((n <= 32).then(|| within(1.0, F32)))
        }
        (Case::Grid, Layout::RowMajor) => {
            over_floor(op, n).into_iter().chain(over_others(op, dtype, n)).collect()
        }
        (Case::Grid, Layout::ColumnMajor) => vec![within(1.1, RowMajor)],
        (Case::Grid, _) => vec![within(1.5, RowMajor)],
        (Case::Skinny, _) => Vec::new(),
        (Case::Tenfold, _) => vec![within(1.1, Grid)],
        (Case::SmallBatch, _) => vec![faster(3.0, BestPeer)],
        (Case::Stream, _) => vec![within(1.25, Floor)],
        (Case::Latency, _) => vec![within(6.0, Microsecond)],
        (Case::FirstCall, _) => vec![within(1.5, Second)],
    }
}

fn over_floor(op: Op, n: usize) -> Option<Target> {
    let by_class: &[f64] = match op.unpacked() {
        Op::Inverse => &[1.15, 1.6, 3.0, 6.0],
        Op::TriInverse | Op::Cholesky => &[1.15, 1.3, 2.0, 3.5],
        Op::Matmul => &[1.15, 1.2],
        Op::InverseGrad => &[1.15, 1.3],
        _ => &[],
    };
    let class = [16, 32, 64, 128].into_iter().position(|largest| n <= largest)?;
    Some(within(*by_class.get(class)?, Floor))
}

fn over_others(op: Op, dtype: Dtype, n: usize) -> Option<Target> {
    Some(match (op.unpacked(), n) {
        (Op::Inverse, 16 | 32) if dtype == Dtype::F32 => faster(6.0, BestPeer),
        (Op::Inverse | Op::TriInverse | Op::Cholesky, 2..=32) => faster(2.0, BestPeer),
        (Op::Inverse, 33..=128) => faster(4.0, BestPeer),
        (Op::Inverse, 256..=1024) | (Op::TriInverse | Op::Cholesky, 33..=128) => faster(1.5, BestPeer),
        (Op::TriInverse | Op::Cholesky, 256..=1024) => within(1.0, BestPeer),
        (Op::Matmul | Op::InverseGrad, 2..=12) => faster(1.5, BestPeer),
        (Op::InverseGrad, 33..=64) => faster(1.2, BestPeer),
        (Op::Matmul | Op::InverseGrad, 13..=128) => within(1.15, BestPeer),
        (Op::Matmul | Op::InverseGrad, 256..=1024) => within(2.0, BestPeer),
        (Op::Solve, ..=32) => faster(2.0, BestPeer),
        (Op::Slogdet, ..=32) => within(1.0, BestPeer),
        (Op::SpdInverse, ..=32) => within(1.1, Inverse),
        (Op::InverseRcond, ..=32) => within(1.15, Inverse),
        (Op::InverseMixed, _) => within(1.5, Peer(BY_SIZE)),
        _ => return None,
    })
}

impl Target {
    /// A measured ratio, in the terms that the target is stated in.
    pub fn quote(self, ratio: f64) -> String {
        if self.limit < 1.0 { format!("{:.2}x", ratio.recip()) } else { format!("{ratio:.2}") }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let baseline = match self.baseline {
            Microsecond => return write!(f, "at most {} µs", self.limit),
            Second => return write!(f, "at most {} s", self.limit),
            Floor => "the floor",
            BestPeer => "the best peer",
            Peer(peer) => peer,
            Inverse => "the plain inverse",
            F32 => "f32",
            RowMajor => "row-major",
            Grid => "the time a matrix in a tenth of the batch",
        };
        match self.limit {
            ..1.0 => write!(f, "{:.1}x faster than {baseline}", self.limit.recip()),
            limit => write!(f, "within {limit} of {baseline}"),
        }
    }
}
