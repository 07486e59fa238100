//! Adjacent elements of shared memory, which are whole chunks.

use core::array;

use crate::arch::memory::{Chunk, Word};
use crate::number::Number;

/// It reads no more than it must for the elements that are `wanted`, which start or end the line.
pub fn load_line<T: Number, const N: usize>(address: u32, wanted: impl Fn(usize) -> bool) -> [T; N] {
    const { assert!(N.is_multiple_of(T::IN_A_CHUNK)) };
    let (mut chunk, each) = (Chunk::default(), T::IN_A_CHUNK);
    array::from_fn(|c| {
        if c % each == 0 && (wanted(c) || wanted(c + each - 1)) {
            chunk = Chunk::load_shared(address + c as u32 * T::BYTES);
        }
        T::of_chunk(chunk, c % each)
    })
}
