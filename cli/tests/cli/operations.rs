//! Each command, on every device, with results that are exact in floating point.

use warpmat::f16;

use crate::sandbox::{Sandbox, devices, npy};

#[test]
fn each_command_and_flag_gives_its_result() {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(1, 1, 2, 2)", &[0.0, 2.0, 4.0, 1.0]);
    sandbox.save("b", "(1, 1, 2, 1)", &[6.0, 7.0]);
    sandbox.save("t", "(2, 2)", &[2.0, 1.0, 3.0, 4.0]);
    sandbox.save("spd", "(2, 2)", &[4.0, 6.0, 2.0, 10.0]);
    sandbox.save("lower", "(2, 2)", &[4.0, f32::NAN, 2.0, 2.0]);
    sandbox.save("packed", "(1, 3)", &[4.0, 2.0, 2.0]);
    sandbox.save("pair", "(2, 1, 2)", &[1.0, 0.0, 1.0, 1.0]);
    sandbox.save("swap", "(1, 2, 2)", &[0.0, 1.0, 1.0, 0.0]);
    sandbox.save("vector", "(2,)", &[6.0, 7.0]);
    sandbox.save("unit", "(2, 2)", &[1.0, 0.0, 1.0, 1.0]);
    sandbox.save("scales", "(2, 1, 2, 2)", &[1.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0, 2.0]);
    sandbox.save("columns", "(3, 2, 1)", &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0]);
    let cases: [(&str, &[u64], &[f32]); 26] = [
        ("inverse a", &[1, 1, 2, 2], &[-0.125, 0.25, 0.5, 0.0]),
        ("tri-inverse t", &[2, 2], &[0.5, 0.0, -0.375, 0.25]),
        ("tri-inverse t --upper", &[2, 2], &[0.5, -0.125, 0.0, 0.25]),
        ("tri-inverse t --unit", &[2, 2], &[1.0, 0.0, -3.0, 1.0]),
        ("tri-inverse packed --packed", &[1, 3], &[0.25, -0.25, 0.5]),
        ("tri-inverse packed --packed --unit", &[1, 3], &[1.0, -2.0, 1.0]),
        ("cholesky spd", &[2, 2], &[2.0, 0.0, 1.0, 3.0]),
        ("cholesky spd --upper", &[2, 2], &[2.0, 3.0, 0.0, 1.0]),
        ("cholesky packed --packed", &[1, 3], &[2.0, 1.0, 1.0]),
        ("matmul a b", &[1, 1, 2, 1], &[14.0, 31.0]),
        ("matmul a b --transpose-a --naive", &[1, 1, 2, 1], &[28.0, 19.0]),
        ("matmul pair t", &[2, 1, 2], &[2.0, 1.0, 5.0, 5.0]),
        ("matmul t pair --transpose-b", &[2, 2, 1], &[2.0, 3.0, 3.0, 7.0]),
        ("inverse-grad t spd", &[2, 2], &[-70.0, -210.0, -70.0, -220.0]),
        ("solve a b", &[1, 1, 2, 1], &[1.0, 3.0]),
        ("solve a vector", &[1, 1, 2], &[1.0, 3.0]),
        ("solve scales vector", &[2, 1, 2], &[6.0, 7.0, 3.0, 3.5]),
        ("solve unit vector", &[2], &[6.0, 1.0]),
        ("solve unit columns", &[3, 2, 1], &[2.0, 2.0, 6.0, 2.0, 10.0, 2.0]),
        (
            "solve scales columns",
            &[2, 3, 2, 1],
            &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
        ),
        // As in NumPy 2, this B is one matrix, and not a vector for each A.
        ("solve scales t", &[2, 1, 2, 2], &[2.0, 1.0, 3.0, 4.0, 1.0, 0.5, 1.5, 2.0]),
        ("matmul pair vector", &[2, 1], &[6.0, 13.0]),
        (
            "matmul columns scales --transpose-a",
            &[2, 3, 1, 2],
            &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 4.0, 8.0, 12.0, 16.0, 20.0, 24.0],
        ),
        ("inverse-grad scales t", &[2, 1, 2, 2], &[-2.0, -1.0, -3.0, -4.0, -8.0, -4.0, -12.0, -16.0]),
        ("spd-inverse lower", &[2, 2], &[0.5, -0.5, -0.5, 1.0]),
        ("slogdet swap", &[1, 2], &[-1.0, 0.0]),
    ];
    for device in devices() {
        for (command, shape, values) in cases {
            let message = sandbox.run(&format!("{command} -o out --device {device}"), 0);
            assert!(
                message.lines().count() == 1 && message.contains(&format!(" on {device} (")),
                "{message}"
            );
            assert_eq!(sandbox.load("out"), (shape.to_vec(), values.to_vec()), "{command} on {device}");
        }
    }
}

