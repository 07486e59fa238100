//! Cuts a graph into stages: parts that are fused, and separate calls between them.
//!
//! Nodes are taken in order. A part grows until a node cannot join it, or until it has as much as a kernel should.

use std::collections::HashMap;
use std::sync::Arc;

use crate::MatmulOptions;
use crate::backend::{LARGEST_FUSED, Operations, Part};
use crate::base::description::{Sizes, StatusUse};
use crate::base::element::ElementType;
use crate::base::graph::{
    Affine, Call, Extents, Function, Graph, Id, Node, Operation, Port, Value, last_uses, source_of,
};
use crate::base::task::Task;

/// About so many instructions of a thread take the driver two seconds to compile.
pub const MOST_WORK: usize = 20_000;
/// With the bound on bytes, this keeps a kernel's parameters within their 4 KB.
const MOST_LOADS: usize = 24;
/// A product of shared matrices gets a launch of its own from so many multiply-adds.
const LEAST_HOISTED_PRODUCT: usize = 1024;
/// The most elements in a piece of a large matrix.
const LONGEST_PIECE: usize = 16;

/// An input, an output, or a matrix in the workspace. They are numbered in that order.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub port: Port,
    /// Whether one matrix serves all items, and all steps of a scan.
    pub is_shared: bool,
    /// Whether one stride leads from each item to the next, as a separate call needs.
    pub is_even: bool,
}

/// A view of a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub slot: usize,
    /// The real or the imaginary part of a complex one.
    pub part: Option<usize>,
    pub map: Affine,
    pub port: Port,
}

impl Place {
    fn view(self, map: Affine, extents: Extents) -> Self {
        Self { map: map.of(self.map), port: Port { extents, ..self.port }, ..self }
    }

    fn part(self, part: usize) -> Self {
        let port = Port { element: self.port.element.real(), ..self.port };
        Self { part: self.port.element.is_complex().then_some(part), port, ..self }
    }
}

#[derive(Debug)]
pub struct Stage {
    pub work: Work,
    /// What it reads, and then what it writes. A call's status comes last.
    pub places: Vec<Place>,
    /// Whether it runs once, for all items.
    pub is_shared: bool,
}

#[derive(Debug)]
pub enum Work {
    /// If the places are larger than its ports, it runs on each piece of them.
    Part(Arc<Part>),
    Call {
        task: Task,
        element: ElementType,
        sizes: Sizes,
        reason: &'static str,
    },
}

#[derive(Debug)]
pub struct Schedule {
    pub slots: Vec<Slot>,
    /// The shared ones come first.
    pub stages: Vec<Stage>,
}

/// Roughly the instructions that a node costs a thread of a fused kernel.
pub fn work(nodes: &[Node], id: Id) -> usize {
    use Function::{Atan2, Cos, Exp, Expm1, Log, Log1p, Pow, Sin, Tanh};
    let own = nodes[id].extents.iter().product::<usize>().min(36);
    match nodes[id].operation {
        Operation::Input { .. } | Operation::Fill(_) | Operation::View(..) | Operation::Result { .. } => 0,
        Operation::Map(Exp | Expm1 | Log | Log1p | Sin | Cos | Tanh | Atan2 | Pow, _) => 50 * own,
        Operation::Map(..) | Operation::Concat(_) => 2 * own,
        Operation::Product([a, _]) => own * nodes[a].extents[1].min(LARGEST_FUSED),
        Operation::Call(ref call) => 500 + 125 * call.sizes.m.max(call.sizes.n).min(8),
    }
}

/// A part that is being filled.
#[derive(Default)]
struct Draft {
    /// The extents of its matrices, if they are large. It then holds only elementwise functions.
    large: Option<Extents>,
    is_shared: bool,
    nodes: Vec<Node>,
    /// Its own number for each node of the graph that it has.
    numbers: HashMap<Id, Id>,
    loads: Vec<Place>,
    stores: Vec<(Id, Place)>,
    work: usize,
}

