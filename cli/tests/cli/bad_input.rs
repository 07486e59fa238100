//! Refusals: exit code 2, a message with the file and the cause, and no file changed.

use crate::sandbox::{Sandbox, npy};

fn sandbox_with_an_old_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("out", b"an earlier result");
    sandbox.save("a.npy", "(2, 2, 2)", &[1.0, 0.0, 0.0, 1.0].repeat(2));
    sandbox
}

#[test]
fn files_that_are_not_what_they_claim() {
    let sandbox = sandbox_with_an_old_output();
    let floats = |shape| npy(1, "'<f4'", false, shape, &[0; 15]);
    let typed = |descr| npy(1, descr, false, "(1, 1)", &[0; 16]);
    let nested = "(".repeat(4000) + &")".repeat(4000);
    for (bytes, cause) in [
        (Vec::new(), "not a .npy file"),
        (b"1,2\n3,4\n".to_vec(), "not a .npy file"),
        (floats("(2, 2)"), "needs 16 bytes of data, but it holds 15"),
        (floats("(100000000000, 8, 8)"), "needs 25600000000000 bytes"),
        (npy(1, "'<f4'", true, "(100000000000, 8, 8)", &[]), "cut short"),
        (floats("(4294967296, 4294967296, 1, 1)"), "too large"),
        (floats("(0, 4294967296, 4294967296)"), "too large"),
        (floats("(-1, 1, 1)"), "header is not valid"),
        (floats(&nested), "not numbers"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "claims 4294967295 bytes"),
        (npy(9, "'<f4'", false, "(1, 1)", &[0; 4]), "version 9"),
        (typed("'<c32'"), "'<c32'"),
        (b"PK\x03\x04 an archive".to_vec(), "unzip it"),
        (typed("'<M8[ns]'"), "dates or durations"),
        (typed("'<m8[s]'"), "dates or durations"),
        (typed("'|O'"), "'|O'"),
        (typed("'<U2'"), "'<U2'"),
        (typed("[('x', '<f4')]"), "records"),
    ] {
        sandbox.write("bad.npy", &bytes);
        sandbox.refuses("inverse bad.npy -o out", &["bad.npy", cause]);
    }
    sandbox.refuses("inverse missing.npy -o out", &["missing.npy"]);
    sandbox.refuses("inverse . -o out", &["not a regular file"]);
}

#[test]
fn a_file_cut_at_any_byte() {
    let (sandbox, whole) = (sandbox_with_an_old_output(), npy(2, "'<f4'", false, "(1, 1)", &[0; 4]));
    for len in 6..whole.len() {
        sandbox.write("cut.npy", &whole[..len]);
        sandbox.refuses("inverse cut.npy -o out", &["cut.npy", "cut short"]);
    }
}

#[test]
fn operands_that_do_not_fit_are_both_quoted() {
    let sandbox = sandbox_with_an_old_output();
    sandbox.save("wide.npy", "(2, 2, 3)", &[0.0; 12]);
    sandbox.save("tall.npy", "(2, 3, 2)", &[0.0; 12]);
    sandbox.save("more.npy", "(3, 2, 2)", &[0.0; 12]);
    sandbox.save("flat.npy", "(4,)", &[0.0; 4]);
    sandbox.save("huge.npy", "(0, 8193, 8193)", &[]);
    sandbox.write("double.npy", &npy(1, "'<f8'", false, "(2, 2, 2)", &[0; 64]));
    sandbox.write("half.npy", &npy(1, "'<f2'", false, "(1, 1)", &[0; 2]));
    for (command, words) in [
        ("inverse wide.npy", &["wide.npy", "(2, 2, 3)", "square"][..]),
        ("inverse flat.npy", &["flat.npy", "(4,)", "two dimensions"]),
        ("inverse huge.npy", &["huge.npy", "8193", "8192"]),
        ("cholesky flat.npy --packed", &["flat.npy", "4 is not", "3 for n = 2", "6 for n = 3"]),
        ("cholesky half.npy", &["half.npy", "float16", "cholesky"]),
        ("matmul a.npy tall.npy", &["a.npy", "(2, 2, 2)", "tall.npy", "(2, 3, 2)"]),
        ("matmul a.npy more.npy", &["(2, 2, 2)", "(3, 2, 2)"]),
        ("matmul a.npy double.npy", &["a.npy", "float32", "double.npy", "float64"]),
        ("inverse-grad a.npy wide.npy", &["(2, 2, 2)", "(2, 2, 3)"]),
        ("solve a.npy flat.npy", &["(2, 2, 2)", "(4,)", "calls for (2,)"]),
        ("matmul a.npy flat.npy --transpose-b", &["flat.npy", "two dimensions"]),
        ("solve a.npy tall.npy", &["(2, 2, 2)", "(2, 3, 2)"]),
        ("solve a.npy more.npy", &["(2, 2, 2)", "(3, 2, 2)"]),
    ] {
        sandbox.refuses(&format!("{command} -o out"), words);
    }
}

#[test]
fn a_product_too_large_to_exist() {
    let sandbox = sandbox_with_an_old_output();
    sandbox.save("thin.npy", "(1099511627776, 0)", &[]);
    sandbox.refuses("matmul thin.npy thin.npy --transpose-b -o out", &["too large"]);
    sandbox.save("down.npy", "(1099511627776, 1, 0, 0)", &[]);
    sandbox.save("across.npy", "(1099511627776, 0, 0)", &[]);
    sandbox.refuses("solve down.npy across.npy -o out", &["too large"]);
}

#[test]
fn devices_that_do_not_exist() {
    let sandbox = sandbox_with_an_old_output();
    sandbox.refuses("inverse a.npy -o out --device cuda:99", &["cuda:99", "not available"]);
    sandbox.refuses("inverse a.npy -o out --device tpu", &["tpu", "cuda:N"]);
}

#[test]
fn one_output_that_cannot_be_written_stops_them_all() {
    let sandbox = sandbox_with_an_old_output();
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    sandbox.write("locked", b"keep");
    let mut permissions = sandbox.path("locked").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(sandbox.path("locked"), permissions).unwrap();
    for (status, cause) in [
        ("nowhere/s.npy", "cannot write nowhere/s.npy"),
        ("nowhere/", "no such directory"),
        ("folder", "not a regular file"),
        ("locked", "read-only"),
        ("-", "standard output"),
        (&"n".repeat(256), "too long"),
        ("folder/../out", "two outputs"),
    ] {
        sandbox.refuses(&format!("inverse a.npy -o out --status {status}"), &[cause]);
    }
}

#[test]
fn a_thread_that_cannot_start() {
    let sandbox = sandbox_with_an_old_output();
    let before = sandbox.contents();
    let mut command = sandbox.command("inverse a.npy -o out --device cpu");
    let output = command.env("RUST_MIN_STACK", (1u64 << 60).to_string()).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains("a new thread"), "{message}");
    assert!(sandbox.contents() == before);
}
