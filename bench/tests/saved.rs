//! `report` and `compare`, on saved measurements.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// An empty folder, with these files.
fn folder(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    folder
}

/// Whether it succeeded, and all that it printed.
fn bench(folder: &Path, arguments: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpmat-bench"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// JSON lines in `f32`, from the operation, n, the peer and the time. `more` are the other fields.
fn lines(more: &str, records: &[(&str, usize, &str, f64)]) -> String {
    let line = |(op, n, peer, us): &_| {
        format!(r#"{{"op":"{op}","dtype":"f32","n":{n},{more},"peer":"{peer}","us":{us}}}"#) + "\n"
    };
    records.iter().map(line).collect()
}

fn grid(records: &[(&str, usize, &str, f64)]) -> String {
    lines(r#""batch":10"#, records)
}

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part} is not in:\n{text}"));
}

#[test]
fn compare_fails_only_for_warpmat_more_than_five_percent_slower() {
    let ours = |n, us| ("inverse", n, "warpmat", us);
    let old = grid(&[
        ours(1, 100.0),
        ours(2, 100.0),
        ours(2, 300.0),
        ours(3, 100.0),
        ("inverse", 1, "floor", 10.0),
    ]);
    let new = grid(&[ours(1, 105.0), ours(2, 105.1), ours(4, 900.0), ("inverse", 1, "floor", 90.0)]);
    let again = new.clone() + &grid(&[ours(2, 101.0), ours(2, 200.0)]);
    let folder = folder("compare", &[("old", &old), ("new", &new), ("again", &again)]);

    let (passed, text) = bench(&folder, "compare old new");
    assert!(!passed);
    assert_has(
        &text,
        &["inverse f32 n=2 ", "+5.1%", "1 of 2 cells", "1 are only in the old run, and 1 only"],
    );
    let (passed, text) = bench(&folder, "compare old again");
    assert!(passed, "{text}");
}

#[test]
fn compare_refuses_what_it_cannot_compare() {
    let record = [("inverse", 4, "warpmat", 100.0)];
    let (old, other_batch) = (grid(&record), lines(r#""batch":5"#, &record));
    let (cut, zero) = (old.clone() + &old[..20], grid(&[("inverse", 4, "warpmat", 0.0)]));
    let files =
        [("old", &*old), ("other-batch", &other_batch), ("empty", ""), ("cut", &cut), ("zero", &zero)];
    let folder = folder("refusals", &files);
    for (new, message) in [
        ("other-batch", "no cell"),
        ("empty", "no cell"),
        ("cut", "cut, line 2"),
        ("zero", "must be positive"),
        ("absent", "cannot read absent"),
    ] {
        let (passed, text) = bench(&folder, &format!("compare old {new}"));
        assert!(!passed && text.contains(message), "{new}: {text}");
    }
}

#[test]
fn the_report_names_the_best_peer_and_where_it_wins() {
    let mut data = grid(&[
        ("inverse", 16, "warpmat", 999.0),
        ("inverse", 16, "warpmat", 120.0),
        ("inverse", 16, "floor", 100.0),
        ("inverse", 16, "cublas-slow", 9000.0),
        ("inverse", 16, "cublas-fast", 600.0),
    ]);
    for (n, us) in [(2, 110.0), (3, 104.0), (4, 106.0), (5, 150.0), (6, 120.0)] {
        data += &grid(&[("cholesky", n, "warpmat", us), ("cholesky", n, "cusolver-potrf", 100.0)]);
    }
    data += &lines(r#""batch":20"#, &[("cholesky-packed", 4, "warpmat", 106.0)]);
    data += &lines(r#""batch":10,"layout":"padded""#, &[("inverse", 16, "warpmat", 240.0)]);
    data += &lines(
        r#""batch":10,"case":"first-call""#,
        &[("inverse", 32, "warpmat", 4e3), ("solve", 256, "warpmat", 3e6)],
    );
    data += &lines(
        r#""batch":1000,"case":"stream""#,
        &[("inverse", 16, "warpmat", 114.0), ("inverse", 16, "floor", 57.0)],
    );
    let (passed, text) = bench(&folder("report", &[("data", &data)]), "report data");
    assert!(passed, "{text}");
    assert_has(
        &text,
        &[
            "| **Inverse** | warpmat | 120 |\n|  | cuBLAS | 600 |\n|  | floor | 100 |",
            "|---|---|---|---|\n| Cholesky | cuSOLVER | `f32`: 2, 4 to 6 | 1.5x, in `f32` at 5 |\n\n",
            "| 0.50 to 0.50 of the time of full storage |",
            "after each row | 2.00 to 2.00 of the time of row-major |",
            "| 4 to 3000 ms |",
            "| 9.0 GB/s each way, 50% of two-way pinned copies |",
        ],
    );
}

#[cfg(feature = "plot")]
mod page {
    use super::*;

    fn published(name: &str) -> String {
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)).unwrap()
    }

    #[test]
    fn is_what_its_data_gives() {
        let page = published("benchmarks.md");
        let stale = page.replace("| warpmat |", "| stale |");
        let folder = folder(
            "page",
            &[("benchmarks.md", &stale), ("benchmarks.jsonl", &published("benchmarks.jsonl"))],
        );
        let (passed, text) = bench(&folder, "report --docs=.");
        assert!(passed, "{text}");
        assert_has(&text, &["| n | 4 | 8 | 16 | 32 | 64 | 128 |", "| Triangular inverse | "]);
        let written = |name| fs::read_to_string(folder.join(name)).unwrap();
        assert!(stale != page && written("benchmarks.md") == page, "run `warpmat-bench report`");
        let plots = page.split(['(', ')']).filter(|link| link.ends_with(".svg"));
        plots.chain(["speed.svg"]).for_each(|plot| assert_has(&written(plot), &["warpmat, f32"]));
    }

    #[test]
    fn is_left_alone_when_it_cannot_be_rewritten() {
        let (page, data) = (published("benchmarks.md"), grid(&[("inverse", 16, "warpmat", 120.0)]));
        let unmarked = page.replace("<!-- end costs -->", "");
        for (page, data, message) in [(&page, "", "no f32 grid"), (&unmarked, &data, "lacks <!-- end costs")]
        {
            let folder = folder("bad-page", &[("benchmarks.md", page), ("benchmarks.jsonl", data)]);
            let (passed, text) = bench(&folder, "report --docs=.");
            assert!(!passed && text.contains(message), "{text}");
            assert_eq!(&fs::read_to_string(folder.join("benchmarks.md")).unwrap(), page);
            assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
        }
    }
}
