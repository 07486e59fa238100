//! The hardware's primitives. Each has a PTX body and an emulated one.
//!
//! The names follow `cuda_std`. Warp primitives but `sync_lanes` need all 32 lanes to call them together.
//! An instruction that Turing lacks needs its replacement in the kernel builder's `turing.rs`.

#[cfg(not(target_arch = "nvptx64"))]
mod machine;
pub mod math;
pub mod memory;
pub mod mma;
pub mod shared;
pub mod thread;
pub mod warp;

#[cfg(not(target_arch = "nvptx64"))]
pub use machine::{Machine, Position, Site, Space, with_machine};

/// Chooses between a primitive's two bodies.
macro_rules! bodies {
    (ptx => $ptx:expr, emulated => $emulated:expr $(,)?) => {{
        #[cfg(target_arch = "nvptx64")]
        let result = $ptx;
        #[cfg(not(target_arch = "nvptx64"))]
        let result = $emulated;
        result
    }};
}
use bodies;

/// One PTX instruction that maps registers to a register, and does nothing else.
#[cfg(target_arch = "nvptx64")]
macro_rules! pure {
    ($text:literal, $output:ident $(, $class:ident $input:expr)*) => {{
        let result;
        // SAFETY: the instruction touches only its operands.
        unsafe { core::arch::asm!($text, out($output) result, $(in($class) $input,)* options(pure, nomem, nostack)) };
        result
    }};
}
#[cfg(target_arch = "nvptx64")]
use pure;

/// Declares intrinsics of LLVM. Their ABI has two names, and the kernel builder asks rustc which it knows.
macro_rules! intrinsics {
    ($($declaration:tt)*) => {
        #[cfg(all(target_arch = "nvptx64", llvm_intrinsic_abi))]
        unsafe extern "llvm-intrinsic" { $($declaration)* }
        #[cfg(all(target_arch = "nvptx64", not(llvm_intrinsic_abi)))]
        unsafe extern "unadjusted" { $($declaration)* }
    };
}
use intrinsics;

/// Hides a constant from rustc, so that a loop up to it stays rolled in the PTX.
pub fn opaque(value: u32) -> u32 {
    bodies!(ptx => pure!("mov.u32 {}, {};", reg32, reg32 value), emulated => value)
}

/// `value`, which must be the launch's variant.
///
/// The host writes the variant into the PTX before the driver compiles it, so ptxas drops the code
/// that it rules out. rustc and the library hold the kernel only once.
pub fn variant(value: u32) -> u32 {
    bodies! {
        ptx => pure!("{{ .reg .b32 variant; mov.u32 variant, {1}; /* variant */ mov.u32 {0}, variant; }}", reg32, reg32 value),
        emulated => value,
    }
}

/// Keeps ptxas, which sees through [`opaque`], from unrolling the loop that this starts.
pub fn stay_rolled() {
    // SAFETY: a pragma.
    bodies!(ptx => unsafe { core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack)) }, emulated => {})
}

/// `if condition { yes } else { no }`, which rustc cannot turn into an index: that would move an
/// array out of the registers.
pub fn choose<V: warp::Parts>(condition: bool, yes: V, no: V) -> V {
    yes.zip(no, |yes, no| choose_part(condition, yes, no))
}

/// Has `value` computed by this point. rustc would wait for its use, and keep all its operands until then.
pub fn computed<V: warp::Parts>(value: V) -> V {
    value.zip(value, |part, _| computed_part(part))
}

fn computed_part<V: warp::Shuffled>(part: V) -> V {
    // SAFETY: they are no instructions.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        if V::WIDE {
            core::arch::asm!("/* {} */", in(reg64) part.to_lanes(), options(nomem, nostack));
        } else {
            core::arch::asm!("/* {} */", in(reg32) part.to_lanes() as u32, options(nomem, nostack));
        }
    }
    part
}

fn choose_part<V: warp::Shuffled>(condition: bool, yes: V, no: V) -> V {
    bodies! {
        ptx => V::from_lanes(if V::WIDE {
            pure!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; selp.b64 {0}, {2}, {3}, p; }}", reg64, reg32 u32::from(condition), reg64 yes.to_lanes(), reg64 no.to_lanes())
        } else {
            let bits: u32 = pure!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; selp.b32 {0}, {2}, {3}, p; }}", reg32, reg32 u32::from(condition), reg32 yes.to_lanes() as u32, reg32 no.to_lanes() as u32);
            bits.into()
        }),
        emulated => if condition { yes } else { no },
    }
}

/// Leaves a note from which the kernel builder knows that a kernel is built, and how many registers fit.
#[cfg(target_arch = "nvptx64")]
pub fn note_threads<const THREADS: u32>() {
    // SAFETY: it is a comment.
    unsafe { core::arch::asm!("// threads: {}", const THREADS, options(nomem, nostack)) }
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the launch with an error.
    unsafe { core::arch::nvptx::trap() }
}
