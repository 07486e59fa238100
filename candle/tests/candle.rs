//! Every test runs on the CPU and, with the feature `cuda`, on two kinds of stream of the GPU.

#[path = "../../tests/common/skip.rs"]
mod skip;

use candle_core::{DType, Device, Result, Tensor, Var};
use warpmat_candle::{
    Diagonal, Side, Triangle, cholesky, inverse, slogdet, solve, triangular_inverse, triangular_solve,
};

fn on_every_device(test: impl Fn(&Device) -> Result<()>) -> Result<()> {
    test(&Device::Cpu)?;
    if skip::without_gpu(warpmat::Device::cuda(0)).is_some() {
        test(&Device::new_cuda(0)?)?;
        test(&Device::new_cuda_with_stream(0)?)?;
    }
    Ok(())
}

/// Values in [-0.5, 0.5).
fn random(shape: &[usize], seed: u64, device: &Device) -> Result<Tensor> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values = (0..shape.iter().product()).map(|_| rng.f64() - 0.5).collect();
    Tensor::from_vec(values, shape, device)
}

fn identity(n: usize, device: &Device) -> Result<Tensor> {
    Tensor::eye(n, DType::F64, &Device::Cpu)?.to_device(device)
}

/// Matrices that are not symmetric, and are diagonally dominant.
fn invertible(shape: &[usize], device: &Device) -> Result<Tensor> {
    let n = shape[shape.len() - 1];
    (random(shape, 1, device)? / n as f64)?.broadcast_add(&identity(n, device)?)
}

fn values(tensor: &Tensor) -> Result<Vec<f64>> {
    tensor.to_device(&Device::Cpu)?.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

#[track_caller]
fn assert_close(found: &Tensor, expected: &Tensor, tolerance: f64) -> Result<()> {
    let expected = expected.broadcast_as(found.shape())?;
    for (found, expected) in values(found)?.into_iter().zip(values(&expected)?) {
        assert!((found - expected).abs() < tolerance, "found {found}, expected {expected}");
    }
    Ok(())
}

#[track_caller]
fn assert_inverse(y: &Tensor, a: &Tensor, tolerance: f64) -> Result<()> {
    assert_eq!((y.dims(), y.dtype()), (a.dims(), a.dtype()));
    assert!(y.device().same_device(a.device()));
    let n = a.dims()[a.rank() - 1];
    let on_cpu = |tensor| Tensor::from_vec(values(tensor)?, (a.elem_count() / (n * n), n, n), &Device::Cpu);
    assert_close(&on_cpu(y)?.matmul(&on_cpu(a)?)?, &identity(n, &Device::Cpu)?, tolerance)
}

#[track_caller]
fn assert_error<T>(result: Result<T>, expected: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message}");
}

/// The element types, each with the error allowed on values of about 1.
const TYPES: [(DType, f64); 4] =
    [(DType::F64, 1e-13), (DType::F32, 1e-5), (DType::F16, 4e-3), (DType::BF16, 3e-2)];

#[test]
fn inverse_keeps_the_shape_and_the_type() -> Result<()> {
    on_every_device(|device| {
        for shape in [&[3, 3][..], &[37, 5, 5], &[2, 1, 3, 40, 40], &[130, 130]] {
            for (dtype, tolerance) in TYPES {
                let a = invertible(shape, device)?.to_dtype(dtype)?;
                assert_inverse(&inverse(&a)?, &a, tolerance)?;
            }
        }
        Ok(())
    })
}

#[test]
fn inverse_follows_offsets_and_strides() -> Result<()> {
    on_every_device(|device| {
        let a = invertible(&[3, 4, 6, 6], device)?;
        for view in [
            a.t()?,
            a.narrow(0, 1, 2)?,
            a.narrow(1, 2, 1)?,
            a.narrow(1, 1, 2)?,
            a.narrow(2, 1, 3)?.narrow(3, 1, 3)?,
            a.transpose(0, 1)?,
            a.get(1)?.broadcast_left(2)?,
            a.get(1)?.get(2)?.broadcast_left((2, 3))?,
        ] {
            assert_inverse(&inverse(&view)?, &view, 1e-13)?;
        }
        Ok(())
    })
}

