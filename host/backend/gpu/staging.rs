//! Lays out a block's operands in shared memory, and says how each gets there.

use warpmat_kernels::abi::{
    Conjugated, Geometry, Modulus, Partition, RUN_ALIGNMENT, Route, SHORT_LINE, SharedLayout, Staged,
};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::Kernel;

use super::card::{Card, teams};
use super::operand::CHUNK;
use super::queue::Grid;
use super::tuning::{BLOCKS_PER_SM, INTERLEAVED_RUN_BYTES, LEAST_BLOCK_BYTES, RESIDENT_THREADS};
use crate::Shape;
use crate::base::region::Region;

const ALIGNMENT: usize = RUN_ALIGNMENT as usize;

/// An operand on its way to a place in shared memory.
#[derive(Clone, Copy)]
pub struct Staging {
    staged: Staged,
    /// What one matrix takes there.
    bytes: usize,
    region: Region,
}

/// How one matrix moves to shared memory, and how it lies there. See [`Staged`].
struct Moves {
    route: Route,
    lines: usize,
    units: usize,
    line_pitch: usize,
    bytes: usize,
}

impl Staging {
    /// For an operand of which each matrix has its own copy there, as it must if the kernel writes there.
    pub fn new<A>(kernel: &Kernel<A>, region: Region) -> Self {
        Self::lay_out(kernel, region, 0)
    }

    /// For an operand that is only read, so that one copy can serve a whole broadcast.
    pub fn read_only<A>(kernel: &Kernel<A>, region: Region) -> Self {
        Self::repeated(kernel, region, 0, true)
    }

    /// For an operand that is also staged from every multiple of `stride` bytes further on.
    pub fn repeated<A>(kernel: &Kernel<A>, region: Region, stride: i64, read_only: bool) -> Self {
        if !read_only || region.strides.matrix != 0 || region.shape.count == 1 {
            return Self::lay_out(kernel, region, stride);
        }
        let mut staging = Self::lay_out(kernel, region.matrices(0..1), stride);
        staging.staged.views.matrix = 0;
        staging.staged.matrix_stride = 0;
        staging
    }

    fn lay_out<A>(kernel: &Kernel<A>, region: Region, repeat: i64) -> Self {
        let stored = region.as_stored();
        let by_columns = stored.is_column_major();
        let stored = if by_columns { stored.transposed() } else { stored };
        let (lines, element) = (stored.shape.rows, region.format.bytes());
        let line_bytes = stored.shape.columns * element;
        let [matrix_stride, line_stride, element_stride] = stored.byte_strides();

        let whole_lines = line_bytes == element || element_stride == element as i64;
        let whole_matrices = whole_lines && (lines == 1 || line_stride == line_bytes as i64);
        let aligned = |bytes: [i64; 2]| {
            [region.address as i64, matrix_stride, repeat, bytes[0], bytes[1]]
                .iter()
                .all(|b| b % CHUNK as i64 == 0)
        };
        let team = kernel.geometry.team;
        // Lanes that read down a column need its elements in different banks.
        let crowded = team > 1 && lines > 1 && line_bytes.is_multiple_of(2 * CHUNK);
        let pitch = |bytes: usize| spread(bytes, (WARP / team).max(1) as usize);
        let dense = lines * line_bytes;
        let is_run = stored.is_contiguous();
        let interleaved = (1..element_stride.unsigned_abs()).contains(&matrix_stride.unsigned_abs());

        let by_lines = |line_pitch: usize| Moves {
            route: Route::Chunks,
            lines,
            units: line_bytes / CHUNK,
            line_pitch,
            bytes: pitch(lines * line_pitch),
        };
        let whole = |route, units, bytes| Moves { route, lines: 1, units, line_pitch: line_bytes, bytes };
        let Moves { route, lines, units, line_pitch, bytes } =
            if crowded && whole_lines && aligned([line_stride, 0]) {
                by_lines(line_bytes + CHUNK)
            } else if whole_matrices && aligned([dense as i64, 0]) && !(is_run && pitch(dense) == dense) {
                whole(Route::Chunks, dense / CHUNK, pitch(dense))
            } else if is_run
                && region.address.is_multiple_of(element)
                && (element == 2 || !crowded && (!dense.is_multiple_of(2 * CHUNK) || pitch(dense) == dense))
            {
                whole(Route::Run, dense, dense)
            } else if whole_lines && aligned([line_stride, line_bytes as i64]) {
                by_lines(line_bytes)
            } else {
                let (units, odd) = (stored.shape.columns, stored.shape.columns | 1);
                // Lanes that move an element of each matrix need those in different banks too.
                let bytes = ((lines * odd) | usize::from(interleaved)) * element;
                Moves { route: Route::Elements, lines, units, line_pitch: odd * element, bytes }
            };

        let (row, column) = if by_columns { (element, line_pitch) } else { (line_pitch, element) };
        let staged = Staged {
            address: region.address as u64,
            matrix_stride,
            line_stride,
            unit_stride: if route == Route::Chunks { CHUNK as i64 } else { element_stride },
            route,
            format: region.format,
            lines: Modulus::new(lines as u32),
            units: Modulus::new(units as u32),
            line_pitch: line_pitch as u32,
            gapless: is_run,
            interleaved,
            scattered: units * CHUNK <= SHORT_LINE as usize,
            conjugated: Conjugated::new(region.conjugated),
            views: SharedLayout { offset: 0, matrix: bytes as u32, row: row as u32, column: column as u32 },
        };
        Self { staged, bytes, region }
    }

