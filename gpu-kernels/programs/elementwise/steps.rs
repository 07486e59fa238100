//! The small steps between calls: one formula for each element, whatever the formats and the strides.

use core::array::from_fn;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Extent, Format, Formula, Geometry, StepArgs, StepOperand, round_to_odd};
use crate::arch::memory::{Chunk, Word};
use crate::arch::{math, thread};
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::number::{Number, Real};

/// Computes in `T`, of which a chunk holds `WIDTH`. Complex numbers move one at a time.
pub struct Step<T, const WIDTH: usize>(PhantomData<T>);

impl<T: Number, const WIDTH: usize> Program for Step<T, WIDTH> {
    type Args = StepArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &StepArgs) {
        const VECTORS: usize = StepArgs::VECTORS_A_THREAD;
        const ELEMENTS: usize = StepArgs::ELEMENTS_A_THREAD;
        const { assert!(WIDTH == if T::COMPLEX { 1 } else { T::IN_A_CHUNK }) };
        let (block, threads) = (u64::from(thread::block_idx_x()), u64::from(thread::block_dim_x()));
        let each = if args.vectors { VECTORS * WIDTH } else { ELEMENTS } as u64;
        // SAFETY: the host counts as full only the blocks that lie within the extent, and sets
        // `vectors` only for aligned operands. The other threads check their index.
        unsafe {
            if block >= args.full_blocks {
                let index = thread::index() + args.full_blocks * threads * (each - 1);
                if index < args.extent.count * args.extent.rows * args.extent.columns {
                    Vectors::<1, 1> { extent: args.extent, first: index, spacing: 0 }.compute::<T>(args);
                }
            } else if !T::COMPLEX && args.vectors {
                Vectors::<VECTORS, WIDTH>::in_full_block(args.extent).compute::<T>(args);
            } else {
                Vectors::<ELEMENTS, 1>::in_full_block(args.extent).compute::<T>(args);
            }
        }
    }
}

/// A matrix, a row and a column.
type Position = (u64, u64, u64);

/// A thread's `COUNT` vectors, each of `WIDTH` elements that follow each other in row-major order.
struct Vectors<const COUNT: usize, const WIDTH: usize> {
    extent: Extent,
    /// The index of the first element.
    first: u64,
    /// The elements from one vector's start to the next's.
    spacing: u64,
}

impl<const COUNT: usize, const WIDTH: usize> Vectors<COUNT, WIDTH> {
    /// Neighbouring threads take neighbouring vectors.
    fn in_full_block(extent: Extent) -> Self {
        let spacing = u64::from(thread::block_dim_x()) * WIDTH as u64;
        let block_start = u64::from(thread::block_idx_x()) * spacing * COUNT as u64;
        Self { extent, first: block_start + u64::from(thread::thread_idx_x()) * WIDTH as u64, spacing }
    }

    /// Where vector `v` of a contiguous operand is.
    fn address(&self, operand: u64, format: Format, v: usize) -> u64 {
        operand + (self.first + v as u64 * self.spacing) * format.bytes() as u64
    }

    /// The position `by` after another. Carrying is much cheaper than dividing each index.
    fn advance(&self, (m, i, j): Position, by: Position) -> Position {
        let wrap = |sum: u64, limit: u64| if sum < limit { (sum, 0) } else { (sum - limit, 1) };
        let (j, carry) = wrap(j + by.2, self.extent.columns);
        let (i, carry) = wrap(i + by.1 + carry, self.extent.rows);
        (m + by.0 + carry, i, j)
    }

    /// Visits each element, given its vector and its position.
    fn map<R>(
        &self,
        [mut start, spacing]: [Position; 2],
        visit: impl Fn(usize, Position) -> R,
    ) -> [[R; WIDTH]; COUNT] {
        from_fn(|v| {
            let mut next = start;
            start = self.advance(start, spacing);
            from_fn(|_| {
                let position = next;
                next = self.advance(position, (0, 0, 1));
                visit(v, position)
            })
        })
    }

    /// The positions of the first element and of the spacing.
    fn locate(&self) -> [Position; 2] {
        [self.extent.locate(self.first), self.extent.locate(self.spacing)]
    }

