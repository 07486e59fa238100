//! Coalesced moves between device memory and shared memory.

mod panel;
mod span;
mod transfer;

pub use panel::{Panels, Resident, add_streamed_product};
pub use span::{Slot, Span};
