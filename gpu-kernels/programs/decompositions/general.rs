//! The general eigenproblem, with a thread or a warp for each matrix.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::general::EigArgs;
use crate::abi::{Geometry, Strided};
use crate::algorithms::decompositions::general::{Eig, Operands, Team, Value};
use crate::arch::memory::Word;
use crate::arch::thread::{block_idx_x, index, sync_threads, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::work_area::Address;
use crate::number::{Number, Real};

pub struct General<T, A>(PhantomData<(T, A)>);

/// Threads with a matrix each interleave their arrays, so each has its own banks whatever it reads.
#[derive(Clone, Copy)]
struct Threads<A> {
    start: A,
    is_shared: bool,
}

impl<A: Address> Threads<A> {
    fn at<R: Real>(self, index: u32) -> A {
        self.start.advance(index, u64::from(R::BYTES * if self.is_shared { 1 } else { WARP }))
    }
}

impl<R: Real, A: Address> Team<R> for Threads<A> {
    fn lane(self) -> u32 {
        if self.is_shared { thread_idx_x() } else { 0 }
    }

    fn lanes(self) -> u32 {
        if self.is_shared { WARP } else { 1 }
    }

    fn sync(self) {
        if self.is_shared {
            sync_threads();
        }
    }

    fn get(self, index: u32) -> R {
        self.at::<R>(index).load()
    }

    fn set(self, index: u32, value: R) {
        self.at::<R>(index).store(value);
    }
}

/// A, the values and the vectors, each from one matrix of the launch on.
struct InMemory([Strided; 3]);

impl<T: Number> Operands<T> for InMemory {
    fn element(&self, i: u32, j: u32) -> T {
        // SAFETY: the algorithm keeps within a matrix of the launch's order.
        unsafe { self.0[0].holding(T::FORMAT).get(i, j) }
    }

    fn set_value(&self, j: u32, value: Value<T>) {
        // SAFETY: as above, in an output.
        unsafe { self.0[1].set(0u32, j, value) }
    }

    fn set_vector(&self, i: u32, j: u32, value: Value<T>) {
        // SAFETY: as above. It calls this only if the layout has vectors, and then so has the launch.
        unsafe { self.0[2].set(i, j, value) }
    }
}

impl<T: Number, A: Address> Program for General<T, A> {
    type Args = EigArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &EigArgs) {
        let &EigArgs { layout, is_shared, .. } = args;
        let (m, column) = if is_shared { (block_idx_x().into(), 0) } else { (index(), thread_idx_x()) };
        if m >= args.count {
            return;
        }
        // SAFETY: the host has given each block its arrays, and off the chip a block has one matrix.
        let first = unsafe { A::of_arrays(args.workspace, u64::from(layout.len * T::Real::BYTES)) };
        let team = Threads { start: first.advance(column, T::Real::BYTES.into()), is_shared };
        let operands = InMemory([args.a, args.values, args.vectors].map(|operand| operand.only(m)));
        let status = Eig::<T, _>::new(team, layout).solve(&operands);
        if Team::<T::Real>::lane(team) == 0 {
            // SAFETY: the launch has this matrix.
            unsafe { args.status.write(m, status) };
        }
    }
}
