//! Runs a program of any type, on a batch with any number of axes.

use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;
use smallvec::SmallVec;

use super::schedule::{MOST_WORK, Place, Schedule, Slot, Stage, Work, work};
use crate::backend::{BatchAxes, Job, Operand, Part, PartJob, Scratch, export};
use crate::base::arena::Arena;
use crate::base::description::Sizes;
use crate::base::graph::{Builder, Failure, Graph, Operation, Port, Scan};
use crate::base::task::Task;
use crate::data::workspace::Supply;
use crate::{Device, DeviceKind, Error, Plan, Result, Shape};

/// A program takes at most so many kernels' worth of compiling.
const MOST_KERNELS: usize = 32;
/// Of each matrix in the workspace, and of the workspace of a call.
const ALIGNMENT: usize = 256;

/// A [`Program`](crate::Program) of any type.
#[derive(Debug)]
pub struct AnyProgram {
    graph: Graph,
    /// By the device, and a bit for each operand that is shared, and for each that is even.
    schedules: Mutex<LruCache<(DeviceKind, u64, u64), Arc<Schedule>>>,
}

/// A call of a program, whose workspace is yet to be given.
pub struct Prepared<'a> {
    graph: &'a Graph,
    schedule: Arc<Schedule>,
    device: &'a Device,
    batch: &'a [usize],
    steps: usize,
    operands: SmallVec<[Operand; 12]>,
    /// Where each slot after the operands starts in the workspace, and then each state's second copy.
    offsets: Vec<usize>,
    /// The part of the workspace that the separate calls work in.
    scratch: std::ops::Range<usize>,
}

impl AnyProgram {
    /// What has been built, as one step of a `scan` if there is one.
    pub fn new(builder: Builder, scan: Option<Scan>) -> Result<Self> {
        let graph = builder.finish(scan)?;
        if (0..graph.nodes.len()).map(|id| work(&graph.nodes, id)).sum::<usize>() > MOST_KERNELS * MOST_WORK {
            let what = format!("more arithmetic than {MOST_KERNELS} kernels hold");
            return Err(Error::Unsupported { operation: "program", what });
        }
        Ok(Self { graph, schedules: Mutex::new(LruCache::new(NonZero::new(8).expect("it is not zero"))) })
    }

    /// What it reads.
    pub fn inputs(&self) -> &[Port] {
        &self.graph.inputs[..self.graph.inputs.len() - usize::from(self.graph.carries_status())]
    }

