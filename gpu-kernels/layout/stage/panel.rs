//! Slices of large matrices, streamed through shared memory for a product.

use core::marker::PhantomData;

use crate::abi::{Conjugated, Format, SHORT_LINE, Strided};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{
    commit_copies, copy_async, copy_chunk_cached, dynamic_shared_mem, wait_for_copies,
};
use crate::arch::thread::sync_threads;
use crate::arch::{opaque, stay_rolled};
use crate::layout::sums::{Factor, Sums};
use crate::layout::team::Team;
use crate::layout::view::SharedView;
use crate::number::Stored;

/// The panels of an operand that are in shared memory at once: one in use, the others on their way.
const STAGES: u32 = 3;

/// The values of k in a panel.
const fn panel_depth(format: Format) -> u32 {
    match format.bytes() {
        2 => 32,
        16 => 8,
        _ => 16,
    }
}

/// The bytes from one line of `len` elements to the next, which spread the lines over the banks.
const fn pitch(format: Format, len: u32) -> u32 {
    len * format.bytes() as u32 + if format.real().bytes() == 8 { 32 } else { 16 }
}

/// A factor of a product, whose rows are the result's rows or columns, and whose columns are k.
pub trait Source: Copy {
    /// Runs `body` with the source's orientation as a constant.
    fn specialise(self, body: impl FnMut(Self));

    /// Starts to bring in panel `index`, for use from `stage`.
    ///
    /// # Safety
    ///
    /// The source must describe an operand of the launch.
    unsafe fn fetch<L: Team>(self, index: u64, stage: u32);

    fn panel(self, index: u64, stage: u32) -> Factor;
}

/// A factor in device memory. Its panels keep its orientation, and are padded with zeros.
pub struct Panels<S> {
    matrix: Strided,
    /// The rows in a panel, of which `rows` exist.
    width: u32,
    rows: u32,
    depth: u64,
    along_k: bool,
    buffers: u32,
    format: PhantomData<S>,
}

impl<S> Copy for Panels<S> {}

impl<S> Clone for Panels<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Stored> Panels<S> {
    const DEPTH: u32 = panel_depth(S::STORED);
    const ELEMENT: u32 = S::STORED.bytes() as u32;

    /// The shared memory for a factor of `width` rows.
    pub const fn bytes(width: u32) -> u32 {
        let (along_k, across_k) =
            (width * pitch(S::STORED, Self::DEPTH), Self::DEPTH * pitch(S::STORED, width));
        STAGES * if along_k > across_k { along_k } else { across_k }
    }

    /// The first `width` rows of `matrix`, which has `rows` by `depth` elements, with `buffers` to land in.
    pub fn new(matrix: Strided, width: u32, rows: u64, depth: u64, buffers: u32) -> Self {
        let along_k = matrix.column.unsigned_abs() <= matrix.row.unsigned_abs();
        Self {
            matrix,
            width,
            rows: rows.min(width.into()) as u32,
            depth,
            along_k,
            buffers,
            format: PhantomData,
        }
    }

    /// Copies `shape` = (lines, elements a line) from `source`, of which `valid` exist, or else all.
    unsafe fn copy<L: Team, Unit: Word>(
        source: Strided,
        shape: (u32, u32),
        valid: Option<(u32, u32)>,
        target: SharedView,
    ) {
        let units_per_line = shape.1 * Self::ELEMENT / Unit::BYTES;
        let units = shape.0 * units_per_line;
        // Only whole panels are worth unrolling.
        let rounds = units.div_ceil(L::SIZE);
        for round in 0..if valid.is_none() { rounds } else { opaque(rounds) } {
            if valid.is_some() {
                stay_rolled();
            }
            let (line, unit) = match L::SIZE % units_per_line {
                0 => (
                    round * (L::SIZE / units_per_line) + L::lane() / units_per_line,
                    L::lane() % units_per_line,
                ),
                _ => (
                    (round * L::SIZE + L::lane()) / units_per_line,
                    (round * L::SIZE + L::lane()) % units_per_line,
                ),
            };
            let element = unit * (Unit::BYTES / Self::ELEMENT);
            let bytes = match valid {
                None => Unit::BYTES,
                Some((lines, _)) if line >= lines => 0,
                Some((_, elements)) => (elements.saturating_sub(element) * Self::ELEMENT).min(Unit::BYTES),
            };
            if units.is_multiple_of(L::SIZE) || line < shape.0 {
                // SAFETY: only the bytes that exist are read.
                unsafe {
                    let (target, source) = (target.at(line, element), source.at(line, element));
                    match valid {
                        None if shape.1 * Self::ELEMENT <= SHORT_LINE => copy_chunk_cached(target, source),
                        _ => copy_async::<Unit>(target, source, bytes),
                    }
                };
            }
        }
    }
}

impl<S: Stored> Source for Panels<S> {
    fn specialise(self, mut body: impl FnMut(Self)) {
        if self.along_k {
            body(Self { along_k: true, ..self })
        } else {
            body(Self { along_k: false, ..self })
        }
    }

