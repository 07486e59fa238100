//! Random programs, on random batches in random layouts.

use fastrand::Rng;
use warpmat::untyped::{AnyBatch, AnyProgram, ElementType, Operand, Port, Scan};
use warpmat::{Device, Error, Shape};

use super::model::{Model, download, upload};
use crate::harness::{Rig, each};
use crate::reference::Verdict;

on_every_device!(programs_agree_with_separate_calls, long_programs_agree_too, scans_agree_with_loops);

/// A GPU compiles each program, which takes far longer than the emulator takes to run it.
fn for_programs(rig: &Rig, thinning: u64, property: impl Fn(u64) -> Verdict) {
    let count = rig.by_effort(20u64, 128, if rig.is_cpu() { 512 } else { 48 }).div_ceil(thinning);
    each((0..count).map(|case| rig.seed() << 32 | case), property);
}

fn programs_agree_with_separate_calls(rig: &Rig) {
    for_programs(rig, 1, |seed| check(rig, seed, 5, false));
}

/// These are cut into several kernels.
fn long_programs_agree_too(rig: &Rig) {
    for_programs(rig, 24, |seed| check(rig, seed, 80, false));
}

fn scans_agree_with_loops(rig: &Rig) {
    for_programs(rig, 1, |seed| check(rig, !seed, 3, true));
}

/// What stands in the gaps of every array.
const GUARD: f64 = -77.0;

/// An operand, with the axes of time, of the batch and of a matrix.
struct Array {
    memory: AnyBatch,
    /// Where each element lies, in row-major order.
    places: Vec<usize>,
    operand: Operand,
}

impl Array {
    fn new(
        device: &Device,
        rng: &mut Rng,
        steps: usize,
        batch: &[usize],
        port: Port,
        is_input: bool,
    ) -> Self {
        let extents = [&[steps], batch, &port.extents].concat();
        let (rank, kind) =
            (extents.len(), if port.element == ElementType::I32 { 9 } else { rng.usize(..10) });
        let (mut order, mut strides, mut first) = ((0..rank).rev().collect::<Vec<_>>(), vec![0; rank], 0);
        match kind {
            0 | 1 => order.swap(0, 1),
            2 | 3 => rng.shuffle(&mut order),
            _ => {}
        }
        let mut len = 1;
        for axis in order {
            let of_batch = (1..=batch.len()).contains(&axis);
            let is_repeated =
                is_input && (of_batch && matches!(kind, 1 | 4) || kind == 3 && rng.usize(..3) == 0);
            if is_repeated || axis == 0 && steps == 1 {
                continue;
            }
            strides[axis] = if kind == 2 && rng.bool() { -(len as isize) } else { len as isize };
            first += if strides[axis] < 0 { len * (extents[axis] - 1) } else { 0 };
            len *= extents[axis] + usize::from(matches!(kind, 2 | 5) && rng.bool());
        }
        let margin = if rng.usize(..4) == 0 { rng.usize(1..4) } else { 0 };
        let places = extents.iter().zip(&strides).fold(vec![margin + first], |places, (&extent, &stride)| {
            let along = |&place: &usize| {
                (0..extent as isize).map(move |index| place.wrapping_add_signed(index * stride))
            };
            places.iter().flat_map(along).collect()
        });
        let mut memory = AnyBatch::zeros(device, port.element, Shape::new(1, 1, margin + len)).unwrap();
        upload(&mut memory, &vec![GUARD; margin + len]);
        let operand = Operand {
            address: memory.address() + (margin + first) * port.element.bytes(),
            strides: [strides[rank - 2], strides[rank - 1]],
            batch: strides[1..rank - 2].iter().copied().collect(),
            time: strides[0],
        };
        Self { memory, places, operand }
    }

    fn set(&mut self, mut value: impl FnMut() -> f64) {
        let mut all = download(&self.memory);
        self.places.iter().for_each(|&place| all[place] = value());
        upload(&mut self.memory, &all);
    }

    /// Its elements, if nothing between them has been touched.
    fn get(&self) -> Result<Vec<f64>, String> {
        let mut all = download(&self.memory);
        let values = self.places.iter().map(|&place| all[place]).collect();
        self.places.iter().for_each(|&place| all[place] = GUARD);
        all.iter().all(|&gap| gap == GUARD).then_some(values).ok_or_else(|| "a gap was written".into())
    }
}