enum Pending {
    Part(Draft),
    Call(Stage),
}

struct Scheduler<'a> {
    graph: &'a Graph,
    /// What one item may keep on chip.
    most_bytes: usize,
    last_uses: Vec<Id>,
    slots: Vec<Slot>,
    stages: Vec<Pending>,
    /// The stage that computes each node, if that is a part.
    makers: Vec<Option<usize>>,
    /// Where each node is in memory, if it is.
    homes: Vec<Option<Place>>,
    /// The parts of outputs that nothing writes yet.
    unwritten: Vec<(Id, Place)>,
    /// The node that is being added, or the last that was.
    reached: Id,
}

fn is_small(extents: Extents) -> bool {
    extents.iter().all(|&extent| extent <= LARGEST_FUSED)
}

impl Schedule {
    /// `slots` are those of the inputs and the outputs.
    pub fn new(graph: &Graph, slots: Vec<Slot>, backend: &dyn Operations) -> Self {
        let (nodes, len) = (&graph.nodes, graph.nodes.len());
        let (stages, makers, homes, unwritten) = (Vec::new(), vec![None; len], vec![None; len], Vec::new());
        let mut this = Scheduler {
            graph,
            most_bytes: backend.most_fused_bytes(),
            last_uses: last_uses(nodes),
            slots,
            stages,
            makers,
            homes,
            unwritten,
            reached: 0,
        };
        for (index, (_, value)) in graph.outputs.iter().enumerate() {
            for (part, id) in value.parts().enumerate() {
                this.unwritten.push((id, this.whole(graph.inputs.len() + index).part(part)));
                this.last_uses[source_of(nodes, id)] = len;
            }
        }
        let is_needed = with_operands(nodes, |id| this.last_uses[id] == len);
        let mut is_shared = Vec::new();
        for (id, node) in nodes.iter().enumerate() {
            is_shared.push(node.operation.operands().iter().all(|&operand| is_shared[operand]));
            if let Operation::Input { index, part } = node.operation {
                (this.homes[id], is_shared[id]) =
                    (Some(this.whole(index).part(part)), this.slots[index].is_shared);
            }
        }
        // What is costly and the same for all items is done once, first.
        let is_costly = |id: Id| match nodes[id].operation {
            Operation::Input { .. } | Operation::Fill(_) | Operation::View(..) => false,
            Operation::Call(_) | Operation::Result { .. } => true,
            Operation::Product([a, b]) => {
                nodes[a].extents.iter().product::<usize>().saturating_mul(nodes[b].extents[1])
                    >= LEAST_HOISTED_PRODUCT
            }
            Operation::Map(..) | Operation::Concat(_) => !is_small(nodes[id].extents),
        };
        let is_hoisted = with_operands(nodes, |id| is_needed[id] && is_shared[id] && is_costly(id));
        for shared in [true, false] {
            (0..len)
                .filter(|&id| is_needed[id] && is_hoisted[id] == shared)
                .for_each(|id| this.add(id, shared, backend));
        }
        while let Some((id, place)) = this.unwritten.pop() {
            this.write(id, place);
        }
        this.finish()
    }
}

/// Marks the `chosen` nodes, and all that they are computed from.
fn with_operands(nodes: &[Node], chosen: impl Fn(Id) -> bool) -> Vec<bool> {
    let mut marks: Vec<_> = (0..nodes.len()).map(chosen).collect();
    for id in (0..nodes.len()).rev() {
        if marks[id] {
            nodes[id].operation.operands().into_iter().for_each(|operand| marks[operand] = true);
        }
    }
    marks
}

