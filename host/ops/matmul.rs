use crate::base::region::Region;
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{
    Algorithm, Batch, BatchMut, BatchRef, Compute, Device, Element, Error, MatmulOptions, ProductOf, Result,
};

/// # Products
impl Device {
    /// C = A B for each pair. Transpose or broadcast an operand through its view.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f32, 2.0, 3.0, 4.0], Shape::new(1, 2, 2))?;
    /// let b = device.upload(&[1.0, 0.0, 1.0, 1.0], Shape::new(2, 2, 1))?;
    /// assert_eq!(device.matmul(a.view().broadcast(2)?, &b)?.to_vec()?, [1.0, 3.0, 3.0, 7.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn matmul<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Batch<T>> {
        self.results(Task::Matmul(MatmulOptions::new()), &[Input::full(a), Input::full(b)], None)
    }

    /// C = alpha A B + beta C for each triple. With k = 0, C = beta C.
    ///
    /// Where k is over 1024 and C at most 256 by 256, a GPU shares each sum among many blocks, through a
    /// [`Workspace`](crate::Workspace). That takes up to a quarter of the inputs' size in `f32` or `f64`.
    /// If the device was given one that cannot hold one matrix's share, the sums stay whole: that is
    /// slower, and rounds differently.
    ///
    /// ```
    /// # use warpmat::{Device, MatmulOptions, Shape, f16};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2048.0, 1.0].map(f16::from_f32), Shape::new(1, 1, 2))?;
    /// let mut c = device.upload(&[10.0f32], Shape::new(1, 1, 1))?;
    /// device.matmul_into(&a, a.view().transposed(), &mut c, MatmulOptions::new().beta(0.5))?;
    /// assert_eq!(c.to_vec()?, [4194310.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn matmul_into<'a, T: Element, U: ProductOf<T>>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        c: impl Into<BatchMut<'a, U>>,
        options: MatmulOptions,
    ) -> Result<()> {
        self.run(Task::Matmul(options), &[Input::full(a), Input::full(b)], &[Output::full(c)], None)
    }
}

/// Leaves a product `Native` only for 16-bit elements, and then with `Naive`. Other tasks stay as they are.
pub(super) fn resolve_options(task: Task, operands: &[Region]) -> Result<Task> {
    let (Task::Matmul(mut options), [a, _, c]) = (task, operands) else { return Ok(task) };
    if (options.alpha.im != 0.0 || options.beta.im != 0.0) && !a.format.is_complex() {
        let what = format!("a complex alpha or beta with {} elements", a.format.name());
        return Err(Error::Unsupported { operation: task.description().name, what });
    }
    if a.format == a.format.widened() {
        options.compute = Compute::Widened;
    } else if options.compute == Compute::Native {
        if c.format != a.format {
            let what = format!("Native compute from {} to {} output", a.format.name(), c.format.name());
            return Err(Error::Unsupported { operation: task.description().name, what });
        }
        options.algorithm = Algorithm::Naive;
    }
    if a.shape.columns == 0 {
        options = options.alpha(0.0); // so that an infinite alpha does not make NaN of the empty sum
    }
    Ok(Task::Matmul(options))
}
