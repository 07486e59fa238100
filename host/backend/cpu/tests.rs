//! The edges of the contract, in lanes and in blocks.

use crate::{Device, Shape, Triangle};

const ORDERS: [usize; 5] = [3, 48, 49, 128, 300];

fn diagonal(n: usize, value: f64) -> Vec<f64> {
    (0..n * n).map(|i| if i / n == i % n { value } else { 0.0 }).collect()
}

fn random(len: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.f64() - 0.5).collect()
}

#[test]
fn equal_rows_give_a_zero_pivot() -> crate::Result<()> {
    let device = Device::cpu();
    for n in ORDERS {
        let mut a = random(n * n);
        a.copy_within(..n, (n - 1) * n);
        let (_, status) = device.inverse(&device.upload(&a, Shape::new(1, n, n))?)?.into_parts();
        assert_eq!(status.to_vec()?, [n as i32]);
    }
    Ok(())
}

#[test]
fn pivots_without_a_reciprocal_still_solve() -> crate::Result<()> {
    let (device, tiny) = (Device::cpu(), f64::MIN_POSITIVE / 1024.0);
    for n in ORDERS {
        let a = device.upload(&diagonal(n, tiny), Shape::new(1, n, n))?;
        assert_eq!(device.solve(&a, &a)?.check()?.to_vec()?, diagonal(n, 1.0));
        assert!((device.slogdet(&a)?.to_vec()?[1] / (n as f64 * tiny.ln()) - 1.0).abs() < 1e-13);
    }
    Ok(())
}

#[test]
fn rcond_survives_a_norm_that_overflows() -> crate::Result<()> {
    let (device, huge) = (Device::cpu(), 2f64.powi(1023));
    let a = device.upload(&[huge, 0.0, huge, huge], Shape::new(1, 2, 2))?;
    assert_eq!(device.inverse_with_rcond(&a)?.check()?.1.to_vec()?, [0.25]);
    Ok(())
}

#[test]
fn cholesky_reports_its_first_bad_pivot() -> crate::Result<()> {
    let device = Device::cpu();
    for n in ORDERS {
        for (second_last, status) in [(1.0, n as i32), (f64::NAN, n as i32 - 1), (f64::INFINITY, -1)] {
            let mut a = diagonal(n, 1.0);
            (a[n * n - n - 2], a[n * n - 1]) = (second_last, 0.0);
            let a = device.upload(&a, Shape::new(1, n, n))?;
            assert_eq!(device.cholesky(&a, Triangle::Lower)?.into_parts().1.to_vec()?, [status]);
        }
    }
    Ok(())
}

#[test]
fn a_nan_in_any_place_fails_its_own_matrix_only() -> crate::Result<()> {
    let device = Device::cpu();
    for n in [1, 2, 3, 7, 49] {
        // Every other matrix has a NaN, one place further on each time.
        let mut a: Vec<_> = diagonal(n, 1.0).repeat(2 * n * n).into_iter().map(|x| x as f32).collect();
        (0..n * n).for_each(|place| a[2 * place * n * n + place] = f32::NAN);
        let (_, status) = device.inverse(&device.upload(&a, Shape::new(2 * n * n, n, n))?)?.into_parts();
        assert_eq!(status.to_vec()?, [-1, 0].repeat(n * n), "n = {n}");
    }
    Ok(())
}

#[test]
fn the_number_of_threads_does_not_change_the_bits() -> crate::Result<()> {
    let device = Device::cpu();
    for shape in [Shape::new(5000, 5, 5), Shape::new(1, 520, 520)] {
        let a = device.upload(&random(shape.len()), shape)?;
        let with_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
            pool.install(|| device.matmul(&device.inverse(&a)?.check()?, &a)?.to_vec())
        };
        assert!(with_threads(1)? == with_threads(5)?, "{shape}");
    }
    Ok(())
}