    /// # Safety
    ///
    /// The vectors must lie in the extent, and unless `WIDTH` is 1, `args.vectors` must hold.
    unsafe fn compute<T: Number>(&self, args: &StepArgs) {
        let (alpha, beta) = (T::Real::of(args.scaling.alpha), T::Real::of(args.scaling.beta));
        // SAFETY: every operand that is given covers the extent, and is aligned if it moves as vectors.
        let (x, y) = unsafe { (self.load::<T>(args.x), self.load::<T>(args.y)) };
        let (x, y) = (Self::as_stored(x, args.x), Self::as_stored(y, args.y));
        let scaled = |factor: T::Real, value: T| value.map::<T>(|part| factor * part);
        let results = match args.formula {
            Formula::Identity => {
                self.map(self.locate(), |_, (_, i, j)| if i == j { T::ONE } else { T::ZERO })
            }
            Formula::Convert => x,
            Formula::Scale => from_fn(|v| from_fn(|k| scaled(alpha, x[v][k]))),
            Formula::Sum => from_fn(|v| from_fn(|k| scaled(alpha, x[v][k]) + scaled(beta, y[v][k]))),
            Formula::Product => from_fn(|v| from_fn(|k| x[v][k] * y[v][k])),
        };
        let (StepOperand { elements, contiguous }, results) =
            (args.target, Self::as_stored(results, args.target));
        // SAFETY: these elements of the target are this thread's alone, and it has read its inputs.
        unsafe {
            if WIDTH > 1 || contiguous {
                with_constant::<T, _>(elements.format, |format| {
                    (0..COUNT)
                        .for_each(|v| store(self.address(elements.address, format, v), format, results[v]));
                });
            } else {
                let located = self.locate();
                with_constant::<T, _>(elements.format, |format| {
                    self.map(located, |v, (m, i, j)| {
                        store(elements.from(m, i, j).address, format, results[v])
                    });
                });
            }
        }
    }

    /// Turns an operand's values into what is stored of them, or back.
    fn as_stored<T: Number>(values: [[T; WIDTH]; COUNT], operand: StepOperand) -> [[T; WIDTH]; COUNT] {
        if T::COMPLEX {
            values.map(|vector| vector.map(|value| value.conj_if(operand.elements.conjugated.is_set())))
        } else {
            values
        }
    }

    /// Zeros for an absent operand.
    ///
    /// # Safety
    ///
    /// As for [`compute`](Self::compute).
    unsafe fn load<T: Number>(
        &self,
        StepOperand { elements, contiguous }: StepOperand,
    ) -> [[T; WIDTH]; COUNT] {
        // SAFETY: each address is that of an element of the extent, or of an aligned vector of them.
        unsafe {
            if contiguous {
                with_constant::<T, _>(elements.format, |format| {
                    from_fn(|v| load(self.address(elements.address, format, v), format))
                })
            } else if elements.is_given() {
                let located = self.locate();
                with_constant::<T, _>(elements.format, |format| {
                    self.map(located, |_, (m, i, j)| load::<T, 1>(elements.from(m, i, j).address, format)[0])
                })
            } else {
                [[T::ZERO; WIDTH]; COUNT]
            }
        }
    }
}

/// Runs `body` with `format`, which is no wider than `T`, as a constant.
fn with_constant<T: Number, R>(format: Format, body: impl Fn(Format) -> R) -> R {
    match format {
        Format::F16 => body(Format::F16),
        Format::Bf16 => body(Format::Bf16),
        Format::F64 if T::Real::FORMAT == Format::F64 => body(Format::F64),
        Format::F32 | Format::F64 => body(Format::F32),
        #[cfg(complex)]
        Format::C128 if T::FORMAT == Format::C128 => body(Format::C128),
        #[cfg(complex)]
        Format::C64 | Format::C128 => body(Format::C64),
    }
}

/// # Safety
///
/// The `WIDTH` elements at `address` must lie in an operand, aligned to their joint size.
unsafe fn load<T: Number, const WIDTH: usize>(address: u64, format: Format) -> [T; WIDTH] {
    // SAFETY: a complex element comes alone, and each arm loads just its bytes.
    #[cfg(complex)]
    unsafe {
        match format {
            Format::C64 => return [C64::load_global(address).cast(); WIDTH],
            Format::C128 => return [C128::load_global(address).cast(); WIDTH],
            Format::F32 | Format::F64 | Format::F16 | Format::Bf16 => {}
        }
    }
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
    from_fn(|k| match format.bytes() {
        8 => f64::of_chunk(chunk, k).cast(),
        4 => T::real(T::Real::of_f32(f32::of_chunk(chunk, k))),
        _ => T::widen(format, (chunk[k / 2] >> (k % 2 * 16)) as u16),
    })
}

/// Rounds each value once.
///
/// # Safety
///
/// As for [`load`], in an output.
unsafe fn store<T: Number, const WIDTH: usize>(address: u64, format: Format, values: [T; WIDTH]) {
    let mut chunk: Chunk = [0; 4];
    for k in 0..WIDTH {
        let value = values[k].re();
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
            // SAFETY: a complex element goes alone.
            #[cfg(complex)]
            Format::C64 => return unsafe { values[k].cast::<C64>().store_global(address) },
            // SAFETY: likewise.
            #[cfg(complex)]
            Format::C128 => return unsafe { values[k].cast::<C128>().store_global(address) },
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