    unsafe fn fetch<L: Team>(self, index: u64, stage: u32) {
        let first = index * u64::from(Self::DEPTH);
        if first >= self.depth {
            return;
        }
        let depth = (self.depth - first).min(Self::DEPTH.into()) as u32;
        let (source, target) = (self.matrix.from(0, 0, first), self.panel(index, stage).view);
        let (source, shape, valid, target) = match self.along_k {
            true => (source, (self.width, Self::DEPTH), (self.rows, depth), target),
            false => {
                (source.transposed(), (Self::DEPTH, self.width), (depth, self.rows), target.transposed())
            }
        };
        // SAFETY: `valid` is the part of the panel that lies within the operand.
        unsafe {
            let contiguous = Strided { column: Self::ELEMENT.into(), ..source };
            match (source.chunked, Self::ELEMENT) {
                (true, _) if valid == shape => Self::copy::<L, Chunk>(contiguous, shape, None, target),
                (true, _) => Self::copy::<L, Chunk>(contiguous, shape, Some(valid), target),
                (false, 2) => Self::copy::<L, u16>(source, shape, Some(valid), target),
                (false, _) => Self::copy::<L, S::Number>(source, shape, Some(valid), target),
            }
        }
    }

    fn panel(self, _: u64, stage: u32) -> Factor {
        let address = self.buffers + stage * (Self::bytes(self.width) / STAGES);
        let view = match self.along_k {
            true => SharedView::new(address, pitch(S::STORED, Self::DEPTH), Self::ELEMENT, S::STORED),
            false => SharedView::new(address, Self::ELEMENT, pitch(S::STORED, self.width), S::STORED),
        };
        Factor { view, rows: self.width, padded: true, conjugated: self.matrix.conjugated }
    }
}

/// A factor that is in shared memory already, padded with zeros, beside panels of `partner` elements.
#[derive(Clone, Copy)]
pub struct Resident {
    factor: Factor,
    partner: Format,
}

impl Resident {
    /// The shared memory for `rows` by `depth` elements.
    pub const fn bytes(format: Format, rows: u32, depth: u32) -> u32 {
        rows * pitch(format, depth)
    }

    pub fn new(address: u32, format: Format, rows: u32, depth: u32, partner: Format) -> Self {
        let view = SharedView::new(address, pitch(format, depth), format.bytes() as u32, format);
        Self { factor: Factor { view, rows, padded: true, conjugated: Conjugated::NO }, partner }
    }

    pub fn view(self) -> SharedView {
        self.factor.view
    }
}

impl Source for Resident {
    fn specialise(self, mut body: impl FnMut(Self)) {
        body(self)
    }

    unsafe fn fetch<L: Team>(self, _: u64, _: u32) {}

    fn panel(self, index: u64, _: u32) -> Factor {
        let address = self.view().at(0, index as u32 * panel_depth(self.partner));
        Factor { view: SharedView { address, ..self.view() }, ..self.factor }
    }
}

/// Adds A Bᵀ to `sums`, multiplying one pair of panels while the next ones arrive.
///
/// It starts with a barrier's worth of ordering for `a`, but not for the buffers' earlier users.
///
/// # Safety
///
/// The sources must describe operands of the launch.
pub unsafe fn add_streamed_product<M: Sums, S: Stored>(sums: &mut M, a: impl Source, b: Panels<S>) {
    let depth = Panels::<S>::DEPTH;
    let panels = b.depth.div_ceil(depth.into());
    a.specialise(|a| {
        b.specialise(|b| {
            // Step s fetches panel s, and multiplies the one fetched `LEAD` steps before.
            const LEAD: u64 = STAGES as u64 - 1;
            let mut stage = 0;
            for step in 0..panels + LEAD {
                wait_for_copies::<{ STAGES as usize - 2 }>();
                sync_threads();
                // SAFETY: both are operands of the launch, and a fetch reads nothing past their last panel.
                unsafe {
                    a.fetch::<M::Team>(step, stage);
                    b.fetch::<M::Team>(step, stage);
                }
                commit_copies();
                stage = if stage + 1 == STAGES { 0 } else { stage + 1 };
                if step >= LEAD {
                    sums.add_product(a.panel(step - LEAD, stage), b.panel(step - LEAD, stage), depth);
                }
            }
        })
    });
}

/// The shared memory that [`add_tile_product`] takes, from the start.
pub const fn tile_product_bytes<M: Sums, S: Stored>() -> u32 {
    Panels::<S>::bytes(M::ROWS) + Panels::<S>::bytes(M::COLUMNS)
}

/// Adds the first tile of A B to `sums`.
///
/// # Safety
///
/// A must be `rows` by `depth`, and B `depth` by `columns`, in operands of the launch.
pub unsafe fn add_tile_product<M: Sums, S: Stored>(
    sums: &mut M,
    [a, b]: [Strided; 2],
    [rows, depth, columns]: [u64; 3],
) {
    let buffers = dynamic_shared_mem();
    let a = Panels::<S>::new(a, M::ROWS, rows, depth, buffers);
    let b =
        Panels::<S>::new(b.transposed(), M::COLUMNS, columns, depth, buffers + Panels::<S>::bytes(M::ROWS));
    // SAFETY: the caller vouches for both.
    unsafe { add_streamed_product(sums, a, b) }
}
