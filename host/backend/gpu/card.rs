//! What planning needs to know of a GPU, and which kernels it can run.

use std::env;

use warpmat_kernels::abi::{Format, Geometry, RUN_ALIGNMENT, TURING};
use warpmat_kernels::catalog::Kernel;

use super::operand::CHUNK;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Card {
    /// As in `sm_80`.
    pub capability: u32,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    pub sm_count: usize,
    /// Whether a block is one warp, as it is for a step of a fused kernel.
    pub has_one_warp: bool,
}

impl Card {
    pub const T4: Self = Self::with(TURING, 64 << 10);
    pub const RTX_30: Self = Self::with(86, 99 << 10);
    pub const RTX_50: Self = Self::with(120, 99 << 10);

    /// With one SM, so that small batches fill blocks too.
    pub const fn with(capability: u32, shared_bytes: usize) -> Self {
        Self { capability, shared_bytes, sm_count: 1, has_one_warp: false }
    }

    /// The test setting that makes every GPU act as a smaller card.
    pub fn asked_for() -> Option<Self> {
        match &*env::var("WARPMAT_SMALL_CARD").ok()? {
            "" | "0" => None,
            "1" => Some(Self::T4),
            "rtx30" => Some(Self::RTX_30),
            "rtx50" => Some(Self::RTX_50),
            other => panic!("WARPMAT_SMALL_CARD is `{other}`, and must be 0, 1, rtx30 or rtx50"),
        }
    }

    /// The same SMs, with no more of anything else than `small` has.
    pub fn acting_as(self, small: Self) -> Self {
        let capability = self.capability.min(small.capability);
        Self { capability, shared_bytes: self.shared_bytes.min(small.shared_bytes), ..self }
    }

    /// The kernels of a list that take `format` and that this card can run.
    pub fn candidates<A>(
        self,
        list: &'static [Kernel<A>],
        format: Format,
    ) -> impl Iterator<Item = &'static Kernel<A>> + use<A> {
        list.iter().filter(move |kernel| {
            let Geometry { capability, scratch, .. } = kernel.geometry;
            kernel.geometry.format == format
                && capability <= self.capability
                && scratch as usize <= self.shared_bytes
        })
    }

    /// The first kernel of a list whose kernels take any size.
    pub fn only<A>(self, list: &'static [Kernel<A>], format: Format) -> &'static Kernel<A> {
        self.candidates(list, format).next().expect("the catalog covers every format on every card")
    }

    /// The first kernel of a list that holds a matrix of order `n`, if that fits in shared memory.
    pub fn smallest<A>(
        self,
        list: &'static [Kernel<A>],
        format: Format,
        n: usize,
    ) -> Option<&'static Kernel<A>> {
        let kernel =
            self.candidates(list, format.widened()).find(|kernel| n <= kernel.geometry.rows as usize)?;
        let bytes = kernel.geometry.scratch as usize + most_bytes(format, n, n);
        (bytes <= self.shared_bytes).then_some(kernel)
    }

    /// The most rows that a kernel of a list holds.
    #[cfg(feature = "decompositions")]
    pub fn most_rows<A>(self, list: &'static [Kernel<A>], format: Format) -> usize {
        self.candidates(list, format).last().map_or(0, |kernel| kernel.geometry.rows as usize)
    }

    /// The first kernel of a list that holds so many `rows`, where the caller knows that one does.
    pub fn holding<A>(self, list: &'static [Kernel<A>], format: Format, rows: usize) -> &'static Kernel<A> {
        let mut kernels = self.candidates(list, format);
        kernels.find(|kernel| rows <= kernel.geometry.rows as usize).expect("the plan bounds the rows")
    }
}

/// No layout of one matrix takes more shared memory than this.
pub fn most_bytes(format: Format, rows: usize, columns: usize) -> usize {
    rows * columns * format.bytes() + rows.max(columns) * CHUNK + 4 * RUN_ALIGNMENT as usize
}

pub fn teams<A>(kernel: &Kernel<A>) -> usize {
    (kernel.threads / kernel.geometry.team) as usize
}
