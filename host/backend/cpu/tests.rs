//! The edges of the contract, in lanes and in blocks.

use half::{bf16, f16};
use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::scaling::overflow_limit;

use super::number::Number;
use super::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::layout::matrices::{Matrices, Part};
use crate::backend::cpu::layout::stored::round_to;
use crate::backend::cpu::layout::tile::Tile;
use crate::base::region::Region;
use crate::{Device, Element, Shape, Strides, Triangle};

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

/// Loads the second of three groups, and stores it among zeros.
fn check_moves<T: Number>([rows, columns]: [usize; 2], strides: [usize; 3], packed: bool, part: Part) {
    let plan = Plan::<T>::square(1);
    let (width, [matrix, row, column]) = (plan.width(), strides.map(|stride| stride as isize));
    let source: Vec<_> = (1..=3 * width * strides[0]).map(|i| T::new(i as f64, -1.0)).collect();
    let [mut target, mut expected] = [(); 2].map(|()| vec![T::real(0.0); source.len()]);
    let (shape, group) = (Shape::new(3 * width, rows, columns), width..2 * width);
    let region = |address| Region {
        strides: Strides::new(matrix, row, column),
        packed,
        ..Region::row_major(address, T::FORMAT, shape)
    };
    let addresses = [source.as_ptr().expose_provenance(), target.as_mut_ptr().expose_provenance()];
    // SAFETY: each vector holds three groups, and only the target is stored to.
    let [from, to] = addresses.map(|address| unsafe { Matrices::new(region(address)) }.only(part));
    let mut tile = Tile::new(&plan, rows, columns).expect("memory");
    from.load(&group, &mut tile);
    to.store(&group, &mut tile);

    let case = format!("{} {rows}x{columns}, strides {strides:?}", T::FORMAT.name());
    for (lane, matrix) in group.enumerate() {
        for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
            let mut value = T::real(0.0);
            if j < part.len(i, columns) {
                let index = region(0).at(matrix, i, j) / size_of::<T>();
                (value, expected[index]) = (source[index], source[index]);
            }
            assert!(tile.get(lane, i, j) == value, "{case}: element ({i}, {j}) of lane {lane}");
        }
    }
    assert!(target == expected, "{case}");
}

#[test]
fn a_group_moves_its_own_part_and_nothing_else() {
    fn check<T: Number>() {
        for (m, n) in (1..=9).flat_map(|m| (1..=9).map(move |n| (m, n))) {
            let parts =
                if m == n { &[Part::All, Part::Lower, Part::StrictlyLower][..] } else { &[Part::All] };
            for &part in parts {
                let with_gaps = [[m * (n + 1), n + 1, 1], [(m + 2) * n, 1, m + 2], [2 * m * n, 2 * n, 2]];
                for strides in [[m * n, n, 1], [m * n + 3, 1, m]].into_iter().chain(with_gaps) {
                    check_moves::<T>([m, n], strides, false, part);
                }
                if part != Part::All {
                    check_moves::<T>([n, n], [n * (n + 1) / 2, 0, 1], true, part);
                }
            }
        }
    }
    check::<f32>();
    check::<f64>();
    #[cfg(feature = "complex")]
    check::<crate::Complex<f32>>();
}

/// A batch of whole groups and a short one, in each layout, against its matrices one by one and with gaps.
fn check_layouts<T: Element>(convert: impl Fn([f64; 2]) -> T) -> crate::Result<()> {
    const COUNT: usize = 2 * MAX_WIDTH + 3;
    let device = Device::cpu();
    for n in (1..=7).chain([49]) {
        let (shape, side) = (Shape::new(COUNT, n, n), n as isize);
        let values: Vec<_> = random(8 * shape.len()).as_chunks().0.iter().copied().map(&convert).collect();
        let source = device.upload(&values, Shape::new(1, 1, values.len()))?;
        let scattered = Strides::new(2 * side * side, 2 * side, 2);
        let layouts = [
            (0, Strides::row_major(shape)),
            (1, Strides::column_major(shape)),
            (0, Strides::new(side * side + 3, side, 1)),
            (shape.len(), Strides::new(-side * side, 1, side)),
        ];
        for (offset, strides) in layouts {
            let a = source.view().strided(offset, shape, strides)?;
            let [mut found, mut expected] =
                [device.zeros::<T>(source.shape())?, device.zeros(source.shape())?];
            let (mut status, mut one_status) = (device.status(COUNT)?, device.status(1)?);
            device.inverse_into(a, found.view_mut().strided(offset, shape, strides)?, &mut status)?;

            let mut spare = device.zeros::<T>(source.shape())?;
            let mut spare = spare.view_mut().strided(0, Shape::new(1, n, n), scattered)?;
            for i in 0..COUNT {
                spare.copy_from_slice(&a.matrices(i..=i)?.to_vec()?)?;
                device.inverse_in_place(spare.view_mut(), &mut one_status)?;
                let place = expected.view_mut().strided(offset, shape, strides)?;
                place.matrices(i..=i)?.copy_from_slice(&spare.view().to_vec()?)?;
            }
            let [found, expected] = [found.to_vec()?, expected.to_vec()?];
            let case = format!("{}, n = {n}, strides {strides}", std::any::type_name::<T>());
            assert_eq!(status.to_vec()?, [0; COUNT], "{case}");
            assert!(bytemuck::cast_slice::<_, u8>(&found) == bytemuck::cast_slice(&expected), "{case}");
        }
    }
    Ok(())
}

#[test]
fn the_layout_does_not_change_the_bits() -> crate::Result<()> {
    check_layouts(|[x, _]| x)?;
    check_layouts(|[x, _]| x as f32)?;
    check_layouts(|[x, _]| f16::from_f64(x))?;
    #[cfg(feature = "complex")]
    check_layouts(|[re, im]| crate::Complex::new(re as f32, im as f32))?;
    check_layouts(|[x, _]| bf16::from_f64(x))
}

#[test]
fn a_result_fits_until_it_would_round_to_infinity() {
    for format in [Format::F16, Format::Bf16] {
        let limit = overflow_limit(format);
        assert!(round_to(format, limit).is_infinite() && round_to(format, limit.next_down()).is_finite());
    }
}

#[test]
fn a_determinant_may_leave_the_range_on_its_way() -> crate::Result<()> {
    let (device, far) = (Device::cpu(), 2f64.powi(400));
    // The product of the first three pivots overflows, underflows or does neither.
    let matrices = [far, 1.0 / far, 1.0].map(|first| {
        let mut a = diagonal(6, first);
        (a[21], a[28], a[35]) = (1.0 / first, 1.0 / first, 3.0 / first);
        a
    });
    let a = device.upload(&matrices.concat().repeat(7), Shape::new(21, 6, 6))?;
    assert_eq!(device.det(&a)?.to_vec()?, [3.0; 21]);
    assert_eq!(crate::Factor::det(&device.lu(&a)?.check()?)?.to_vec()?, [3.0; 21]);
    Ok(())
}
