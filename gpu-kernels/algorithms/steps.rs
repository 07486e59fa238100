//! The small steps between calls: one formula for each element, whatever the formats and the strides.

use core::array::from_fn;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Extent, Format, Formula, Geometry, StepArgs, StepOperand, round_to_odd};
use crate::arch::memory::{Chunk, Word};
use crate::arch::{math, thread};
use crate::number::real::Real;

/// Computes in `T`, of which a chunk holds `WIDTH`.
pub struct Step<T, const WIDTH: usize>(PhantomData<T>);

impl<T: Real, const WIDTH: usize> Program for Step<T, WIDTH> {
    type Args = StepArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &StepArgs) {
        const VECTORS: usize = StepArgs::VECTORS_A_THREAD;
        const ELEMENTS: usize = StepArgs::ELEMENTS_A_THREAD;
        const { assert!(WIDTH == T::IN_A_CHUNK) };
        let (block, threads) = (u64::from(thread::block_idx_x()), u64::from(thread::block_dim_x()));
        let each = if args.vectors { VECTORS * WIDTH } else { ELEMENTS } as u64;
        // SAFETY: the host counts as full only the blocks that lie within the extent, and sets
        // `vectors` only for aligned operands. The other threads check their index.
        unsafe {
            if block >= args.full_blocks {
                let index = thread::index() + args.full_blocks * threads * (each - 1);
                if index < args.extent.count * args.extent.rows * args.extent.columns {
                    Vectors::<1, 1> { extent: args.extent, starts: [index] }.compute::<T>(args);
                }
            } else if args.vectors {
                Vectors::<VECTORS, WIDTH>::in_full_block(args.extent).compute::<T>(args);
            } else {
                Vectors::<ELEMENTS, 1>::in_full_block(args.extent).compute::<T>(args);
            }
        }
    }
}

/// A thread's `COUNT` vectors, each of `WIDTH` elements that follow each other in row-major order.
struct Vectors<const COUNT: usize, const WIDTH: usize> {
    extent: Extent,
    /// The index of each one's first element.
    starts: [u64; COUNT],
}

impl<const COUNT: usize, const WIDTH: usize> Vectors<COUNT, WIDTH> {
    /// Neighbouring threads take neighbouring vectors.
    fn in_full_block(extent: Extent) -> Self {
        let threads = u64::from(thread::block_dim_x());
        let first =
            u64::from(thread::block_idx_x()) * threads * COUNT as u64 + u64::from(thread::thread_idx_x());
        Self { extent, starts: from_fn(|v| (first + v as u64 * threads) * WIDTH as u64) }
    }

    /// The matrix, row and column of each element of vector `v`.
    fn positions(&self, v: usize) -> [(u64, u64, u64); WIDTH] {
        let mut next = self.extent.locate(self.starts[v]);
        from_fn(|_| {
            let (m, i, j) = next;
            let ends_row = j + 1 == self.extent.columns;
            let ends_matrix = ends_row & (i + 1 == self.extent.rows);
            let row = if ends_matrix { 0 } else { i + u64::from(ends_row) };
            next = (m + u64::from(ends_matrix), row, if ends_row { 0 } else { j + 1 });
            (m, i, j)
        })
    }

    /// # Safety
    ///
    /// The vectors must lie in the extent, and unless `WIDTH` is 1, `args.vectors` must hold.
    unsafe fn compute<T: Real>(&self, args: &StepArgs) {
        let (alpha, beta) = (T::of(args.scaling.alpha), T::of(args.scaling.beta));
        // SAFETY: every operand that is given covers the extent, and is aligned if it moves as vectors.
        let (x, y) = unsafe { (self.load::<T>(args.x), self.load::<T>(args.y)) };
        let results = match args.formula {
            Formula::Identity => from_fn(|v| {
                let positions = self.positions(v);
                from_fn(|k| if positions[k].1 == positions[k].2 { T::ONE } else { T::ZERO })
            }),
            Formula::Convert => x,
            Formula::Scale => from_fn(|v| from_fn(|k| alpha * x[v][k])),
            Formula::Sum => from_fn(|v| from_fn(|k| alpha * x[v][k] + beta * y[v][k])),
            Formula::Product => from_fn(|v| from_fn(|k| x[v][k] * y[v][k])),
        };
        let StepOperand { elements, contiguous } = args.target;
        with_constant::<T, _>(elements.format, |format| {
            for v in 0..COUNT {
                let address = if WIDTH > 1 || contiguous {
                    elements.address + self.starts[v] * format.bytes() as u64
                } else {
                    let (m, i, j) = self.positions(v)[0];
                    elements.from(m, i, j).address
                };
                // SAFETY: these elements of the target are this thread's alone, and it has read its inputs.
                unsafe { store(address, format, results[v]) };
            }
        });
    }