fn check(rig: &Rig, seed: u64, len: usize, is_scan: bool) -> Verdict {
    let (device, rng) = (&rig.device, &mut Rng::with_seed(seed));
    let states = if is_scan { rng.usize(..3) } else { 0 };
    let model =
        Model::draw(&mut rng.fork(), rng.choice([ElementType::F32, ElementType::F64]).unwrap(), states, len);
    let scan = is_scan.then(|| Scan { states, sequences: rng.usize(..=model.inputs.len() - states) });
    let program = AnyProgram::new(model.build().unwrap(), scan).unwrap();

    let (steps, sequences) =
        (if is_scan { rng.usize(1..5) } else { 1 }, states..states + scan.unwrap_or_default().sequences);
    let largest = model.steps.iter().map(|(_, [rows, columns])| rows * columns).max().unwrap();
    let most = (rig.by_effort(600, 1200, 8000) / largest).clamp(3, 700);
    let mut batch: Vec<_> = (0..rng.usize(..3)).map(|_| rng.usize(1..4)).collect();
    batch.push(rng.usize(1..=most.div_ceil(batch.iter().product())));
    let count = batch.iter().product::<usize>();

    let (mut arrays, inputs) = (Vec::new(), model.inputs.len());
    for (index, &port) in program.inputs().iter().enumerate() {
        let mut array =
            Array::new(device, rng, if sequences.contains(&index) { steps } else { 1 }, &batch, port, true);
        let odds = if rng.usize(..6) == 0 { array.places.len() } else { usize::MAX };
        array.set(|| if rng.usize(..odds) == 0 { f64::NAN } else { 2.0 * rng.f64() - 1.0 });
        arrays.push(array);
    }
    for (index, port) in program.outputs().enumerate() {
        let has_time = (states..model.outputs.len()).contains(&index);
        arrays.push(Array::new(device, rng, if has_time { steps } else { 1 }, &batch, port, false));
    }
    let operands: Vec<_> = arrays.iter().map(|array| array.operand.clone()).collect();
    let prepared = program.prepare(device, &batch, steps, &operands).unwrap();
    let workspace =
        AnyBatch::zeros(device, ElementType::I32, Shape::new(1, 1, prepared.workspace_size() / 4)).unwrap();
    // SAFETY: the arrays have the ports' shapes, and nothing overlaps.
    let plans =
        device.explain(|| unsafe { prepared.run(workspace.address()) }.and_then(|()| device.synchronize()));
    let context = |fault: String| {
        format!("{fault}\nfor {batch:?} and {steps} steps of {model:?}\n{operands:?}\n{plans:#?}")
    };
    plans.as_ref().map_err(|error| context(error.to_string()))?;
    let found = arrays.iter().map(Array::get).collect::<Result<Vec<_>, _>>().map_err(context)?;

    let (mut expected, mut failures) = (vec![Vec::new(); model.outputs.len()], vec![None; count]);
    for step in 0..steps {
        let input = |index: usize| match &found[index] {
            _ if index < states && step > 0 => expected[index].clone(),
            all if sequences.contains(&index) => all.chunks(all.len() / steps).nth(step).unwrap().to_vec(),
            all => all.clone(),
        };
        let values = model.evaluate(device, &(0..inputs).map(input).collect::<Vec<_>>(), &mut failures);
        expected[..states].fill(Vec::new());
        expected.iter_mut().zip(&model.outputs).for_each(|(all, &output)| all.extend(&values[output]));
    }
    // The model rounds as a fused kernel does, but a separate product can add in another order.
    let tolerance = if model.element == ElementType::F32 { 1e-4 } else { 1e-12 };
    for (output, (found, expected)) in found[inputs..].iter().zip(&expected).enumerate() {
        let scale = expected.iter().fold(1.0, |most, x| x.abs().max(most));
        let agrees =
            |(x, y): (&f64, &f64)| x == y || (x - y).abs() <= tolerance * scale || x.is_nan() && y.is_nan();
        if let Some(index) = found.iter().zip(expected).position(|pair| !agrees(pair)) {
            return Err(context(format!(
                "element {index} of output {output} is {}, not {}",
                found[index], expected[index]
            )));
        }
    }
    for (item, failure) in failures.iter().enumerate().filter(|_| program.has_status()) {
        let step = match program.check(&[found[found.len() - 1][item] as i32]) {
            Err(Error::StepFailed { step, .. }) => Some(step),
            _ => None,
        };
        if step != failure.map(|id| format!("step {id}")) {
            return Err(context(format!("item {item} failed in {step:?}, not in {failure:?}")));
        }
    }
    Ok(())
}
