//! Formats, files larger than a chunk, and outputs that appear whole or not at all.

use crate::sandbox::{Sandbox, npy};

#[test]
fn every_real_type_order_and_version_is_read() {
    let sandbox = Sandbox::new();
    // Shape (2, 1, 2, 2) in C order, and the same array in Fortran order.
    let orders = [(false, [0u8, 2, 4, 1, 1, 2, 0, 4]), (true, [0, 1, 4, 0, 2, 2, 1, 4])];
    let expected = [-0.125, 0.25, 0.5, 0.0, 1.0, -0.5, 0.0, 0.25];
    for (index, kind) in
        ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"].into_iter().enumerate()
    {
        for (endian, (fortran, values)) in
            ["<", ">", "=", "|", ""].into_iter().flat_map(|endian| orders.map(|order| (endian, order)))
        {
            let encode = |value: u8| {
                let mut bytes = match kind {
                    "f2" => warpmat::f16::from(value).to_le_bytes().to_vec(),
                    "f4" => f32::from(value).to_le_bytes().to_vec(),
                    "f8" => f64::from(value).to_le_bytes().to_vec(),
                    _ => u64::from(value).to_le_bytes()[..kind[1..].parse().unwrap()].to_vec(),
                };
                if endian == ">" || (endian != "<" && cfg!(target_endian = "big")) {
                    bytes.reverse();
                }
                bytes
            };
            let (version, descr) = (1 + index as u8 % 3, format!("'{endian}{kind}'"));
            sandbox.write("a", &npy(version, &descr, fortran, "(2, 1, 2, 2)", &values.map(encode).concat()));
            sandbox.run("inverse a -o y --device cpu", 0);
            let y: Vec<f64> = match kind {
                "f2" => sandbox.load::<warpmat::f16>("y").1.into_iter().map(f64::from).collect(),
                "f4" => sandbox.load::<f32>("y").1.into_iter().map(f64::from).collect(),
                _ => sandbox.load("y").1,
            };
            assert_eq!(y, expected, "{descr}, Fortran order {fortran}");
        }
    }
}

#[test]
fn a_batch_of_several_chunks_can_replace_its_input() {
    let (sandbox, count) = (Sandbox::new(), 3_500_000);
    let mut a: Vec<_> = (0..count).flat_map(|m| [1.0, (m % 251) as f32, 0.0, 2.0]).collect();
    a[4 * count - 1] = 0.0;
    sandbox.save("a", &format!("({count}, 2, 2)"), &a);
    let message = sandbox.run("inverse a -o a --status s", 1);
    assert!(
        message.contains("1 of 3500000 matrices failed") && message.contains("matrix 3499999"),
        "{message}"
    );
    let expected = (0..count - 1).flat_map(|m| [1.0, (m % 251) as f32 / -2.0, 0.0, 0.5]);
    assert!(sandbox.load::<f32>("a").1[..4 * (count - 1)].iter().copied().eq(expected));
    assert_eq!(sandbox.load::<i32>("s").1.iter().position(|&status| status != 0), Some(count - 1));
    assert_eq!(sandbox.paths().len(), 2);
}

#[test]
fn one_matrix_taller_than_a_chunk_is_multiplied_in_parts() {
    let (sandbox, rows) = (Sandbox::new(), 2_100_001);
    sandbox.save("a", &format!("({rows}, 16)"), &(0..16 * rows).map(|i| (i / 16) as f32).collect::<Vec<_>>());
    sandbox.save("b", "(16, 1)", &[[2.0].as_slice(), &[0.0; 15]].concat());
    sandbox.run("matmul a b -o c", 0);
    assert!(sandbox.load("c") == (vec![rows as u64, 1], (0..rows).map(|i| 2.0 * i as f32).collect()));
}

#[test]
fn broadcast_inputs_keep_their_place_across_chunks() {
    // Several chunks. B is larger than what is read ahead, and is gone through three times.
    let (sandbox, count, n) = (Sandbox::new(), 600, 4096);
    sandbox.write("a", &npy(1, "'<i2'", true, "(3, 1, 2, 1)", &[1, 0, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0]));
    let b: Vec<_> = (0..count * n).map(|i| (i % 1009) as i16).flat_map(i16::to_le_bytes).collect();
    sandbox.write("b", &npy(1, "'<i2'", false, &format!("({count}, 1, {n})"), &b));
    sandbox.run("matmul a b -o c --device cpu", 0);
    let (shape, c) = sandbox.load::<f64>("c");
    assert_eq!(shape, [3, count, 2, n].map(|extent| extent as u64));
    for (place, c) in c.chunks(2 * n).enumerate() {
        let first_row = (0..n).map(|j| ((1 + place / count) * ((place % count * n + j) % 1009)) as f64);
        assert!(c.iter().copied().eq(first_row.chain((0..n).map(|_| 0.0))), "matrix {place}");
    }
}

