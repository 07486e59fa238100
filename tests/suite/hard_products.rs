//! Products of kinds that have broken other libraries.

use warpmat::{Algorithm, Compute};

use crate::harness::{Layout, Rig};
use crate::matmul::Product;
use crate::reference::{Matrix, Type, power_of_two};

on_every_device!(
    beta_zero_does_not_read_c,
    an_empty_sum_still_scales_c,
    half_accumulates_in_f32_unless_asked,
    native_half_is_not_a_fused_multiply_add,
    half_needs_no_alignment,
    one_operand_serves_the_whole_batch,
);

const ALGORITHMS: [Algorithm; 2] = [Algorithm::Tuned, Algorithm::Naive];

fn batch<const N: usize, const R: usize, const C: usize>(matrices: [[[i32; C]; R]; N]) -> [Matrix; N] {
    matrices.map(|rows| Matrix::from_rows(&rows))
}

fn beta_zero_does_not_read_c(rig: &Rig) {
    let a = batch([[[-2, 1], [-3, 0], [3, -1]], [[2, -2], [1, -3], [0, 3]]]);
    let b = batch([[[-2, 0, 2, -3, -1], [1, 3, -2, 0, 2]], [[-3, -1, 1, 3, -2], [0, 2, -3, -1, 1]]]);
    let c = [f64::NAN, f64::INFINITY].map(|value| Matrix::filled(3, 5, value));
    let expected = batch([
        [[10, 6, -12, 12, 8], [12, 0, -12, 18, 6], [-14, -6, 16, -18, -10]],
        [[-12, -12, 16, 16, -12], [-6, -14, 20, 12, -10], [0, 12, -18, -6, 6]],
    ]);
    for (&ty, algorithm) in Type::ALL.iter().flat_map(|ty| ALGORITHMS.map(|algorithm| (ty, algorithm))) {
        let product = Product { alpha: 2.0, algorithm, ..Product::new(ty, (3, 5, 2)) };
        assert_eq!(product.run(&rig.device, &a, &b, &c).unwrap(), expected, "{product:?}");
    }
}

fn an_empty_sum_still_scales_c(rig: &Rig) {
    let small = batch([[[-2, 0, 2], [-3, -1, 1]], [[3, -2, 0], [2, -3, -1]]]);
    let large = [3.0, -5.0].map(|value| Matrix::filled(70, 130, value));
    for c in [small, large] {
        let (m, n) = (c[0].rows, c[0].columns);
        let (a, b) = (vec![Matrix::filled(m, 0, 0.0); 2], vec![Matrix::filled(0, n, 0.0); 2]);
        for (&ty, algorithm) in Type::ALL.iter().flat_map(|ty| ALGORITHMS.map(|algorithm| (ty, algorithm))) {
            for (alpha, beta) in [(1.0, 0.0), (1.0, 0.5), (f64::INFINITY, 0.5)] {
                let product = Product { alpha, beta, algorithm, ..Product::new(ty, (m, n, 0)) };
                let found = product.run(&rig.device, &a, &b, &c).unwrap();
                assert!(found == [c[0].scaled(beta), c[1].scaled(beta)], "{product:?}");
            }
        }
    }
}

fn dot_products(rig: &Rig, compute: Compute, algorithm: Algorithm, a: &[Matrix], b: &[Matrix]) -> Vec<f64> {
    let product = Product { compute, algorithm, ..Product::new(Type::F16, (1, 1, a[0].columns)) };
    product.run(&rig.device, a, b, &[]).unwrap().iter().map(|c| c[(0, 0)]).collect()
}

fn half_accumulates_in_f32_unless_asked(rig: &Rig) {
    let a = batch([[[256, 256, -256, -255]], [[2048, 1, 1, 0]], [[300, 300, 0, 0]]]);
    let b = batch([[[192]; 4], [[1]; 4], [[300], [-299], [0], [0]]]);
    for algorithm in ALGORITHMS {
        assert_eq!(dot_products(rig, Compute::Widened, algorithm, &a, &b), [192.0, 2050.0, 300.0]);
        assert_eq!(
            dot_products(rig, Compute::Native, algorithm, &a, &b),
            [f64::INFINITY, 2048.0, f64::INFINITY]
        );
    }
}

/// The sum is just under 2051. It becomes 2051 in `f32`, and that tie goes to 2052.
fn native_half_is_not_a_fused_multiply_add(rig: &Rig) {
    let d = power_of_two(-10);
    let (a, b) = (Matrix::from_rows(&[[2050.0, 1.0 + d]]), Matrix::from_rows(&[[1.0], [1.0 - d]]));
    assert_eq!(dot_products(rig, Compute::Native, Algorithm::Naive, &[a], &[b]), [2052.0]);
}

fn half_needs_no_alignment(rig: &Rig) {
    let a = batch([
        [[-2, 1, -3, 0, 3], [-1, 2, -2, 1, -3], [0, 3, -1, 2, -2]],
        [[1, -3, 0, 3, -1], [2, -2, 1, -3, 0], [3, -1, 2, -2, 1]],
    ]);
    let b = batch([
        [[-2, 3, 1], [-1, -3, 2], [0, -2, 3], [1, -1, -3], [2, 0, -2]],
        [[3, 1, -1], [-3, 2, 0], [-2, 3, 1], [-1, -3, 2], [0, -2, 3]],
    ]);
    let expected =
        batch([[[9, -3, -15], [-5, -6, 0], [-5, -9, 1]], [[9, -12, 2], [13, 10, -7], [10, 11, -2]]]);
    for offsets in [[1, 3, 1], [0; 3]] {
        let layouts = offsets.map(|offset| Layout::ROW_MAJOR.offset(offset));
        let product = Product { layouts, ..Product::new(Type::F16, (3, 3, 5)) };
        assert_eq!(product.run(&rig.device, &a, &b, &[]).unwrap(), expected, "{product:?}");
    }
}

fn one_operand_serves_the_whole_batch(rig: &Rig) {
    let a = batch([[[1, 2], [3, -1]]]);
    let b = batch([[[-2, 1, -3], [0, 3, -1]], [[2, -2, 1], [-3, 0, 3]], [[-1, 2, -2], [1, -3, 0]]]);
    let expected = batch([[[-2, 7, -5], [-6, 0, -8]], [[-4, -2, 7], [9, -6, 0]], [[1, -4, -2], [-4, 9, -6]]]);
    let layouts = [Layout::BROADCAST, Layout::TIGHT, Layout::TIGHT];
    let product = Product { layouts, ..Product::new(Type::F32, (2, 3, 2)) };
    assert_eq!(product.run(&rig.device, &a, &b, &[]).unwrap(), expected);
}
