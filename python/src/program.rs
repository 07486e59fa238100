//! A traced function: its text, the program that this describes, and a call of that on arrays.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use lru::LruCache;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warpmat::Error;
use warpmat::untyped::{
    Affine, AnyProgram, Axes, BatchAxes, Builder, ElementType, MOST_BATCH_AXES, Operand, Port, Scan, Value,
    broadcast_axes,
};

use crate::call::read_status;
use crate::error::exception;
use crate::library::{Lender, Object};
use crate::task::{Options, find_task};

const MOST_PROGRAMS: NonZero<usize> = NonZero::new(256).unwrap();

/// By their text, as XLA has nothing else, and as a function that is traced again mostly gives the same.
static PROGRAMS: LazyLock<Mutex<LruCache<String, Arc<Traced>>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(MOST_PROGRAMS)));

pub struct Traced {
    pub program: AnyProgram,
    element: ElementType,
    /// Of each input and then each output, how many of an array's last axes one item takes.
    ranks: Vec<usize>,
    /// Whether it is a scan that goes from the last step to the first.
    is_reversed: bool,
}

/// What an array's axes say of a call.
pub struct Call {
    pub batch: Axes<usize>,
    pub steps: usize,
    /// Where the time axis is. JAX's `vmap` puts axes of the batch before it.
    front: usize,
}

impl Call {
    fn long_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.batch.len()).filter(|&axis| self.batch[axis] > 1)
    }
}

/// An array of any library.
pub struct Strided<'a> {
    pub pointer: *mut u8,
    pub element: Option<ElementType>,
    pub extents: &'a [usize],
    pub strides: &'a [isize],
}

fn refusal(what: impl ToString) -> Error {
    warpmat::untyped::unsupported("fuse", what.to_string())
}

