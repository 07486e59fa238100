//! The decompositions, on every device.

use warpmat::Complex;

use crate::sandbox::{Sandbox, devices};

/// `a` is 3x2, with the singular values 10 and 5.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.save("a", "(1, 3, 2)", &[3.0, 0.0, 4.0, 0.0, 0.0, 10.0]);
    sandbox.save("b", "(3,)", &[3.0, 4.0, 20.0]);
    sandbox.save("ones", "(3, 2)", &[1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    sandbox.save("triangles", "(2, 2)", &[2.0, 3.0, 1.0, 2.0]);
    sandbox
}

/// The signs of vectors are arbitrary, so only magnitudes count in a file whose name says so.
fn assert_holds(sandbox: &Sandbox, name: &str, shape: &[u64], expected: &[f32]) {
    let (found_shape, mut found) = sandbox.load::<f32>(name);
    if name.starts_with("unsigned") {
        found.iter_mut().for_each(|value| *value = value.abs());
    }
    assert_eq!((&*found_shape, found.len()), (shape, expected.len()), "{name}");
    assert!(
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5),
        "{name}: {found:?}"
    );
}

#[test]
fn functions_eigenproblems_and_tridiagonal_systems() {
    let (sandbox, e) = (Sandbox::new(), 1f32.exp());
    sandbox.save("turn", "(2, 2)", &[0.0, -1.0, 1.0, 0.0]);
    sandbox.save("scales", "(2, 2)", &[1.0, 0.0, 0.0, e]);
    sandbox.save("pair", "(2,)", &[0.0, 1.0]);
    sandbox.save("one", "(1,)", &[2.0]);
    for device in devices() {
        let gives = |command: &str, shape: &[u64], expected: &[f32]| {
            sandbox.run(&format!("{command} -o y --device {device}"), 0);
            assert_holds(&sandbox, "y", shape, expected);
        };
        let (sine, cosine) = 1f32.sin_cos();
        gives("exp turn", &[2, 2], &[cosine, -sine, sine, cosine]);
        gives("exp turn --direction turn", &[2, 2], &[-sine, -cosine, cosine, -sine]);
        gives("log-spd scales", &[2, 2], &[0.0, 0.0, 0.0, 1.0]);
        gives("eigh turn --metric scales --vectors v", &[2], &[-e.powf(-0.5), e.powf(-0.5)]);
        gives("tridiagonal-solve pair pair --lower one --upper one", &[2], &[0.5, 0.0]);
        sandbox.run(&format!("eig turn -o w --vectors v --device {device}"), 0);
        assert_eq!(sandbox.load::<Complex<f32>>("w"), (vec![2], vec![Complex::I, -Complex::I]));
        assert!(
            sandbox.run(&format!("eigh scales --metric turn -o w --device {device}"), 1).contains("definite")
        );
    }
}

