//! A random program, and what its steps give one at a time.

use fastrand::Rng;
#[cfg(feature = "decompositions")]
use warpmat::untyped::Decomposition;
use warpmat::untyped::{self, Affine, AnyBatch, Builder, ElementType, Function, Port, Storage, Task, Value};
use warpmat::{Device, Diagonal, Shape, Side, Triangle};

type Extents = [usize; 2];

#[derive(Clone, Debug)]
pub enum Step {
    Input(usize),
    Fill(f64),
    View(usize, Affine),
    Concat(usize, usize),
    Map(Function, Vec<usize>),
    Product(usize, usize),
    /// One output of a call, which is checked if it is the first.
    Call(Task, Vec<usize>, usize),
}

/// Its values stay near 1, and its calls are well conditioned.
#[derive(Debug)]
pub struct Model {
    pub element: ElementType,
    pub steps: Vec<(Step, Extents)>,
    pub inputs: Vec<Extents>,
    pub outputs: Vec<usize>,
    sizes: [usize; 3],
}

const TRANSPOSE: Affine = Affine { origin: [0, 0], down: [0, 1], across: [1, 0] };

impl Model {
    /// Its first `states` outputs have the extents of its first inputs.
    pub fn draw(rng: &mut Rng, element: ElementType, states: usize, len: usize) -> Self {
        let largest = rng.choice([2, 4, 4, 6, 8, 8, 13, 16, 32, 40]).unwrap();
        let sizes = [largest, rng.usize(1..=largest), rng.usize(1..=largest.min(3))];
        let mut model = Self { element, steps: Vec::new(), inputs: Vec::new(), outputs: Vec::new(), sizes };
        for index in 0..states + rng.usize(1..=3) {
            model.inputs.push([model.size(rng), model.size(rng)]);
            model.push(Step::Input(index), model.inputs[index]);
        }
        (0..rng.usize(1..=len)).for_each(|_| _ = model.grow(rng));
        let last = model.steps.len() - 1;
        let mut outputs: Vec<_> = (0..states).map(|state| model.any(rng, model.inputs[state])).collect();
        // A state is kept bounded, and otherwise it would be a power of something.
        outputs.iter_mut().filter(|_| rng.bool()).for_each(|output| *output = model.damped(*output));
        outputs.extend([last].into_iter().chain((0..rng.usize(..3)).map(|_| rng.usize(..=last))));
        Self { outputs, ..model }
    }

    fn size(&self, rng: &mut Rng) -> usize {
        rng.choice(self.sizes).unwrap()
    }

    pub fn extents(&self, id: usize) -> Extents {
        self.steps[id].1
    }

    fn push(&mut self, step: Step, extents: Extents) -> usize {
        self.steps.push((step, extents));
        self.steps.len() - 1
    }

    fn map(&mut self, function: Function, operands: &[usize]) -> usize {
        let extents = [0, 1].map(|axis| operands.iter().map(|&id| self.extents(id)[axis]).max().unwrap());
        self.push(Step::Map(function, operands.to_vec()), extents)
    }

    fn with(&mut self, function: Function, operand: usize, number: f64) -> usize {
        let number = self.push(Step::Fill(number), [1, 1]);
        self.map(function, &[operand, number])
    }

    /// x / (1 + |x|).
    fn damped(&mut self, x: usize) -> usize {
        let size = self.map(Function::Abs, &[x]);
        let divisor = self.with(Function::Add, size, 1.0);
        self.map(Function::Divide, &[x, divisor])
    }

    fn product(&mut self, a: usize, b: usize) -> usize {
        let product = self.push(Step::Product(a, b), [self.extents(a)[0], self.extents(b)[1]]);
        self.with(Function::Multiply, product, 1.0 / (self.extents(a)[1] as f64).sqrt())
    }

