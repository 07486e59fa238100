//! Every command and flag, with the program that `WARPMAT` names.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn save(path: &Path, shape: &str, values: &[f32]) {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}\n");
    let len = (header.len() as u16).to_le_bytes();
    fs::write(
        path,
        [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), bytemuck::cast_slice(values)].concat(),
    )
    .unwrap();
}

/// The shape, without commas, and the values.
fn load(path: &Path) -> (String, Vec<f32>) {
    let bytes = fs::read(path).unwrap();
    let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
    let header = String::from_utf8_lossy(header);
    let shape = header.split(['(', ')']).nth(1).unwrap().replace(',', "").trim().to_owned();
    let value =
        if header.contains("'<i4'") { |bytes| i32::from_le_bytes(bytes) as f32 } else { f32::from_le_bytes };
    (shape, data.as_chunks().0.iter().copied().map(value).collect())
}

#[test]
fn scripts_give_the_same_files_and_exit_codes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let run = |arguments: &str, code| {
        let mut command = Command::new(env::var_os("WARPMAT").expect("WARPMAT names the program"));
        let output = command.args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(code),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    save(&path("a"), "(1, 1, 2, 2)", &[0.0, 2.0, 4.0, 1.0]);
    save(&path("b"), "(1, 1, 2, 1)", &[6.0, 7.0]);
    save(&path("t"), "(2, 2)", &[2.0, 1.0, 3.0, 4.0]);
    save(&path("d"), "(2, 2)", &[2.0, 0.0, 0.0, 4.0]);
    save(&path("spd"), "(2, 2)", &[4.0, 2.0, 2.0, 2.0]);
    save(&path("packed"), "(3,)", &[4.0, 2.0, 2.0]);
    save(&path("pair"), "(2, 1, 2)", &[1.0, 0.0, 1.0, 1.0]);
    save(&path("signs"), "(3, 1, 1)", &[1.0, -1.0, 0.0]);

    let scripts: &[(&str, i32, &str, &[f32])] = &[
        ("inverse a -o out", 0, "1 1 2 2", &[-0.125, 0.25, 0.5, 0.0]),
        ("inverse --output=out --device=auto d", 0, "2 2", &[0.5, 0.0, 0.0, 0.25]),
        ("inverse d -o y --rcond out", 0, "", &[0.5]),
        ("inverse signs -o y --status out --rcond r", 1, "3", &[0.0, 0.0, 1.0]),
        ("tri-inverse t -o out --status s", 0, "2 2", &[0.5, 0.0, -0.375, 0.25]),
        ("tri-inverse t -o out --upper --unit", 0, "2 2", &[1.0, -1.0, 0.0, 1.0]),
        ("tri-inverse packed -o out --packed --upper", 0, "3", &[0.25, -0.25, 0.5]),
        ("cholesky spd -o out", 0, "2 2", &[2.0, 0.0, 1.0, 1.0]),
        ("cholesky spd -o out --upper", 0, "2 2", &[2.0, 1.0, 0.0, 1.0]),
        ("cholesky packed -o out --packed --upper", 0, "3", &[2.0, 1.0, 1.0]),
        ("cholesky signs -o y --status out", 1, "3", &[0.0, 1.0, 1.0]),
        ("matmul a -o out b --compute widened", 0, "1 1 2 1", &[14.0, 31.0]),
        ("matmul a b -o out --transpose-a --naive --compute native", 0, "1 1 2 1", &[28.0, 19.0]),
        ("matmul pair t -o out", 0, "2 1 2", &[2.0, 1.0, 5.0, 5.0]),
        ("matmul t pair -o out --transpose-b", 0, "2 2 1", &[2.0, 3.0, 3.0, 7.0]),
        ("inverse-grad d t -o out", 0, "2 2", &[-8.0, -8.0, -24.0, -64.0]),
        ("solve a b -o out --status s", 0, "1 1 2 1", &[1.0, 3.0]),
        ("solve d t -o out", 0, "2 2", &[1.0, 0.5, 0.75, 1.0]),
        ("spd-inverse spd -o out --status s", 0, "2 2", &[0.5, -0.5, -0.5, 1.0]),
        ("slogdet signs -o out", 0, "3 2", &[1.0, 0.0, -1.0, 0.0, 0.0, f32::NEG_INFINITY]),
    ];
    for &(script, code, shape, values) in scripts {
        let on_the_cpu = (!script.contains("--device")).then(|| format!("{script} --device cpu"));
        for script in [script].into_iter().chain(on_the_cpu.as_deref()) {
            run(script, code);
            assert_eq!(load(&path("out")), (shape.to_owned(), values.to_vec()), "{script}");
            fs::remove_file(path("out")).unwrap();
        }
    }

    // clap reads the device before it gets to `--help`.
    for device in ["emulator", "cuda", "cuda:1"] {
        run(&format!("inverse --device {device} --help"), 0);
    }
    run("inverse --device tpu --help", 2);
    run("inverse missing -o out", 2);
    assert!(run("devices", 0).lines().any(|line| line.starts_with("cpu ")));
    for (script, word) in
        [("--version", "warpmat "), ("-V", "warpmat "), ("-h", "inverse"), ("help solve", "B.npy")]
    {
        assert!(run(script, 0).contains(word), "{script}");
    }
}