#[test]
fn factors_go_from_one_command_to_the_next() {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(1, 2, 2)", &[1.0, 2.0, 4.0, 4.0]);
    sandbox.save("wide", "(2, 3)", &[1.0, 2.0, 3.0, 4.0, 4.0, 8.0]);
    sandbox.save("t", "(2, 2)", &[2.0, 1.0, 3.0, 4.0]);
    sandbox.save("spd", "(2, 2)", &[4.0, f32::NAN, 2.0, 2.0]);
    sandbox.save("packed", "(3,)", &[2.0, 1.0, 1.0]);
    sandbox.save("b", "(2,)", &[6.0, 8.0]);
    sandbox.save("columns", "(2, 2, 1)", &[6.0, 8.0, 1.0, 4.0]);
    let cases: [(&str, &str, &[u64], &[f32]); 17] = [
        ("lu wide --pivots p", "lu", &[2, 3], &[4.0, 4.0, 8.0, 0.25, 1.0, 1.0]),
        ("lu a --pivots p", "lu", &[1, 2, 2], &[4.0, 4.0, 0.25, 1.0]),
        ("lu-solve lu p b", "x", &[1, 2], &[-2.0, 4.0]),
        ("lu-solve lu p b --transpose", "x", &[1, 2], &[2.0, 1.0]),
        ("lu-solve lu p columns", "x", &[2, 2, 1], &[-2.0, 4.0, 1.0, 0.0]),
        ("det a", "d", &[1], &[-4.0]),
        ("det t", "d", &[], &[5.0]),
        ("tri-solve t b", "x", &[2], &[3.0, -0.25]),
        ("tri-solve t b --upper", "x", &[2], &[2.0, 2.0]),
        ("tri-solve t b --unit", "x", &[2], &[6.0, -10.0]),
        ("tri-solve t b --transpose", "x", &[2], &[0.0, 2.0]),
        ("tri-solve packed b --packed", "x", &[2], &[3.0, 5.0]),
        ("tri-solve packed b --packed --upper", "x", &[2], &[-1.0, 8.0]),
        ("cholesky spd", "l", &[2, 2], &[2.0, 0.0, 1.0, 1.0]),
        ("cholesky-solve l b", "x", &[2], &[-1.0, 5.0]),
        ("cholesky-solve t b --upper", "x", &[2], &[1.34375, 0.3125]),
        ("spd-solve spd b", "x", &[2], &[-1.0, 5.0]),
    ];
    for device in devices() {
        for (command, output, shape, values) in cases {
            sandbox.run(&format!("{command} -o {output} --device {device}"), 0);
            let (found_shape, found) = sandbox.load::<f32>(output);
            let is_close = found.iter().zip(values).all(|(found, value)| (found - value).abs() < 1e-6);
            assert!(found_shape == shape && is_close, "{command} on {device}: {found_shape:?}, {found:?}");
        }
        assert_eq!(sandbox.load("p"), (vec![1, 2], vec![2, 2]));
    }
}

#[test]
fn a_bad_factor_fails_its_own_matrix() {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(2, 2, 2)", &[2.0, 0.0, 0.0, 2.0, 1.0, 2.0, 2.0, 4.0]);
    sandbox.save("b", "(2,)", &[2.0, 4.0]);
    let from_zero = npy(1, "'<i8'", false, "(2, 2)", bytemuck::cast_slice(&[0i64, 1, 1, 2]));
    sandbox.write("from-zero", &from_zero);
    for device in devices() {
        let fails = |command: &str, words: &str| {
            let message = sandbox.run(&format!("{command} --status s --device {device}"), 1);
            assert!(message.contains(words), "{message}");
            sandbox.load::<i32>("s").1
        };
        assert_eq!(fails("lu a -o lu --pivots p", "the singular ones have their factors"), [0, 2]);
        assert_eq!(sandbox.load::<f32>("lu").1[4..], [2.0, 4.0, 0.5, 0.0]);
        assert_eq!(fails("lu-solve lu p b -o x", "pivot 2 is zero"), [0, 2]);
        assert_eq!(sandbox.load::<f32>("x").1[..2], [1.0, 2.0]);
        assert_eq!(fails("lu-solve a from-zero b -o x", "a row swap is not from 1 to 2"), [-1, 0]);
        assert_eq!(fails("tri-solve lu b -o x", "pivot 2 is zero"), [0, 2]);
    }
    sandbox.refuses("lu-solve a b b -o x", &["b", "must hold integers"]);
}