    /// A recent value, or some view of one, with these extents.
    fn any(&mut self, rng: &mut Rng, extents: Extents) -> usize {
        for attempt in 0..24 {
            let id = self.steps.len() - 1 - rng.usize(..self.steps.len().min(4 + attempt));
            let (own, is_transposed) = (self.extents(id), rng.bool());
            if own == extents && !is_transposed {
                return id;
            }
            let mut map =
                if is_transposed { TRANSPOSE } else { Affine { down: [1, 0], across: [0, 1], ..TRANSPOSE } };
            let mut fits = !matches!(self.steps[id].0, Step::Fill(_));
            for (axis, step) in [&mut map.down, &mut map.across].into_iter().enumerate() {
                let (source, stride) =
                    (axis ^ usize::from(is_transposed), rng.choice([1, 1, 1, 1, 1, -1, 2, 0]).unwrap());
                let slack = own[source] as isize - 1 - (extents[axis] as isize - 1) * isize::abs(stride);
                fits &= slack >= 0;
                let first = if rng.bool() { 0 } else { rng.isize(0..=slack.max(0)) };
                (map.origin[source], step[source]) =
                    (if stride < 0 { own[source] as isize - 1 - first } else { first }, stride);
            }
            if fits {
                return self.push(Step::View(id, map), extents);
            }
        }
        self.push(Step::View(0, Affine { origin: [0, 0], down: [0, 0], across: [0, 0] }), extents)
    }

    fn grow(&mut self, rng: &mut Rng) -> usize {
        use Function::{Add, Equal, Less, LessEqual, Maximum, Minimum, Multiply, Negative, Subtract, Where};
        let [m, k, n] = [0; 3].map(|_| self.size(rng));
        let a = self.any(rng, [m, k]);
        let mut other = |model: &mut Self| {
            let extents = rng.choice([[m, k], [m, k], [1, k], [m, 1]]).unwrap();
            (model.any(rng, extents), rng.usize(..))
        };
        let ((b, choice), (c, _)) = (other(self), other(self));
        match choice % 10 {
            0 | 1 => self.map(rng.choice([Add, Subtract, Multiply, Minimum, Maximum]).unwrap(), &[a, b]),
            2 => {
                let condition = self.with(rng.choice([Less, LessEqual, Equal]).unwrap(), c, 0.125);
                let negated = self.map(Negative, &[b]);
                self.map(Where, &[condition, a, negated])
            }
            3 => {
                let right = self.any(rng, [m, n]);
                self.push(Step::Concat(a, right), [m, k + n])
            }
            4 => self.push(Step::View(a, Affine { down: [1, 1], ..TRANSPOSE }), [m.min(k), 1]),
            5..=7 => {
                let b = self.any(rng, [k, n]);
                self.product(a, b)
            }
            _ => self.call(rng, a, n),
        }
    }

    /// On a matrix whose diagonal dominates.
    fn call(&mut self, rng: &mut Rng, a: usize, columns: usize) -> usize {
        let n = self.extents(a)[0];
        let (square, numbers) = (self.any(rng, [n, n]), self.push(Step::Fill(0.0), [1, 1]));
        let numbers = (1..n).fold(numbers, |row, index| {
            let next = self.push(Step::Fill(index as f64), [1, 1]);
            self.push(Step::Concat(row, next), [1, index + 1])
        });
        let column = self.push(Step::View(numbers, TRANSPOSE), [n, 1]);
        let (identity, square) = (self.map(Function::Equal, &[column, numbers]), self.damped(square));
        let (square, scales) = (
            self.with(Function::Divide, square, 2.0 * n as f64),
            self.with(Function::Add, numbers, n as f64),
        );
        let scales = self.with(Function::Divide, scales, n as f64);
        let diagonal = self.map(Function::Multiply, &[identity, scales]);
        let mut a = self.map(Function::Add, &[square, diagonal]);

        let storage = Storage::Full(rng.choice([Triangle::Lower, Triangle::Upper]).unwrap());
        let (diagonal, transposed) = (rng.choice([Diagonal::Unit, Diagonal::NonUnit]).unwrap(), rng.bool());
        let mut tasks =
            vec![Task::Inverse, Task::InverseWithRcond, Task::Solve, Task::Det, Task::Slogdet, Task::Lu];
        let pivoted = tasks.len();
        tasks.extend([
            Task::SpdInverse,
            Task::SpdSolve,
            Task::Cholesky(storage),
            Task::CholeskySolve(storage),
        ]);
        tasks.extend([
            Task::TriangularInverse(storage, diagonal),
            Task::SolveWithRcond,
            Task::SolveWithFactors,
        ]);
        tasks.push(Task::TriangularSolve { storage, diagonal, transposed, side: Side::Left });
        #[cfg(feature = "decompositions")]
        tasks.extend(
            [
                Decomposition::Eigh { triangle: storage.triangle(), vectors: n <= 4 },
                Decomposition::Svd((n <= 4).then_some(warpmat::Basis::Reduced)),
                Decomposition::Polar(warpmat::Isometry::Any),
                Decomposition::Qr(Some(warpmat::Basis::Reduced)),
                Decomposition::Lstsq(warpmat::Rank::default()),
            ]
            .map(Task::from),
        );
        let choice = rng.usize(..tasks.len());
        if choice < pivoted {
            let upside_down = Affine { origin: [n as isize - 1, 0], down: [-1, 0], across: [0, 1] };
            a = self.push(Step::View(a, upside_down), [n, n]);
        }
        let b = self.any(rng, [n, columns]);
        let outputs = self.outputs_of(tasks[choice], &[a, b][..tasks[choice].description().inputs.len()]);
        let result = match tasks[choice] == Task::Lu {
            true => self.outputs_of(Task::LuSolve { transposed }, &[outputs[0], outputs[1], b])[0],
            false => rng.choice(outputs).unwrap(),
        };
        self.damped(result)
    }

