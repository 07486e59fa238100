//! Complex files, on every device.

use warpmat::Complex;

use crate::sandbox::{Sandbox, devices, npy};

type Parts = [f32; 2];

fn save(sandbox: &Sandbox, name: &str, shape: &str, values: &[Parts]) {
    sandbox.write(name, &npy(1, "'<c8'", false, shape, bytemuck::cast_slice(values)));
}

#[test]
fn complex_files_give_complex_and_real_results() {
    let sandbox = Sandbox::new();
    let a = [[0.0, 1.0], [1.0, 0.0], [0.0, 0.0], [2.0, 0.0]];
    save(&sandbox, "a", "(2, 2)", &a);
    save(&sandbox, "b", "(2,)", &[[1.0, 0.0], [0.0, 1.0]]);
    // Uᴴ U for U = [1 i; 0 1].
    save(&sandbox, "h", "(2, 2)", &[[1.0, 0.0], [0.0, 1.0], [0.0, -1.0], [2.0, 0.0]]);
    save(&sandbox, "u", "(3,)", &[[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]);
    let big_endian = [0, 2, 1, 3].iter().flat_map(|&index| a[index]).flat_map(f32::to_be_bytes);
    sandbox.write("fortran", &npy(1, "'>c8'", true, "(2, 2)", &big_endian.collect::<Vec<_>>()));
    sandbox.run("lu a -o lu --pivots p", 0);

    let inverse = [[0.0, -1.0], [0.0, 0.5], [0.0, 0.0], [0.5, 0.0]];
    let cases: &[(&str, &[Parts])] = &[
        ("inverse a --rcond r", &inverse),
        ("inverse fortran", &inverse),
        ("slogdet a", &[[0.0, 1.0], [2f32.ln(), 0.0]]),
        ("matmul a b --adjoint-a", &[[0.0, -1.0], [1.0, 2.0]]),
        ("matmul a b --transpose-a", &[[0.0, 1.0], [1.0, 2.0]]),
        ("matmul a a --adjoint-b", &[[2.0, 0.0], [2.0, 0.0], [2.0, 0.0], [4.0, 0.0]]),
        ("lu-solve lu p b --adjoint", &[[0.0, 1.0], [0.0, 0.0]]),
        ("tri-solve a b --upper --transpose", &[[0.0, -1.0], [0.0, 1.0]]),
        ("tri-solve u b --upper --packed", &[[2.0, 0.0], [0.0, 1.0]]),
        ("cholesky h --upper", &[[1.0, 0.0], [0.0, 1.0], [0.0, 0.0], [1.0, 0.0]]),
        ("spd-solve h b", &[[3.0, 0.0], [0.0, 2.0]]),
        ("cholesky-solve u b --upper --packed", &[[3.0, 0.0], [0.0, 2.0]]),
    ];
    for device in devices() {
        for (command, expected) in cases {
            sandbox.run(&format!("{command} -o x --device {device}"), 0);
            let (_, found) = sandbox.load::<Complex<f32>>("x");
            let close =
                |(found, [re, im]): (&Complex<f32>, &Parts)| (found - Complex::new(*re, *im)).norm() < 1e-6;
            assert!(
                found.len() == expected.len() && found.iter().zip(*expected).all(close),
                "{command}: {found:?}"
            );
        }
        sandbox.run(&format!("eigh h -o w --vectors v --device {device}"), 0);
        let ((_, rcond), (_, values)) = (sandbox.load::<f32>("r"), sandbox.load::<f32>("w"));
        assert!((rcond[0] - 1.0 / 3.0).abs() < 1e-6 && (values[1] - (1.5 + 1.25f32.sqrt())).abs() < 1e-5);
    }
    sandbox.save("real", "(2,)", &[1.0, 2.0]);
    sandbox.refuses("solve a real -o out", &["complex64", "float32"]);
}
