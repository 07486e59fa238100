//! Working memory, kept by each thread so that repeated calls on small matrices do not allocate.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::backend::host_memory::host_vec;

/// Larger blocks go back to the allocator.
const LARGEST_KEPT_BYTES: usize = 1 << 20;

/// A cache line, which is also the widest vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

// SAFETY: it is 64 bytes with no padding.
unsafe impl Zeroable for Line {}

// SAFETY: as above.
unsafe impl Pod for Line {}

thread_local! {
    static SPARE: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) };
}

/// Values that start as zeros, aligned to a cache line.
pub struct Block<T> {
    lines: Vec<Line>,
    len: usize,
    values: PhantomData<T>,
}

impl<T: Pod> Block<T> {
    pub fn zeros(len: usize) -> Result<Self> {
        let needed = len.div_ceil(size_of::<Line>() / size_of::<T>());
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        let lines = match spare.filter(|lines| lines.len() >= needed) {
            Some(mut lines) => {
                bytemuck::fill_zeroes(&mut lines[..needed]);
                lines
            }
            None => host_vec(needed)?,
        };
        Ok(Self { lines, len, values: PhantomData })
    }
}

impl<T> Drop for Block<T> {
    fn drop(&mut self) {
        if size_of_val(&*self.lines) <= LARGEST_KEPT_BYTES {
            // This fails only while the thread is ending, and then the block is freed.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(mem::take(&mut self.lines)));
        }
    }
}

impl<T: Pod> Deref for Block<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl<T: Pod> DerefMut for Block<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}