    fn outputs_of(&mut self, task: Task, inputs: &[usize]) -> Vec<usize> {
        let description = task.description();
        let sizes = description
            .sizes(inputs.iter().map(|&id| Shape::new(1, self.extents(id)[0], self.extents(id)[1])))
            .unwrap();
        let shapes = description.outputs.iter().map(|output| output.shape(sizes)).enumerate();
        shapes
            .map(|(index, shape)| {
                self.push(Step::Call(task, inputs.to_vec(), index), [shape.rows, shape.columns])
            })
            .collect()
    }

    pub fn build(&self) -> warpmat::Result<Builder> {
        let (mut builder, mut values, mut results) =
            (Builder::new(self.element)?, Vec::<Value>::new(), Vec::new());
        for &(ref step, extents) in &self.steps {
            let all = |ids: &[usize]| ids.iter().map(|&id| values[id]).collect::<Vec<_>>();
            values.push(match *step {
                Step::Input(_) => builder.input(Port { extents, element: self.element })?,
                Step::Fill(number) => builder.fill(number, extents)?,
                Step::View(source, map) => builder.view(values[source], map, extents)?,
                Step::Concat(left, right) => builder.concat(values[left], values[right])?,
                Step::Map(function, ref operands) => builder.map(function, &all(operands))?,
                Step::Product(a, b) => builder.product(values[a], values[b])?,
                Step::Call(task, ref inputs, 0) => {
                    let status;
                    (results, status) = builder.call(task, self.element, &all(inputs))?;
                    builder.check(status, format!("step {}", values.len()))?;
                    results[0]
                }
                Step::Call(.., index) => results[index],
            });
        }
        self.outputs.iter().try_for_each(|&output| builder.output(values[output], self.element))?;
        Ok(builder)
    }

    pub fn round(&self, number: f64) -> f64 {
        if self.element == ElementType::F32 { (number as f32).into() } else { number }
    }

    /// Every step's value for a batch. It notes the first call that fails for each item.
    pub fn evaluate(
        &self,
        device: &Device,
        inputs: &[Vec<f64>],
        failures: &mut [Option<usize>],
    ) -> Vec<Vec<f64>> {
        let (count, mut values, mut results) = (failures.len(), Vec::<Vec<f64>>::new(), Vec::new());
        for (id, &(ref step, [rows, columns])) in self.steps.iter().enumerate() {
            if let Step::Call(task, inputs, 0) = step {
                let statuses;
                (results, statuses) = self.separate_call(device, *task, inputs, &values);
                let failed = failures.iter_mut().zip(statuses).filter(|&(_, status)| status != 0);
                failed.for_each(|(failure, _)| _ = failure.get_or_insert(id));
            }
            let element = |index: usize| {
                let (item, i, j) = (index / (rows * columns), index / columns % rows, index % columns);
                let at = |id: usize, i: usize, j: usize| {
                    let [rows, columns] = self.extents(id);
                    values[id][(item * rows + i % rows) * columns + j % columns]
                };
                self.round(match *step {
                    Step::Input(input) => inputs[input][index],
                    Step::Fill(number) => number,
                    Step::View(source, Affine { origin, down, across }) => {
                        let [i, j] = [0, 1].map(|axis| {
                            (origin[axis] + i as isize * down[axis] + j as isize * across[axis]) as usize
                        });
                        at(source, i, j)
                    }
                    Step::Concat(left, right) => {
                        j.checked_sub(self.extents(left)[1]).map_or(at(left, i, j), |j| at(right, i, j))
                    }
                    Step::Map(function, ref operands) => {
                        apply(function, [0, 1, 2].map(|n| at(operands[n % operands.len()], i, j)))
                    }
                    Step::Product(a, b) => (0..self.extents(a)[1])
                        .fold(-0.0, |sum, k| self.round(at(a, i, k).mul_add(at(b, k, j), sum))),
                    Step::Call(.., output) => results[output][index],
                })
            };
            values.push((0..count * rows * columns).map(element).collect());
        }
        values
    }

