//! Matrices laid out among guard elements, on the host and on a device.

use warpmat::untyped::{Input, Output};
use warpmat::{Batch, BatchMut, BatchRef, Device, Element, Shape, Status, Strides, bf16, f16};

use super::Layout;
use crate::reference::{Matrix, Type, Verdict};

pub trait Real: Element {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! reals {
    ($($type:ty),*) => {$(
        impl Real for $type {
            fn from_bits(bits: u64) -> Self {
                <$type>::from_bits(bits as _)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }
        }
    )*};
}
reals!(f32, f64, f16, bf16);

/// The bits of a whole buffer, and where in it the matrices are.
#[derive(Clone)]
pub struct Buffer {
    pub ty: Type,
    /// Whether its bits are those of `i32`. Its type is then `f32`.
    pub indices: bool,
    pub shape: Shape,
    pub first: usize,
    pub strides: Strides,
    pub bits: Vec<u64>,
    /// 2 for complex elements. Their imaginary parts follow the real ones, which the other fields describe.
    pub parts: usize,
}

impl Buffer {
    /// Nothing but guards, which are NaNs that no operation makes: reading one spoils a result.
    pub fn blank(ty: Type, shape: Shape, layout: Layout) -> Self {
        let (first, strides, len) = layout.place(shape);
        Self { ty, indices: false, shape, first, strides, bits: vec![guard(ty); len], parts: 1 }
    }

    pub fn of(ty: Type, shape: Shape, layout: Layout, matrices: &[Matrix]) -> Self {
        Self::blank(ty, shape, layout).holding(matrices)
    }

    pub fn of_indices(shape: Shape, layout: Layout, matrices: &[Matrix]) -> Self {
        Self { indices: true, ..Self::blank(Type::F32, shape, layout) }.holding(matrices)
    }

    /// Other matrices of the same type and shape.
    pub fn like(&self, layout: Layout, matrices: &[Matrix]) -> Self {
        Self { indices: self.indices, ..Self::blank(self.ty, self.shape, layout) }.holding(matrices)
    }

    pub fn holding(self, matrices: &[Matrix]) -> Self {
        let Self { ty, indices, shape, .. } = self;
        let mut buffer = self;
        let encode = |value: f64| if indices { u64::from(value as i32 as u32) } else { ty.encode(value) };
        for (m, matrix) in matrices.iter().enumerate() {
            assert_eq!((matrix.rows, matrix.columns), (shape.rows, shape.columns));
            matrix.positions().for_each(|at| buffer.set(m, at, encode(matrix[at])));
        }
        buffer
    }

    pub fn set(&mut self, m: usize, at: (usize, usize), bits: u64) {
        let index = self.index(m, at);
        self.bits[index] = bits;
    }

    pub fn get(&self, m: usize, at: (usize, usize)) -> u64 {
        self.bits[self.index(m, at)]
    }

    pub fn matrix(&self, m: usize) -> Matrix {
        let decode = |bits| if self.indices { f64::from(bits as i32) } else { self.ty.decode(bits) };
        Matrix::from_fn(self.shape.rows, self.shape.columns, |i, j| decode(self.get(m, (i, j))))
    }

    /// Every element of the matrices was written, and no other.
    pub fn check_written(&self, name: &str) -> Verdict {
        let mut rest = self.bits.clone();
        for m in 0..self.shape.count {
            for at in (0..self.shape.rows).flat_map(|i| (0..self.shape.columns).map(move |j| (i, j))) {
                let mut parts = rest[self.index(m, at)..][..self.parts].iter_mut();
                if parts.any(|part| std::mem::replace(part, guard(self.ty)) == guard(self.ty)) {
                    return Err(format!(
                        "{name}: element {at:?} of matrix {m} is unwritten, or comes from a guard"
                    ));
                }
            }
        }
        match rest.iter().position(|&bits| bits != guard(self.ty)) {
            None => Ok(()),
            Some(index) => {
                let (offset, strides) = (index as isize - self.first as isize, self.strides);
                Err(format!("{name}: the guard at offset {offset} was overwritten (strides {strides})"))
            }
        }
    }

