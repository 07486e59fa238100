//! Dense copies of large interleaved matrices, of which a kernel would use one element a sector.

use smallvec::SmallVec;

use super::card::Card;
use super::elementwise::copy::Copying;
use super::plan::Plan;
use super::queue::{Gpu, Queue};
use super::tuning::{LEAST_DEINTERLEAVED_BYTES, LEAST_DEINTERLEAVED_PRODUCT};
use super::workspace::SECTOR;
use crate::Result;
use crate::backend::Job;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::Task;

/// What the copy of one matrix takes, or 0 if the operand is used where it lies.
pub fn bytes_of_copy(task: Task, Sizes { m, n, k, .. }: Sizes, operand: Region) -> usize {
    let stored = operand.as_stored();
    let elements = stored.shape.rows.saturating_mul(stored.shape.columns);
    let is_large = elements >= LEAST_DEINTERLEAVED_BYTES / operand.format.widened().bytes();
    let is_thin = matches!(task, Task::Matmul(_)) && m.min(n).min(k) < LEAST_DEINTERLEAVED_PRODUCT;
    let pays = is_large && stored.is_interleaved() && !is_thin && !task.takes_any_layout_alike();
    if pays { (elements * operand.format.bytes()).next_multiple_of(SECTOR) } else { 0 }
}

/// The plan of a job whose interleaved operands have copies in the workspace, before what that plan needs there.
pub struct Deinterleaved {
    pub plan: Plan,
    /// What each operand's copy takes.
    copies: SmallVec<[usize; 6]>,
    pub bytes_per_matrix: usize,
}

impl Deinterleaved {
    pub fn new(card: Card, job: &Job<'_>) -> Option<Self> {
        let copies = job.operands.iter().map(|&operand| bytes_of_copy(job.task, job.sizes, operand));
        let bytes: usize = copies.clone().sum();
        (bytes > 0 && job.places == 0).then(|| {
            let copies: SmallVec<_> = copies.collect();
            let dense = &Job { operands: &with_copies(job, &copies, SECTOR), ..*job };
            let plan = Plan::new(card, dense, true);
            Self { bytes_per_matrix: bytes + plan.bytes_per_matrix(dense), plan, copies }
        })
    }
}

/// The job's operands, with the copies in their places. Those keep their operands' order of rows and columns, on which
/// a route may depend. An output that is an input has that one's copy.
fn with_copies(job: &Job<'_>, copies: &[usize], mut address: usize) -> SmallVec<[Region; 6]> {
    let mut operands = SmallVec::<[Region; 6]>::new();
    for (index, (&operand, &bytes)) in job.operands.iter().zip(copies).enumerate() {
        let dense = |address, region: Region| Region::row_major(address, region.format, region.shape);
        let same = job.operands[..index].iter().position(|&earlier| memory(earlier) == memory(operand));
        let own = same.map_or(address, |earlier| operands[earlier].address);
        let copy = match operand {
            _ if bytes == 0 => operand,
            _ if operand.packed => dense(own, operand.as_stored()).as_packed(operand.shape.rows),
            _ if operand.is_column_major() => dense(own, operand.transposed()).transposed(),
            _ => dense(own, operand),
        };
        operands.push(Region { conjugated: operand.conjugated, ..copy });
        address += job.sizes.count * bytes;
    }
    operands
}

/// The elements as they are stored.
fn memory(region: Region) -> Region {
    Region { conjugated: false, ..region.as_stored() }
}

impl<Q: Queue> Gpu<Q> {
    /// Queues a valid `job`, for whose matrices the `workspace` must have what the plan asks for.
    pub unsafe fn follow_deinterleaved(
        &self,
        plan: &Deinterleaved,
        job: &Job<'_>,
        workspace: usize,
    ) -> Result<()> {
        let (operands, inputs) =
            (with_copies(job, &plan.copies, workspace), job.task.description().inputs.len());
        let read = if job.task.reads_its_outputs() { operands.len() } else { inputs };
        let pairs = |places: std::ops::Range<usize>| {
            places
                .map(|place| [job.operands[place], operands[place]].map(memory))
                .filter(|[own, copy]| own != copy)
        };
        // SAFETY: the copies lie apart in the workspace, and with them in place of their operands the job is valid.
        unsafe {
            pairs(0..read).try_for_each(|[own, copy]| self.run_copy(Some(own), copy, Copying::WHOLE))?;
            let rest = workspace + job.sizes.count * plan.copies.iter().sum::<usize>();
            self.follow(&plan.plan, &Job { operands: &operands, ..*job }, rest)?;
            pairs(inputs..operands.len())
                .try_for_each(|[own, copy]| self.run_copy(Some(copy), own, Copying::WHOLE))
        }
    }
}
