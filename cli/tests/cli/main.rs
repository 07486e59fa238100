//! The command line as a user runs it, in a directory of its own.

mod bad_input;
mod complex;
mod decompositions;
mod explain;
mod files;
mod operations;
mod sandbox;
#[path = "../../../tests/common/skip.rs"]
mod skip;
