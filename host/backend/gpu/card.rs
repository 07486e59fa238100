//! What planning needs to know of a GPU, and which kernels it can run.

use std::env;

use warpmat_kernels::abi::{Format, Geometry, RUN_ALIGNMENT};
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
    /// The test setting that makes every GPU act as a [`small`](Self::small) one.
    pub fn small_is_asked_for() -> bool {
        env::var_os("WARPMAT_SMALL_CARD").is_some_and(|value| value == "1")
    }

    /// The same SMs, with the least that a supported card has of all else.
    pub fn small(self) -> Self {
        Self { capability: 80, shared_bytes: 99 << 10, ..self }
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

    /// The kernel of a list that has one for each format, whatever the size.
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
