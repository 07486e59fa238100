//! What users of the release wrote.

mod arrays;
mod command_line;
mod data;
mod operations;
mod traits;
mod values;