impl Traced {
    pub fn of(text: &str) -> warpmat::Result<Arc<Self>> {
        let mut programs = PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner);
        programs.try_get_or_insert_ref(text, || Self::parse(text).map(Arc::new)).cloned()
    }

    /// The first line has the type, and a scan's counts and direction. Each other is a step, as `Trace` writes it.
    fn parse(text: &str) -> warpmat::Result<Self> {
        let (header, steps) = text.split_once('\n').unwrap_or_default();
        let (header, is_reversed) =
            header.strip_suffix(" reversed").map_or((header, false), |rest| (rest, true));
        let (name, counts) = header.split_once(' ').unwrap_or((header, ""));
        let element = if name == "float64" { ElementType::F64 } else { ElementType::F32 };
        let scan = counts.split_once(' ').and_then(|(states, sequences)| {
            Some(Scan { states: states.parse().ok()?, sequences: sequences.parse().ok()? })
        });
        let (mut builder, mut values, mut ranks) =
            (Builder::new(element)?, Vec::new(), [Vec::new(), Vec::new()]);
        for line in steps.lines() {
            let new = step(&mut builder, element, &values, &mut ranks, line);
            values.extend(new.ok_or_else(|| refusal(format!("the step `{line}`")))??);
        }
        Ok(Self { program: AnyProgram::new(builder, scan)?, element, ranks: ranks.concat(), is_reversed })
    }

    fn ports(&self) -> impl Iterator<Item = Port> {
        self.program.inputs().iter().copied().chain(self.program.outputs())
    }

    fn rank(&self, port: usize) -> usize {
        self.ranks.get(port).copied().unwrap_or(0)
    }

    fn has_time(&self, port: usize) -> bool {
        let (Some(Scan { states, sequences }), inputs) = (self.program.scan(), self.program.inputs().len())
        else {
            return false;
        };
        (states..states + sequences).contains(&port) || (inputs + states..self.ranks.len()).contains(&port)
    }

    /// An array's numbers for the axes of the batch, for time, and for the rows and the columns.
    fn split<T: Copy>(
        &self,
        port: usize,
        axes: &[T],
        front: usize,
        absent: T,
    ) -> Option<(Axes<T>, T, [T; 2])> {
        let (leading, own) = axes.split_at(axes.len().checked_sub(self.rank(port))?);
        let (mut leading, mut time) = (Axes::from_slice(leading), absent);
        if self.has_time(port) {
            time = (front < leading.len()).then(|| leading.remove(front))?;
        }
        Some((leading, time, [1, 0].map(|index| own.iter().nth_back(index).copied().unwrap_or(absent))))
    }

    /// For inputs with these extents.
    pub fn call<'a>(&self, inputs: impl Iterator<Item = &'a [usize]>, front: usize) -> warpmat::Result<Call> {
        let mut call = Call { batch: Axes::new(), steps: 1, front };
        for (port, extents) in inputs.enumerate() {
            let misfit = || refusal(format!("an array of shape {extents:?}"));
            let (leading, steps, _) = self.split(port, extents, front, call.steps).ok_or_else(misfit)?;
            if !leading.is_empty() && leading != call.batch {
                call.batch = broadcast_axes(&call.batch, &leading).ok_or_else(misfit)?.into();
            }
            call.steps = steps;
        }
        Ok(call)
    }

    /// The axes of the batch that count, and the operands that the `arrays` are, if one fits each port.
    pub fn operands<'a>(
        &self,
        call: &Call,
        arrays: impl Iterator<Item = Strided<'a>>,
    ) -> warpmat::Result<(BatchAxes<usize>, Vec<Operand>)> {
        if call.long_axes().count() > MOST_BATCH_AXES {
            return Err(refusal(format!("a batch of more than {MOST_BATCH_AXES} axes")));
        }
        let operands = self
            .ports()
            .zip(arrays)
            .enumerate()
            .map(|(index, (port, array))| self.operand(call, index, port, array));
        let operands =
            operands.collect::<Option<Vec<_>>>().filter(|operands| operands.len() == self.ports().count());
        let misfit = || refusal("an array that is not aligned, or not of the traced type and shape,");
        Ok((call.long_axes().map(|axis| call.batch[axis]).collect(), operands.ok_or_else(misfit)?))
    }

    fn operand(&self, call: &Call, index: usize, port: Port, array: Strided<'_>) -> Option<Operand> {
        let (leading, steps, own) = self.split(index, array.extents, call.front, 1)?;
        let (along, time, strides) = self.split(index, array.strides, call.front, 0)?;
        let (missing, is_input) =
            (call.batch.len().checked_sub(leading.len())?, index < self.program.inputs().len());
        let stride = |axis: usize| match axis.checked_sub(missing).map(|own| (leading[own], along[own])) {
            Some((extent, stride)) if extent == call.batch[axis] => Some(stride),
            None | Some((1, _)) => is_input.then_some(0),
            Some(_) => None,
        };
        let batch = call.long_axes().map(stride).collect::<Option<_>>()?;
        let address = array.pointer.expose_provenance();
        let fits = (array.element, own) == (Some(port.element), port.extents)
            && (steps == call.steps || !self.has_time(index));
        let (first, time) =
            if self.is_reversed { (time * (call.steps as isize - 1), -time) } else { (0, time) };
        (fits && address.is_multiple_of(port.element.bytes())).then_some(Operand {
            address: address.wrapping_add_signed(first * port.element.bytes() as isize),
            strides,
            batch,
            time,
        })
    }
}

fn numbers<T: std::str::FromStr>(words: &[&str]) -> Option<Vec<T>> {
    words.iter().map(|word| word.parse().ok()).collect()
}

