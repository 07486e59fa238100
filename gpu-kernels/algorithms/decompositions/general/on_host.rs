//! The same algorithm for the CPU, where a team is one thread.

use core::cell::Cell;

use super::{Eig, Operands, Team, Value};
use crate::abi::Format;
use crate::abi::general::EigLayout;
use crate::number::complex::{C64, C128};
use crate::number::{Number, Real};

/// One matrix and its results. Each number is its real and its imaginary part.
pub struct HostOperands<'a> {
    /// Gives A's element of a row and a column.
    pub element: &'a dyn Fn(usize, usize) -> [f64; 2],
    /// Takes the eigenvalue of a column.
    pub set_value: &'a dyn Fn(usize, [f64; 2]),
    /// Takes V's element of a row and a column.
    pub set_vector: &'a dyn Fn(usize, usize, [f64; 2]),
}

/// Solves the eigenproblem in the arithmetic of `format`, and gives the status.
pub fn eig_on_host(format: Format, layout: EigLayout, operands: &HostOperands<'_>) -> i32 {
    fn solve<T: Number>(layout: EigLayout, operands: &HostOperands<'_>) -> i32 {
        let array = vec![Cell::new(T::Real::ZERO); layout.len as usize];
        Eig::<T, _>::new(&array[..], layout).solve(operands)
    }
    match format {
        Format::F32 | Format::F16 | Format::Bf16 => solve::<f32>(layout, operands),
        Format::F64 => solve::<f64>(layout, operands),
        Format::C64 => solve::<C64>(layout, operands),
        Format::C128 => solve::<C128>(layout, operands),
    }
}

impl<R: Copy> Team<R> for &[Cell<R>] {
    fn lane(self) -> u32 {
        0
    }

    fn lanes(self) -> u32 {
        1
    }

    fn sync(self) {}

    fn get(self, index: u32) -> R {
        self[index as usize].get()
    }

    fn set(self, index: u32, value: R) {
        self[index as usize].set(value);
    }
}

impl<T: Number> Operands<T> for HostOperands<'_> {
    fn element(&self, i: u32, j: u32) -> T {
        let [re, im] = (self.element)(i as usize, j as usize).map(T::Real::of);
        T::new(re, im)
    }

    fn set_value(&self, j: u32, value: Value<T>) {
        (self.set_value)(j as usize, [value.re(), value.im()].map(Real::to_f64));
    }

    fn set_vector(&self, i: u32, j: u32, value: Value<T>) {
        (self.set_vector)(i as usize, j as usize, [value.re(), value.im()].map(Real::to_f64));
    }
}
