//! Loads and stores, by address space.
//!
//! Shared addresses are `u32` and global ones `u64`. They are `asm!` because Rust's pointers name
//! no space, and would compile to slow generic accesses.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use super::bodies;
#[cfg(not(target_arch = "nvptx64"))]
use super::{Space, machine::machine};

/// Sixteen bytes: the widest access.
pub type Chunk = [u32; 4];

/// What one instruction can load or store. In shared memory it is aligned to its size.
///
/// Shared accesses are safe: no reference points there, and a stray address stops the launch.
pub trait Word: Copy {
    /// The size.
    const BYTES: u32 = size_of::<Self>() as u32;

    /// What its address in device memory is a multiple of: its size, or half that if it is complex.
    const ALIGNMENT: u32 = Self::BYTES;

    /// Loads from shared memory.
    fn load_shared(address: u32) -> Self;

    /// Stores to shared memory.
    fn store_shared(self, address: u32);

    /// Loads from device memory.
    ///
    /// # Safety
    ///
    /// The address must lie in an operand of the launch.
    unsafe fn load_global(address: u64) -> Self;

    /// Stores to device memory.
    ///
    /// # Safety
    ///
    /// The address must lie in an output of the launch.
    unsafe fn store_global(self, address: u64);
}

#[cfg(not(target_arch = "nvptx64"))]
fn load<W: Word>(space: Space, address: u64) -> W {
    let mut bytes = [0; size_of::<Chunk>()];
    machine().read(space, address, &mut bytes[..size_of::<W>()]);
    // SAFETY: the words below are plain bits, and none is longer than a chunk.
    unsafe { bytes.as_ptr().cast::<W>().read_unaligned() }
}

#[cfg(not(target_arch = "nvptx64"))]
fn store<W: Word>(space: Space, address: u64, word: W) {
    // SAFETY: the words below have no padding.
    machine().write(space, address, unsafe {
        core::slice::from_raw_parts((&raw const word).cast(), size_of::<W>())
    });
}

/// Implements [`Word`] for a type whose registers `$parts` names, as a pattern and as a value.
macro_rules! word {
    ($type:ty, $suffix:literal, $operands:literal, $class:ident, $parts:tt, $($part:ident),+) => {
        #[allow(unused_parens)]
        impl Word for $type {
            fn load_shared(address: u32) -> Self {
                bodies! {
                    // SAFETY: see the trait.
                    ptx => unsafe {
                        $(let $part;)+
                        asm!(concat!("ld.shared.", $suffix, " ", $operands, ", [{}];"), $(out($class) $part,)+ in(reg32) address, options(nostack, readonly));
                        $parts
                    },
                    emulated => load(Space::Shared, address.into()),
                }
            }

            fn store_shared(self, address: u32) {
                bodies! {
                    // SAFETY: see the trait.
                    ptx => unsafe {
                        let $parts = self;
                        asm!(concat!("st.shared.", $suffix, " [{}], ", $operands, ";"), in(reg32) address, $(in($class) $part,)+ options(nostack))
                    },
                    emulated => store(Space::Shared, address.into(), self),
                }
            }

            unsafe fn load_global(address: u64) -> Self {
                bodies! {
                    // SAFETY: the caller vouches for the address.
                    ptx => unsafe {
                        $(let $part;)+
                        asm!(concat!("ld.global.", $suffix, " ", $operands, ", [{}];"), $(out($class) $part,)+ in(reg64) address, options(nostack, readonly));
                        $parts
                    },
                    emulated => load(Space::Global, address),
                }
            }

            unsafe fn store_global(self, address: u64) {
                bodies! {
                    // SAFETY: the caller vouches for the address.
                    ptx => unsafe {
                        let $parts = self;
                        asm!(concat!("st.global.", $suffix, " [{}], ", $operands, ";"), in(reg64) address, $(in($class) $part,)+ options(nostack))
                    },
                    emulated => store(Space::Global, address, self),
                }
            }
        }
    };
}

word!(u16, "b16", "{}", reg16, (x), x);
word!(u32, "b32", "{}", reg32, (x), x);
word!(i32, "b32", "{}", reg32, (x), x);
word!(f32, "f32", "{}", reg32, (x), x);
word!(u64, "b64", "{}", reg64, (x), x);
word!(f64, "f64", "{}", reg64, (x), x);
word!(Chunk, "v4.b32", "{{{}, {}, {}, {}}}", reg32, [x, y, z, w], x, y, z, w);
