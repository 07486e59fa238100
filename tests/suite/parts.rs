//! Diagonals, reshapes and splits, against the addresses of their elements.

use fastrand::Rng;
use proptest::prelude::*;
use warpmat::{Batch, BatchMut, BatchRef, Device, Error, MatmulOptions, Result, Shape, Strides};

use crate::harness::{Layout, Rig, each};

on_every_device!(
    a_diagonal_has_the_elements_with_equal_indices,
    a_reshape_succeeds_wherever_strides_can_express_it,
    one_half_of_a_split_can_be_written_from_the_other,
    the_quarters_of_a_matrix_serve_one_call,
    what_does_not_fit_is_refused,
);

/// A buffer whose elements are their own indices, and where a view lies in it.
struct Numbered {
    buffer: Batch<f32>,
    first: usize,
    shape: Shape,
    strides: Strides,
}

impl Numbered {
    fn new(device: &Device, shape: Shape, layout: Layout) -> Self {
        let (first, strides, len) = layout.place(shape);
        let indices: Vec<_> = (0..len).map(|index| index as f32).collect();
        Self { buffer: device.upload(&indices, Shape::new(1, 1, len)).unwrap(), first, shape, strides }
    }

    fn view(&self) -> BatchRef<'_, f32> {
        self.buffer.view().strided(self.first, self.shape, self.strides).unwrap()
    }

    fn view_mut(&mut self) -> BatchMut<'_, f32> {
        self.buffer.view_mut().strided(self.first, self.shape, self.strides).unwrap()
    }

    /// The elements at the positions that are `wanted`, in row-major order.
    fn elements(&self, wanted: impl Fn([usize; 3]) -> bool) -> Vec<f32> {
        let positions = positions(self.shape).filter(|&position| wanted(position));
        positions.map(|position| self.first as f32 + offset(position, self.strides) as f32).collect()
    }
}

fn positions(Shape { count, rows, columns }: Shape) -> impl Iterator<Item = [usize; 3]> {
    (0..count * rows * columns).map(move |at| [at / columns / rows, at / columns % rows, at % columns])
}

fn offset([m, i, j]: [usize; 3], strides: Strides) -> isize {
    m as isize * strides.matrix + i as isize * strides.row + j as isize * strides.column
}

fn any_shape(least: usize) -> impl Strategy<Value = Shape> {
    [least..7, least..7, least..7].prop_map(|[count, rows, columns]| Shape::new(count, rows, columns))
}

fn a_diagonal_has_the_elements_with_equal_indices(rig: &Rig) {
    rig.for_any((any_shape(0), Layout::any_output()), |(shape, layout)| {
        let mut a = Numbered::new(&rig.device, shape, layout);
        let expected = a.elements(|[_, i, j]| i == j);
        assert_eq!(a.view().diagonal().shape(), Shape::new(shape.count, shape.rows.min(shape.columns), 1));
        assert_eq!(a.view().diagonal().to_vec().unwrap(), expected);
        assert_eq!(a.view_mut().diagonal().view().to_vec().unwrap(), expected);
        Ok(())
    });
}

fn a_reshape_succeeds_wherever_strides_can_express_it(rig: &Rig) {
    rig.for_any(
        (any_shape(1), Layout::any_output(), [prop::bool::weighted(0.15); 3]),
        |(from, layout, repeated)| {
            let a = Numbered::new(&rig.device, from, layout.repeating(repeated));
            let elements = a.elements(|_| true);
            let divisors = |of: usize| (1..=of).filter(move |&divisor| of.is_multiple_of(divisor));
            let len = elements.len();
            for (rows, columns) in
                divisors(len).flat_map(|rows| divisors(len / rows).map(move |columns| (rows, columns)))
            {
                let shape = Shape::new(len / rows / columns, rows, columns);
                // The only strides that could do it.
                let distance =
                    |index: usize| elements.get(index).map_or(0, |&other| (other - elements[0]) as isize);
                let forced = Strides::new(distance(rows * columns), distance(columns), distance(1));
                let gives_them = |strides| {
                    positions(shape).enumerate().all(|(index, at)| offset(at, strides) == distance(index))
                };
                match a.view().reshape(shape) {
                    Ok(view) => {
                        assert_eq!((view.shape(), view.as_ptr()), (shape, a.view().as_ptr()));
                        assert!(gives_them(view.strides()), "{view:?}");
                    }
                    Err(error) => {
                        assert!(matches!(error, Error::Unsupported { .. }) && !gives_them(forced), "{error}")
                    }
                }
            }
            Ok(())
        },
    );
}

