//! The exponential in the workspace, whose products are launches of their own, with a block for each tile.
//!
//! No launch waits for the host, so there is a fixed number of squarings. A matrix sits out those that it does not
//! need, and the last stage makes any that it still needs.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::WorkLayout;
use crate::abi::exponential::{
    ExpProductArgs, ExpStage, ExpStageArgs, LAUNCHED_SQUARINGS, TILE_COLUMNS, terms,
};
use crate::abi::{Extent, Geometry, Strided};
use crate::algorithms::decompositions::exponential::{
    A, CUBE, Exponential, Loaded, RESULT, SQUARE, coefficients, is_released, place,
};
use crate::arch::memory::Word;
use crate::arch::thread::{block_idx_x, sync_threads};
use crate::arch::{choose, stay_rolled};
use crate::layout::stage::{add_tile_product, tile_product_bytes};
use crate::layout::sums::{Sums, geometry};
use crate::layout::work_area::{Global, Line, WorkArea};
use crate::number::{Number, Real};

/// What the launches hand on about a matrix, in three columns of the workspace.
#[derive(Clone, Copy)]
struct Record<T> {
    first: u64,
    pitch: u64,
    element: PhantomData<T>,
}

impl<T: Number> Record<T> {
    /// # Safety
    ///
    /// The launch must have a matrix `m`. Only the launch before may have written what is read.
    unsafe fn of(layout: &WorkLayout, m: u64) -> Self {
        Self {
            first: layout.start + m * layout.matrix + layout.side,
            pitch: layout.side_pitch,
            element: PhantomData,
        }
    }

    fn column<V: Word>(self, index: u32) -> Line<V, Global> {
        // SAFETY: see `of`.
        Line::new(unsafe { Global::new(self.first + u64::from(index) * self.pitch) })
    }

    /// D's diagonal, beside the X in one of the result's two places.
    fn ones(self, place: u32) -> Line<T, Global> {
        self.column(place - RESULT)
    }

    fn loaded(self) -> Loaded {
        let words = self.column::<i32>(2);
        Loaded { scale_exponent: words.get(0), restoring: words.get(1), is_finite: words.get(2) != 0 }
    }

    fn set_loaded(self, Loaded { scale_exponent, restoring, is_finite }: Loaded) {
        let words = [scale_exponent, restoring, is_finite.into()];
        (0..words.len()).for_each(|index| self.column(2).set(index as u32, words[index]));
    }

    fn squarings(self) -> u32 {
        self.column(2).get(3)
    }

    fn set_squarings(self, squarings: u32) {
        self.column(2).set(3, squarings);
    }
}

/// All but the products, a block a matrix.
pub struct ExpInStages<T>(PhantomData<T>);

impl<T: Number> Program for ExpInStages<T> {
    type Args = ExpStageArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(&ExpStageArgs { ref exp, stage }: &ExpStageArgs) {
        // SAFETY: the work areas are the launch's, each block has one, and it has room for the matrices and the record.
        let (area, record) = unsafe {
            (WorkArea::<T, Global>::new(&exp.layout), Record::<T>::of(&exp.layout, block_idx_x().into()))
        };
        let (exponential, leads) = (Exponential::of(area, exp), area.group().leads());
        match stage {
            ExpStage::Load => {
                // SAFETY: the operands are the launch's.
                let loaded = unsafe { exponential.load(exp) };
                if leads {
                    record.set_loaded(loaded);
                }
            }
            ExpStage::StartSeries => {
                let squarings = exponential.start(record.loaded().scale_exponent);
                if leads {
                    record.set_squarings(squarings);
                }
            }
            ExpStage::Finish => {
                let left = record.squarings().saturating_sub(LAUNCHED_SQUARINGS);
                exponential.set_ones(|i| record.ones(place(left)).get(i));
                exponential.square_repeatedly(left);
                // SAFETY: the outputs are the launch's.
                unsafe { exponential.store(exp, record.loaded()) };
            }
        }
    }
}

/// One tile of one part of a product.
pub struct ExpProduct<M>(PhantomData<M>);

/// What a product adds to.
#[derive(Clone, Copy, PartialEq)]
enum Addend {
    Nothing,
    /// The series' three terms from A^(3 `term`) on.
    Terms {
        term: u32,
    },
    /// D X + X D.
    OfSquare,
}