/// Checks the gradient of each input against finite differences.
fn assert_gradients<const N: usize>(
    inputs: [Tensor; N],
    function: impl Fn(&[Tensor; N]) -> Result<Tensor>,
) -> Result<()> {
    const STEP: f64 = 1e-5;
    let device = inputs[0].device();
    let weights = random(function(&inputs)?.dims(), 2, device)?;
    let loss = |inputs: &[Tensor; N]| function(inputs)?.mul(&weights)?.sum_all();
    let variables = inputs.each_ref().map(|input| Var::from_tensor(input).unwrap().into_inner());
    let gradients = loss(&variables)?.backward()?;
    for (which, variable) in variables.iter().enumerate() {
        let gradient = gradients.get(variable).expect("a gradient");
        assert_eq!(gradient.dims(), variable.dims());
        for (index, found) in values(gradient)?.into_iter().enumerate() {
            let moved = |step: f64| {
                let (mut elements, mut inputs) = (values(variable)?, inputs.clone());
                elements[index] += step;
                inputs[which] = Tensor::from_vec(elements, variable.dims(), device)?;
                loss(&inputs)?.to_scalar::<f64>()
            };
            let expected = (moved(STEP)? - moved(-STEP)?) / (2.0 * STEP);
            assert!((found - expected).abs() < 1e-7, "input {which}[{index}]: {found}, not {expected}");
        }
    }
    Ok(())
}

const TRIANGLES: [(Triangle, Diagonal); 4] = [
    (Triangle::Lower, Diagonal::NonUnit),
    (Triangle::Lower, Diagonal::Unit),
    (Triangle::Upper, Diagonal::NonUnit),
    (Triangle::Upper, Diagonal::Unit),
];

#[test]
fn gradients_of_one_input_match_finite_differences() -> Result<()> {
    on_every_device(|device| {
        for shape in [[2, 3, 1, 1], [2, 2, 3, 3], [2, 2, 5, 5]] {
            let a = || invertible(&shape, device).map(|a| [a]);
            assert_gradients(a()?, |[a]| inverse(a))?;
            // Transposes around the inverse give it strided inputs, forwards and backwards.
            assert_gradients(a()?, |[a]| inverse(&a.t()?)?.t())?;
            assert_gradients(a()?, |[a]| inverse(&a.transpose(0, 1)?)?.transpose(0, 1))?;
            assert_gradients(a()?, |[a]| Ok(slogdet(&a.neg()?)?.1))?;
            for (triangle, diagonal) in TRIANGLES {
                assert_gradients(a()?, |[a]| triangular_inverse(a, triangle, diagonal))?;
                assert_gradients(a()?, |[a]| cholesky(a, triangle))?;
            }
        }
        Ok(())
    })
}

#[test]
fn gradients_of_solves_match_finite_differences() -> Result<()> {
    on_every_device(|device| {
        let shapes: [[&[usize]; 2]; 3] =
            [[&[2, 4, 4], &[2, 4, 3]], [&[3, 3], &[2, 3, 1]], [&[2, 1, 2, 2], &[3, 2, 2]]];
        for [of_a, of_b] in shapes {
            let system =
                || Ok::<_, candle_core::Error>([invertible(of_a, device)?, random(of_b, 3, device)?]);
            assert_gradients(system()?, |[a, b]| solve(a, b))?;
            for (triangle, diagonal) in TRIANGLES {
                assert_gradients(system()?, |[a, b]| triangular_solve(a, b, triangle, diagonal, Side::Left))?;
                assert_gradients(system()?, |[a, b]| {
                    triangular_solve(a, &b.t()?, triangle, diagonal, Side::Right)
                })?;
            }
        }
        Ok(())
    })
}

#[test]
fn solves_and_determinants_give_known_results() -> Result<()> {
    on_every_device(|device| {
        let a = Tensor::new(&[[2.0f32, 3.0], [4.0, 2.0]], device)?;
        let column = |values: [f32; 2]| Tensor::new(&values, device)?.unsqueeze(1);
        let (b, lower) = (column([8.0, 8.0])?, |b: &Tensor, side| {
            triangular_solve(&a, b, Triangle::Lower, Diagonal::NonUnit, side)
        });
        assert_close(&solve(&a, &b)?, &column([1.0, 2.0])?, 1e-6)?;
        assert_close(&lower(&b, Side::Left)?, &column([4.0, -4.0])?, 1e-6)?;
        assert_close(&lower(&b.t()?, Side::Right)?, &column([-4.0, 4.0])?.t()?, 1e-6)?;
        let (sign, logarithm) = slogdet(&a)?;
        assert_eq!(sign.to_scalar::<f32>()?, -1.0);
        assert!((logarithm.to_scalar::<f32>()? - 8f32.ln()).abs() < 1e-6);
        Ok(())
    })
}

