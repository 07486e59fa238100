//! Makes a kernel for a part of a program, at run time, and launches it.

mod calls;
mod lower;
mod memory;
mod ports;
pub mod spliced;

use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;
use smallvec::SmallVec;
use warpmat_kernels::arch::warp::WARP;

use self::ports::Layout;
use self::spliced::Spliced;
use super::card::Card;
use super::plan::Plan;
use super::queue::{Gpu, Grid, Queue};
use super::tuning::{
    FUSED_BYTES_PER_WARP, FUSED_WORDS_IN_HALF_A_WARP, FUSED_WORDS_PER_LANE, LARGEST_FUSED_SPECTRUM,
    LEAST_FUSED_REGISTERS,
};
use crate::Result;
use crate::backend::scalar::{Instruction, Parameter};
use crate::backend::{Job, Part, PartJob};
use crate::base::graph::{Call, Node, Operation};

/// A kernel in the scalar form.
pub struct Generated {
    pub instructions: Vec<Instruction>,
    pub parameters: Vec<Parameter>,
    /// How many the scalar form names.
    pub registers: u32,
    /// How many of the hardware's a thread may have.
    #[cfg_attr(not(feature = "_cuda"), expect(dead_code, reason = "the emulator has no limit"))]
    pub register_cap: usize,
    shared_bytes: usize,
    /// The items of a block.
    items: usize,
    #[cfg(feature = "_cuda")]
    pub module: crate::backend::cuda::generated::Handle,
}

impl Generated {
    pub const NAME: &str = "fused";
}

type Layouts = SmallVec<[Layout; 12]>;

/// The kernels of one part, for the cards and layouts that it has met last.
#[derive(Debug)]
pub struct Kernels(Mutex<LruCache<(Card, Layouts), Arc<Generated>>>);

impl Default for Kernels {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(NonZero::new(8).expect("it is not zero"))))
    }
}

/// The registers that a lane of a `team` needs for the largest matrix that is computed or written.
fn words_per_lane(part: &Part, team: usize) -> usize {
    let is_held = |&(id, node): &(usize, &Node)| {
        part.outputs.contains(&id)
            || !matches!(node.operation, Operation::Input { .. } | Operation::Fill(_) | Operation::View(..))
    };
    let own = |[rows, columns]: [usize; 2]| {
        rows.max(columns).div_ceil(team) * rows.min(columns) * part.real.bytes() / 4
    };
    part.nodes.iter().enumerate().filter(is_held).map(|(_, node)| own(node.extents)).max().unwrap_or(0)
}

/// Registers are free as long as shared memory is what limits the warps on each of an SM's four schedulers.
fn register_cap(card: Card, part: &Part, shared_bytes: usize) -> usize {
    const REGISTERS_PER_SCHEDULER: usize = 16_384;
    const RESERVED_BYTES_PER_BLOCK: usize = 1024;
    let warps = (card.shared_bytes / (shared_bytes + RESERVED_BYTES_PER_BLOCK) / 4).max(1);
    let products = part.nodes.iter().filter(|node| matches!(node.operation, Operation::Product(_)));
    let order =
        products.map(|node| node.extents[0].min(node.extents[1])).max().unwrap_or(0) * part.real.bytes() / 4;
    let least =
        LEAST_FUSED_REGISTERS.into_iter().find(|&(from, _)| order >= from).map_or(0, |(_, least)| least);
    (REGISTERS_PER_SCHEDULER / (warps * WARP as usize) / 8 * 8).clamp(least, 255)
}

impl<Q: Queue> Gpu<Q> {
    /// The launch that `job` makes in a block of one warp, if that is all that it does.
    fn splice(&self, job: &Job<'_>) -> Option<Spliced> {
        let card = Card { has_one_warp: true, ..self.card };
        let plan = Plan::new(card, job, false);
        if plan.needs(job).bytes_per_matrix(job.operands[0]) > 0 {
            return None;
        }
        // SAFETY: a recording touches no memory.
        self.record(card, |gpu| unsafe { gpu.follow(&plan, job, 0) })
    }

    pub fn can_splice(&self, call: &Call) -> bool {
        let iterations = ["eigh", "eigvalsh", "svd", "svdvals", "power", "spd_log", "polar"];
        let is_spectrum = iterations.contains(&call.task.description().name);
        (!is_spectrum || call.sizes.m.max(call.sizes.n) <= LARGEST_FUSED_SPECTRUM)
            && Job::imagine(call.task, call.element.format(), call.sizes, |job| self.splice(job).is_some())
    }

    /// It takes the smallest team that leaves each lane few enough registers, and the SM room for enough warps.
    fn generate(&self, part: &Part, layouts: &[Layout]) -> Generated {
        let record =
            |job: &Job<'_>| self.splice(job).expect("whether a call is spliced depends only on its sizes");
        let suits = |&team: &usize| {
            let most =
                if 2 * team < WARP as usize { FUSED_WORDS_PER_LANE } else { FUSED_WORDS_IN_HALF_A_WARP };
            words_per_lane(part, team) <= most
        };
        let lower = |team| lower::lower(part, layouts, team, &record);
        let mut blocks = (0..WARP.ilog2()).map(|bits| 1 << bits).filter(suits).map(lower);
        let block = blocks
            .find(|block| block.shared.len <= FUSED_BYTES_PER_WARP)
            .unwrap_or_else(|| lower(WARP as usize));
        Generated {
            register_cap: register_cap(self.card, part, block.shared.len),
            shared_bytes: block.shared.len,
            items: block.items(),
            registers: block.code.registers,
            instructions: block.code.instructions,
            parameters: block.code.parameters,
            #[cfg(feature = "_cuda")]
            module: Default::default(),
        }
    }

    /// # Safety
    ///
    /// `job` must be valid.
    pub unsafe fn launch_part(
        &self,
        job @ &PartJob { part, batch, steps, operands }: &PartJob<'_>,
    ) -> Result<()> {
        let layouts =
            operands.iter().zip(&part.ports).map(|(operand, &port)| Layout::of(operand, port, batch));
        let key = (self.card, layouts.collect::<Layouts>());
        let mut kernels = part.kernels.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kernel = kernels.get_or_insert_ref(&key, || Arc::new(self.generate(part, &key.1))).clone();
        drop(kernels);

        let bytes = |port: usize, stride: isize| (stride * part.ports[port].element.bytes() as isize) as u64;
        let value = |parameter: &Parameter| match *parameter {
            Parameter::Count => job.count() as u64,
            Parameter::Steps => steps as u64,
            Parameter::Extent(axis) => batch[axis] as u64,
            Parameter::Address(port) => operands[port].address as u64,
            Parameter::MatrixStride(port, axis) => bytes(port, operands[port].strides[axis]),
            Parameter::ItemStride(port) => bytes(port, operands[port].item_stride(batch).unwrap_or(0)),
            Parameter::BatchStride(port, axis) => bytes(port, operands[port].batch[axis]),
            Parameter::TimeStride(port) => bytes(port, operands[port].time),
            Parameter::Number(bits) => bits,
        };
        let arguments: SmallVec<[_; 32]> = kernel.parameters.iter().map(value).collect();
        let blocks = job.count().div_ceil(kernel.items);
        let grid = Grid { blocks, threads: WARP, shared_bytes: kernel.shared_bytes, variant: 0 };
        self.traces(|trace| {
            trace.route = format!("one kernel, with a team of {} for each item", WARP as usize / kernel.items)
        });
        // SAFETY: the operands are live, and the kernel was made for their layouts.
        unsafe { self.launch_generated(&kernel, grid, &arguments) }
    }
}
