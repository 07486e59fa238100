//! Lowers a call: gives its operands buffers that suit its kernel, and splices that in.

use warpmat_kernels::arch::warp::WARP;

use super::lower::Lowering;
use super::memory::{Access, Buffer};
use super::spliced::{Spliced, WINDOW};
use crate::backend::Job;
use crate::backend::scalar::{Instruction, Type};
use crate::base::description::{Holds, Sizes, StatusUse};
use crate::base::graph::{Affine, Call, Id, Operation, source_of};
use crate::base::region::Region;
use crate::base::task::Task;
use crate::{Shape, Strides};

/// Whether the kernel of a task uses the shared memory of an input to work in.
fn works_in(task: Task, input: usize) -> bool {
    matches!(
        (task, input),
        (Task::Inverse | Task::InverseWithRcond | Task::SpdSolve, _)
            | (Task::CholeskySolve(_), 1)
            | (Task::LuSolve { .. }, 2)
    )
}

impl Lowering<'_> {
    /// The kernel of a call, for operands that are yet to be placed.
    fn foresee(&self, call: &Call) -> Spliced {
        let sizes = Sizes { count: self.block.items(), ..call.sizes };
        Job::imagine(call.task, call.element.format(), sizes, self.record)
    }

    /// A kernel that works in place has its scratch at the start of shared memory.
    pub fn reserve_scratch(&mut self) {
        let kernels = self.part.nodes.iter().filter_map(|node| {
            if let Operation::Call(call) = &node.operation { Some(self.foresee(call)) } else { None }
        });
        let bytes = kernels.filter(|kernel| kernel.is_in_place).map(|kernel| kernel.grid.shared_bytes).max();
        bytes.into_iter().filter(|&bytes| bytes > 0).for_each(|bytes| _ = self.block.take(bytes));
    }

    pub fn call(&mut self, id: Id, call: &Call) {
        let (description, count, kernel) = (call.task.description(), self.block.items(), self.foresee(call));
        let nodes = call.inputs.iter().map(|input| input.re).chain(id + 1..);
        let (mut operands, mut borrowed) = (Vec::new(), Vec::new());
        for (index, (parameter, node)) in
            description.inputs.iter().chain(description.outputs).zip(nodes).enumerate()
        {
            let ty = if parameter.holds == Holds::Indices { Type::I32 } else { self.real };
            let takes_elements = match kernel.is_in_place {
                true => !matches!(call.task, Task::Inverse | Task::InverseWithRcond),
                false => call.task == Task::Solve && index > 0,
            };
            let access = if takes_elements { Access::Elements { team: kernel.team } } else { Access::Chunks };
            let extents @ [rows, columns] = self.part.nodes[node].extents;
            let is_spoilt = kernel.is_in_place && works_in(call.task, index);
            let (buffer, map) = if node > id {
                (*self.homes[node].buffer.insert(self.block.buffer(ty, extents, 0, access)), Affine::IDENTITY)
            } else if let Some(buffer) = self.lent(node, ty, is_spoilt.then_some((id, call))) {
                (buffer, self.map_of(node))
            } else {
                let (source, map) = (source_of(&self.part.nodes, node), self.map_of(node));
                // A transpose is written as its source lies in the registers.
                let (whole, map) = if self.is_whole(node) { (source, map) } else { (node, Affine::IDENTITY) };
                let tile = self.gather(whole);
                let buffer = self.block.spill(&tile, ty, tile.dealt, access);
                borrowed.push(buffer.start);
                (buffer, map)
            };
            let (offset, [row, column]) = map.in_memory(buffer.strides());
            let [matrix, row, column] =
                [buffer.item_pitch as isize, row, column].map(|n| n / ty.bytes() as isize);
            let (address, format) = (
                (WINDOW + buffer.start).wrapping_add_signed(offset),
                parameter.element(self.part.real).format(),
            );
            let first = Region::row_major(address, format, Shape::new(count, rows, columns));
            let region = Region { strides: Strides::new(matrix, row, column), ..first };
            operands.push(if parameter.packed { region.as_packed(call.sizes.n) } else { region });
        }
        let mut status = 0;
        if description.status == StatusUse::Written {
            status = WINDOW
                + self.homes[id].buffer.insert(self.block.buffer(Type::I32, [1, 1], 0, Access::Chunks)).start;
        }
        let sizes = Sizes { count, ..call.sizes };
        self.splice((self.record)(&Job { task: call.task, sizes, operands: &operands, status, places: 0 }));
        borrowed.into_iter().for_each(|start| self.block.shared.release(start));
        self.block.loaded.clear();
    }

    /// Whether a node is all of its source, as it is or transposed.
    fn is_whole(&self, id: Id) -> bool {
        let (nodes, map) = (&self.part.nodes, self.map_of(id));
        let (extents @ [rows, columns], source) = (nodes[id].extents, source_of(nodes, id));
        source == id || map == Affine::TRANSPOSE.trimmed(extents) && nodes[source].extents == [columns, rows]
    }

    /// The buffer that an input already lies in, if the kernel can use it. A call that `spoils` it must be its last reader.
    fn lent(&self, id: Id, ty: Type, spoils: Option<(Id, &Call)>) -> Option<Buffer> {
        let (nodes, Affine { down, across, .. }) = (&self.part.nodes, self.map_of(id));
        let source = source_of(nodes, id);
        let may_be_spoilt = |(reader, call): (Id, &Call)| {
            let readings = call.inputs.iter().filter(|input| source_of(nodes, input.re) == source).count();
            self.is_whole(id) && self.last_uses[source] == reader && readings == 1
        };
        let is_forwards = down.into_iter().chain(across).all(|step| step >= 0);
        self.homes[source]
            .buffer
            .filter(|buffer| buffer.ty == ty && is_forwards && spoils.is_none_or(may_be_spoilt))
    }

    /// The one warp takes the kernel's warps, or its blocks, in turn.
    fn splice(&mut self, kernel: Spliced) {
        let area = (!kernel.is_in_place).then(|| self.block.take(kernel.grid.shared_bytes));
        let (turns, code) =
            (kernel.grid.blocks * (kernel.grid.threads / WARP) as usize, &mut self.block.code);
        code.push(Instruction::Barrier);
        let started = (turns > 1).then(|| code.begin_loop(Type::I32));
        let (zero, turn) =
            (Type::I32.whole(0), started.as_ref().map_or(Type::I32.whole(0), |started| started.0));
        let [warp, block] = if kernel.is_in_place { [turn, zero] } else { [zero, turn] };
        code.push(Instruction::Splice { kernel: Box::new(kernel), warp, block, area: area.unwrap_or(0) });
        code.push(Instruction::Barrier);
        started.into_iter().for_each(|started| code.end_loop(started, Type::I32.whole(turns as i64)));
        area.into_iter().for_each(|start| self.block.shared.release(start));
    }
}