    fn index(&self, m: usize, (i, j): (usize, usize)) -> usize {
        let Strides { matrix, row, column } = self.strides;
        (self.first as isize + m as isize * matrix + i as isize * row + j as isize * column) as usize
    }
}

fn guard(ty: Type) -> u64 {
    (u64::MAX >> (64 - 8 * ty.bytes())) - 0x5a
}

/// A [`Buffer`] on a device.
pub struct Operand<T: Element> {
    batch: Batch<T>,
    buffer: Buffer,
}

impl<T: Real> Operand<T> {
    pub fn new(device: &Device, buffer: Buffer) -> Self {
        let batch = device.upload(&elements(&buffer), Shape::new(1, 1, buffer.bits.len())).unwrap();
        Self { batch, buffer }
    }

    pub fn view(&self) -> BatchRef<'_, T> {
        self.batch.view().strided(self.buffer.first, self.buffer.shape, self.buffer.strides).unwrap()
    }

    pub fn view_mut(&mut self) -> BatchMut<'_, T> {
        self.batch.view_mut().strided(self.buffer.first, self.buffer.shape, self.buffer.strides).unwrap()
    }

    /// Puts back what it was made with, at the same address.
    pub fn restore(&mut self) {
        self.batch.view_mut().copy_from_slice(&elements(&self.buffer)).unwrap();
    }

    pub fn download(&self) -> Result<Buffer, String> {
        let bits = self.batch.to_vec().map_err(|error| error.to_string())?.into_iter().map(T::bits).collect();
        Ok(Buffer { bits, ..self.buffer })
    }

    pub fn check_unchanged(&self, name: &str) -> Verdict {
        if self.download()?.bits == self.buffer.bits { Ok(()) } else { Err(format!("{name} was changed")) }
    }

    /// The matrices, of an output that must have been written exactly.
    pub fn written(&self, name: &str) -> Result<Vec<Matrix>, String> {
        let buffer = self.download()?;
        buffer.check_written(name)?;
        Ok((0..buffer.shape.count).map(|m| buffer.matrix(m)).collect())
    }
}

/// An [`Operand`] of whichever type its buffer has.
pub trait AnyOperand {
    fn input(&self) -> Input<'_>;
    fn output(&mut self) -> Output<'_>;
    /// Its first element, and what it was made with.
    #[cfg(feature = "complex")]
    fn raw(&self) -> (*const u8, &Buffer);
    fn restore(&mut self);
    fn download(&self) -> Result<Buffer, String>;
    fn check_unchanged(&self, name: &str) -> Verdict;
}

impl Buffer {
    pub fn upload(self, device: &Device) -> Box<dyn AnyOperand> {
        match self.ty {
            Type::F32 => Box::new(Operand::<f32>::new(device, self)),
            Type::F64 => Box::new(Operand::<f64>::new(device, self)),
            Type::F16 => Box::new(Operand::<f16>::new(device, self)),
            Type::Bf16 => Box::new(Operand::<bf16>::new(device, self)),
        }
    }
}

impl<T: Real> AnyOperand for Operand<T> {
    fn input(&self) -> Input<'_> {
        self.view().into()
    }

    fn output(&mut self) -> Output<'_> {
        self.view_mut().into()
    }

    #[cfg(feature = "complex")]
    fn raw(&self) -> (*const u8, &Buffer) {
        (self.view().as_ptr().cast(), &self.buffer)
    }

    fn restore(&mut self) {
        self.restore();
    }

    fn download(&self) -> Result<Buffer, String> {
        self.download()
    }

    fn check_unchanged(&self, name: &str) -> Verdict {
        self.check_unchanged(name)
    }
}

impl Operand<f32> {
    /// Lends the elements as a status, which then has guards and starts with no valid value.
    pub fn with_status<R>(&mut self, run: impl FnOnce(&mut Status) -> R) -> R {
        let (pointer, count) = (self.view_mut().as_mut_ptr().cast(), self.buffer.shape.count);
        // SAFETY: the buffer outlives the status, and is freed in the order of the same queue.
        run(&mut unsafe { Status::from_raw_parts(self.batch.device(), pointer, count) }.unwrap())
    }
}

fn elements<T: Real>(buffer: &Buffer) -> Vec<T> {
    buffer.bits.iter().map(|&bits| T::from_bits(bits)).collect()
}
