//! Batches with no matrices, and matrices with no elements.

use warpmat::untyped::Task;
use warpmat::{Diagonal, Fill, Shape, Triangle};

use crate::harness::{Call, Layout, Problem, Rig, each};
use crate::matmul::Product;
use crate::reference::{Matrix, Type, equal};

on_every_device!(every_operation_succeeds, the_allocating_forms_keep_the_shape, products_with_no_result);

const SHAPES: [(usize, usize); 4] = [(0, 3), (4, 0), (0, 0), (0, 200)];

/// The statuses of 0x0 matrices are still written.
fn every_operation_succeeds(rig: &Rig) {
    let cases = crate::every_operation().flat_map(|(_, op)| SHAPES.map(|(count, n)| (op, count, n)));
    each(cases, |(op, count, n)| {
        let problems =
            vec![Problem::filled_with(op, n, |_, rows, columns| Matrix::filled(rows, columns, 0.0)); count];
        let call = Call { layouts: [Layout::ROW_MAJOR; 4], ..Call::new(op, Type::F32, n) };
        for call in [call, call.in_place()] {
            call.check(&rig.device, &problems, |_, answer| {
                if op.task == Task::InverseWithRcond && answer.rcond() != Some(1.0) {
                    return Err(format!("rcond is {:?}", answer.rcond()));
                }
                if op.task == Task::Slogdet {
                    equal(&answer.value, &Matrix::from_rows(&[[1, 0]]))
                } else {
                    Ok(())
                }
            })?;
        }
        Ok(())
    });
}

fn the_allocating_forms_keep_the_shape(rig: &Rig) {
    let device = &rig.device;
    for (count, n) in SHAPES {
        let shape = Shape::new(count, n, n);
        let a = device.upload::<f32>(&[], shape).unwrap();
        let outcomes = [
            device.inverse(&a),
            device.triangular_inverse(&a, Triangle::Upper, Diagonal::Unit),
            device.cholesky(&a, Triangle::Lower),
            device.spd_inverse(&a),
            device.solve(&a, &a),
        ];
        for outcome in outcomes {
            let (result, status) = outcome.unwrap().into_parts();
            assert_eq!((result.shape(), status.to_vec().unwrap()), (shape, vec![0; count]));
        }
        let packed = device.cholesky_packed(&device.pack(&a).unwrap()).unwrap().check().unwrap();
        for result in
            [device.matmul(&a, &a), device.inverse_gradient(&a, &a, None), device.unpack(&packed, Fill::Zero)]
        {
            let result = result.unwrap();
            assert_eq!((result.shape(), result.to_vec().unwrap()), (shape, vec![]));
        }
        assert_eq!(device.slogdet(&a).unwrap().to_vec().unwrap(), [1.0, 0.0].repeat(count));
    }
}

fn products_with_no_result(rig: &Rig) {
    each([(0, 3, 2), (3, 0, 2)], |(m, n, k)| {
        let product = Product { layouts: [Layout::ROW_MAJOR; 3], ..Product::new(Type::F32, (m, n, k)) };
        let c = product.run(&rig.device, &[Matrix::filled(m, k, 1.0)], &[Matrix::filled(k, n, 1.0)], &[])?;
        equal(&c[0], &Matrix::filled(m, n, 0.0))
    });
}