impl Scheduler<'_> {
    fn whole(&self, slot: usize) -> Place {
        Place { slot, part: None, map: Affine::IDENTITY, port: self.slots[slot].port }
    }

    fn temporary(&mut self, extents: Extents, element: ElementType, is_shared: bool) -> Place {
        self.slots.push(Slot { port: Port { extents, element }, is_shared, is_even: true });
        self.whole(self.slots.len() - 1)
    }

    /// A place for a new result, which is an output if it can be. It becomes the home of each part.
    fn target(&mut self, value: Value, element: ElementType, is_shared: bool) -> Place {
        let mut outputs = self.graph.outputs.iter().zip(self.graph.inputs.len()..);
        let output = outputs.find(|&(&(port, own), slot)| {
            own == value && port.element == element && !is_shared && self.slots[slot].is_even
        });
        let place = match output {
            Some((_, slot)) => self.whole(slot),
            None => self.temporary(self.graph.nodes[value.re].extents, element, is_shared),
        };
        self.unwritten.retain(|(_, output)| output.slot != place.slot);
        value.parts().enumerate().for_each(|(part, id)| self.homes[id] = Some(place.part(part)));
        place
    }

    fn add(&mut self, id: Id, is_shared: bool, backend: &dyn Operations) {
        self.reached = id;
        let (nodes, real) = (&self.graph.nodes, self.graph.real);
        let is_result =
            |other: &Id| matches!(nodes[*other].operation, Operation::Result { call, .. } if call == id);
        let own = id..(id + 1..nodes.len()).find(|other| !is_result(other)).unwrap_or(nodes.len());
        let fits =
            own.clone().chain(nodes[id].operation.operands()).all(|other| is_small(nodes[other].extents));
        let too_large = "a matrix has over 32 rows or columns";
        match &nodes[id].operation {
            Operation::Input { .. } | Operation::Fill(_) | Operation::View(..) | Operation::Result { .. } => {
            }
            Operation::Call(call) if call.element.is_complex() => {
                self.separate(id, call, is_shared, "it is complex")
            }
            Operation::Call(call) if !fits => self.separate(id, call, is_shared, too_large),
            Operation::Call(call) if !backend.fuses(call) => {
                self.separate(id, call, is_shared, "it has no fused form at this size")
            }
            &Operation::Product([a, b]) if !fits => {
                let ([m, n], k) = (nodes[id].extents, nodes[a].extents[1]);
                let mut places =
                    [a, b].map(|factor| self.operand(Value::real(factor), real, is_shared)).to_vec();
                places.push(self.target(Value::real(id), real, is_shared));
                let (task, sizes) = (Task::Matmul(MatmulOptions::new()), Sizes { count: 1, m, n, k });
                let work = Work::Call { task, element: real, sizes, reason: too_large };
                self.stages.push(Pending::Call(Stage { work, places, is_shared }));
            }
            &Operation::Concat([left, right]) if !fits => {
                let place = self.target(Value::real(id), real, is_shared);
                for (side, first) in [(left, 0), (right, nodes[left].extents[1])] {
                    self.write(side, place.view(Affine::starting_at([0, first]), nodes[side].extents));
                }
                // What reads it must not join a part that writes it.
                self.stages.push(Pending::Part(Draft::default()));
            }
            Operation::Concat(_) | Operation::Map(..) | Operation::Product(_) | Operation::Call(_) => {
                let stage = self.open(id, &nodes[id].operation.operands(), is_shared);
                for id in own {
                    let operation = nodes[id].operation.renumbered(|operand| self.number(stage, operand));
                    self.push(stage, id, operation);
                    self.makers[id] = Some(stage);
                }
            }
        }
    }

    fn separate(
        &mut self,
        id: Id,
        &Call { task, element, sizes, ref inputs }: &Call,
        is_shared: bool,
        reason: &'static str,
    ) {
        let (description, mut next) = (task.description(), id + 1);
        let inputs = description.inputs.iter().zip(inputs);
        let mut places: Vec<_> =
            inputs.map(|(input, &value)| self.operand(value, input.element(element), is_shared)).collect();
        for element in description.outputs.iter().map(|output| output.element(element)) {
            let value = Value { re: next, im: element.is_complex().then_some(next + 1) };
            next += value.parts().count();
            places.push(self.target(value, element, is_shared));
        }
        if description.status == StatusUse::Written {
            // A status has no gaps, which an output might have.
            let status = self.temporary([1, 1], ElementType::I32, is_shared);
            self.homes[id] = Some(status);
            places.push(status);
        }
        self.stages.push(Pending::Call(Stage {
            work: Work::Call { task, element, sizes, reason },
            places,
            is_shared,
        }));
    }

    /// A value as a separate call can read it: where it is, or else in a copy.
    fn operand(&mut self, value: Value, element: ElementType, is_shared: bool) -> Place {
        let is_in_memory = |id| self.homes[source_of(&self.graph.nodes, id)].is_some();
        if value.im.is_none() || value.parts().all(is_in_memory) {
            let homes: Vec<_> = value.parts().map(|id| self.home(id)).collect();
            let whole = Place { part: None, port: Port { element, ..homes[0].port }, ..homes[0] };
            let is_whole = homes.iter().enumerate().all(|(part, &home)| home == whole.part(part));
            if is_whole && self.slots[whole.slot].is_even {
                return whole;
            }
        }
        let copy = self.temporary(self.graph.nodes[value.re].extents, element, is_shared);
        value.parts().enumerate().for_each(|(part, id)| self.write(id, copy.part(part)));
        copy
    }

    /// Where a node is in memory, once it has been put there.
    fn home(&mut self, id: Id) -> Place {
        let Node { operation, extents } = &self.graph.nodes[id];
        if let &Operation::View(source, map) = operation {
            return self.home(source).view(map, *extents);
        }
        self.homes[id].unwrap_or_else(|| {
            let is_shared = self.makers[id].is_none_or(|stage| self.draft(stage).is_shared);
            let place = self.target(Value::real(id), self.graph.real, is_shared);
            self.write(id, place);
            place
        })
    }

    /// Has the part that computes a node write it, or else a later one.
    fn write(&mut self, id: Id, place: Place) {
        let (source, is_shared) = (source_of(&self.graph.nodes, id), self.slots[place.slot].is_shared);
        let maker = self.makers[source].filter(|&stage| {
            let draft = self.draft(stage);
            draft.is_shared == is_shared
                && (source == id || draft.large.is_none() && is_small(place.port.extents))
        });
        let stage = maker.unwrap_or_else(|| self.open(id, &[id], is_shared));
        let number = self.number(stage, id);
        self.draft(stage).stores.push((number, place));
    }

    fn draft(&mut self, stage: usize) -> &mut Draft {
        let Pending::Part(draft) = &mut self.stages[stage] else { unreachable!("only a part has nodes") };
        draft
    }

    /// The last stage if it can take a node that reads these `operands`, and otherwise a new one.
    fn open(&mut self, id: Id, operands: &[Id], is_shared: bool) -> usize {
        let (nodes, last) = (&self.graph.nodes, self.stages.len().wrapping_sub(1));
        let (large, work) = (Some(nodes[id].extents).filter(|&extents| !is_small(extents)), work(nodes, id));
        let bytes = |extents: Extents| match large {
            None => extents[0] * extents[1] * self.graph.real.bytes() * 3 / 2 + 1024,
            Some(_) => 1024,
        };
        let has_room = |draft: &Draft| {
            let live = draft
                .numbers
                .keys()
                .filter(|&&other| self.makers[other] == Some(last) && self.last_uses[other] >= self.reached);
            let held = live
                .map(|&other| nodes[other].extents)
                .chain(draft.loads.iter().map(|load| load.port.extents));
            draft.work + work <= MOST_WORK
                && draft.loads.len() < MOST_LOADS
                && held.map(bytes).sum::<usize>() <= self.most_bytes
        };
        // A piece of a large matrix cannot wait for another piece.
        let needs_memory = |&operand: &Id| {
            let source = source_of(nodes, operand);
            large.is_some() && source != operand && self.makers[source] == Some(last)
        };
        let can_join = matches!(self.stages.last(), Some(Pending::Part(draft))
            if (draft.large, draft.is_shared) == (large, is_shared) && has_room(draft) && !operands.iter().any(needs_memory));
        if !can_join {
            self.stages.push(Pending::Part(Draft { large, is_shared, ..Draft::default() }));
        }
        let stage = self.stages.len() - 1;
        self.draft(stage).work += work;
        stage
    }

    /// A part's own number for a node, which it is given if it lacks it.
    fn number(&mut self, stage: usize, id: Id) -> Id {
        let (nodes, draft) = (&self.graph.nodes, self.draft(stage));
        if let Some(&number) = draft.numbers.get(&id) {
            return number;
        }
        let is_viewed_on_chip = draft.large.is_none() && is_small(nodes[source_of(nodes, id)].extents);
        let operation = if matches!(nodes[id].operation, Operation::Fill(_))
            || is_viewed_on_chip && source_of(nodes, id) != id
        {
            nodes[id].operation.renumbered(|source| self.number(stage, source))
        } else {
            let home = self.home(id);
            let loads = &mut self.draft(stage).loads;
            loads.push(home);
            Operation::Input { index: loads.len() - 1, part: 0 }
        };
        self.push(stage, id, operation)
    }

    fn push(&mut self, stage: usize, id: Id, operation: Operation) -> Id {
        let (extents, draft) = (self.graph.nodes[id].extents, self.draft(stage));
        draft.nodes.push(Node { operation, extents: draft.large.map_or(extents, piece) });
        draft.numbers.insert(id, draft.nodes.len() - 1);
        draft.nodes.len() - 1
    }

    fn finish(mut self) -> Schedule {
        self.stages.retain(|stage| !matches!(stage, Pending::Part(draft) if draft.stores.is_empty()));
        let varies = |stage: &&Pending| {
            !matches!(
                stage,
                Pending::Part(Draft { is_shared: true, .. }) | Pending::Call(Stage { is_shared: true, .. })
            )
        };
        let (graph, is_alone) = (self.graph, self.stages.iter().filter(varies).count() == 1);
        let stage = |pending| match pending {
            Pending::Call(stage) => stage,
            Pending::Part(Draft { large, is_shared, nodes, loads, stores, .. }) => {
                let (outputs, stores): (Vec<_>, Vec<_>) = stores.into_iter().unzip();
                let carried = |(input, load): (usize, &Place)| {
                    let (_, output) = graph.carries().find(|&(state, _)| state == load.slot)?;
                    let is_next =
                        |store: &Place| (store.slot, store.part) == (graph.inputs.len() + output, load.part);
                    Some((input, loads.len() + stores.iter().position(is_next)?))
                };
                let is_loop = graph.scan.is_some() && is_alone && !is_shared && large.is_none();
                let carries = is_loop.then(|| loads.iter().enumerate().filter_map(carried).collect());
                let places = [&loads[..], &stores].concat();
                let ports = places
                    .iter()
                    .map(|place| Port { extents: large.map_or(place.port.extents, piece), ..place.port });
                let part = Part::new(graph.real, nodes, ports.collect(), outputs, carries);
                Stage { work: Work::Part(Arc::new(part)), places, is_shared }
            }
        };
        let mut stages: Vec<_> = self.stages.into_iter().map(stage).collect();
        stages.sort_by_key(|stage| !stage.is_shared);
        Schedule { slots: self.slots, stages }
    }
}

/// The pieces into which a large matrix divides: short runs of a row, or of its only column.
fn piece([rows, columns]: Extents) -> Extents {
    let divisor = |n: usize| (1..=LONGEST_PIECE).rfind(|&len| n.is_multiple_of(len)).unwrap_or(1);
    if columns == 1 { [divisor(rows), 1] } else { [1, divisor(columns)] }
}
