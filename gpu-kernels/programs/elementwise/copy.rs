//! Kernels in which a thread takes one element of a few consecutive matrices.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{
    Above, COPIED_SQUARE, CopyArgs, Extent, Geometry, INTERLEAVED_LANES, MATRICES_A_THREAD, NOT_FINITE,
    SUCCESS, ScanArgs, Strided, Walk,
};
use crate::arch::memory::Word;
use crate::arch::thread;
use crate::layout::strided::status_of;
use crate::number::{Number, Real};

/// The thread's row and column, and those of its matrices that exist.
fn locate(extent: &Extent) -> (u64, u64, [Option<u64>; MATRICES_A_THREAD]) {
    let (group, i, j) = extent.locate(thread::index());
    (i, j, matrices_of(group, extent.count))
}

/// The same, where a warp takes 8 elements of 4 lines. So it wastes little of a sector in either direction.
fn locate_in_squares(extent: &Extent) -> (u64, u64, [Option<u64>; MATRICES_A_THREAD]) {
    const SIDE: u64 = COPIED_SQUARE as u64;
    let squares =
        Extent { rows: extent.rows.div_ceil(SIDE), columns: extent.columns.div_ceil(SIDE), ..*extent };
    let ((group, i, j), own) =
        (squares.locate(thread::block_idx_x().into()), u64::from(thread::thread_idx_x()));
    let (along, across) = (own / (8 * SIDE) * 8 + own % 8, own / 8 % SIDE);
    let (down, right) = if extent.down_columns { (along, across) } else { (across, along) };
    let (i, j) = (i * SIDE + down, j * SIDE + right);
    (i, j, matrices_of(group, if i < extent.rows && j < extent.columns { extent.count } else { 0 }))
}

/// The same, where a few neighbouring lanes share out the matrices of their element.
fn locate_across(extent: &Extent) -> (u64, u64, [Option<u64>; MATRICES_A_THREAD]) {
    const LANES: u64 = INTERLEAVED_LANES as u64;
    let (group, i, j) = extent.locate(thread::index() / LANES);
    let first = group * LANES * MATRICES_A_THREAD as u64 + thread::index() % LANES;
    (i, j, array::from_fn(|index| Some(first + index as u64 * LANES).filter(|&m| m < extent.count)))
}

fn matrices_of(group: u64, count: u64) -> [Option<u64>; MATRICES_A_THREAD] {
    array::from_fn(|index| Some(group * MATRICES_A_THREAD as u64 + index as u64).filter(|&m| m < count))
}

/// Element (`i`, `j`) of each matrix, full or packed.
fn element(operand: Strided, i: u64, j: u64) -> Strided {
    if operand.packed { operand.from(0, 0, i * (i + 1) / 2 + j) } else { operand.from(0, i, j) }
}

/// Copies between any two formats that `T` computes. Within one format, the bits are kept.
pub struct Copy<T>(PhantomData<T>);

impl<T: Number> Program for Copy<T> {
    type Args = CopyArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &CopyArgs) {
        let (i, j, matrices) = match args.walk {
            Walk::Lines => locate(&args.extent),
            Walk::Squares => locate_in_squares(&args.extent),
            Walk::Across => locate_across(&args.extent),
        };
        let above = if j > i { args.above } else { Above::Copy };
        let kept = !args.source.is_given() || above == Above::Keep || (i == j && args.keep_diagonal);
        if j > i && args.target.packed {
            return;
        }
        let source =
            if above == Above::Mirror { element(args.source, j, i) } else { element(args.source, i, j) };
        let target = element(args.target, i, j);
        let fills_all = !args.source.is_given() && args.status == 0;
        let is_read = !kept && above != Above::Zero;
        let hermitian = |value: T| match T::COMPLEX && args.above == Above::Mirror {
            true => value.conj_if(j > i).real_if(j == i),
            false => value,
        };

        // SAFETY: `locate` gives elements of the extent, which the operands and the status cover.
        unsafe {
            if is_read && args.status == 0 && T::widens(source.format) && source.format == target.format {
                let bits = matrices.map(|m| m.map(|m| (m, u16::load_global(source.only(m).address))));
                return bits
                    .into_iter()
                    .flatten()
                    .for_each(|(m, bits)| bits.store_global(target.only(m).address));
            }
            // All the loads come first, so that they overlap.
            let values =
                matrices.map(|m| m.filter(|_| is_read).map_or(T::ZERO, |m| source.only(m).get(0u32, 0u32)));
            let constant =
                matrices.map(|m| m.is_some_and(|m| fills_all || status_of(args.status, m) != SUCCESS));
            for index in 0..MATRICES_A_THREAD {
                if let Some(m) = matrices[index].filter(|_| constant[index] || !kept) {
                    target.only(m).set(
                        0u32,
                        0u32,
                        if constant[index] { filling(args.constant) } else { hermitian(values[index]) },
                    );
                }
            }
        }
    }
}

/// A real `constant`, or NaN in each part.
fn filling<T: Number>(constant: f32) -> T {
    if T::COMPLEX && constant.is_nan() { T::NAN } else { T::real(T::Real::of_f32(constant)) }
}

pub struct Scan<T>(PhantomData<T>);

impl<T: Number> Program for Scan<T> {
    type Args = ScanArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ScanArgs) {
        let (i, j, matrices) = locate(&args.extent);
        // SAFETY: `locate` gives elements of the extent. Threads that race for a status write the same value.
        unsafe {
            let values =
                matrices.map(|m| m.map_or(T::ZERO, |m| args.source.holding(T::FORMAT).only(m).get(i, j)));
            for index in 0..MATRICES_A_THREAD {
                let fits = values[index].is_below(T::overflow(args.stored));
                if let Some(m) = matrices[index].filter(|_| !fits) {
                    args.status.write(m, NOT_FINITE);
                }
            }
        }
    }
}