    /// The same, with no gap after each line of a matrix that is moved an element at a time.
    pub fn with_adjacent_lines(mut self, region: Region) -> Self {
        let (staged, element) = (&mut self.staged, region.format.bytes() as u32);
        if staged.route == Route::Elements {
            let (Shape { rows, columns, .. }, by_columns) = (region.shape, region.is_column_major());
            staged.line_pitch = element * if by_columns { rows } else { columns } as u32;
            *if by_columns { &mut staged.views.column } else { &mut staged.views.row } = staged.line_pitch;
        }
        self
    }

    /// Whether each matrix of `self` would lie on the same matrix of `other`, and on no other.
    fn coincides_with(&self, other: &Self) -> bool {
        let offset =
            |staged: &Staged| (staged.route == Route::Run).then_some(staged.address % ALIGNMENT as u64);
        self.staged.views.matrix == other.staged.views.matrix && offset(&self.staged) == offset(&other.staged)
    }

    /// Whether each element of `self` would lie on the same element of `other`.
    pub fn lies_like(&self, other: &Self) -> bool {
        self.coincides_with(other) && self.staged.views == other.staged.views
    }

    /// For a step of a fused kernel, whose operands are in shared memory already.
    fn in_place(self) -> Staged {
        let [matrix, row, column] = self.region.byte_strides().map(|bytes| bytes as u32);
        let views = SharedLayout { offset: self.region.address as u32, matrix, row, column };
        Staged { route: Route::Chunks, gapless: true, views, ..self.staged.unmoved() }
    }

    fn area(&self, len: usize) -> usize {
        let views = if self.staged.views.matrix == 0 { 1 } else { len };
        let offset = if self.staged.route == Route::Run { ALIGNMENT } else { 0 };
        (views * self.bytes + offset).next_multiple_of(ALIGNMENT)
    }
}

/// The least pitch for `bytes`, in whole chunks, that starts a warp's `teams` matrices in different banks.
pub fn spread(bytes: usize, teams: usize) -> usize {
    const BANKS: usize = 8; // of a chunk each
    let (chunks, step) = (bytes.div_ceil(CHUNK), (BANKS / teams).max(1));
    CHUNK * if teams == 1 { chunks } else { (chunks + step).next_multiple_of(2 * step) - step }
}

/// A block's teams: the kernel's own, or enough that its interleaved matrices fill their sectors.
fn teams_for<A>(card: Card, kernel: &Kernel<A>, stagings: &[Staging]) -> usize {
    let Geometry { team, scratch, .. } = kernel.geometry;
    if card.has_one_warp {
        return (WARP / team).max(1) as usize;
    }
    let interleaved = stagings.iter().filter(|staging| staging.staged.interleaved && team <= WARP);
    let wanted =
        interleaved.map(|staging| INTERLEAVED_RUN_BYTES / staging.staged.format.bytes()).max().unwrap_or(1);
    let bytes = scratch as usize + stagings.iter().map(|staging| staging.bytes).sum::<usize>();
    let most = (RESIDENT_THREADS / team as usize).min(card.shared_bytes / 2 / bytes.max(1));
    teams(kernel).max(1 << wanted.min(most).max(1).ilog2())
}