impl<T: Number, M: Sums<Number = T>> Program for ExpProduct<M> {
    type Args = ExpProductArgs;
    const GEOMETRY: Geometry = geometry::<M>(T::FORMAT, tile_product_bytes::<M, T>());

    unsafe fn run(&ExpProductArgs { ref layout, parts, step }: &ExpProductArgs) {
        // The padding is written too, as the stages read it.
        let n = layout.columns;
        let (height, width) = (n.next_multiple_of(T::IN_A_CHUNK as u32), n.next_multiple_of(TILE_COLUMNS));
        let [down, across] = [height.div_ceil(M::ROWS), width.div_ceil(M::COLUMNS)];
        let tiles =
            Extent { count: layout.count, rows: down.into(), columns: across.into(), down_columns: true };
        let (m, tile_row, tile_column) = tiles.locate((block_idx_x() / parts.max(1)).into());
        let (part, top, first) =
            (block_idx_x() % parts.max(1), tile_row as u32 * M::ROWS, tile_column as u32 * M::COLUMNS);
        // SAFETY: the grid has blocks only for the launch's matrices.
        let record = unsafe { Record::<T>::of(layout, m) };

        let (target, [left, right], addend) = if step < ExpProductArgs::POWERS {
            (SQUARE + step, [A + step, A], Addend::Nothing)
        } else {
            let after_the_series = step as i32 - (ExpProductArgs::POWERS + terms(T::FORMAT) - 2) as i32;
            let Some(steps_left) = record.squarings().checked_add_signed(-after_the_series) else { return };
            let source = place(steps_left + 1);
            match after_the_series {
                1.. => (place(steps_left), [source, source], Addend::OfSquare),
                _ => (place(steps_left), [CUBE, source], Addend::Terms { term: -after_the_series as u32 }),
            }
        };
        let matrix = |number: u32, part: u32| Strided {
            address: layout.start
                + m * layout.matrix
                + u64::from((number * parts + part) * width) * layout.main_pitch,
            row: T::BYTES.into(),
            column: layout.main_pitch as i64,
            format: T::FORMAT,
            chunked: true,
            ..Strided::ABSENT
        };

        let (mut sums, rows, columns) = (M::zero(), height - top, width - first);
        for left_part in 0..=part {
            stay_rolled();
            let a = matrix(left, left_part).from(0, top.into(), 0);
            let b = matrix(right, part - left_part).from(0, 0, first.into());
            sync_threads();
            // SAFETY: both lie in the matrix's work area.
            unsafe { add_tile_product::<M, T>(&mut sums, [a, b], [rows, n, columns].map(u64::from)) };
        }

        let tile = |number: u32| matrix(number, part).from(0, top.into(), first.into());
        let is_diagonal = |i: u32, j: u32| (top + i == first + j) & (top + i < n) & (part == 0);
        // SAFETY: these elements lie in the work area, and those of the target are this block's alone.
        unsafe {
            match addend {
                Addend::Nothing => {}
                Addend::Terms { term } => {
                    let [c0, c1, c2] = coefficients::<T, 3>(3 * term);
                    sums.for_each_within(rows, columns, |i, j, sum| {
                        let constant = choose(is_diagonal(i, j), T::real(c0), T::ZERO);
                        let lower = tile(A).get::<T>(i, j).times_plus(c1, constant);
                        *sum = *sum + tile(SQUARE).get::<T>(i, j).times_plus(c2, lower);
                    });
                }
                Addend::OfSquare => {
                    let one = |index: u32| record.ones(left).get(index.min(n - 1)).re();
                    // The derivative is halved, as its direction never was.
                    let weight = T::Real::of(if part == 0 { 1.0 } else { 0.5 });
                    sums.for_each_within(rows, columns, |i, j, sum| {
                        *sum = tile(left)
                            .get::<T>(i, j)
                            .times_plus(one(top + i) + one(first + j), *sum)
                            .times(weight);
                    });
                }
            }
            let has_ones = matches!(addend, Addend::Terms { term: 0 } | Addend::OfSquare);
            sums.for_each_within(rows, columns, |i, j, sum| {
                if has_ones & is_diagonal(i, j) {
                    let one =
                        if addend == Addend::OfSquare { record.ones(left).get(top + i) } else { T::ONE };
                    let released = if is_released(*sum) { one } else { T::ZERO };
                    record.ones(target).set(top + i, one - released);
                    *sum = *sum + released;
                }
                tile(target).set(i, j, *sum);
            });
        }
    }
}