#[test]
fn outputs_take_the_longest_names() {
    let (sandbox, [y, status]) = (Sandbox::new(), ["y", "s"].map(|letter| letter.repeat(255)));
    sandbox.save("a", "(1, 1)", &[4.0]);
    for _new_then_replaced in 0..2 {
        sandbox.run(&format!("inverse a -o {y} --status {status}"), 0);
        assert_eq!((sandbox.load::<f32>(&y).1, sandbox.load::<i32>(&status).1), (vec![0.25], vec![0]));
        assert_eq!(sandbox.paths().len(), 3);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::{Child, Command, Stdio};
    use std::time::Duration;

    use crate::sandbox::Sandbox;

    /// Waits until `child` has read so far into `path`.
    fn wait_for_reading(child: &mut Child, path: &std::path::Path, bytes: u64) {
        let process = std::path::PathBuf::from(format!("/proc/{}", child.id()));
        let position = || {
            let mut descriptors = fs::read_dir(process.join("fd")).ok()?.flatten();
            let descriptor =
                descriptors.find(|entry| entry.path().read_link().is_ok_and(|target| target == path))?;
            let info = fs::read_to_string(process.join("fdinfo").join(descriptor.file_name())).ok()?;
            info.split_whitespace().nth(1)?.parse::<u64>().ok()
        };
        while position().is_none_or(|position| position < bytes) {
            assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// A command on 64 GiB of zeros, which has read `bytes` of them.
    fn start_long_work(sandbox: &Sandbox, output: &str, bytes: u64) -> Child {
        sandbox.save_zeros("a", "(16777216, 32, 32)", 64 << 30);
        sandbox.save("b", "(32, 1)", &[1.0; 32]);
        let mut command = sandbox.command(&format!("matmul a b -o {output} --device cpu"));
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        wait_for_reading(&mut child, &sandbox.path("a").canonicalize().unwrap(), bytes);
        child
    }

    fn signal(mut child: Child, name: &str) -> Option<i32> {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        child.wait().unwrap().code()
    }

    #[test]
    fn an_interrupted_command_leaves_every_file_as_it_was() {
        for (name, code, output) in [("INT", 130, "b"), ("TERM", 143, "new")] {
            let sandbox = Sandbox::new();
            assert_eq!(signal(start_long_work(&sandbox, output, 200 << 20), name), Some(code));
            assert_eq!(sandbox.load("b"), (vec![32, 1], vec![1.0f32; 32]));
            assert_eq!(sandbox.paths().len(), 2);
        }
    }

    #[test]
    fn memory_does_not_grow_with_the_file() {
        let sandbox = Sandbox::new();
        let child = start_long_work(&sandbox, "b", 1200 << 20);
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        signal(child, "KILL");
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        let kibibytes: u64 = resident.split_whitespace().next().unwrap().parse().unwrap();
        assert!(kibibytes < 256 << 10, "{resident}");
        assert_eq!(sandbox.load("b"), (vec![32, 1], vec![1.0f32; 32]));
    }

    #[test]
    fn a_full_standard_error_does_not_change_the_exit_code() {
        let sandbox = Sandbox::new();
        sandbox.save("doubtful", "(2, 2)", &[1.0, 0.0, 0.0, 1e-8]);
        sandbox.save("singular", "(1, 1)", &[0.0]);
        for (command, code) in [
            ("inverse doubtful -o y", 0),
            ("devices", 0),
            ("inverse singular -o y", 1),
            ("inverse missing -o y", 2),
            ("inverse --nonsense", 2),
        ] {
            let full = fs::File::options().write(true).open("/dev/full").unwrap();
            let output = sandbox.command(command).stderr(full).output().unwrap();
            assert_eq!(output.status.code(), Some(code), "{command}");
        }
    }

    #[test]
    fn a_replaced_file_keeps_its_permissions() {
        let sandbox = Sandbox::new();
        sandbox.save("a", "(1, 1)", &[4.0]);
        fs::set_permissions(sandbox.path("a"), PermissionsExt::from_mode(0o640)).unwrap();
        sandbox.run("inverse a -o a", 0);
        assert_eq!(sandbox.path("a").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn an_output_is_written_through_its_link() {
        let sandbox = Sandbox::new();
        sandbox.save("a", "(1, 1)", &[4.0]);
        symlink("a", sandbox.path("link")).unwrap();
        sandbox.run("inverse a -o link", 0);
        assert!(sandbox.path("link").is_symlink());
        assert_eq!(sandbox.load::<f32>("a").1, [0.25]);
    }
}