#[test]
fn half_sums_follow_the_compute_mode() {
    let sandbox = Sandbox::new();
    let save = |name, shape, values: [f32; 3]| {
        sandbox.write(name, &npy(1, "'<f2'", false, shape, bytemuck::cast_slice(&values.map(f16::from_f32))));
    };
    save("a", "(1, 3)", [2048.0, 1.0, 1.0]);
    save("b", "(3, 1)", [1.0; 3]);
    for device in devices() {
        for (compute, sum) in [("widened", 2050.0), ("native", 2048.0)] {
            sandbox.run(&format!("matmul a b -o c --naive --compute {compute} --device {device}"), 0);
            assert_eq!(sandbox.load::<f16>("c").1, [f16::from_f32(sum)], "{compute} on {device}");
        }
    }
}

#[test]
fn failed_matrices_are_counted_and_the_outputs_are_written() {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(2, 2, 1, 1)", &[2.0, 4.0, 0.0, f32::NAN]);
    for device in devices() {
        let message = sandbox.run(&format!("inverse a -o y --status s --rcond r --device {device}"), 1);
        assert!(
            message.contains("2 of 4 matrices failed") && message.contains("matrix 2, at index (1, 0)"),
            "{message}"
        );
        assert!(!message.contains("warning"), "{message}");
        let y = sandbox.load::<f32>("y").1;
        assert!(y[..2] == [0.5, 0.25] && y[2].is_nan() && y[3].is_nan());
        assert_eq!(sandbox.load("s"), (vec![2, 2], vec![0, 0, 1, -1]));
        assert_eq!(sandbox.load("r"), (vec![2, 2], vec![1.0f32, 1.0, 0.0, 0.0]));
    }
}

#[test]
fn a_broadcast_matrix_fails_wherever_it_is_used() {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(2, 1, 1, 1)", &[2.0, 0.0]);
    sandbox.save("b", "(3, 1, 1)", &[2.0, 4.0, 6.0]);
    let message = sandbox.run("solve a b -o x --status s", 1);
    assert!(message.contains("3 of 6 matrices failed") && message.contains("index (1, 0)"), "{message}");
    assert_eq!(sandbox.load("s"), (vec![2, 3], vec![0, 0, 0, 1, 1, 1]));
}

#[test]
fn a_tiny_rcond_warns_without_being_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(2, 2, 2)", &[1.0, 0.0, 0.0, 1e-6, 1.0, 0.0, 0.0, 1e-8]);
    sandbox.save("b", "(2,)", &[1.0, 1.0]);
    for command in ["inverse a -o y", "solve a b -o x", "solve a b -o x --rcond r"] {
        let message = sandbox.run(command, 0);
        assert!(
            message.contains("warning: 1 of 2 matrices have rcond") && message.contains("matrix 1"),
            "{message}"
        );
    }
    let (shape, rcond) = sandbox.load::<f32>("r");
    assert!(shape == [2] && (rcond[0] / 1e-6 - 1.0).abs() < 1e-6, "{rcond:?}");
}

#[test]
fn half_precision_warns_at_the_epsilon_that_it_is_computed_with() {
    let sandbox = Sandbox::new();
    let a = [1.0, 0.0, 0.0, 1.0 / 2048.0, 16384.0, 0.0, 0.0, 1.0 / 16384.0].map(f16::from_f32);
    sandbox.write("a", &npy(1, "'<f2'", false, "(2, 2, 2)", bytemuck::cast_slice(&a)));
    let message = sandbox.run("inverse a -o y", 0);
    assert!(message.contains("1 of 2 matrices have rcond below the epsilon of float32"), "{message}");
}

#[test]
fn empty_arrays_succeed() {
    let sandbox = Sandbox::new();
    sandbox.save("none", "(0, 3, 3)", &[]);
    sandbox.save("points", "(2, 0, 0)", &[]);
    sandbox.save("countless", "(1000000000000000, 0, 0)", &[]);
    sandbox.save("thin3", "(2, 1, 3, 0)", &[]);
    sandbox.save("thin", "(2, 0)", &[]);
    for (command, shape, values) in [
        ("inverse none", vec![0, 3, 3], vec![]),
        ("inverse countless", vec![1_000_000_000_000_000, 0, 0], vec![]),
        ("slogdet points", vec![2, 2], vec![1.0f32, 0.0, 1.0, 0.0]),
        ("matmul thin thin --transpose-b", vec![2, 2], vec![0.0; 4]),
        ("matmul none thin3", vec![2, 0, 3, 0], vec![]),
        ("cholesky points --status s", vec![2, 0, 0], vec![]),
    ] {
        sandbox.run(&format!("{command} -o out"), 0);
        assert_eq!(sandbox.load("out"), (shape, values), "{command}");
    }
    assert_eq!(sandbox.load("s"), (vec![2], vec![0, 0]));
}
