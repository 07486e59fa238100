//! Every kernel that is built, and what the host needs to choose and launch it.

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

/// Whether kernel `id` has its body here. The build script deals them out to crates named `share_3_of_8`
/// and so on, which compile in parallel.
#[cfg(target_arch = "nvptx64")]
const fn is_in_this_share(id: usize) -> bool {
    match env!("CARGO_CRATE_NAME").as_bytes() {
        [b's', .., share, b'_', b'o', b'f', b'_', shares] => {
            id % (*shares - b'0') as usize == (*share - b'0') as usize
        }
        _ => true,
    }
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
                    if const { super::is_in_this_share(Id::$name as usize) } {
                        crate::arch::cap_registers::<$registers>();
                        $(crate::arch::allow_spills!($spills);)?
                        // SAFETY: whoever launches a kernel vouches for its arguments.
                        unsafe { <$program>::run(&args) }
                    }
                }
            )*
        )*
    };
}
use catalog;
