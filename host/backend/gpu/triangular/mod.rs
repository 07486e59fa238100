//! Solves with a triangle or with factors (`trsm`, `getrs`, `potrs`), and the inverse of a triangle (`trtri`).

pub mod diagonal;
mod exchange;
mod launch;
mod panels;
pub mod plan;
pub mod recursive;
mod solve;
mod substitution;
pub mod tridiagonal;
