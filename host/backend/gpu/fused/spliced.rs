//! The kernels of single calls, as steps of a fused kernel.
//!
//! A call is planned as always, but for a card whose blocks are one warp, and for operands at made-up addresses.
//! Those stand for the fused kernel's shared memory. Its one launch is recorded, and the kernel's code is then
//! pasted in with those arguments as constants. So a step pivots, scales and fails exactly as the call does.

use std::any::Any;
use std::mem::offset_of;
use std::{ptr, slice};

#[cfg(feature = "decompositions")]
use warpmat_kernels::abi::decomposition::{
    JacobiArgs, Product, Raising, TileQrArgs, TileSpectrumArgs, Wanted,
};
#[cfg(feature = "decompositions")]
use warpmat_kernels::abi::exponential::TileExpArgs;
use warpmat_kernels::abi::substitution::{Exchanged, Half, PerMatrix, SubstitutionArgs, Sweep};
use warpmat_kernels::abi::{
    Above, Conjugated, Format, Groups, InverseArgs, LuArgs, Modulus, Partition, Report, Route, SharedLayout,
    Sides, Staged, Stages, Strided, TriangularArgs,
};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::Kernel;

use crate::backend::gpu::Grid;

/// The made-up global address of the first byte of shared memory. Its low 32 bits are zero.
pub const WINDOW: usize = 1 << 40;

/// A launch that was recorded.
pub struct Spliced {
    #[cfg_attr(not(feature = "_cuda"), expect(dead_code, reason = "the emulator needs none"))]
    pub name: &'static str,
    pub grid: Grid,
    /// The lanes that share a matrix.
    pub team: usize,
    /// Whether it works on its operands where they lie. Otherwise it copies them to an area of its own.
    pub is_in_place: bool,
    /// The kernel's parameter, with zeros for its padding.
    #[cfg_attr(not(feature = "_cuda"), expect(dead_code, reason = "the emulator has them typed"))]
    pub arguments: Vec<u8>,
    /// The work of one thread.
    #[cfg_attr(not(feature = "emulator"), expect(dead_code, reason = "CUDA has it as PTX"))]
    pub emulated: Box<dyn Fn() + Send + Sync>,
}

impl Spliced {
    /// If the kernel is one that works on chip, with no more than a warp a matrix.
    pub fn new<A: Any>(kernel: &Kernel<A>, grid: Grid, args: &A) -> Option<Self> {
        let kinds = [
            Self::of::<InverseArgs, true>,
            Self::of::<TriangularArgs, true>,
            Self::of::<LuArgs, false>,
            Self::of::<SubstitutionArgs, true>,
            #[cfg(feature = "decompositions")]
            Self::of::<JacobiArgs, true>,
            #[cfg(feature = "decompositions")]
            Self::of::<TileSpectrumArgs, false>,
            #[cfg(feature = "decompositions")]
            Self::of::<TileQrArgs, false>,
            #[cfg(feature = "decompositions")]
            Self::of::<TileExpArgs, false>,
        ];
        kinds.into_iter().find_map(|of| of(kernel, grid, args)).filter(|_| kernel.geometry.team <= WARP)
    }

    fn of<A: Plain + Send + Sync, const IN_PLACE: bool>(
        kernel: &dyn Any,
        grid: Grid,
        args: &dyn Any,
    ) -> Option<Self> {
        let (kernel, &args) = (kernel.downcast_ref::<Kernel<A>>()?, args.downcast_ref::<A>()?);
        let (mut arguments, body) = (vec![0; size_of::<A>()], kernel.emulated);
        args.write(&mut arguments);
        // SAFETY: only the emulator has a body and calls it, and it checks every access.
        let emulated = Box::new(move || body.into_iter().for_each(|body| unsafe { body(&args) }));
        Some(Self {
            name: kernel.name,
            grid,
            team: kernel.geometry.team as usize,
            is_in_place: IN_PLACE,
            arguments,
            emulated,
        })
    }
}

/// A value whose bytes can be had without reading any padding.
trait Plain: Copy + Any {
    fn write(&self, bytes: &mut [u8]);
}

macro_rules! plain {
    ($($leaf:ty),*; $($(#[$only:meta])? $type:ident { $($field:ident),* })*) => {
        $(impl Plain for $leaf {
            fn write(&self, bytes: &mut [u8]) {
                // SAFETY: these types have no padding.
                let own = unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>()) };
                bytes[..own.len()].copy_from_slice(own);
            }
        })*
        $($(#[$only])? impl Plain for $type {
            fn write(&self, bytes: &mut [u8]) {
                let Self { $($field),* } = self;
                $($field.write(&mut bytes[offset_of!(Self, $field)..]);)*
            }
        })*
    };
}

#[cfg(feature = "decompositions")]
plain! {
    f64, Wanted;
    Raising { is_logarithm, exponent, floor, of_floor, rounding }
    Product { proper, raising }
}

plain! {
    bool, i32, u32, i64, u64, Above, Conjugated, Exchanged, Format, Half, Modulus, Route, SharedLayout, Sides, Stages;
    Partition { count, len }
    Report { address, earlier_pivots, merge }
    Strided { address, matrix, row, column, format, packed, chunked, conjugated }
    Staged {
        address, matrix_stride, line_stride, unit_stride, route, format, lines, units, line_pitch, gapless,
        interleaved, scattered, conjugated, views
    }
    Groups { count, b, x }
    PerMatrix { blocks, a, pivots, b, x }
    Sweep { half, unit, conjugated }
    InverseArgs { partition, n, a, y, keeps_inverse, rcond, status }
    TriangularArgs { partition, n, a, y, status, above, stages, unit, keep_diagonal, packed }
    LuArgs {
        partition, rows, columns, a, source, factors, keeps_factors, pivots, sides, b, x, right_hand_sides,
        slogdet, det, status, groups
    }
    SubstitutionArgs {
        partition, per_matrix, n, columns, a, pivots, b, x, status, sweeps, first, last, exchanged, packed, is_scaled
    }
    #[cfg(feature = "decompositions")]
    JacobiArgs { partition, wanted, product, a, values, left, right, status }
    #[cfg(feature = "decompositions")]
    TileSpectrumArgs { partition, rows, columns, basis, wanted, product, a, values, u, v, status }
    #[cfg(feature = "decompositions")]
    TileQrArgs { partition, rows, columns, basis, a, r, q, has_q, status }
    #[cfg(feature = "decompositions")]
    TileExpArgs { partition, n, a, y, status }
}
