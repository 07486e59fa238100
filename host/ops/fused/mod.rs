//! Programs: chains of steps that run as one kernel, or as few as they can.
//!
//! `expr` and `program` are the typed interface. `schedule` cuts a graph into stages, and `run` queues those.

mod expr;
mod program;
mod run;
mod schedule;

pub use self::expr::Expr;
pub use self::program::{Program, ProgramStatus};
pub use self::run::{AnyProgram, Prepared};
