//! Coalesced moves between device memory and shared memory.

mod panel;
mod span;

pub use panel::{Panels, Resident, Source, add_streamed_product};
pub use span::{Slot, Span};
