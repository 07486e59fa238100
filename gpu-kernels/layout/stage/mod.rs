//! Coalesced moves between device memory and shared memory.

#[cfg(mixed)]
mod lot;
mod panel;
mod span;
mod transfer;

#[cfg(mixed)]
pub use lot::{Lot, LotImages};
pub use panel::{Panels, Resident, add_streamed_product};
pub use span::{Slot, Span};