    /// What it writes. If it [`has_status`](Self::has_status), that comes last.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Port> {
        self.graph.outputs.iter().map(|&(port, _)| port)
    }

    /// Whether a step of it can fail.
    pub fn has_status(&self) -> bool {
        !self.graph.checks.is_empty()
    }

    /// What it does with its operands, if it is a step of a scan.
    pub fn scan(&self) -> Option<Scan> {
        self.graph.scan
    }

    /// Gives [`Error::StepFailed`] if the values of a status show a failure.
    pub fn check(&self, codes: &[i32]) -> Result<()> {
        let mut failed =
            codes.iter().enumerate().filter_map(|(index, &code)| Some((index, Failure::decode(code)?)));
        let Some((index, Failure { step, status })) = failed.next() else { return Ok(()) };
        let step = self.graph.checks[step].clone();
        Err(Error::StepFailed { failures: 1 + failed.count(), count: codes.len(), index, step, status })
    }

    /// As [`Program::export`](crate::Program::export).
    pub fn export(&self, name: &str) -> Result<String> {
        export::header(&self.graph, name)
    }

    /// For the inputs and then the outputs, on a `batch` that is not empty, and for one or more `steps`.
    pub fn prepare<'a>(
        &'a self,
        device: &'a Device,
        batch: &'a [usize],
        steps: usize,
        operands: &[Operand],
    ) -> Result<Prepared<'a>> {
        let (graph, count) = (&self.graph, batch.iter().product::<usize>());
        let mut operands: SmallVec<[_; 12]> = operands.into();
        if graph.carries_status() {
            operands.insert(graph.inputs.len() - 1, operands[operands.len() - 1].clone());
        }
        let ports = graph.inputs.iter().copied().chain(self.outputs());
        let slots = ports.zip(&operands).enumerate().map(|(index, (port, operand))| {
            let stride = operand.item_stride(batch);
            Slot {
                port,
                is_shared: stride == Some(0) && count > 1 && !graph.varies(index),
                is_even: stride.is_some(),
            }
        });
        let mut slots: SmallVec<[_; 16]> = slots.collect();
        // Later steps read a state from its output.
        graph
            .carries()
            .for_each(|(input, output)| slots[input].is_even &= slots[graph.inputs.len() + output].is_even);
        let bits =
            |flag: fn(&Slot) -> bool| slots.iter().fold(0, |bits, slot| bits << 1 | u64::from(flag(slot)));
        let key = (device.kind(), bits(|slot| slot.is_shared), bits(|slot| slot.is_even));
        let schedule = || Arc::new(Schedule::new(graph, slots.to_vec(), &*device.backend));
        let schedule = self
            .schedules
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get_or_insert(key, schedule)
            .clone();

        let is_one_launch =
            matches!(&schedule.stages[..], [Stage { work: Work::Part(_), .. }]) && graph.scan.is_none();
        let mut prepared =
            Prepared { graph, schedule, device, batch, steps, operands, offsets: Vec::new(), scratch: 0..0 };
        if !is_one_launch {
            prepared.lay_out(count)?;
        }
        Ok(prepared)
    }
}

