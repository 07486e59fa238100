//! Products (`gemm`): whole in shared memory if they fit, and otherwise by a few elements, by patches or by tiles.

pub mod launch;
pub mod plan;
