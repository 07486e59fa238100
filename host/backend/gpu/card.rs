//! What planning needs to know of a GPU.

use std::env;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Card {
    /// As in `sm_80`.
    pub capability: u32,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    pub processors: usize,
}

impl Card {
    /// The test setting that makes every GPU act as a [`small`](Self::small) one.
    pub fn small_is_asked_for() -> bool {
        env::var_os("WARPMAT_SMALL_CARD").is_some_and(|value| value == "1")
    }

    /// The same processors, with the least that a supported card has of all else.
    pub fn small(self) -> Self {
        Self { capability: 80, shared_bytes: 99 << 10, ..self }
    }
}
