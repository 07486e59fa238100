//! candle's layouts as warpmat's.

use candle_core::{Error, Layout, Result, Tensor, bail};
use warpmat::untyped::batch_layout;
use warpmat::{BatchRef, Element, Shape, Strides};

/// `tensor` itself if one stride leads from each matrix to the next, and otherwise a contiguous copy.
pub(crate) fn evenly_spaced(tensor: &Tensor) -> Result<Tensor> {
    if is_evenly_spaced(tensor) { Ok(tensor.clone()) } else { tensor.contiguous() }
}

pub(crate) fn is_evenly_spaced(tensor: &Tensor) -> bool {
    as_batch(tensor.layout()).is_some()
}

/// The leading dimensions, and the batch that they make.
pub(crate) fn split_dims(dims: &[usize]) -> Result<(&[usize], Shape)> {
    match *dims {
        [ref leading @ .., rows, columns] => {
            Ok((leading, Shape::new(leading.iter().product(), rows, columns)))
        }
        ref found => bail!("expected a tensor of shape (..., rows, columns), but found {found:?}"),
    }
}

/// The matrices that `layout` picks out of a tensor's whole storage.
pub(crate) fn matrices<'a, T: Element>(storage: BatchRef<'a, T>, layout: &Layout) -> Result<BatchRef<'a, T>> {
    let Some((shape, strides)) = as_batch(layout) else {
        bail!("the matrices of {layout:?} are unevenly spaced");
    };
    storage.strided(layout.start_offset(), shape, strides).map_err(Error::wrap)
}

fn as_batch(layout: &Layout) -> Option<(Shape, Strides)> {
    batch_layout(layout.dims(), &layout.stride().iter().map(|&stride| stride as isize).collect::<Vec<_>>())
}