/// The values that one line makes, or none if it is malformed.
fn step(
    builder: &mut Builder,
    element: ElementType,
    values: &[Value],
    [input_ranks, output_ranks]: &mut [Vec<usize>; 2],
    line: &str,
) -> Option<warpmat::Result<Vec<Value>>> {
    let all = |words| {
        numbers::<usize>(words)?
            .into_iter()
            .map(|number| values.get(number).copied())
            .collect::<Option<Vec<_>>>()
    };
    let one = |word: &str| values.get(word.parse::<usize>().ok()?).copied();
    let pair = |words| numbers(words)?.try_into().ok();
    let held = |holds| if holds == "indices" { ElementType::I32 } else { element };
    let value = match *line.split(' ').collect::<Vec<_>>() {
        ["input", rank, holds, ref extents @ ..] => {
            input_ranks.push(rank.parse().ok()?);
            builder.input(Port { extents: pair(extents)?, element: held(holds) })
        }
        ["fill", number, ref extents @ ..] => builder.fill(number.parse().ok()?, pair(extents)?),
        ["counting", n] => builder.counting(n.parse().ok()?),
        ["view", source, rows, columns, ref map @ ..] => {
            let &[origin, down, across] = numbers(map)?.as_chunks().0 else { return None };
            builder.view(one(source)?, Affine { origin, down, across }, pair(&[rows, columns])?)
        }
        ["concat", left, right] => builder.concat(one(left)?, one(right)?),
        ["matmul", a, b] => builder.product(one(a)?, one(b)?),
        ["call", name, ref rest @ ..] => {
            let (options, inputs) = rest.split_at(rest.iter().position(|&word| word == "of")?);
            let task = find_task(name, Options::from_numbers(&numbers(options)?)?)?;
            return Some(
                builder
                    .call(task, element, &all(&inputs[1..])?)
                    .map(|(outputs, status)| [outputs, vec![status]].concat()),
            );
        }
        ["check", status, ref name @ ..] => {
            return Some(builder.check(one(status)?, name.join(" ")).map(|()| Vec::new()));
        }
        ["output", value, rank, holds] => {
            output_ranks.push(rank.parse().ok()?);
            return Some(builder.output(one(value)?, held(holds)).map(|()| Vec::new()));
        }
        [function, ref operands @ ..] => builder.map(function.parse().ok()?, &all(operands)?),
        [] => return None,
    };
    Some(value.map(|value| vec![value]))
}

/// A traced function.
#[pyclass(frozen)]
pub struct Program(Arc<Traced>);

#[pymethods]
impl Program {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        Traced::of(text).map(Self).map_err(exception)
    }

    /// Gives the results, and then the status if a step is checked. The batch must not be empty.
    fn run<'py>(&self, library: &Object<'py>, objects: Vec<Object<'py>>) -> PyResult<Bound<'py, PyTuple>> {
        let (traced, py) = (&*self.0, library.py());
        let first = objects.first().ok_or_else(|| exception(refusal("a call with no array")))?;
        let lender = Lender::new("fuse", library, ("argument", first), &[traced.element])?;
        let others = objects.iter().zip(traced.program.inputs()).skip(1);
        let others = others.map(|(object, port)| lender.import("argument", object, port.element));
        let mut others = others.collect::<PyResult<Vec<_>>>()?;
        let extents = [&lender.first].into_iter().chain(&others).map(|array| &array.extents[..]);
        let (call, mut results) = (traced.call(extents, 0).map_err(exception)?, Vec::new());
        for (port, Port { extents, element }) in
            traced.ports().enumerate().skip(traced.program.inputs().len())
        {
            let time = traced.has_time(port).then_some(call.steps);
            let own = extents[2 - traced.rank(port)..].iter();
            let extents: Axes<_> = time.iter().chain(&call.batch).chain(own).copied().collect();
            let (object, array) = lender.allocate(&extents, element, false)?;
            results.push(object);
            others.push(array);
        }
        if call.steps > 0 && !call.batch.contains(&0) {
            let arrays = [&lender.first].into_iter().chain(&others);
            let arrays = arrays.map(|array| Strided {
                pointer: array.pointer,
                element: Some(array.element),
                extents: &array.extents,
                strides: &array.strides,
            });
            let (batch, operands) = traced.operands(&call, arrays).map_err(exception)?;
            let prepared =
                traced.program.prepare(&lender.device, &batch, call.steps, &operands).map_err(exception)?;
            let workspace = lender.workspace(prepared.workspace_size())?;
            let address = workspace.as_ref().map_or(0, |(_, address)| *address);
            // SAFETY: the operands fit their ports, and the results and the workspace are new. Their library frees
            // them all in the order of the stream.
            py.detach(|| unsafe { prepared.run(address) }).map_err(exception)?;
        }
        PyTuple::new(py, results)
    }

    /// Its C++ header.
    fn export(&self, name: &str) -> PyResult<String> {
        self.0.program.export(name).map_err(exception)
    }

    /// Waits, and raises if an item has failed. `status` must be one that [`run`](Self::run) gave.
    fn check(&self, library: &Object<'_>, status: &Object<'_>) -> PyResult<()> {
        self.0.program.check(&read_status(library, status, warpmat::Status::to_vec)?).map_err(exception)
    }
}
