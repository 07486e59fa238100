//! A task on arrays of any rank, whose leading axes broadcast as in NumPy.

use smallvec::SmallVec;

use super::axes::{batch_layout, broadcast_axes, count_of};
use crate::base::description::{Description, Dimension, Parameter, Sizes};
use crate::{Error, Result, Shape, Strides};

/// A number for each axis of an array.
pub type Axes<T> = SmallVec<[T; 6]>;

impl Parameter {
    /// The status, as an array.
    pub const STATUS: Self = Self::new("info", Dimension::Fixed(1), Dimension::Fixed(1)).indices();

    /// The last axes of an array that one matrix takes: none for a number, one for a row, or two.
    pub fn rank(&self) -> usize {
        match (self.rows, self.columns) {
            (Dimension::Fixed(1), Dimension::Fixed(1)) => 0,
            (rows, _) => 2 - usize::from(self.packed || rows == Dimension::Fixed(1)),
        }
    }

    /// An array's leading axes, and the rows and columns that its other axes stand for.
    fn split<'a, T: Copy>(&self, axes: &'a [T], absent: T) -> Option<(&'a [T], [T; 2])> {
        let (leading, own) = axes.split_at(axes.len().checked_sub(self.rank())?);
        let from_last = |index| own.iter().nth_back(index).copied().unwrap_or(absent);
        Some((leading, [from_last(1), from_last(0)]))
    }
}

/// The extents of one call.
#[derive(Clone, Debug)]
pub struct Broadcast {
    /// The leading axes of the results.
    pub leading: Axes<usize>,
    /// Those axes as one count, and the sizes of the matrices.
    pub sizes: Sizes,
}

impl Broadcast {
    /// For inputs with these extents, if they fit each other.
    pub fn new<'a>(description: &Description, inputs: impl IntoIterator<Item = &'a [usize]>) -> Result<Self> {
        let refused = |what| Error::Unsupported { operation: description.name, what };
        let (mut leading, mut matrices) = (Axes::new(), Axes::new());
        for (parameter @ Parameter { name, .. }, extents) in description.inputs.iter().zip(inputs) {
            let (own, matrix) = parameter.split(extents, 1).ok_or_else(|| {
                refused(format!("`{name}` of shape {extents:?}, with fewer than {} axes,", parameter.rank()))
            })?;
            leading = broadcast_axes(&leading, own)
                .ok_or_else(|| {
                    refused(format!("`{name}` with the leading axes {own:?}, beside {leading:?},"))
                })?
                .into();
            matrices.push(matrix);
        }
        let count = count_of(&leading).ok_or_else(|| {
            refused(format!("the leading axes {leading:?}, with more matrices than can be counted,"))
        })?;
        let shapes = matrices.iter().map(|&[rows, columns]| Shape::new(count, rows, columns));
        Ok(Self { sizes: description.sizes(shapes)?, leading })
    }

    /// The extents of an operand that has a matrix for each of the results'.
    pub fn extents(&self, parameter: &Parameter) -> Axes<usize> {
        let Shape { rows, columns, .. } = parameter.shape(self.sizes);
        self.leading.iter().chain(&[rows, columns][2 - parameter.rank()..]).copied().collect()
    }

    /// The batch that an operand is once it is broadcast, if one stride leads from each matrix to the next.
    pub fn layout(
        &self,
        parameter: &Parameter,
        extents: &[usize],
        strides: &[isize],
    ) -> Option<(Shape, Strides)> {
        let ((own, matrix), (steps, within)) = (parameter.split(extents, 1)?, parameter.split(strides, 0)?);
        let missing = std::iter::repeat_n(0, self.leading.len().checked_sub(own.len())?);
        let steps = own.iter().zip(steps).map(|(&extent, &step)| if extent == 1 { 0 } else { step });
        let extents: Axes<_> = self.leading.iter().copied().chain(matrix).collect();
        batch_layout(&extents, &missing.chain(steps).chain(within).collect::<Axes<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::task::Task;

    #[test]
    fn operands_are_views_wherever_their_axes_merge() {
        let description = Task::LuSolve { transposed: false }.description();
        let [factors, pivots, b] = description.inputs else { panic!("it has three inputs") };
        let call = Broadcast::new(&description, [&[3, 3][..], &[5, 3], &[2, 5, 3, 1]]).unwrap();
        assert_eq!(call.extents(pivots)[..], [2, 5, 3]);
        let repeated = Some((Shape::new(10, 3, 3), Strides::new(0, 1, 3)));
        assert_eq!(call.layout(factors, &[3, 3], &[1, 3]), repeated);
        assert_eq!(call.layout(pivots, &[5, 3], &[3, 1]), None);
        let reversed = Some((Shape::new(10, 3, 1), Strides::new(-3, 1, 1)));
        assert_eq!(call.layout(b, &[2, 5, 3, 1], &[-15, -3, 1, 1]), reversed);
    }

    #[test]
    fn axes_that_do_not_fit_are_refused_by_name() {
        let message = |a, b| Broadcast::new(&Task::Solve.description(), [a, b]).unwrap_err().to_string();
        assert!(message(&[3], &[3, 1]).contains("`a` of shape [3]"));
        assert!(message(&[2, 3, 3], &[4, 3, 1]).contains("`b` with the leading axes [4], beside [2]"));
        assert!(message(&[1 << 40, 1, 3, 3], &[1 << 40, 3, 1]).contains("more matrices than can be counted"));
    }
}
