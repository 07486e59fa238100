//! The small steps between calls. Elements go a piece at a time through arrays that stay in cache.

use std::ops::Range;
use std::{ptr, slice};

use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use warpmat_kernels::abi::{Format, Formula, round_to_odd};

use crate::backend::Step;
use crate::backend::cpu::number::{Number, with_number};
use crate::backend::cpu::plan::share;
use crate::base::region::Region;
use crate::{Result, Shape};

/// The most elements in a piece.
const PIECE: usize = 256;

/// # Safety
///
/// The operands must be those of a valid job.
pub unsafe fn run(step: Step) -> Result<()> {
    share(step.target.shape.len(), PIECE, step.format().bytes(), &|elements| {
        // SAFETY: the operands are live, and these elements of the target are this task's alone.
        with_number!(step.format(), T => unsafe { compute::<T>(step, elements) });
        Ok(())
    })
}

/// # Safety
///
/// The operands must be live and have these `elements`, which nothing else may touch in the target.
unsafe fn compute<T: Number>(step: Step, elements: Range<usize>) {
    let (alpha, beta) = (T::Part::real(step.scaling.alpha), T::Part::real(step.scaling.beta));
    let [mut x, mut y] = [[T::zeroed(); PIECE]; 2];
    let [from_x, from_y] = [step.x, step.y].map(|region| region.map(Operand::new));
    let target = Operand::new(step.target);
    for start in elements.clone().step_by(PIECE) {
        let len = PIECE.min(elements.end - start);
        let (x, y) = (&mut x[..len], &mut y[..len]);
        for (operand, values) in [(&from_x, &mut *x), (&from_y, &mut *y)] {
            if let Some(operand) = operand {
                // SAFETY: the piece is some of the `elements`.
                unsafe { operand.load(start, values) };
                operand.conjugate_as_stored(values);
            }
        }
        match step.formula {
            Formula::Identity => write_identity(step.target.shape.rows, start, x),
            Formula::Convert => {}
            Formula::Scale => x.iter_mut().for_each(|x| *x = x.times(alpha)),
            Formula::Sum => x.iter_mut().zip(y).for_each(|(x, y)| *x = x.times(alpha) + y.times(beta)),
            Formula::Product => x.iter_mut().zip(y).for_each(|(x, y)| *x = *x * *y),
        }
        target.conjugate_as_stored(x);
        // SAFETY: the piece is some of the `elements`, and ours to write.
        unsafe { target.store(start, x) };
    }
}

/// The elements from index `start` on of identity matrices of order `n`.
fn write_identity<T: Number>(n: usize, start: usize, values: &mut [T]) {
    values.fill(T::zeroed());
    let mut i = start / n % n;
    for row in (start - start % n..start + values.len()).step_by(n) {
        if let Some(value) = (row + i).checked_sub(start).and_then(|index| values.get_mut(index)) {
            *value = T::real(1.0);
        }
        i = if i + 1 == n { 0 } else { i + 1 };
    }
}

/// Elements by their index in row-major order.
struct Operand {
    region: Region,
    contiguous: bool,
}

impl Operand {
    fn new(region: Region) -> Self {
        Self { region, contiguous: region.is_contiguous() }
    }

    fn conjugate_as_stored<T: Number>(&self, values: &mut [T]) {
        if self.region.conjugated {
            values.iter_mut().for_each(|value| *value = value.conj());
        }
    }

