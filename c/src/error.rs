//! Error codes, and each thread's last message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use warpmat::Error;

/// One of the codes from WARPMAT_SUCCESS on. Later versions may add more.
pub type warpmat_error = i32;

/// The call has been queued.
pub const WARPMAT_SUCCESS: warpmat_error = 0;
/// A pointer that is needed is null.
pub const WARPMAT_NULL_POINTER: warpmat_error = 1;
/// An element type is unknown, or is not one that the operand can have.
pub const WARPMAT_BAD_TYPE: warpmat_error = 2;
/// A size is negative, is past a limit, or does not fit the other operands'.
pub const WARPMAT_BAD_SHAPE: warpmat_error = 3;
/// An output shares memory with another operand, or with itself.
pub const WARPMAT_OVERLAP: warpmat_error = 4;
/// Another argument is bad, such as a flag that the function does not take, or a misaligned pointer.
pub const WARPMAT_BAD_ARGUMENT: warpmat_error = 5;
/// There is no such GPU, or no driver.
pub const WARPMAT_UNAVAILABLE: warpmat_error = 6;
/// A workspace could not be allocated.
pub const WARPMAT_OUT_OF_MEMORY: warpmat_error = 7;
/// The CUDA driver reported a fault, perhaps of earlier work. Outputs may have been written.
pub const WARPMAT_DRIVER_ERROR: warpmat_error = 8;
/// From warpmat_check: some matrices failed.
pub const WARPMAT_MATRIX_FAILED: warpmat_error = 9;
/// A bug in warpmat. Outputs may have been written.
pub const WARPMAT_INTERNAL_ERROR: warpmat_error = 10;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// What this thread's last error was, in words. The text lasts until its next one.
#[unsafe(no_mangle)]
pub extern "C" fn warpmat_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) struct Fault(pub warpmat_error, pub String);

impl Fault {
    pub fn null(name: &str) -> Self {
        Self(WARPMAT_NULL_POINTER, format!("`{name}` is null"))
    }
}

impl From<Error> for Fault {
    #[allow(clippy::wildcard_enum_match_arm, reason = "every other error is a bad argument")]
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NotSquare { .. } | Error::ShapeMismatch { .. } | Error::LengthMismatch { .. } => {
                WARPMAT_BAD_SHAPE
            }
            Error::SizeOverflow { .. } | Error::TooLarge { .. } => WARPMAT_BAD_SHAPE,
            Error::Overlap { .. } => WARPMAT_OVERLAP,
            Error::Unavailable { .. } => WARPMAT_UNAVAILABLE,
            Error::OutOfMemory { .. } => WARPMAT_OUT_OF_MEMORY,
            Error::Driver { .. } => WARPMAT_DRIVER_ERROR,
            Error::Failed { .. } => WARPMAT_MATRIX_FAILED,
            _ => WARPMAT_BAD_ARGUMENT,
        };
        Self(code, error.to_string())
    }
}

/// The body of every exported function. It stops a panic.
pub(crate) fn report(body: impl FnOnce() -> Result<(), Fault>) -> warpmat_error {
    let Fault(code, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return WARPMAT_SUCCESS,
        Ok(Err(fault)) => fault,
        Err(_) => Fault(WARPMAT_INTERNAL_ERROR, "warpmat panicked: see the standard error".to_owned()),
    };
    // A thread that is ending has nowhere to keep it.
    let _ = MESSAGE.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    code
}
