//! What the host and the kernels agree on: formats, status codes and parameter structs.

mod format;

pub use format::Format;

/// The status of a matrix that succeeded. A failed pivot reports its number, from 1.
pub const SUCCESS: i32 = 0;

/// The status of a matrix whose input is not finite, or whose result does not fit the type.
pub const NOT_FINITE: i32 = -1;

/// Where one matrix of a batch of mixed sizes is.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Place {
    /// Its first element's index in the flat data.
    pub offset: u64,
    /// Its index in the batch, and so in the status.
    pub index: u64,
}
