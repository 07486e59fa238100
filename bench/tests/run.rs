//! The benchmark as a user runs it, on the CPU with small inputs.

use std::path::Path;
use std::process::Command;

fn bench(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_warpmat-bench")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn report(name: &str, json_lines: &str) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, json_lines).unwrap();
    bench(&["report", path.to_str().unwrap()])
}

#[test]
fn every_operation_passes_its_check_and_is_reported() {
    let lines = bench(&["--device=cpu", "--input-mib=1", "--size=13,32", "--json"]);
    let report = report("every-operation.jsonl", &lines);
    assert_eq!(report.matches(", on the CPU\n").count(), 12, "{report}");
}

#[test]
fn filters_pick_cells_and_peers() {
    let filters = "--device=cpu --input-mib=1 --op=cholesky --dtype=f64,f16 --size=5..13 --layout=padded --peer=warpmat";
    let table = bench(&filters.split(' ').collect::<Vec<_>>());
    let names: Vec<_> = table.lines().map(|line| line.split("  ").next().unwrap()).collect();
    assert_eq!(names, ["cholesky f64 padded on the cpu n=8", "cholesky f64 padded on the cpu n=13"]);
    assert!(!table.contains("floor"));
}

#[test]
fn the_report_names_missed_targets_and_winning_peers() {
    let line = |(op, n, batch, peer, us)| {
        format!(r#"{{"op":"{op}","dtype":"f32","n":{n},"batch":{batch},"peer":"{peer}","us":{us}}}"#) + "\n"
    };
    let lines = [
        ("inverse", 16, 10, "warpmat", 120),
        ("inverse", 16, 10, "floor", 100),
        ("inverse", 16, 10, "slow", 9000),
        ("inverse", 16, 10, "fast", 600),
        ("inverse", 17, 10, "warpmat", 120),
        ("inverse", 17, 10, "floor", 100),
        ("cholesky-packed", 256, 20, "warpmat", 500),
        ("cholesky", 256, 10, "potrf", 200),
    ];
    let report = report("misses.jsonl", &lines.map(line).concat());
    for expected in [
        "| 16 | 120 / 1.20 / 5.0x |",
        "1 are met, 3 are missed, and 1 lack",
        "| inverse f32 | within 1.15 of the floor | 16 (1.20) |",
        "| inverse f32 | 6.0x faster than the best peer | 16 (5.00x) |",
        "| cholesky-packed f32 | potrf | 256 (1.25) |",
    ] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }
}

#[test]
fn a_slow_first_call_is_reported_in_seconds() {
    let line = r#"{"op":"inverse","dtype":"f32","n":256,"batch":10,"case":"first-call","peer":"warpmat","us":3460000}"#;
    let report = report("first-call.jsonl", line);
    assert!(report.contains("| inverse f32 first-call | at most 1.5 s | 256 (3.46) |"), "{report}");
}
