//! The benchmark as a user runs it, on the CPU with small inputs.

use std::collections::BTreeSet;
use std::process::Command;

fn bench(arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpmat-bench"));
    let output = command.args(["--device=cpu", "--input-mib=1"]).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The operation, the type and the size of each record.
fn cells(arguments: &str) -> BTreeSet<(String, String, u64)> {
    let cell = |line| {
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        let text = |field| record[field].as_str().unwrap().to_owned();
        (text("op"), text("dtype"), record["n"].as_u64().unwrap())
    };
    bench(&format!("--json {arguments}")).lines().map(cell).collect()
}

/// As the help lists them.
fn operations() -> BTreeSet<String> {
    let help = bench("-h");
    let list = help.split_once("--op <OP>").unwrap().1.split_once("[possible values:").unwrap().1;
    list.split_once(']').unwrap().0.split(',').map(|name| name.trim().to_owned()).collect()
}

#[test]
fn every_operation_passes_its_check() {
    let timed = cells("--size=13,32 --layout=row-major,padded").into_iter().map(|(op, ..)| op);
    assert_eq!(timed.collect::<BTreeSet<_>>(), operations());
}

#[test]
fn the_programs_pass_their_checks() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpmat-bench"));
    let output = command.args(["fused", "--device=cpu", "--input-mib=1"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8(output.stdout).unwrap().lines().count(), 12);
}

#[test]
fn rectangles_and_many_right_hand_sides_pass_their_checks() {
    let timed = cells("--case=skinny,many-rhs --size=1..16 --dtype=f64");
    for (op, n) in
        [("matmul", 1), ("matmul", 4), ("matmul", 16), ("solve", 8), ("qr", 3), ("svd", 3), ("lstsq", 3)]
    {
        assert!(timed.contains(&(op.to_owned(), "f64".to_owned(), n)), "{op} at {n}");
    }
}

#[test]
fn graded_and_deficient_matrices_pass_their_checks() {
    for case in ["graded", "deficient"] {
        let timed = cells(&format!("--case={case} --size=4,16"));
        for op in ["eigh", "eigvalsh", "svd", "svdvals", "lstsq", "pinv"] {
            assert!(timed.contains(&(op.to_owned(), "f32".to_owned(), 16)), "{op}, {case}");
        }
    }
}

#[test]
fn every_operation_has_a_first_call_in_both_precisions() {
    let timed = cells("--case=first-call");
    for op in operations() {
        let sizes = match &*op {
            "eig" | "eigvals" => &[32][..],
            _ if op.ends_with("-mixed") => &[32, 128],
            _ => &[32, 128, 256],
        };
        for (&n, dtype) in sizes.iter().flat_map(|n| [(n, "f32"), (n, "f64")]) {
            assert!(timed.contains(&(op.clone(), dtype.to_owned(), n)), "{op} {dtype} at {n}");
        }
    }
}

#[test]
fn every_operation_passes_its_check_in_small_batches() {
    for case in ["single", "ten", "small-batch"] {
        let timed = cells(&format!("--case={case} --size=12 --dtype=f32")).into_iter().map(|(op, ..)| op);
        assert_eq!(timed.collect::<BTreeSet<_>>(), operations(), "{case}");
    }
}

#[test]
fn filters_pick_cells_and_peers() {
    let table = bench("--op=cholesky --dtype=f64,f16 --size=5..13 --layout=padded --peer=warpmat");
    let names: Vec<_> = table.lines().map(|line| line.split("  ").next().unwrap()).collect();
    assert_eq!(names, ["cholesky f64 padded on the cpu n=8", "cholesky f64 padded on the cpu n=13"]);
    assert!(!table.contains("floor"));
}