    /// Zeros for an absent operand.
    ///
    /// # Safety
    ///
    /// As for [`compute`](Self::compute).
    unsafe fn load<T: Real>(&self, StepOperand { elements, contiguous }: StepOperand) -> [[T; WIDTH]; COUNT] {
        if !elements.is_given() {
            return [[T::ZERO; WIDTH]; COUNT];
        }
        // SAFETY: each address is that of an element of the extent, or of an aligned vector of them.
        with_constant::<T, _>(elements.format, |format| unsafe {
            if contiguous {
                return from_fn(|v| load(elements.address + self.starts[v] * format.bytes() as u64, format));
            }
            from_fn(|v| {
                let positions = self.positions(v);
                from_fn(|k| {
                    let (m, i, j) = positions[k];
                    load::<T, 1>(elements.from(m, i, j).address, format)[0]
                })
            })
        })
    }
}

/// Runs `body` with `format`, which is no wider than `T`, as a constant.
fn with_constant<T: Real, R>(format: Format, body: impl Fn(Format) -> R) -> R {
    match format {
        Format::F16 => body(Format::F16),
        Format::Bf16 => body(Format::Bf16),
        Format::F64 if T::FORMAT == Format::F64 => body(Format::F64),
        Format::F32 | Format::F64 => body(Format::F32),
    }
}

/// # Safety
///
/// The `WIDTH` elements at `address` must lie in an operand, aligned to their joint size.
unsafe fn load<T: Real, const WIDTH: usize>(address: u64, format: Format) -> [T; WIDTH] {
    // SAFETY: each arm loads just those bytes.
    let chunk = unsafe {
        match WIDTH * format.bytes() {
            2 => [u16::load_global(address).into(), 0, 0, 0],
            4 => [u32::load_global(address), 0, 0, 0],
            8 => {
                let bits = u64::load_global(address);
                [bits as u32, (bits >> 32) as u32, 0, 0]
            }
            _ => Chunk::load_global(address),
        }
    };
    from_fn(|k| match format {
        Format::F64 => T::of(f64::of_chunk(chunk, k)),
        Format::F32 => T::of_f32(f32::of_chunk(chunk, k)),
        Format::F16 | Format::Bf16 => T::widen(format, (chunk[k / 2] >> (k % 2 * 16)) as u16),
    })
}

/// Rounds each value once.
///
/// # Safety
///
/// As for [`load`], in an output.
unsafe fn store<T: Real, const WIDTH: usize>(address: u64, format: Format, values: [T; WIDTH]) {
    let mut chunk: Chunk = [0; 4];
    for k in 0..WIDTH {
        let value = values[k];
        match format {
            Format::F64 => {
                chunk[2 * k] = value.to_f64().to_bits() as u32;
                chunk[2 * k + 1] = value.high_bits();
            }
            Format::F32 => chunk[k] = value.to_f32().to_bits(),
            Format::F16 | Format::Bf16 => {
                let single =
                    if T::FORMAT == Format::F64 { round_to_odd(value.to_f64()) } else { value.to_f32() };
                chunk[k / 2] |= u32::from(single.narrow(format)) << (k % 2 * 16);
            }
        }
    }
    // SAFETY: each arm stores just those bytes.
    unsafe {
        match WIDTH * format.bytes() {
            2 => (chunk[0] as u16).store_global(address),
            4 => chunk[0].store_global(address),
            8 => math::join(chunk[0], chunk[1]).store_global(address),
            _ => chunk.store_global(address),
        }
    }
}