#[test]
fn each_factor_goes_to_its_file() {
    let (sandbox, half) = (sandbox(), 0.5f32.sqrt());
    for device in devices() {
        let run = |command: &str| sandbox.run(&format!("{command} --device {device}"), 0);
        run("qr ones -o q --r r --complete");
        assert_holds(&sandbox, "r", &[3, 2], &[-(3f32.sqrt()), 0.0, 0.0, 0.0, 0.0, 0.0]);
        assert_eq!(sandbox.load::<f32>("q").0, [3, 3]);
        run("qr a -o unsigned-q --r unsigned-r");
        assert_holds(&sandbox, "unsigned-q", &[1, 3, 2], &[0.6, 0.0, 0.8, 0.0, 0.0, 1.0]);
        assert_holds(&sandbox, "unsigned-r", &[1, 2, 2], &[5.0, 0.0, 0.0, 10.0]);

        run("eigh triangles -o w --upper");
        assert_holds(&sandbox, "w", &[2], &[-1.0, 5.0]);
        run("eigh triangles -o w --vectors unsigned-v");
        assert_holds(&sandbox, "w", &[2], &[1.0, 3.0]);
        assert_holds(&sandbox, "unsigned-v", &[2, 2], &[half; 4]);

        run("svd a -o s");
        assert_holds(&sandbox, "s", &[1, 2], &[10.0, 5.0]);
        run("svd a -o s --vh unsigned-vh");
        assert_holds(&sandbox, "unsigned-vh", &[1, 2, 2], &[0.0, 1.0, 1.0, 0.0]);
        run("svd a -o s --u unsigned-u --full");
        assert_holds(&sandbox, "unsigned-u", &[1, 3, 3], &[0.0, 0.6, 0.8, 0.0, 0.8, 0.6, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn the_cutoff_and_the_route_decide_the_solution() {
    let sandbox = sandbox();
    let cases: [(&str, &[u64], &[f32], i32); 6] = [
        ("lstsq a b", &[1, 2], &[1.0, 2.0], 2),
        ("lstsq a b --full-rank", &[1, 2], &[1.0, 2.0], 2),
        ("lstsq a b --cutoff 0.6", &[1, 2], &[0.0, 2.0], 1),
        ("lstsq ones a", &[1, 2, 2], &[7.0 / 3.0, 10.0 / 3.0, 0.0, 0.0], 1),
        ("pinv a", &[1, 2, 3], &[0.12, 0.16, 0.0, 0.0, 0.0, 0.1], 2),
        ("pinv a --cutoff 0.6", &[1, 2, 3], &[0.0, 0.0, 0.0, 0.0, 0.0, 0.1], 1),
    ];
    for device in devices() {
        for (command, shape, values, rank) in cases {
            sandbox.run(&format!("{command} -o x --rank k --device {device}"), 0);
            assert_holds(&sandbox, "x", shape, values);
            assert_eq!(sandbox.load::<i32>("k"), (vec![1], vec![rank]), "{command}");
        }
    }
}

#[test]
fn a_floor_gives_an_indefinite_matrix_a_power() {
    let sandbox = sandbox();
    sandbox.save("indefinite", "(1, 2, 2)", &[4.0f32, 0.0, 0.0, -1.0]);
    for device in devices() {
        let command = format!("power indefinite -o y --exponent -0.5 --device {device}");
        let message = sandbox.run(&command, 1);
        assert!(message.contains("eigenvalue") && message.contains("floor"), "{message}");
        sandbox.run(&format!("{command} --floor 0.25"), 0);
        assert_holds(&sandbox, "y", &[1, 2, 2], &[0.5, 0.0, 0.0, 2.0]);
    }
}

#[test]
fn a_failed_matrix_is_named_and_written_as_nan() {
    let sandbox = sandbox();
    sandbox.save("nan", "(2, 1, 2)", &[3.0, 4.0, 1.0, f32::NAN]);
    for device in devices() {
        let message = sandbox.run(&format!("svd nan -o s --vh vh --status status --device {device}"), 1);
        assert!(message.contains("matrix 1: it holds NaN"), "{message}");
        let (values, vh) = (sandbox.load::<f32>("s").1, sandbox.load::<f32>("vh").1);
        assert!((values[0] - 5.0).abs() < 1e-5 && values[1].is_nan() && vh[2].is_nan());
        assert_eq!(sandbox.load::<i32>("status").1, [0, -1]);

        let message = sandbox.run(&format!("lstsq ones b -o x --full-rank --device {device}"), 1);
        assert!(message.contains("its rank is deficient") && message.contains("element 2"), "{message}");
    }
}

#[test]
fn bad_input_changes_nothing() {
    let sandbox = sandbox();
    sandbox.save_zeros("large", "(1025, 1100)", 1025 * 1100 * 4);
    sandbox.refuses("svd large -o s", &["large", "1025", "limit is 1024"]);
    sandbox.refuses("eigh a -o w", &["a", "square"]);
    sandbox.refuses("lstsq a triangles -o x", &["triangles", "(..., 3, 2)"]);
    sandbox.refuses("power a -o y --exponent 1 --floor -1", &["--floor", "negative"]);
    sandbox.refuses("pinv a -o y --cutoff nan", &["--cutoff", "finite"]);
    sandbox.refuses("lstsq a b -o x --cutoff 0.1 --full-rank", &["--cutoff", "--full-rank"]);
    sandbox.refuses("qr a -o q --r q", &["two outputs"]);
}
