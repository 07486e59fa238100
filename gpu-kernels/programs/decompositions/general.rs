//! The general eigenproblem, with 1 to 32 lanes for each matrix.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::general::EigArgs;
use crate::abi::{Geometry, Strided};
use crate::algorithms::decompositions::general::{Eig, Operands, Team, Value};
use crate::arch::memory::Word;
use crate::arch::thread::{index, thread_idx_x};
use crate::arch::warp::{WARP, sync_lanes};
use crate::layout::work_area::Address;
use crate::number::{Number, Real};

pub struct General<T, A>(PhantomData<(T, A)>);

/// The teams of a warp interleave their arrays, so each has its own banks whatever it reads.
#[derive(Clone, Copy)]
struct Threads<A> {
    start: A,
    lanes: u32,
}

impl<A: Address> Threads<A> {
    fn at<R: Real>(self, index: u32) -> A {
        self.start.advance(index, u64::from((R::BYTES * WARP) >> self.lanes.trailing_zeros()))
    }
}

impl<R: Real, A: Address> Team<R> for Threads<A> {
    fn lane(self) -> u32 {
        thread_idx_x() & (self.lanes - 1)
    }

    fn lanes(self) -> u32 {
        self.lanes
    }

    fn sync(self) {
        if self.lanes > 1 {
            sync_lanes(self.lanes);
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
        let &EigArgs { layout, lanes, .. } = args;
        let (m, column) = (index() >> lanes.trailing_zeros(), thread_idx_x() >> lanes.trailing_zeros());
        if m >= args.count {
            return;
        }
        // SAFETY: the host has given each block its arrays, and off the chip a block has one matrix.
        let first = unsafe { A::of_arrays(args.workspace, u64::from(layout.len * T::Real::BYTES)) };
        let team = Threads { start: first.advance(column, T::Real::BYTES.into()), lanes };
        let operands = InMemory([args.a, args.values, args.vectors].map(|operand| operand.only(m)));
        let status = Eig::<T, _>::new(team, layout).solve(&operands);
        if Team::<T::Real>::lane(team) == 0 {
            // SAFETY: the launch has this matrix.
            unsafe { args.status.write(m, status) };
        }
    }
}
