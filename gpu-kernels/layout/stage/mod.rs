//! Coalesced moves between device memory and shared memory.

#[cfg(any(delayed, mixed))]
mod bin;
mod block;
mod panel;
mod transfer;

#[cfg(mixed)]
pub use bin::{BinSlice, BinViews};
pub use block::{BlockMatrices, Slot};
pub use panel::{Panels, Resident, add_streamed_product, add_tile_product, tile_product_bytes};
