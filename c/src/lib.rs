//! The C library. Its doc comments become those of `include/warpmat.h`.

#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "every pointer is null, or what the header says it is")]

mod batch;
mod call;
mod decompositions;
mod device;
mod error;
mod flags;
mod operations;

/// The version of this header: 10000 major + 100 minor + patch.
pub const WARPMAT_VERSION: i32 = 100;

/// The version of the library, which can be later than the header's.
#[unsafe(no_mangle)]
pub extern "C" fn warpmat_version() -> i32 {
    WARPMAT_VERSION
}