    /// # Safety
    ///
    /// It must be live, and have as many elements from `start` on as there are `values`.
    unsafe fn load<T: Number>(&self, start: usize, values: &mut [T]) {
        // SAFETY: each arm names the type of the elements.
        unsafe {
            match self.region.format {
                Format::F32 => self.load_from::<f32, T>(start, values),
                Format::F64 => self.load_from::<f64, T>(start, values),
                Format::F16 => self.load_from::<f16, T>(start, values),
                Format::Bf16 => self.load_from::<bf16, T>(start, values),
                #[cfg(feature = "complex")]
                Format::C64 => self.load_from::<crate::Complex<f32>, T>(start, values),
                #[cfg(feature = "complex")]
                Format::C128 => self.load_from::<crate::Complex<f64>, T>(start, values),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`load`](Self::load), and the elements must be ours to write.
    unsafe fn store<T: Number>(&self, start: usize, values: &[T]) {
        // SAFETY: each arm names the type of the elements.
        unsafe {
            match self.region.format {
                Format::F32 => self.store_to::<f32, T>(start, values),
                Format::F64 => self.store_to::<f64, T>(start, values),
                Format::F16 => self.store_to::<f16, T>(start, values),
                Format::Bf16 => self.store_to::<bf16, T>(start, values),
                #[cfg(feature = "complex")]
                Format::C64 => self.store_to::<crate::Complex<f32>, T>(start, values),
                #[cfg(feature = "complex")]
                Format::C128 => self.store_to::<crate::Complex<f64>, T>(start, values),
            }
        }
    }

    unsafe fn load_from<S: Stored, T: Number>(&self, start: usize, values: &mut [T]) {
        if self.contiguous {
            // SAFETY: these are our elements, with no gaps.
            return S::widen(
                unsafe { slice::from_raw_parts(self.first::<S>().add(start), values.len()) },
                values,
            );
        }
        let gathered = &mut [S::zeroed(); PIECE][..values.len()];
        // SAFETY: it is one of our elements.
        self.visit(start, gathered, |element, value| *value = unsafe { element.read() });
        S::widen(gathered, values);
    }

    unsafe fn store_to<S: Stored, T: Number>(&self, start: usize, values: &[T]) {
        if self.contiguous {
            // SAFETY: these are our elements, with no gaps, and nothing else refers to them now.
            return S::narrow(values, unsafe {
                slice::from_raw_parts_mut(self.first::<S>().add(start), values.len())
            });
        }
        let rounded = &mut [S::zeroed(); PIECE][..values.len()];
        S::narrow(values, rounded);
        // SAFETY: it is one of our elements, and ours to write.
        self.visit(start, rounded, |element, value| unsafe { element.write(*value) });
    }

    fn first<S>(&self) -> *mut S {
        ptr::with_exposed_provenance_mut(self.region.address)
    }

    /// Pairs the elements from `start` on with `values`, a row at a time.
    fn visit<S>(&self, start: usize, mut values: &mut [S], pair: impl Fn(*mut S, &mut S)) {
        let (Shape { rows, columns, .. }, stride) = (self.region.shape, self.region.strides.column);
        let (mut m, mut i, mut j) = (start / columns / rows, start / columns % rows, start % columns);
        while !values.is_empty() {
            let row;
            (row, values) = values.split_at_mut(values.len().min(columns - j));
            let first = ptr::with_exposed_provenance_mut::<S>(self.region.at(m, i, j));
            for (k, value) in row.iter_mut().enumerate() {
                pair(first.wrapping_offset((k as isize).wrapping_mul(stride)), value);
            }
            (m, i, j) = if i + 1 == rows { (m + 1, 0, 0) } else { (m, i + 1, 0) };
        }
    }
}

/// An element in memory, converted a piece at a time, which takes the vector instructions.
trait Stored: Pod {
    /// `T` must hold the elements exactly.
    fn widen<T: Number>(elements: &[Self], values: &mut [T]);
    /// Rounds once.
    fn narrow<T: Number>(values: &[T], elements: &mut [Self]);
}

impl<S: Number> Stored for S {
    fn widen<T: Number>(elements: &[Self], values: &mut [T]) {
        values.iter_mut().zip(elements).for_each(|(value, element)| *value = element.cast());
    }

    fn narrow<T: Number>(values: &[T], elements: &mut [Self]) {
        T::widen(values, elements);
    }
}

macro_rules! half_floats {
    ($($half:ty),*) => {
        $(impl Stored for $half {
            fn widen<T: Number>(elements: &[Self], values: &mut [T]) {
                let singles = &mut [0.0; PIECE][..elements.len()];
                elements.convert_to_f32_slice(singles);
                f32::widen(singles, values);
            }

            fn narrow<T: Number>(values: &[T], elements: &mut [Self]) {
                // `half` rounds an `f64` twice, or drops its low bits.
                let single = |value: T| match size_of::<T>() > size_of::<f32>() {
                    true => round_to_odd(value.re()),
                    false => value.re() as f32,
                };
                let singles = &mut [0.0; PIECE][..elements.len()];
                singles.iter_mut().zip(values).for_each(|(target, &value)| *target = single(value));
                elements.convert_from_f32_slice(singles);
            }
        })*
    };
}

half_floats!(f16, bf16);
