//! Places buffers of different lifetimes in one area.

use std::ops::Range;

/// Gives each buffer the first gap that holds it.
#[derive(Debug, Default)]
pub(crate) struct Arena {
    /// In order.
    taken: Vec<Range<usize>>,
    /// How far any buffer has reached.
    pub len: usize,
}

impl Arena {
    /// The start of a new buffer, whose `len` is not 0.
    pub fn take(&mut self, len: usize) -> usize {
        let ends = [0].into_iter().chain(self.taken.iter().map(|buffer| buffer.end));
        let fits = |&(index, start): &(usize, usize)| {
            self.taken.get(index).is_none_or(|next| next.start - start >= len)
        };
        let (index, start) = ends.enumerate().find(fits).expect("the last gap has no end");
        self.taken.insert(index, start..start.saturating_add(len));
        self.len = self.len.max(start.saturating_add(len));
        start
    }

    pub fn release(&mut self, start: usize) {
        self.taken.retain(|buffer| buffer.start != start);
    }
}
