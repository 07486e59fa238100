//! Literals, patterns and constants.

use warpmat::*;

const SHAPE: Shape = Shape::new(1, 2, 3);
const STRIDES: [Strides; 3] =
    [Strides::new(0, -1, 1), Strides::row_major(SHAPE), Strides::column_major(SHAPE)];
const OPTIONS: MatmulOptions =
    MatmulOptions::new().alpha(1.0).beta(0.0).compute(Compute::Widened).algorithm(Algorithm::Tuned);

#[test]
fn structs_are_built_and_taken_apart() {
    assert_eq!(SHAPE, Shape { count: 1, rows: 2, columns: 3 });
    assert_eq!(STRIDES[0], Strides { matrix: 0, row: -1, column: 1 });
    assert_eq!(
        STRIDES.map(|Strides { matrix, row, column }| [matrix, row, column])[1..],
        [[6, 3, 1], [6, 1, 2]]
    );
    assert_eq!((SHAPE.to_string(), STRIDES[0].to_string()), ("(1, 2, 3)".into(), "(0, -1, 1)".into()));
    assert_eq!(OPTIONS, MatmulOptions::default());
    assert!(MAX_ORDER >= 8192usize);
}

#[test]
fn enums_are_matched_and_cast() {
    let (Triangle::Lower | Triangle::Upper) = Triangle::Lower;
    let (Diagonal::NonUnit | Diagonal::Unit) = Diagonal::Unit;
    assert_eq!([Triangle::Lower as u8, Diagonal::NonUnit as u8, Fill::Zero as u8], [0; 3]);
    assert_eq!([Compute::Widened as u8, Algorithm::Tuned as u8], [0; 2]);
    assert_eq!([Triangle::Upper as u8, Diagonal::Unit as u8, Fill::Mirror as u8], [1; 3]);
    assert_eq!([Compute::Native as u8, Algorithm::Naive as u8], [1; 2]);
    use Operation::*;
    let operations = [Inverse, TriangularInverse, Cholesky, SpdInverse, Solve, Slogdet, InverseGradient];
    assert_eq!(operations.map(|operation| operation as u8), [0, 1, 2, 3, 4, 5, 6]);
    let kinds = [DeviceKind::Cpu, DeviceKind::Emulator, DeviceKind::Cuda(1)];
    assert_eq!(kinds.map(|kind| kind.to_string()), ["cpu", "emulator", "cuda:1"]);
}

#[test]
fn errors_are_told_apart() -> Result<(), Error> {
    let device = Device::cpu();
    let (wide, one) = (device.zeros::<f32>(SHAPE)?, device.zeros::<f32>(Shape::new(1, 1, 1))?);
    macro_rules! fails {
        ($call:expr, $error:pat) => {
            assert!(matches!($call, Err($error)), "{}", stringify!($call))
        };
    }
    fails!(device.inverse(&wide), Error::NotSquare { operation: "inverse", operand: "a", found: SHAPE, .. });
    fails!(
        device.solve(&one, &wide),
        Error::ShapeMismatch { operation: "solve", operand: "b", found: SHAPE, .. }
    );
    fails!(device.upload(&[0f32], SHAPE), Error::LengthMismatch { expected: 6, found: 1, .. });
    fails!(one.view().matrices(..2), Error::OutOfBounds { start: 0, end: 2, available: 1, .. });
    fails!(device.fork()?.inverse(&one), Error::WrongDevice { operand: "a", .. });
    fails!(device.zeros::<f32>(Shape::new(usize::MAX, 2, 2)), Error::SizeOverflow { .. });
    fails!(device.mixed_sizes(&[1 << 20]), Error::TooLarge { found: 1048576, .. });
    fails!(Pipeline::new(&[], 0), Error::Unsupported { .. });
    fails!(Device::cuda(0), Error::Unavailable { .. });
    fails!(device.inverse(&one)?.check(), Error::Failed { failures: 1, count: 1, index: 0, status: 1, .. });
    fails!(
        device.zeros::<f32>(SHAPE)?.view_mut().strided(0, SHAPE, Strides::new(0, 0, 0)),
        Error::Overlap { .. }
    );
    Ok(())
}
