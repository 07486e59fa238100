//! A program with typed operands, and its status.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::AnyProgram;
use super::expr::{Expr, Tape};
use crate::backend::Operand;
use crate::base::checks::{check_len, check_shape};
use crate::base::element::ElementType;
use crate::base::graph::{Builder, Failure, Port};
use crate::base::region::Region;
use crate::data::view::{Input, Output};
use crate::ops::run::Call;
use crate::{Batch, BatchMut, BatchRef, Device, Error, Outcome, RealOrComplex, Result, Shape, Status};

/// A chain of steps on small matrices, with `I` inputs and `O` outputs, which runs as one kernel.
///
/// It is built once, from [`Expr`]s, and runs on any device and for any number of items. A GPU compiles it at its
/// first call, in about a second. Steps that cannot be fused run as separate calls between fused parts, and
/// [`Device::explain`] says which.
///
/// ```
/// # use warpmat::{Device, Program, Shape};
/// // The Schur complement D - B A⁻¹ Bᵀ, of inputs with these rows and columns.
/// let schur = Program::new([(2, 2), (1, 2), (1, 1)], |[a, b, d]| [d - b * a.solve(b.transposed())])?;
///
/// let device = Device::auto()?;
/// let a = device.upload(&[2.0f32, 0.0, 0.0, 4.0, 1.0, 0.0, 0.0, 1.0], Shape::new(2, 2, 2))?;
/// let b = device.upload(&[2.0, 4.0], Shape::new(1, 1, 2))?;   // one matrix serves all items
/// let d = device.upload(&[7.0, 30.0], Shape::new(2, 1, 1))?;
/// let [s] = schur.run(&device, [a.view(), b.view(), d.view()])?.check()?;
/// assert_eq!(s.to_vec()?, [1.0, 10.0]);
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program<T, const I: usize, const O: usize> {
    program: Arc<AnyProgram>,
    element: PhantomData<T>,
}

