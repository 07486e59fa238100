//! The three factorisations of one matrix at a time, whose rows fill the lanes.

mod columns;
mod reflections;
mod rotations;
mod spectrum;

pub(super) use self::reflections::Reflections;
pub(super) use self::spectrum::{Bidiagonalisation, Tridiagonalisation};
