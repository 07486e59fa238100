//! Arrays of shape (..., rows, columns) as batches.

use crate::base::shape::even_stride;
use crate::{Shape, Strides};

/// The matrices under these leading axes, unless that overflows.
pub(super) fn count_of(leading: &[usize]) -> Option<usize> {
    let product = || leading.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent));
    if leading.contains(&0) { Some(0) } else { product() }
}

/// The batch that an array is, if it has rank 2 or more and one stride leads from each matrix to the next.
pub fn batch_layout(extents: &[usize], strides: &[isize]) -> Option<(Shape, Strides)> {
    let ([leading @ .., rows, columns], [outer @ .., row, column]) = (extents, strides) else { return None };
    let shape = Shape::new(count_of(leading)?, *rows, *columns);
    let matrix = even_stride(leading, outer).or(shape.is_empty().then_some(0))?;
    Some((shape, Strides::new(matrix, *row, *column)))
}

/// The leading axes that two operands' broadcast to, as in NumPy.
pub fn broadcast_axes(first: &[usize], second: &[usize]) -> Option<Vec<usize>> {
    let rank = first.len().max(second.len());
    let extent =
        |axes: &[usize], axis: usize| (axis + axes.len()).checked_sub(rank).map_or(1, |own| axes[own]);
    (0..rank)
        .map(|axis| match (extent(first, axis), extent(second, axis)) {
            (1, extent) | (extent, 1) => Some(extent),
            (first, second) => (first == second).then_some(first),
        })
        .collect()
}

/// Which matrix of an operand with the leading axes `own` goes into matrix `index` of a result with `all`.
pub fn broadcast_index(own: &[usize], all: &[usize], mut index: usize) -> usize {
    let (mut matrix, mut stride) = (0, 1);
    for (&own, &all) in own.iter().rev().zip(all.iter().rev()) {
        matrix += index % all % own * stride;
        (index, stride) = (index / all, stride * own);
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evenly_spaced_axes_merge() {
        let merged = Some((Shape::new(6, 4, 5), Strides::new(-20, 1, 4)));
        assert_eq!(batch_layout(&[2, 1, 3, 4, 5], &[-60, 7, -20, 1, 4]), merged);
        assert_eq!(batch_layout(&[2, 3, 4, 5], &[80, 20, 5, 1]), None);
        assert_eq!(batch_layout(&[4], &[1]), None);
    }

    #[test]
    fn axes_broadcast_from_the_last() {
        assert_eq!(broadcast_axes(&[2, 1, 3], &[4, 1]), Some(vec![2, 4, 3]));
        assert_eq!(broadcast_axes(&[0], &[1]), Some(vec![0]));
        assert_eq!(broadcast_axes(&[2], &[3]), None);
        let matrices =
            |own: &[usize]| (0..6).map(|index| broadcast_index(own, &[2, 3], index)).collect::<Vec<_>>();
        assert_eq!(matrices(&[2, 1]), [0, 0, 0, 1, 1, 1]);
        assert_eq!(matrices(&[3]), [0, 1, 2, 0, 1, 2]);
        assert_eq!(matrices(&[]), [0; 6]);
    }
}
