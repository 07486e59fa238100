//! One factor of a panel's update, in shared memory.

use core::marker::PhantomData;

use crate::abi::delayed::{SEGMENT, step_bytes};
use crate::number::Number;

/// An element for each of `W` steps and each index, which is a row's or a column's.
#[derive(Clone, Copy)]
pub struct PanelBuffer<T, const W: usize>(u32, PhantomData<T>);

impl<T: Number, const W: usize> PanelBuffer<T, W> {
    pub const STEP_BYTES: u32 = step_bytes(T::FORMAT);

    pub fn at(address: u32) -> Self {
        Self(address, PhantomData)
    }

    /// Indices are adjacent within a segment.
    pub fn address(self, step: u32, index: u32) -> u32 {
        let segment = self.0 + index / SEGMENT * (W as u32 * Self::STEP_BYTES);
        segment + index % SEGMENT * T::BYTES + step * Self::STEP_BYTES
    }

    pub fn set(self, index: u32, steps: [T; W]) {
        let first = self.address(0, index);
        (0..W).for_each(|step| steps[step].store_shared(first + step as u32 * Self::STEP_BYTES));
    }
}
