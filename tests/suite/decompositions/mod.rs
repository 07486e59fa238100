//! QR, eigh, the SVD, and what follows from them.

#[macro_use]
mod contract;
mod checks;
mod precise;
mod specimens;

mod arguments;
mod clusters;
pub mod eigh;
mod graded;
mod hard;
pub mod lstsq;
mod panels;
pub mod pinv;
pub mod polar;
pub mod power;
pub mod qr;
mod rank;
pub mod svd;
mod tall;

use warpmat::untyped::{Decomposition, Task};

use crate::harness::{Extent, Op, Suite};

pub const SUITES: [&Suite; 7] =
    [&qr::SUITE, &eigh::SUITE, &svd::SUITE, &lstsq::SUITE, &pinv::SUITE, &power::SUITE, &polar::SUITE];

const TALL: Extent = Extent::Halves(3);
const WIDE: Extent = Extent::Halves(1);

const fn op(decomposition: Decomposition) -> Op {
    Op::of(Task::Decomposition(decomposition))
}