/// A launch of a kernel whose blocks each stage some consecutive matrices.
pub struct StagedLaunch<const N: usize> {
    pub partition: Partition,
    pub grid: Grid,
    pub operands: [Staged; N],
}

impl<const N: usize> StagedLaunch<N> {
    /// If `overwrite`, the last operand is an output that may take the place of another.
    pub fn new<A>(
        card: Card,
        kernel: &Kernel<A>,
        count: usize,
        stagings: [Staging; N],
        overwrite: bool,
    ) -> Self {
        if !card.has_one_warp {
            return Self::copying(card, kernel, count, stagings, overwrite);
        }
        let Geometry { team, scratch, .. } = kernel.geometry;
        let threads = (count as u32 * team).next_multiple_of(WARP);
        Self {
            partition: Partition { count: count as u64, len: count as u32 },
            grid: Grid {
                threads,
                shared_bytes: (threads / team * scratch) as usize,
                ..Grid::of_blocks(kernel, 1)
            },
            operands: stagings.map(Staging::in_place),
        }
    }

    /// The same for a kernel that can read an operand again after it has changed its copy.
    pub fn copying<A>(
        card: Card,
        kernel: &Kernel<A>,
        count: usize,
        stagings: [Staging; N],
        overwrite: bool,
    ) -> Self {
        let teams = teams_for(card, kernel, &stagings);
        let rounds = match kernel.geometry.repeats {
            true => {
                let largest = stagings.iter().map(|staging| staging.bytes).max().unwrap_or(1);
                (LEAST_BLOCK_BYTES / (teams * largest)).min(count / (teams * BLOCKS_PER_SM * card.sm_count))
            }
            false => 1,
        };
        let mut len = if card.has_one_warp { teams.min(count) } else { teams * rounds.max(1) };
        loop {
            let partition = Partition { count: count as u64, len: len as u32 };
            let plan = Self::with_len(kernel, teams, partition, &stagings, overwrite);
            if plan.grid.shared_bytes <= card.shared_bytes || len == 1 {
                return plan;
            }
            len /= 2;
        }
    }

    /// For operands that take turns in one place, with each other and with the scratch.
    #[cfg(feature = "decompositions")]
    pub fn in_turns<A>(card: Card, kernel: &Kernel<A>, count: usize, stagings: [Staging; N]) -> Self {
        let len = teams_for(card, kernel, &[]);
        let threads = len as u32 * kernel.geometry.team;
        let scratch = len * kernel.geometry.scratch as usize;
        let shared_bytes = stagings.iter().map(|staging| staging.area(len)).fold(scratch, usize::max);
        Self {
            partition: Partition { count: count as u64, len: len as u32 },
            grid: Grid { threads, shared_bytes, ..Grid::of_blocks(kernel, count.div_ceil(len)) },
            operands: stagings.map(|staging| staging.staged),
        }
    }

    fn with_len<A>(
        kernel: &Kernel<A>,
        teams: usize,
        partition: Partition,
        stagings: &[Staging; N],
        overwrite: bool,
    ) -> Self {
        let (len, output) = (partition.len as usize, &stagings[N - 1]);
        let host =
            (0..N - 1).find(|&input| overwrite && (len == 1 || output.coincides_with(&stagings[input])));

        let mut end = (teams * kernel.geometry.scratch as usize).next_multiple_of(ALIGNMENT);
        let mut operands = stagings.map(|staging| staging.staged);
        for index in 0..N - usize::from(host.is_some()) {
            operands[index].views.offset = end as u32;
            end += stagings[index].area(len).max(if host == Some(index) { output.area(len) } else { 0 });
        }
        if let Some(host) = host {
            operands[N - 1].views.offset = operands[host].views.offset;
        }
        let blocks = (partition.count as usize).div_ceil(len);
        let threads = teams as u32 * kernel.geometry.team;
        Self {
            partition,
            grid: Grid { threads, shared_bytes: end, ..Grid::of_blocks(kernel, blocks) },
            operands,
        }
    }
}