#[test]
fn gradient_in_every_type_matches_the_formula() -> Result<()> {
    on_every_device(|device| {
        for shape in [[7, 4, 4], [2, 40, 40]] {
            let (a, g) = (invertible(&shape, device)?, random(&shape, 2, device)?);
            let y_transposed = inverse(&a)?.t()?;
            let expected = y_transposed.matmul(&g)?.matmul(&y_transposed)?.neg()?;
            for (dtype, tolerance) in TYPES {
                let a = Var::from_tensor(&a.to_dtype(dtype)?)?;
                let gradients = inverse(&a)?.mul(&g.to_dtype(dtype)?)?.backward()?;
                assert_close(gradients.get(&a).expect("a gradient"), &expected, tolerance)?;
            }
        }
        Ok(())
    })
}

#[test]
fn triangular_operations_read_the_named_triangle() -> Result<()> {
    on_every_device(|device| {
        let matrix = |rows: [[f32; 2]; 2]| Tensor::new(&[rows], device);
        let a = matrix([[4.0, 6.0], [2.0, 10.0]])?;
        for (found, expected) in [
            (cholesky(&a, Triangle::Lower)?, [[2.0, 0.0], [1.0, 3.0]]),
            (cholesky(&a, Triangle::Upper)?, [[2.0, 3.0], [0.0, 1.0]]),
            (triangular_inverse(&a, Triangle::Lower, Diagonal::NonUnit)?, [[0.25, 0.0], [-0.05, 0.1]]),
            (triangular_inverse(&a, Triangle::Upper, Diagonal::Unit)?, [[1.0, -6.0], [0.0, 1.0]]),
        ] {
            assert_close(&found, &matrix(expected)?, 1e-6)?;
        }
        Ok(())
    })
}

/// Expanded, A would take 84 MB.
#[test]
fn a_partly_broadcast_matrix_is_solved_in_pieces() -> Result<()> {
    on_every_device(|device| {
        let (a, b) =
            (invertible(&[2, 1, 64, 64], device)?, Var::from_tensor(&random(&[1280, 64, 1], 2, device)?)?);
        let solved = |a: &Tensor| triangular_solve(a, &b, Triangle::Lower, Diagonal::NonUnit, Side::Left);
        let (whole, apart) = (solved(&a)?, Tensor::stack(&[solved(&a.get(0)?)?, solved(&a.get(1)?)?], 0)?);
        assert_eq!(values(&whole)?, values(&apart)?);
        let [found, expected] = [whole, apart].map(|x| x.sum_all()?.backward());
        assert_close(found?.get(&b).unwrap(), expected?.get(&b).unwrap(), 1e-12)
    })
}

#[test]
fn empty_tensors_keep_their_shape() -> Result<()> {
    on_every_device(|device| {
        for shape in [[0, 3, 3], [4, 0, 0]] {
            assert_eq!(inverse(&Tensor::zeros(&shape, DType::F32, device)?)?.dims(), shape);
        }
        Ok(())
    })
}

#[test]
fn bad_input_is_an_error_that_says_why() -> Result<()> {
    on_every_device(|device| {
        let ones = |shape: &[usize], dtype| Tensor::ones(shape, dtype, &Device::Cpu)?.to_device(device);
        assert_error(inverse(&Tensor::new(&[[[2.0f32]], [[0.0]]], device)?), "the first is matrix 1");
        assert_error(cholesky(&ones(&[2, 2], DType::F64)?, Triangle::Lower), "diagonal element 2");
        assert_error(inverse(&ones(&[2, 3], DType::F32)?), "square");
        assert_error(inverse(&ones(&[3], DType::F32)?), "found [3]");
        assert_error(inverse(&ones(&[1, 1], DType::U32)?), "U32");
        assert_error(cholesky(&ones(&[1, 1], DType::F16)?, Triangle::Lower), "F16");
        let (a, b) = (ones(&[2, 1, 1], DType::F32)?, ones(&[3, 1, 1], DType::F32)?);
        assert_error(solve(&a, &b), "do not broadcast");
        assert_error(solve(&a, &ones(&[2, 2, 1], DType::F32)?), "`b`");
        assert_error(solve(&a, &ones(&[2, 1, 1], DType::F64)?), "dtype");
        assert_error(solve(&a.zeros_like()?, &a), "diagonal element 1");
        Ok(())
    })
}
