//! A buffer of XLA's, with its first axes fixed.

use warpmat::untyped::{Axes, Broadcast, ElementType, Parameter, broadcast_index};
use warpmat::{Shape, Strides};

use super::api::Buffer;

/// A dense, row-major array.
pub struct Part<'a> {
    pub data: *mut u8,
    pub element: Option<ElementType>,
    pub extents: &'a [usize],
}

impl<'a> Part<'a> {
    pub fn whole(buffer: &'a Buffer) -> Self {
        Self { data: buffer.data(), element: buffer.element(), extents: buffer.extents() }
    }

    /// What goes into `index` of the results' `outer` axes, which `inner` more leading axes follow.
    pub fn of(
        buffer: &'a Buffer,
        parameter: &Parameter,
        outer: &[usize],
        inner: usize,
        index: usize,
    ) -> Self {
        let Self { data, element, extents } = Self::whole(buffer);
        let (own, extents) = extents.split_at(extents.len().saturating_sub(inner + parameter.rank()));
        let bytes = extents.iter().product::<usize>() * element.map_or(0, ElementType::bytes);
        let place = if index == 0 { 0 } else { broadcast_index(own, outer, index) };
        Self { data: data.wrapping_add(place * bytes), element, extents }
    }

    pub fn layout(&self, call: &Broadcast, parameter: &Parameter) -> Option<(Shape, Strides)> {
        call.layout(parameter, self.extents, &self.strides())
    }

    pub fn strides(&self) -> Axes<isize> {
        let mut strides = Axes::from_elem(1, self.extents.len());
        (1..strides.len())
            .rev()
            .for_each(|axis| strides[axis - 1] = strides[axis] * self.extents[axis] as isize);
        strides
    }
}
