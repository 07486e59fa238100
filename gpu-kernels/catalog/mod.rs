//! Every kernel that is built, and what the host needs to choose and launch it.

#[cfg(target_arch = "nvptx64")]
mod share;
mod table;

pub use table::*;

use crate::abi::Geometry;

/// A kernel whose parameter is `A`.
#[derive(Debug)]
pub struct Kernel<A> {
    /// Its index among all [`KERNELS`].
    pub id: usize,
    /// The name of its entry point and of its PTX module.
    pub name: &'static str,
    /// What one team can hold.
    pub geometry: Geometry,
    /// The threads in a block.
    pub threads: u32,
    /// The work of one thread, for the emulator. It is absent without that feature.
    pub emulated: Option<unsafe fn(&A)>,
}

/// Declares lists of kernels: entry points on the device, and [`Kernel`]s on the host.
macro_rules! catalog {
    ($($(#[$doc:meta])* $list:ident: $args:ident {
        $($name:ident = $program:ty, $threads:literal, $registers:literal $(, $spills:literal)?;)*
    })*) => {
        #[allow(non_camel_case_types, dead_code)]
        enum Id { $($($name,)*)* Count }

        /// The number of kernels in all the lists.
        pub const KERNELS: usize = Id::Count as usize;

        $(
            #[cfg(not(target_arch = "nvptx64"))]
            $(#[$doc])*
            pub static $list: &[super::Kernel<$args>] = &[$(super::Kernel {
                id: Id::$name as usize,
                name: stringify!($name),
                geometry: <$program>::GEOMETRY,
                threads: {
                    let team = <$program>::GEOMETRY.team;
                    assert!($threads % 32 == 0 && (team <= 32 || team == $threads) && $threads * $registers <= 65536);
                    $threads
                },
                #[cfg(feature = "emulator")]
                emulated: Some(<$program>::run),
                #[cfg(not(feature = "emulator"))]
                emulated: None,
            }),*];

            $(
                #[cfg(target_arch = "nvptx64")]
                #[unsafe(no_mangle)]
                unsafe extern "ptx-kernel" fn $name(args: $args) {
                    use super::share::{InShare, is_in_this_share};
                    type Own = InShare<{ is_in_this_share(Id::$name as usize) }>;
                    let leave_notes = || { $(crate::arch::allow_spills!($spills);)? };
                    // SAFETY: whoever launches a kernel vouches for its arguments.
                    unsafe { Own::run::<$program, $registers>(&args, leave_notes) }
                }
            )*
        )*
    };
}
use catalog;