impl<T: RealOrComplex, const I: usize, const O: usize> Program<T, I, O> {
    /// Calls `build` once, on inputs with these rows and columns.
    ///
    /// A step whose operands do not fit gives [`Error::BadStep`]. A program has at most 4096 operations, and 32
    /// inputs and outputs together.
    #[track_caller]
    pub fn new(
        inputs: [(usize, usize); I],
        build: impl for<'a> FnOnce([Expr<'a>; I]) -> [Expr<'a>; O],
    ) -> Result<Self> {
        let element = ElementType::of::<T>();
        let tape = Tape { element, builder: RefCell::new(Builder::new(element)) };
        let here = Location::caller();
        let input = |(rows, columns)| {
            tape.record(here, |builder| builder.input(Port { extents: [rows, columns], element }))
        };
        for output in build(inputs.map(input)) {
            tape.record(here, |builder| builder.output(output.value, element).map(|()| output.value));
        }
        Ok(Self {
            program: Arc::new(AnyProgram::new(tape.builder.into_inner()?, None)?),
            element: PhantomData,
        })
    }

    /// Runs it into new batches. Each input has a matrix for every item, or one for all.
    pub fn run(
        &self,
        device: &Device,
        inputs: [BatchRef<'_, T>; I],
    ) -> Result<Outcome<[Batch<T>; O], ProgramStatus>> {
        let count = inputs.iter().map(|input| input.shape().count).find(|&count| count != 1).unwrap_or(1);
        let allocate = |Port { extents: [rows, columns], .. }| {
            Batch::allocate(device, "program", Shape::new(count, rows, columns))
        };
        let batches = self.program.outputs().take(O).map(allocate).collect::<Result<Vec<_>>>()?;
        let mut batches: [_; O] = batches.try_into().expect("there is one for each output");
        let mut status = self.unwritten_status(device, count)?;
        self.run_into(device, inputs, batches.each_mut().map(Batch::view_mut), &mut status)?;
        Ok(Outcome::new(batches, status))
    }

    /// A C++ header with the function `name`, which computes one item in the CUDA thread that calls it.
    ///
    /// The function takes a pointer to each row-major input and output, and gives the [`Status`] of its first failed
    /// step. This needs no GPU, and none of the CUDA features. A `name` that C++ would refuse gives
    /// [`Error::Unsupported`], and so does a program that does not fit one thread.
    ///
    /// ```
    /// let solve = warpmat::Program::<f32, 2, 1>::new([(6, 6), (6, 1)], |[a, b]| [a.solve(b)])?;
    /// assert!(solve.export("solve6")?.contains("int solve6(const float* in0, const float* in1, float* out0"));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn export(&self, name: &str) -> Result<String> {
        self.program.export(name)
    }

    /// A status for `count` items, none of them failed, for [`run_into`](Self::run_into) to overwrite.
    pub fn status(&self, device: &Device, count: usize) -> Result<ProgramStatus> {
        let status = self.unwritten_status(device, count)?;
        status.codes.buffer.zero().map(|()| status)
    }

    fn unwritten_status(&self, device: &Device, count: usize) -> Result<ProgramStatus> {
        let codes = Status::allocate(device, "program", if self.program.has_status() { count } else { 0 })?;
        Ok(ProgramStatus { program: self.program.clone(), codes, count })
    }

    /// [`run`](Self::run), into your memory. It never waits, and a program of one part allocates nothing.
    pub fn run_into(
        &self,
        device: &Device,
        inputs: [BatchRef<'_, T>; I],
        outputs: [BatchMut<'_, T>; O],
        status: &mut ProgramStatus,
    ) -> Result<()> {
        let (program, count) =
            (&*self.program, outputs.first().map_or(status.count, |output| output.shape().count));
        check_len("program", "status", count, status.count)?;
        let (inputs, outputs) = (inputs.map(Input::full), outputs.map(|output| Output::full(output).0));
        let (mut call, mut regions) = (Call::new(device, "program"), SmallVec::<[Region; 16]>::new());
        let ports = program.inputs().iter().copied().chain(program.outputs());
        for (index, (view, Port { extents: [rows, columns], .. })) in
            inputs.iter().chain(&outputs).zip(ports).enumerate()
        {
            let (name, is_shared) =
                if index < I { ("input", view.shape().count == 1) } else { ("output", false) };
            check_shape(
                "program",
                name,
                Shape::new(if is_shared { 1 } else { count }, rows, columns),
                view.shape(),
            )?;
            if view.region.conjugated {
                return Err(Error::Unsupported { operation: "program", what: "a conjugated view".into() });
            }
            if index < I {
                call.reads(name, view)?
            } else {
                call.writes(name, view)?
            }
            regions.push(view.region);
        }
        if !Arc::ptr_eq(&self.program, &status.program) {
            return Err(Error::Unsupported {
                operation: "program",
                what: "the status of another program".into(),
            });
        }
        if program.has_status() {
            call.writes("status", &call.status(&status.codes, count)?)?;
            regions.push(status.codes.region());
        }
        if count == 0 {
            return Ok(());
        }
        inputs.iter().try_for_each(|input| input.device.before_reading(&input.region))?;
        outputs.iter().try_for_each(|output| output.device.before_overwriting(&output.region))?;
        let (operands, batch) =
            (regions.into_iter().map(Operand::of).collect::<SmallVec<[_; 16]>>(), [count]);
        let prepared = program.prepare(device, &batch, 1, &operands)?;
        // SAFETY: each view is borrowed and has been checked against its port, and the workspace is that large.
        device.in_workspace("program", prepared.workspace_size(), |workspace| unsafe {
            prepared.run(workspace)
        })
    }
}

/// For each item of a [`Program`], its first step that failed. It is on the device.
///
/// That step's results are NaN, and so is all that is computed from them. Other items are unharmed.
pub struct ProgramStatus {
    program: Arc<AnyProgram>,
    /// Empty if no step can fail.
    codes: Status,
    count: usize,
}

impl ProgramStatus {
    /// Waits, and gives each item's failure.
    pub fn to_vec(&self) -> Result<Vec<Option<Failure>>> {
        let mut failures: Vec<_> = self.codes.to_vec()?.into_iter().map(Failure::decode).collect();
        failures.resize(self.count, None);
        Ok(failures)
    }

    /// Waits, and gives [`Error::StepFailed`] if any item failed.
    pub fn check(&self) -> Result<()> {
        self.codes.buffer.device().synchronize()?;
        self.program.check(&self.codes.to_vec()?)
    }
}

impl fmt::Debug for ProgramStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ProgramStatus({}) on {}", self.count, self.codes.buffer.device().kind())
    }
}

impl<B> Outcome<B, ProgramStatus> {
    /// Waits, and gives the results, or [`Error::StepFailed`] if any item failed.
    pub fn check(self) -> Result<B> {
        let (results, status) = self.into_parts();
        status.check().map(|()| results)
    }
}
