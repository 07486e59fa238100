use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Element, Error, Result, Shape};

/// # Small steps between calls
///
/// They take any strides, cannot fail for a matrix, and give the same numbers on every device.
impl Device {
    /// `count` identity matrices of order `n`.
    ///
    /// ```
    /// # let device = warpmat::Device::auto()?;
    /// assert_eq!(device.identity::<f32>(1, 2)?.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn identity<T: Element>(&self, count: usize, n: usize) -> Result<Batch<T>> {
        let mut batch = Batch::allocate(self, "identity", Shape::new(count, n, n))?;
        self.identity_into(&mut batch)?;
        Ok(batch)
    }

    /// Makes each square matrix of `target` the identity.
    pub fn identity_into<'a, T: Element>(&self, target: impl Into<BatchMut<'a, T>>) -> Result<()> {
        self.run(Task::Identity, &[], &[Output::full(target)], None)
    }

    /// Y = alpha X + beta Y. With beta = 0, Y is not read. A dimension of 1 in `x` is repeated to fit `y`.
    ///
    /// The factors are rounded to `f32` unless the elements are made of `f64`.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let mut jacobians = device.upload(&[1.0f32, 2.0, 3.0, 4.0].repeat(3), Shape::new(3, 2, 2))?;
    /// device.axpby(1.0, &device.identity(1, 2)?, -0.5, &mut jacobians)?; // I − J / 2
    /// assert_eq!(jacobians.to_vec()?, [0.5, -1.0, -1.5, -1.0].repeat(3));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn axpby<'a, T: Element>(
        &self,
        alpha: f64,
        x: impl Into<BatchRef<'a, T>>,
        beta: f64,
        y: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        let (task, y) = (Task::Axpby { alpha, beta }, Output::full(y));
        self.run(task, &[repeated(task, "x", Input::full(x), y.0.shape())?], &[y], None)
    }

    /// The product of each element of `a` with the same one of `b`. In either, any of the three
    /// dimensions that is 1 is repeated to fit the other.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f32, 2.0, 3.0, 4.0], Shape::new(1, 2, 2))?;
    /// let row_scales = device.upload(&[10.0, 100.0], Shape::new(1, 2, 1))?;
    /// assert_eq!(device.elementwise_product(&a, &row_scales)?.to_vec()?, [10.0, 20.0, 300.0, 400.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn elementwise_product<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Batch<T>> {
        let (task, a, b) = (Task::ElementwiseProduct, Input::full(a), Input::full(b));
        let [count, rows, columns] = std::array::from_fn(|axis| match a.region.dimensions()[axis] {
            (1, _) => b.region.dimensions()[axis].0,
            (extent, _) => extent,
        });
        let shape = Shape::new(count, rows, columns);
        self.results(task, &[repeated(task, "a", a, shape)?, repeated(task, "b", b, shape)?], None)
    }

    /// [`elementwise_product`](Self::elementwise_product), written to `c`. Both inputs are repeated to fit it.
    pub fn elementwise_product_into<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        c: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        let (task, c) = (Task::ElementwiseProduct, Output::full(c));
        let a = repeated(task, "a", Input::full(a), c.0.shape())?;
        self.run(task, &[a, repeated(task, "b", Input::full(b), c.0.shape())?], &[c], None)
    }

    /// [`elementwise_product`](Self::elementwise_product), written over `a`.
    pub fn elementwise_product_in_place<'a, T: Element>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<()> {
        let (task, a) = (Task::ElementwiseProduct, Output::full(a));
        self.run_in_place(task, &[repeated(task, "b", Input::full(b), a.0.shape())?], &[a], None)
    }

    /// The elements as another type, each rounded once to the nearest, with ties to even.
    /// What is too large becomes infinite. Complex elements cannot become real: take their
    /// [`real_parts`](BatchRef::real_parts).
    ///
    /// ```
    /// # use warpmat::{Batch, Device, Shape, f16};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2049.0f64, 2049.000001, 1e5], Shape::new(1, 1, 3))?;
    /// let half: Batch<f16> = device.convert(&a)?;
    /// assert_eq!(half.to_vec()?, [2048.0, 2050.0, f32::INFINITY].map(f16::from_f32));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn convert<'a, T: Element, U: Element>(
        &self,
        source: impl Into<BatchRef<'a, T>>,
    ) -> Result<Batch<U>> {
        self.results(Task::Convert, &[Input::full(source)], None)
    }

    /// [`convert`](Self::convert), written to `target`.
    pub fn convert_into<'a, T: Element, U: Element>(
        &self,
        source: impl Into<BatchRef<'a, T>>,
        target: impl Into<BatchMut<'a, U>>,
    ) -> Result<()> {
        self.run(Task::Convert, &[Input::full(source)], &[Output::full(target)], None)
    }
}

/// `view`, with its dimensions of 1 repeated to give it the shape `expected`.
fn repeated<'a>(
    task: Task,
    operand: &'static str,
    mut view: Input<'a>,
    expected: Shape,
) -> Result<Input<'a>> {
    let (found, strides) = (view.shape(), &mut view.region.strides);
    for (extent, wanted, stride) in [
        (found.count, expected.count, &mut strides.matrix),
        (found.rows, expected.rows, &mut strides.row),
        (found.columns, expected.columns, &mut strides.column),
    ] {
        if extent == 1 {
            *stride = 0;
        } else if extent != wanted {
            let (operation, advice) = (task.description().name, "; only a dimension of 1 is repeated");
            return Err(Error::ShapeMismatch { operation, operand, expected, found, advice });
        }
    }
    view.region.shape = expected;
    Ok(view)
}
