//! The three factorisations of a group, with a matrix in each lane.
//!
//! A lane that has converged is rotated by the identity until the others have, so its values stay as they are.

mod arithmetic;
mod jacobi;
mod ql;
pub(in crate::backend::cpu) mod recorded;
mod reflections;
mod sort;

pub(super) use self::arithmetic::Arithmetic;
pub(super) use self::jacobi::Orthogonalise;
pub(super) use self::ql::Diagonalise;
pub(super) use self::reflections::{Factor, Reflect};
