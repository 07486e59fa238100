//! Compares a typed method with its task.

use std::array::from_fn;

use fastrand::Rng;
use warpmat::untyped::Task;
use warpmat::{BatchMut, BatchRef, Device, Result, Status};

use super::{Call, Form, Operand};
use crate::reference::Type;

/// A task on the CPU, in `f32`.
#[derive(Clone, Copy)]
pub struct Typed(Call);

/// A typed method, given its inputs, its outputs and a status.
pub trait Method<const I: usize, const O: usize>:
    for<'a> Fn(&'a Device, [BatchRef<'a, f32>; I], [BatchMut<'a, f32>; O], &mut Status) -> Result<()>
{
}

impl<F, const I: usize, const O: usize> Method<I, O> for F where
    F: for<'a> Fn(&'a Device, [BatchRef<'a, f32>; I], [BatchMut<'a, f32>; O], &mut Status) -> Result<()>
{
}

impl Typed {
    /// The order of the matrices.
    pub const N: usize = 3;

    pub fn new(task: Task) -> Self {
        Self(Call::new(task, Type::F32, Self::N))
    }

    /// `method` gets every input but the one that it overwrites.
    pub fn check_in_place<const I: usize, const O: usize>(self, method: impl Method<I, O>) {
        Self(Call { form: Form::InPlace, ..self.0 }).check(method);
    }

    /// Asserts that `method` writes the same bits, for one matrix that succeeds and one that does not.
    pub fn check<const I: usize, const O: usize>(self, method: impl Method<I, O>) {
        let (Self(call), device, rng) = (self, &Device::cpu(), &mut Rng::with_seed(0));
        let (suite, _) = crate::every_operation().find(|(_, op)| op.task == call.op.task).expect("a suite");
        let problems = [suite.benign(rng, call, 1).remove(0), suite.corrupted(rng, call)];
        let expected = call.run(device, &problems).unwrap();

        let mut inputs: Vec<_> =
            call.buffers(&problems).into_iter().map(|buffer| Operand::new(device, buffer)).collect();
        let mut outputs = inputs.split_off(call.op.input_count());
        if call.form == Form::InPlace {
            inputs.remove(call.op.task.description().overwrites.unwrap());
        }
        let mut status = Operand::new(device, call.status_buffer(&problems));
        let mut views = outputs.iter_mut().map(Operand::<f32>::view_mut);
        let (inputs, views) = (from_fn(|i| inputs[i].view()), from_fn(|_| views.next().unwrap()));
        status.with_status(|status| method(device, inputs, views, status)).unwrap();

        let outputs = outputs.iter().map(|output| output.download().unwrap()).collect();
        let found = call.answers(outputs, &status.download().unwrap()).unwrap();
        assert!(found.iter().zip(&expected).all(|(found, expected)| found.same_bits(expected)), "{call:?}");
    }
}
