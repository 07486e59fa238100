//! Runs any task: validates its operands against its description, and hands them to the back end.

use smallvec::SmallVec;

use crate::backend::Job;
use crate::base::checks::{check_len, check_shape};
use crate::base::description::{Description, Holds, Parameter, Sizes, StatusUse};
use crate::base::element::ElementType;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Device, Error, Result, Status};

/// A list of operands. The usual ones fit without an allocation.
pub(super) type Operands<T> = SmallVec<[T; 6]>;

impl Device {
    /// The `_into` form. A status that the task writes must be the caller's alone.
    pub(crate) fn run(
        &self,
        task: Task,
        inputs: &[Input<'_>],
        outputs: &[Output<'_>],
        status: Option<&Status>,
    ) -> Result<()> {
        self.validate(task, inputs, outputs, status, None)?.run()
    }

    /// The `_in_place` form. The first output starts as the input that it replaces, which `inputs` lacks.
    pub(crate) fn run_in_place(
        &self,
        task: Task,
        inputs: &[Input<'_>],
        outputs: &[Output<'_>],
        status: Option<&Status>,
    ) -> Result<()> {
        self.validate_in_place(task, inputs, outputs, status)?.run()
    }

    /// [`run_in_place`](Self::run_in_place), to be run later.
    pub(super) fn validate_in_place<'a>(
        &'a self,
        task: Task,
        inputs: &[Input<'_>],
        outputs: &[Output<'_>],
        status: Option<&'a Status>,
    ) -> Result<Validated<'a>> {
        let description = task.description();
        let Some(replaced) = description.overwrites else {
            return Err(Error::Unsupported { operation: description.name, what: "working in place".into() });
        };
        description.check_operand_count("inputs", description.inputs.len() - 1, inputs.len())?;
        description.check_operand_count("outputs", description.outputs.len(), outputs.len())?;
        let mut inputs = Operands::from_slice(inputs);
        inputs.insert(replaced, outputs[0].0);
        self.validate(task, &inputs, outputs, status, Some(replaced))
    }

    fn validate<'a>(
        &'a self,
        task: Task,
        inputs: &[Input<'_>],
        outputs: &[Output<'_>],
        status: Option<&'a Status>,
        replaced: Option<usize>,
    ) -> Result<Validated<'a>> {
        let description = task.description();
        let sizes = match (inputs, description.inputs) {
            ([], []) => description.sizes_of_outputs(outputs)?,
            _ => description.sizes(inputs.iter().map(Input::shape))?,
        };
        description.check_operand_count("outputs", description.outputs.len(), outputs.len())?;
        if !task.can_do_without_status() {
            let has_status = description.status != StatusUse::Absent;
            description.check_operand_count("statuses", has_status.into(), status.iter().len())?;
        }

        let element = inputs.first().unwrap_or_else(|| &outputs[0].0).element;
        let mut call = Call::new(self, description.name);
        let mut regions = Operands::new();
        for (index, (parameter, input)) in description.inputs.iter().zip(inputs).enumerate() {
            regions.push(description.region_of(parameter, element, sizes, input)?);
            if replaced != Some(index) {
                call.reads(parameter.name, input)?;
            }
        }
        if let Some(status) = status.filter(|_| description.status == StatusUse::Read) {
            call.reads("status", &call.status(status, sizes.count)?)?;
        }
        for (index, (parameter, Output(output))) in description.outputs.iter().zip(outputs).enumerate() {
            let name =
                replaced.filter(|_| index == 0).map_or(parameter, |input| &description.inputs[input]).name;
            regions.push(description.region_of(parameter, element, sizes, output)?);
            call.writes(name, output)?;
        }
        let written_status = status.filter(|_| description.status == StatusUse::Written);
        if let Some(status) = written_status {
            call.writes("status", &call.status(status, sizes.count)?)?;
        }
        #[cfg(feature = "decompositions")]
        if let Task::Decomposition(decomposition) = task {
            decomposition.check_options()?;
        }
        let task = super::matmul::resolve_options(task, &regions)?;
        inputs.iter().try_for_each(|input| input.device.before_reading(&input.region))?;
        outputs.iter().try_for_each(|Output(output)| match task.reads_its_outputs() {
            true => output.device.before_reading(&output.region),
            false => output.device.before_overwriting(&output.region),
        })?;
        Ok(Validated { device: self, task, sizes, regions, status })
    }

    /// Runs `job` in the workspace that it needs.
    ///
    /// # Safety
    ///
    /// `job` must be valid.
    pub(super) unsafe fn submit(&self, name: &'static str, job: &Job<'_>) -> Result<()> {
        self.announce(|| self.plan_of(name, job))?;
        // SAFETY: the caller vouches for the job.
        unsafe { self.run_in_workspace(name, job) }
    }
}

/// A call whose operands fit its description. They must stay borrowed until it has run.
#[must_use]
pub(super) struct Validated<'a> {
    device: &'a Device,
    task: Task,
    sizes: Sizes,
    regions: Operands<Region>,
    status: Option<&'a Status>,
}

impl Validated<'_> {
    pub fn run(self) -> Result<()> {
        let Self { device, task, sizes, regions, status } = self;
        let description = task.description();
        let written_status = status.filter(|_| description.status == StatusUse::Written);
        let results = || description.outputs.iter().zip(&regions[description.inputs.len()..]);
        #[cfg(feature = "decompositions")]
        if let (Task::Decomposition(decomposition), true) = (task, regions[0].shape.is_empty()) {
            // SAFETY: these are its validated outputs.
            unsafe { device.decompose_nothing(decomposition, results().map(|(_, &region)| region))? };
            return written_status.map_or(Ok(()), |status| status.buffer.zero());
        }
        let is_constant = |(output, region): (&Parameter, &Region)| {
            region.shape.is_empty() || !output.of_nothing.is_empty()
        };
        let has_no_result = written_status.is_none() && results().all(|(_, region)| region.shape.is_empty());
        if has_no_result || regions[0].shape.is_empty() && results().all(is_constant) {
            for (output, region) in results().filter(|(_, region)| !region.shape.is_empty()) {
                for (j, &value) in output.of_nothing.iter().enumerate() {
                    // SAFETY: the region is a validated output, with an element for each value.
                    unsafe { device.backend.fill(region.block(0..1, j..j + 1), value)? };
                }
            }
            return written_status.map_or(Ok(()), |status| status.buffer.zero());
        }
        let status = status.map_or(0, |status| status.buffer.address());
        // SAFETY: every operand has been validated against the description, and the task has work.
        unsafe {
            device.submit(description.name, &Job { task, sizes, operands: &regions, status, places: 0 })
        }
    }
}

impl Description {
    fn sizes_of_outputs(&self, outputs: &[Output<'_>]) -> Result<Sizes> {
        self.check_operand_count("outputs", self.outputs.len(), outputs.len())?;
        Self { inputs: self.outputs, ..*self }.sizes(outputs.iter().map(|output| output.0.shape()))
    }

    /// What a back end sees of `view`, if it has the type and the shape of `parameter`.
    fn region_of(
        &self,
        parameter: &Parameter,
        element: ElementType,
        sizes: Sizes,
        view: &Input<'_>,
    ) -> Result<Region> {
        let may_differ = match parameter.holds {
            Holds::Elements | Holds::Real | Holds::Indices => false,
            #[cfg(feature = "complex")]
            Holds::Complex => false,
            Holds::ElementsOrWidened => view.element == element.widened(),
            Holds::AnyElements => {
                self.types.contains(&view.element) && view.element.is_complex() >= element.is_complex()
            }
        };
        if !self.types.contains(&element) || view.element != parameter.element(element) && !may_differ {
            let beside = if view.element == element { String::new() } else { format!(", beside {element},") };
            let what = format!("`{}` of type {}{beside}", parameter.name, view.element);
            return Err(Error::Unsupported { operation: self.name, what });
        }
        let found = parameter.unpacked(self.name, view.shape())?;
        check_shape(self.name, parameter.name, parameter.full_shape(sizes), found)?;
        Ok(if parameter.packed { view.region.as_packed(found.rows) } else { view.region })
    }
}

/// Checks one call's operands in turn, each against the device and those before it.
pub(super) struct Call<'a> {
    device: &'a Device,
    operation: &'static str,
    seen: Operands<(&'static str, Region)>,
}

impl<'a> Call<'a> {
    pub fn new(device: &'a Device, operation: &'static str) -> Self {
        Self { device, operation, seen: Operands::new() }
    }

    /// Inputs come before outputs.
    pub fn reads(&mut self, name: &'static str, view: &Input<'_>) -> Result<()> {
        self.device.check_owns(self.operation, name, view.device)?;
        self.seen.push((name, view.region));
        Ok(())
    }

    pub fn writes(&mut self, name: &'static str, view: &Input<'_>) -> Result<()> {
        let clash = self.seen.iter().find(|(_, other)| other.overlaps(&view.region)).map(|&(other, _)| other);
        self.reads(name, view)?;
        clash.map_or(Ok(()), |other| {
            Err(Error::Overlap { operation: self.operation, operand: name, other: format!("`{other}`") })
        })
    }

    /// `status` as an operand, if it has `count` values.
    pub fn status<'s>(&self, status: &'s Status, count: usize) -> Result<Input<'s>> {
        check_len(self.operation, "status", count, status.count())?;
        Ok(Input { device: status.buffer.device(), region: status.region(), element: ElementType::I32 })
    }
}
