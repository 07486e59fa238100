//! candle's layouts as warpmat's.

use candle_core::{Layout, Result, Tensor, bail};
use warpmat::{BatchRef, Element, Shape, Strides};

/// `tensor` itself if one stride leads from each matrix to the next, and otherwise a contiguous copy.
pub(crate) fn evenly_spaced(tensor: &Tensor) -> Result<Tensor> {
    if batch_strides(tensor.layout()).is_some() { Ok(tensor.clone()) } else { tensor.contiguous() }
}

pub(crate) fn batch_shape(layout: &Layout) -> Result<Shape> {
    match *layout.dims() {
        [ref leading @ .., rows, columns] => Ok(Shape::new(leading.iter().product(), rows, columns)),
        ref found => bail!("expected a tensor of shape (..., n, n), but found {found:?}"),
    }
}

/// The matrices that `layout` picks out of a tensor's whole storage.
pub(crate) fn matrices<'a, T: Element>(storage: BatchRef<'a, T>, layout: &Layout) -> Result<BatchRef<'a, T>> {
    let shape = batch_shape(layout)?;
    let Some(strides) = batch_strides(layout) else {
        bail!("the matrices of {layout:?} are unevenly spaced");
    };
    storage.strided(layout.start_offset(), shape, strides).map_err(candle_core::Error::wrap)
}

fn batch_strides(layout: &Layout) -> Option<Strides> {
    let [ref leading @ .., row, column] = *layout.stride() else { return None };
    let mut axes = layout.dims().iter().zip(leading).rev().filter(|&(&extent, _)| extent > 1).peekable();
    let matrix = axes.peek().map_or(0, |&(_, &stride)| stride);
    // Each axis must step over exactly the matrices of the axes after it.
    let even = axes.try_fold(matrix, |span, (extent, &stride)| (stride == span).then(|| span * extent));
    (even.is_some() || layout.shape().elem_count() == 0)
        .then(|| Strides::new(matrix as isize, row as isize, column as isize))
}
