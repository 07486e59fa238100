//! Programs, against the separate calls that they stand for.

mod functions;
mod model;
mod random;
mod typed;
