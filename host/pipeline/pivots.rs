//! LU factors through a pipeline, whose pivots are no [`Element`]s.

use super::{OPERATION, Pipeline, typed};
use crate::base::checks::check_len;
use crate::base::element::ElementType;
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{BatchMut, BatchRef, Device, Element, Pivots, Result, Shape, Status};

impl Pipeline {
    /// [`run`](Self::run), where `work` also gets its chunk of `pivots`, to read or to write.
    ///
    /// `pivots` has equally many for each matrix. A device holds one more copy of a chunk's, outside the limit.
    ///
    /// ```
    /// use warpmat::{BatchMut, BatchRef, Device, Factor, LuRef, Pipeline, Shape};
    ///
    /// let (host, mut pipeline) = (Device::cpu(), Pipeline::new(&[Device::auto()?], 256 << 20)?);
    /// let (square, column) = (Shape::new(1000, 2, 2), Shape::new(1000, 2, 1));
    /// let (mut a, mut b) = ([0.0f32, 2.0, 4.0, 1.0].repeat(1000), [6.0f32, 7.0].repeat(1000));
    /// let (mut pivots, mut status) = (vec![0; 2000], vec![0; 1000]);
    ///
    /// let factors = [BatchMut::from_slice(&host, &mut a, square)?];
    /// let none: [BatchRef<f32>; 0] = [];
    /// pipeline.run_with_pivots(none, factors, &mut pivots, Some(&mut status), |device, [], [a], pivots, status| {
    ///     device.lu_in_place(a, pivots, status)
    /// })?;
    ///
    /// let factors = [BatchRef::from_slice(&host, &a, square)?];
    /// let sides = [BatchMut::from_slice(&host, &mut b, column)?];
    /// pipeline.run_with_pivots(factors, sides, &mut pivots, Some(&mut status), |_, [lu], [b], pivots, status| {
    ///     LuRef::new(lu, pivots).solve_in_place(b, status)
    /// })?;
    /// assert_eq!(b, [1.0, 3.0].repeat(1000));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn run_with_pivots<T: Element, U: Element, const I: usize, const O: usize, W>(
        &mut self,
        inputs: [BatchRef<'_, T>; I],
        outputs: [BatchMut<'_, U>; O],
        pivots: &mut [i32],
        status: Option<&mut [i32]>,
        work: W,
    ) -> Result<()>
    where
        W: for<'p> Fn(
                &'p Device,
                [BatchRef<'p, T>; I],
                [BatchMut<'p, U>; O],
                &mut Pivots,
                &mut Status,
            ) -> Result<()>
            + Sync,
    {
        let host = Device::cpu();
        let (mut inputs, mut outputs) =
            (Vec::from(inputs.map(Input::from)), Vec::from(outputs.map(Output::from)));
        let count = inputs
            .iter()
            .chain(outputs.iter().map(|output| &output.0))
            .next()
            .map_or(0, |view| view.shape().count);
        let shape = Shape::new(count, 1, pivots.len().div_ceil(count.max(1)));
        check_len(OPERATION, "pivots", shape.len(), pivots.len())?;
        // As both input and output. One worker reads a chunk and then writes it.
        let pivots = Output::from_bytes(&host, bytemuck::cast_slice_mut(pivots), ElementType::I32, shape)?;
        inputs.push(pivots.0);
        outputs.push(pivots);

        self.run_untyped(&inputs, &mut outputs, status, |device, inputs, outputs, status| {
            // `work` could keep what it is lent, so that must own its memory.
            let mut own = Pivots::allocate(device, OPERATION, inputs[I].shape())?;
            copy_bits(device, inputs[I], own.output().0)?;
            let (typed_inputs, typed_outputs) = typed(device, inputs, outputs);
            work(device, typed_inputs, typed_outputs, &mut own, status)?;
            copy_bits(device, own.input(), outputs[O].0)
        })
    }
}

fn copy_bits(device: &Device, source: Input<'_>, target: Input<'_>) -> Result<()> {
    let element = ElementType::F32;
    device.run(Task::Copy, &[Input { element, ..source }], &[Output(Input { element, ..target })], None)
}