fn one_half_of_a_split_can_be_written_from_the_other(rig: &Rig) {
    rig.for_any((any_shape(0), Layout::any_output(), 0..3usize), |(half, layout, axis)| {
        let mut extents = [half.count, half.rows, half.columns];
        let at = extents[axis];
        extents[axis] *= 2;
        let mut a = Numbered::new(&rig.device, Shape::new(extents[0], extents[1], extents[2]), layout);
        let expected =
            (a.elements(|position| position[axis] < at), a.elements(|position| position[axis] >= at));
        let split = [BatchRef::split_matrices, BatchRef::split_rows, BatchRef::split_columns][axis];
        let (first, rest) = split(a.view(), at).unwrap();
        assert_eq!((first.to_vec().unwrap(), rest.to_vec().unwrap()), expected);

        let mut whole = a.buffer.to_vec().unwrap();
        expected.0.iter().zip(&expected.1).for_each(|(from, &to)| whole[to as usize] += 2.0 * from);
        let split = [BatchMut::split_matrices, BatchMut::split_rows, BatchMut::split_columns][axis];
        let (first, rest) = split(a.view_mut(), at).unwrap();
        rig.device.axpby(2.0, &first, 1.0, rest).unwrap();
        assert_eq!(a.buffer.to_vec().unwrap(), whole);
        Ok(())
    });
}

/// The operands' rows interleave, so a kernel that wrote into a gap would spoil an input.
fn the_quarters_of_a_matrix_serve_one_call(rig: &Rig) {
    let device = &rig.device;
    let run = |[a, b, mut c, mut d]: [BatchMut<'_, f64>; 4]| -> Result<Vec<Vec<f64>>> {
        let status = &mut device.status(a.shape().count)?;
        device.inverse_into(&a, &mut c, status)?;
        device.matmul_into(&c, &b, &mut d, MatmulOptions::new().algorithm(warpmat::Algorithm::Naive))?;
        device.solve_into(&a, &d, &mut c, status)?;
        status.check()?;
        [a, b, c, d].iter().map(|quarter| quarter.view().to_vec()).collect()
    };
    each([1, 3, 16, rig.by_effort(33, 33, 130)], |n| {
        let (rng, shape) = (&mut Rng::with_seed(0), Shape::new(3, 2 * n, 2 * n));
        let values: Vec<_> =
            positions(shape).map(|[_, i, j]| rng.f64() + if i == j { n as f64 } else { 0.0 }).collect();
        let mut whole = device.upload(&values, shape).unwrap();
        let (top, bottom) = whole.view_mut().split_rows(n).unwrap();
        let ((a, c), (b, d)) = (top.split_columns(n).unwrap(), bottom.split_columns(n).unwrap());
        let mut apart = [&a, &b, &c, &d].map(|quarter| device.copy(quarter).unwrap());
        let (found, expected) =
            (run([a, b, c, d]).unwrap(), run(apart.each_mut().map(Batch::view_mut)).unwrap());
        if found == expected { Ok(()) } else { Err("it differs from the same calls on copies".into()) }
    });
}

fn what_does_not_fit_is_refused(rig: &Rig) {
    let mut a = rig.device.zeros::<f32>(Shape::new(2, 3, 4)).unwrap();
    let messages = [
        a.view().split_matrices(3).unwrap_err(),
        a.view().split_rows(4).unwrap_err(),
        a.view_mut().split_columns(5).unwrap_err(),
        a.view_mut().reshape(Shape::new(5, 5, 1)).unwrap_err(),
        a.view().reshape(Shape::new(1 << 61, 8, 3)).unwrap_err(),
        a.view().transposed().reshape(Shape::new(2, 1, 12)).unwrap_err(),
    ];
    let expected = [
        "split_matrices: the view needs matrices 0..3, but there are 2",
        "split_rows: the view needs rows 0..4, but there are 3",
        "split_columns: the view needs columns 0..5, but there are 4",
        "reshape: `shape` must have 24 elements, but has 25",
        "reshape: shape (2305843009213693952, 8, 3) is too large to address",
        "reshape: going from shape (2, 4, 3) with strides (12, 1, 4) to shape (2, 1, 12) without a `copy` is not supported",
    ];
    assert_eq!(messages.map(|error| error.to_string()), expected);
    let nothing = a.view().block(..0, 1..).unwrap().reshape(Shape::new(0, 9, 9)).unwrap();
    assert_eq!(nothing.shape(), Shape::new(0, 9, 9));
}