    fn separate_call(
        &self,
        device: &Device,
        task: Task,
        ids: &[usize],
        values: &[Vec<f64>],
    ) -> (Vec<Vec<f64>>, Vec<i32>) {
        let description = task.description();
        let shape = |&id: &usize| {
            let [rows, columns] = self.extents(id);
            Shape::new(values[id].len() / (rows * columns), rows, columns)
        };
        let sizes = description.sizes(ids.iter().map(shape)).unwrap();
        let batch = |parameter: &untyped::Parameter| {
            AnyBatch::zeros(device, parameter.element(self.element), parameter.shape(sizes)).unwrap()
        };
        let [mut inputs, mut outputs] =
            [description.inputs, description.outputs].map(|all| all.iter().map(batch).collect::<Vec<_>>());
        inputs.iter_mut().zip(ids).for_each(|(input, &id)| upload(input, &values[id]));
        let (mut status, sources) =
            (device.status(sizes.count).unwrap(), inputs.iter().map(AnyBatch::view).collect::<Vec<_>>());
        let written = (description.status == untyped::StatusUse::Written).then_some(&mut status);
        untyped::run(
            device,
            task,
            &sources,
            &mut outputs.iter_mut().map(AnyBatch::view_mut).collect::<Vec<_>>(),
            written,
        )
        .unwrap();
        (outputs.iter().map(download).collect(), status.to_vec().unwrap())
    }
}

pub fn upload(batch: &mut AnyBatch, values: &[f64]) {
    let element = batch.view().element();
    let bytes = |&x: &f64| match element.bytes() {
        _ if element == ElementType::I32 => (x as i32).to_ne_bytes().to_vec(),
        4 => (x as f32).to_ne_bytes().to_vec(),
        _ => x.to_ne_bytes().to_vec(),
    };
    batch.view_mut().copy_from_bytes(&values.iter().flat_map(bytes).collect::<Vec<_>>()).unwrap();
}

pub fn download(batch: &AnyBatch) -> Vec<f64> {
    let (element, Shape { count, rows, columns }) = (batch.view().element(), batch.view().shape());
    let mut bytes = vec![0; count * rows * columns * element.bytes()];
    batch.view().copy_to_bytes(&mut bytes).unwrap();
    let number = |bytes: &[u8]| match bytes.try_into() {
        Ok(word) if element == ElementType::I32 => i32::from_ne_bytes(word).into(),
        Ok(word) => f32::from_ne_bytes(word).into(),
        Err(_) => f64::from_ne_bytes(bytes.try_into().unwrap()),
    };
    bytes.chunks(element.bytes()).map(number).collect()
}

pub fn apply(function: Function, [x, y, z]: [f64; 3]) -> f64 {
    match function {
        Function::Add => x + y,
        Function::Subtract => x - y,
        Function::Multiply => x * y,
        Function::Divide => x / y,
        Function::Negative => -x,
        Function::Abs => x.abs(),
        Function::Sqrt => x.sqrt(),
        Function::Floor => x.floor(),
        Function::Round => x.round_ties_even(),
        Function::Exp => x.exp(),
        Function::Expm1 => x.exp_m1(),
        Function::Log => x.ln(),
        Function::Log1p => x.ln_1p(),
        Function::Sin => x.sin(),
        Function::Cos => x.cos(),
        Function::Tanh => x.tanh(),
        Function::Atan2 => x.atan2(y),
        Function::Pow => x.powf(y),
        Function::Minimum | Function::Maximum if x.is_nan() || y.is_nan() => f64::NAN,
        Function::Minimum => x.min(y),
        Function::Maximum => x.max(y),
        Function::Less => (x < y).into(),
        Function::LessEqual => (x <= y).into(),
        Function::Equal => (x == y).into(),
        Function::Where => [z, y][usize::from(x != 0.0)],
    }
}
