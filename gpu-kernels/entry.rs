//! Turns the catalog's lines into entry points on the device, and into [`Kernel`]s on the host.

use crate::abi::Geometry;

/// A kernel whose parameter is `A`.
#[derive(Debug)]
pub struct Kernel<A> {
    /// Its index among the kernels of all families.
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

/// Declares the catalog's files. A family's name is also the `cfg` under which it is built.
macro_rules! families {
    ($($family:ident),*) => {
        $(
            #[cfg($family)]
            mod $family;
            #[cfg(all($family, not(target_arch = "nvptx64")))]
            pub use $family::*;
        )*

        /// The number of kernels in all families.
        #[cfg(not(target_arch = "nvptx64"))]
        pub const KERNELS: usize = first_id("");

        /// The number of kernels in the families before the one at this module path, or else in all.
        #[cfg(not(target_arch = "nvptx64"))]
        const fn first_id(module: &str) -> usize {
            let mut id = 0;
            $(
                if module.eq_ignore_ascii_case(concat!(module_path!(), "::", stringify!($family))) {
                    return id;
                }
                #[cfg($family)]
                {
                    id += $family::COUNT;
                }
            )*
            id
        }
    };
}
pub(crate) use families;

/// Declares the lists of one family. Its complex kernels are compiled to PTX apart from its real ones.
macro_rules! catalog {
    ($($(#[$doc:meta])* $list:ident: $args:ident {
        $($name:ident = $program:ty, $threads:literal;)*
    } $(+ {
        $($complex_name:ident = $complex_program:ty, $complex_threads:literal;)*
    })?)*) => {
        crate::entry::lists! {$(
            $(#[$doc])* $list: $args {
                $([not(all(complex, target_arch = "nvptx64"))] $name = $program, $threads;)*
                $($([complex] $complex_name = $complex_program, $complex_threads;)*)?
            }
        )*}
    };
}

/// The same, where each line has the condition under which it is built.
macro_rules! lists {
    ($($(#[$doc:meta])* $list:ident: $args:ident {
        $([$built:meta] $name:ident = $program:ty, $threads:literal;)*
    })*) => {
        #[allow(non_camel_case_types, dead_code)]
        enum Index { $($(#[cfg($built)] $name,)*)* Count }

        #[cfg(not(target_arch = "nvptx64"))]
        pub(super) const COUNT: usize = Index::Count as usize;

        $(
            #[cfg(not(target_arch = "nvptx64"))]
            $(#[$doc])*
            pub static $list: &[super::Kernel<$args>] = &[$(#[cfg($built)] super::Kernel {
                id: super::first_id(module_path!()) + Index::$name as usize,
                name: stringify!($name),
                geometry: <$program as crate::Program>::GEOMETRY,
                threads: {
                    let team = <$program as crate::Program>::GEOMETRY.team;
                    assert!($threads % 32 == 0 && (team <= 32 || team == $threads));
                    $threads
                },
                #[cfg(feature = "emulator")]
                emulated: Some(<$program as crate::Program>::run),
                #[cfg(not(feature = "emulator"))]
                emulated: None,
            }),*];

            $(
                #[cfg(all(target_arch = "nvptx64", $built))]
                #[unsafe(no_mangle)]
                unsafe extern "ptx-kernel" fn $name(args: $args) {
                    use crate::entry::share::{Body, is_in_this_share};
                    type Own = Body<{ is_in_this_share(Index::$name as usize) }>;
                    // SAFETY: whoever launches a kernel vouches for its arguments.
                    unsafe { Own::run::<$program, $threads>(&args) }
                }
            )*
        )*
    };
}
pub(crate) use {catalog, lists};

/// The kernel builder deals a family's kernels out to several runs of rustc, which work in parallel.
#[cfg(target_arch = "nvptx64")]
pub mod share {
    use crate::Program;
    use crate::arch::note_threads;

    pub const fn is_in_this_share(index: usize) -> bool {
        let (Some(share), Some(shares)) = (option_env!("WARPMAT_SHARE"), option_env!("WARPMAT_SHARES"))
        else {
            return true;
        };
        match (usize::from_str_radix(share, 10), usize::from_str_radix(shares, 10)) {
            (Ok(share), Ok(shares)) => index % shares == share,
            _ => panic!("a share is a number"),
        }
    }

    /// A type, because rustc would walk the whole of a kernel that a constant condition leaves out.
    pub struct Body<const BUILT: bool>;

    impl Body<true> {
        pub unsafe fn run<P: Program, const THREADS: u32>(args: &P::Args) {
            note_threads::<THREADS>();
            // SAFETY: the caller is the entry point, whose arguments and grid the host planned for `P`.
            unsafe { P::run(args) }
        }
    }

    #[allow(dead_code, reason = "without shares every kernel is built")]
    impl Body<false> {
        pub unsafe fn run<P: Program, const THREADS: u32>(_: &P::Args) {}
    }
}
