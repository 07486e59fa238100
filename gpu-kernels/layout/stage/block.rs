//! The whole small matrices that one block takes.

use super::transfer::Direction;
use crate::abi::{Format, Geometry, Partition, RUN_ALIGNMENT, Route, SharedLayout, Staged};
use crate::arch::shared::{commit_copies, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::arch::warp::{WARP, lane_id, warp_vote_ballot};
use crate::layout::team::Team;
use crate::layout::view::{SharedView, strided};
use crate::number::Number;

/// The consecutive matrices that this block works on.
///
/// Shared memory starts with each team's scratch, and the operands' views follow.
#[derive(Clone, Copy)]
pub struct BlockMatrices {
    pub(super) first: u64,
    pub(super) len: u32,
}

/// One team's matrix.
#[derive(Clone, Copy)]
pub struct Slot {
    block: BlockMatrices,
    position: u32,
    /// A team past the block's last matrix shadows the last matrix, to keep its warp in step, and writes nothing.
    pub live: bool,
}

impl BlockMatrices {
    pub fn of_block(partition: Partition) -> Self {
        Self::nth(partition, block_idx_x())
    }

    pub fn nth(partition: Partition, index: u32) -> Self {
        let first = u64::from(index) * u64::from(partition.len);
        Self { first, len: (partition.count - first).min(partition.len.into()) as u32 }
    }

    /// Starts to bring an operand into shared memory.
    ///
    /// # Safety
    ///
    /// `operand` must be one of the launch.
    pub unsafe fn load<T: Number>(self, operand: &Staged) {
        let len = if operand.views.matrix == 0 { 1 } else { self.len };
        // SAFETY: it is an operand, and no more matrices are read than the block has.
        unsafe { Self { len, ..self }.transfer::<T>(operand, Direction::In) };
        if T::COMPLEX && operand.conjugated.is_set() {
            commit_copies();
            wait_for_copies::<0>();
            sync_threads();
            Self { len, ..self }.conjugate::<T>(operand);
        }
    }

    /// Waits for the loads, and runs `body` for each matrix that falls to this thread's team.
    pub fn for_each<L: Team>(self, geometry: Geometry, mut body: impl FnMut(Slot)) {
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();
        let first = thread_idx_x() / WARP * (WARP / L::SIZE);
        let slot = |first: u32| {
            let position = first + lane_id() / L::SIZE;
            Slot { block: self, position: position.min(self.len - 1), live: position < self.len }
        };
        // The vote tells ptxas that the warp stays together, which spares each shuffle a test.
        let has_work = |&first: &u32| {
            if L::SIZE == 1 { first < self.len } else { warp_vote_ballot(first < self.len) != 0 }
        };
        if !L::IN_ONE_WARP {
            body(Slot { block: self, position: 0, live: true });
        } else if geometry.repeats {
            strided(first, u32::MAX, block_dim_x() / L::SIZE).take_while(has_work).map(slot).for_each(body);
        } else if has_work(&first) {
            body(slot(first));
        }
    }

    /// Waits for every team, and writes an operand's views to device memory.
    ///
    /// # Safety
    ///
    /// `operand` must be an output of the launch.
    pub unsafe fn store<T: Number>(self, operand: &Staged) {
        sync_threads();
        if T::COMPLEX && operand.conjugated.is_set() {
            self.conjugate::<T>(operand);
            sync_threads();
        }
        // SAFETY: it is an output, and only the block's matrices are written.
        unsafe { self.transfer::<T>(operand, Direction::Out) }
    }

    pub(super) fn address(self, operand: &Staged) -> u64 {
        operand.address.wrapping_add(self.first.wrapping_mul(operand.matrix_stride as u64))
    }

    /// How far into its area the first view starts.
    pub(super) fn misalignment(self, operand: &Staged) -> u32 {
        if operand.route == Route::Run { self.address(operand) as u32 % RUN_ALIGNMENT } else { 0 }
    }
}

impl Slot {
    /// The matrix's index in the launch.
    pub fn index(self) -> u64 {
        self.block.first + u64::from(self.position)
    }

    /// Whether this is the one lane that speaks for the matrix.
    pub fn leads<L: Team>(self) -> bool {
        self.live && L::lane() == 0
    }

    pub fn view(self, operand: &Staged) -> SharedView {
        let view = self.view_in(operand.views, operand.format);
        SharedView { address: view.address + self.block.misalignment(operand), ..view }
    }

    /// The matrix's view in an area that is never staged.
    pub fn view_in(self, views: SharedLayout, format: Format) -> SharedView {
        SharedView::new(
            dynamic_shared_mem() + views.offset + self.position * views.matrix,
            views.row,
            views.column,
            format,
        )
    }

    /// The team's own shared memory, where each team has `bytes`.
    pub fn scratch<L: Team>(self, bytes: u32) -> u32 {
        dynamic_shared_mem() + thread_idx_x() / L::SIZE * bytes
    }
}
