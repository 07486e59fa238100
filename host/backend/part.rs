//! A part of a program that runs as one kernel, and its operands.

use std::sync::Arc;

use arrayvec::ArrayVec;

use crate::base::element::ElementType;
use crate::base::graph::{Affine, Extents, Id, Node, Port};
use crate::base::region::Region;
use crate::base::shape::even_stride;
use crate::{Shape, Strides};

/// The most rows and columns of a matrix in a part.
pub(crate) const LARGEST_FUSED: usize = 32;

/// The most that one item of a part keeps at a time.
pub(crate) const MOST_FUSED_BYTES: usize = 56 << 10;

/// The most axes of a program's batch.
pub const MOST_BATCH_AXES: usize = 4;

/// A number for each axis of a batch. A part that works on the pieces of large matrices has two more axes.
pub type BatchAxes<T> = ArrayVec<T, { MOST_BATCH_AXES + 2 }>;

#[derive(Debug)]
pub(crate) struct Part {
    pub real: ElementType,
    /// All are small, and the calls are real and such as the back end fuses.
    pub nodes: Vec<Node>,
    /// The inputs, and then the outputs. Each is real, or holds indices.
    pub ports: Vec<Port>,
    /// The node of each output.
    pub outputs: Vec<Id>,
    /// In a scan, the ports of each input that is an output of the step before, and of that output.
    pub carries: Option<Vec<(usize, usize)>>,
    /// Its kernels, for the layouts that it has met.
    #[cfg(any(feature = "_cuda", feature = "emulator"))]
    pub kernels: super::gpu::fused::Kernels,
}

impl Part {
    pub fn new(
        real: ElementType,
        nodes: Vec<Node>,
        ports: Vec<Port>,
        outputs: Vec<Id>,
        carries: Option<Vec<(usize, usize)>>,
    ) -> Self {
        Self {
            real,
            nodes,
            ports,
            outputs,
            carries,
            #[cfg(any(feature = "_cuda", feature = "emulator"))]
            kernels: Default::default(),
        }
    }

    pub fn input_count(&self) -> usize {
        self.ports.len() - self.outputs.len()
    }

    /// The ports to which a node is written.
    pub fn ports_of(&self, id: Id) -> impl Iterator<Item = usize> {
        let ports = self.outputs.iter().zip(self.input_count()..);
        ports.filter(move |&(&output, _)| output == id).map(|(_, port)| port)
    }

    pub fn carries(&self) -> &[(usize, usize)] {
        self.carries.as_deref().unwrap_or_default()
    }
}

/// Where the matrices of a port are. Strides count elements.
#[derive(Clone, Debug)]
pub struct Operand {
    /// The first element of the first item, at the first step.
    pub address: usize,
    /// Between rows, and between columns.
    pub strides: [isize; 2],
    /// Along each axis of the batch.
    pub batch: BatchAxes<isize>,
    /// From one step of a scan to the next.
    pub time: isize,
}

impl Operand {
    /// For a batch of one axis. A single matrix serves every item.
    pub(crate) fn of(Region { address, shape, strides, .. }: Region) -> Self {
        let batch = [if shape.count == 1 { 0 } else { strides.matrix }].into_iter().collect();
        let strides = [(shape.rows, strides.row), (shape.columns, strides.column)]
            .map(|(n, stride)| if n == 1 { 0 } else { stride });
        Self { address, strides, batch, time: 0 }
    }

    pub(crate) fn advanced(&self, elements: isize, element: ElementType) -> Self {
        let address = self.address.wrapping_add_signed(elements.wrapping_mul(element.bytes() as isize));
        Self { address, ..self.clone() }
    }

    pub(crate) fn view(&self, map: Affine, element: ElementType) -> Self {
        let (offset, strides) = map.in_memory(self.strides);
        Self { strides, ..self.advanced(offset, element) }
    }

    /// The stride that leads from each item of a `batch` to the next, if one does.
    pub(crate) fn item_stride(&self, batch: &[usize]) -> Option<isize> {
        even_stride(batch, &self.batch)
    }

    /// The matrices of a `batch` in which they are evenly spaced.
    pub(crate) fn region(
        &self,
        batch: &[usize],
        Port { extents: [rows, columns], element }: Port,
    ) -> Option<Region> {
        let shape = Shape::new(batch.iter().product(), rows, columns);
        let strides = Strides::new(self.item_stride(batch)?, self.strides[0], self.strides[1]);
        Some(Region { strides, ..Region::row_major(self.address, element.format(), shape) })
    }

    /// Row-major matrices without gaps.
    pub fn dense(address: usize, batch: &[usize], [rows, columns]: Extents) -> Self {
        let stride = |axis| (rows * columns * batch[axis + 1..].iter().product::<usize>()) as isize;
        Self {
            address,
            strides: [columns as isize, 1],
            batch: (0..batch.len()).map(stride).collect(),
            time: 0,
        }
    }
}

/// A part and its operands.
///
/// It is *valid* if it has items and steps, every operand is live memory of the queue, and each output has distinct
/// elements and is disjoint from everything else, but for being equal to the input that it is carried to.
#[derive(Clone, Copy)]
pub(crate) struct PartJob<'a> {
    pub part: &'a Arc<Part>,
    pub batch: &'a [usize],
    pub steps: usize,
    pub operands: &'a [Operand],
}

impl PartJob<'_> {
    pub fn count(&self) -> usize {
        self.batch.iter().product()
    }
}