impl Prepared<'_> {
    /// A slot's memory is free for others after the last stage that uses it.
    fn lay_out(&mut self, count: usize) -> Result<()> {
        let (Schedule { slots, stages }, first, mut arena) =
            (&*self.schedule, self.operands.len(), Arena::default());
        let bytes = |&Slot { port: Port { extents: [rows, columns], element }, is_shared, .. }: &Slot| {
            let len = Shape::new(if is_shared { 1 } else { count }, rows, columns)
                .checked_len("program", element.bytes())?;
            Ok((len * element.bytes()).next_multiple_of(ALIGNMENT))
        };
        let states =
            slots[..self.graph.scan.unwrap_or_default().states].iter().filter(|_| !self.loops_on_chip());
        let copies = states.map(|slot| Ok(arena.take(bytes(slot)?))).collect::<Result<Vec<_>>>()?;
        let (mut offsets, mut last, mut scratch) = (vec![None; slots.len() - first], vec![0; slots.len()], 0);
        for (index, stage) in stages.iter().enumerate() {
            stage.places.iter().for_each(|place| last[place.slot] = index);
        }
        for (index, stage) in stages.iter().enumerate() {
            let own = || stage.places.iter().map(|place| place.slot).filter(|&slot| slot >= first);
            for slot in own() {
                if offsets[slot - first].is_none() {
                    offsets[slot - first] = Some(arena.take(bytes(&slots[slot])?));
                }
            }
            let is_spent = |&slot: &usize| last[slot] == index && !slots[slot].is_shared;
            own()
                .filter(is_spent)
                .filter_map(|slot| offsets[slot - first])
                .for_each(|offset| arena.release(offset));
            if let Work::Call { task, element, sizes, .. } = stage.work {
                let sizes = Sizes { count: if stage.is_shared { 1 } else { count }, ..sizes };
                scratch = self
                    .device
                    .without_workspace()
                    .scratch_bytes("program", task, element.format(), sizes)?
                    .max(scratch);
            }
        }
        self.offsets = offsets.into_iter().map(Option::unwrap_or_default).chain(copies).collect();
        self.scratch = arena.len..arena.len.saturating_add(scratch);
        Ok(())
    }

    fn loops_on_chip(&self) -> bool {
        matches!(self.schedule.stages.last(), Some(Stage { work: Work::Part(part), .. }) if part.carries.is_some())
    }

    /// The bytes of device memory that it works in.
    pub fn workspace_size(&self) -> usize {
        self.scratch.end
    }

    /// Queues the work.
    ///
    /// # Safety
    ///
    /// Each operand must be live memory of the device, with the type and the extents of its port. Each output must
    /// have distinct elements, and be disjoint from all else. A status must have no gaps.
    /// The `workspace` must be as large as stated, aligned to 256 bytes, and this call's alone.
    pub unsafe fn run(&self, workspace: usize) -> Result<()> {
        let (Schedule { slots, stages }, inputs) = (&*self.schedule, self.graph.inputs.len());
        let states = self.graph.scan.unwrap_or_default().states;
        let extra = slots[self.operands.len()..].iter().chain(&slots[..states]).zip(&self.offsets).map(
            |(slot, offset)| {
                let mut operand = Operand::dense(workspace + offset, self.batch, slot.port.extents);
                operand.batch.iter_mut().filter(|_| slot.is_shared).for_each(|stride| *stride = 0);
                operand
            },
        );
        let mut operands: SmallVec<[_; 16]> = self.operands.iter().cloned().chain(extra).collect();
        if self.graph.carries_status() {
            let bytes = self.batch.iter().product::<usize>() * size_of::<i32>();
            // SAFETY: it is the status, which has no gaps.
            unsafe { self.device.backend.memory().zero(operands[inputs - 1].address, bytes)? };
        }
        let is_stepped = self.graph.scan.is_some() && !self.loops_on_chip();
        for step in 0..if is_stepped { self.steps } else { 1 } {
            if is_stepped {
                self.turn_to(step, &mut operands);
            }
            for stage in stages.iter().filter(|stage| step == 0 || !stage.is_shared) {
                let batch =
                    self.batch.iter().map(|&extent| if stage.is_shared { 1 } else { extent }).collect();
                let own = stage.places.iter().map(|place| locate(place, &operands)).collect();
                let turn = Turn { stage, batch, operands: own, is_first: step == 0 };
                // SAFETY: the caller vouches for the operands and the workspace, in which live slots are disjoint.
                unsafe {
                    match stage.work {
                        Work::Part(ref part) => self.run_part(turn, part)?,
                        Work::Call { task, sizes, reason, .. } => {
                            self.run_call(turn, task, sizes, reason, workspace)?
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Points the `slots`, which the states' second copies follow, at one step of a scan.
    fn turn_to(&self, step: usize, slots: &mut [Operand]) {
        for ((operand, given), slot) in slots.iter_mut().zip(&self.operands).zip(&self.schedule.slots) {
            *operand = Operand { time: 0, ..given.advanced(step as isize * given.time, slot.port.element) };
        }
        // A state goes back and forth between its output and its copy, and ends in the output.
        for state in 0..self.graph.scan.unwrap_or_default().states {
            let output = self.graph.inputs.len() + state;
            let mut pair = [output, self.schedule.slots.len() + state].map(|slot| slots[slot].clone());
            pair.rotate_left((self.steps - 1 - step) % 2);
            let [next, previous] = pair;
            slots[output] = next;
            if step > 0 {
                slots[state] = previous;
            }
        }
    }

    fn announce(&self, turn: &Turn<'_>, plan: impl Fn() -> Result<Plan>) -> Result<()> {
        let once = if turn.stage.is_shared { ", once for all items" } else { "" };
        let whole = || Ok(plan()?.with_note(once).with_workspace_size(self.workspace_size()));
        if turn.is_first { self.device.announce(whole) } else { Ok(()) }
    }

    /// The turn's operands must be live, and those that it writes disjoint from the others.
    unsafe fn run_part(&self, mut turn: Turn<'_>, part: &Arc<Part>) -> Result<()> {
        let (whole, piece) = (turn.stage.places[0].port.extents, part.ports[0].extents);
        for axis in (0..2).filter(|_| whole != piece) {
            turn.batch.push(whole[axis] / piece[axis]);
            for operand in &mut turn.operands {
                operand.batch.push(operand.strides[axis] * piece[axis] as isize);
            }
        }
        let steps = if part.carries.is_some() { self.steps } else { 1 };
        turn.operands.iter_mut().filter(|_| steps == 1).for_each(|operand| operand.time = 0);
        let job = PartJob { part, batch: &turn.batch, steps, operands: &turn.operands };
        self.announce(&turn, || self.device.plan_of_part(&job, summary(part)))?;
        // SAFETY: the caller vouches for the operands.
        unsafe { self.device.backend.run_part(&job) }
    }

    /// As for [`run_part`](Self::run_part), and the `workspace` must be the call's.
    unsafe fn run_call(
        &self,
        turn: Turn<'_>,
        task: Task,
        sizes: Sizes,
        reason: &str,
        workspace: usize,
    ) -> Result<()> {
        let (description, count) = (task.description(), turn.batch.iter().product());
        let parameters = description.inputs.iter().chain(description.outputs);
        let mut regions = SmallVec::<[_; 6]>::new();
        for ((parameter, operand), place) in parameters.zip(&turn.operands).zip(&turn.stage.places) {
            let region = operand.region(&turn.batch, place.port).expect("a call's operands are even");
            regions.push(if parameter.packed { region.as_packed(sizes.n) } else { region });
        }
        let status = turn.operands.get(regions.len()).map_or(0, |status| status.address);
        let job = Job { task, sizes: Sizes { count, ..sizes }, operands: &regions, status, places: 0 };
        let capped =
            Device { workspace: Supply::Capped(self.scratch.len()), ..self.device.without_workspace() };
        let note = || format!(", as a separate call because {reason}");
        self.announce(&turn, || Ok(capped.plan_of(description.name, &job)?.with_note(&note())))?;
        let address = workspace + self.scratch.start;
        let lend =
            &mut |need| Ok(Scratch { address, bytes: capped.supplied_bytes("program", task, need, count)? });
        // SAFETY: the builder checked the shapes, and the workspace has what the largest call takes.
        unsafe { self.device.backend.run(&job, lend) }
    }
}

/// A stage, with its operands at one step.
struct Turn<'a> {
    stage: &'a Stage,
    batch: BatchAxes<usize>,
    operands: SmallVec<[Operand; 12]>,
    is_first: bool,
}

fn locate(&Place { slot, part, map, port }: &Place, slots: &[Operand]) -> Operand {
    let mut operand = slots[slot].clone();
    if let Some(part) = part {
        let strides = operand.strides.iter_mut().chain(&mut operand.batch).chain([&mut operand.time]);
        strides.for_each(|stride| *stride = stride.wrapping_mul(2));
        operand = operand.advanced(part as isize, port.element);
    }
    operand.view(map.trimmed(port.extents), port.element)
}

/// What a part does, as in `fused: 7 matmul, cholesky, 4 elementwise`.
fn summary(part: &Part) -> String {
    let mut steps: Vec<(&str, usize)> = Vec::new();
    for node in &part.nodes {
        let name = match &node.operation {
            Operation::Input { .. } | Operation::Fill(_) | Operation::View(..) | Operation::Result { .. } => {
                continue;
            }
            Operation::Concat(_) | Operation::Map(..) => "elementwise",
            Operation::Product(_) => "matmul",
            Operation::Call(call) => call.task.description().name,
        };
        match steps.iter_mut().find(|(other, _)| *other == name) {
            Some((_, count)) => *count += 1,
            None => steps.push((name, 1)),
        }
    }
    let steps: Vec<_> = steps.iter().map(|(name, count)| format!("{count} {name}")).collect();
    let scan = if part.carries.is_some() { "scan" } else { "part" };
    format!("fused {scan} ({})", if steps.is_empty() { "a copy".into() } else { steps.join(", ") })
}
