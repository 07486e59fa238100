//! A = L Lᴴ (`potrf`), and from it the solve (`posv`) and the inverse (`potri`).

mod launch;
pub mod plan;
