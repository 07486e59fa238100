//! Where a peer wins.

use std::collections::BTreeMap;

use anyhow::Result;

use super::markdown::{row, table};
use super::results::Results;
use crate::base::cell::{Case, Cell, Dtype, Hardware, Record, WARPMAT};
use crate::ops;

/// A smaller lead is within the noise of a run.
const LEAD: f64 = 1.05;

const KIT_SIZES: [usize; 5] = [4, 8, 16, 32, 64];

/// The operation, the kit, and its µs on the `f32` grid of an H100 80GB HBM3 with CUDA 13.0.
///
/// These are C++ and Triton, which this program cannot call. The page gives their versions and method.
const KIT_TIMES: [(&str, &str, [Option<u32>; 5]); 5] = [
    ("inverse", "Ginkgo", [Some(309), Some(206), Some(185), Some(236), None]),
    ("inverse", "cuSolverDx", [Some(114), Some(191), Some(383), Some(675), Some(1608)]),
    ("solve", "cuSolverDx", [Some(82), Some(104), Some(357), Some(598), Some(1169)]),
    ("cholesky", "cuSolverDx", [Some(96), Some(95), Some(94), Some(94), Some(139)]),
    ("tri-inverse", "flash-linear-attention", [None, None, Some(233), Some(130), Some(218)]),
];

/// A row for each operation and case in which a peer of the same run is ahead.
pub fn to_libraries(results: &Results) -> Result<String> {
    let lead = |ours: &Record| results.best_peer(&ours.cell).map_or(0.0, |peer| ours.over(peer));
    let mut groups = BTreeMap::<_, Vec<&Record>>::new();
    for record @ Record { cell, .. } in results.ours() {
        groups.entry((cell.device, &cell.op, cell.case, cell.layout)).or_default().push(record);
    }
    let mut rows = Vec::new();
    for ((device, op, case, _), records) in groups {
        let worst =
            records.iter().max_by(|a, b| lead(a).total_cmp(&lead(b))).filter(|worst| lead(worst) > LEAD);
        let Some((worst, peer)) = worst.and_then(|worst| Some((worst, results.best_peer(&worst.cell)?)))
        else {
            continue;
        };
        let sizes_of_type = |records: &[&Record]| {
            let runs = records.split(|record| lead(record) <= LEAD).filter(|run| !run.is_empty());
            let sizes: Vec<_> = runs.map(sizes).collect();
            (!sizes.is_empty()).then(|| format!("`{}`: {}", records[0].cell.dtype, sizes.join(", ")))
        };
        let sizes: Vec<_> =
            records.chunk_by(|a, b| a.cell.dtype == b.cell.dtype).filter_map(sizes_of_type).collect();
        let case = if case == Case::Grid { String::new() } else { format!(", {case}") };
        let place = if device == Hardware::Cpu { ", on the CPU" } else { "" };
        let title = format!("{}{case}{place}", ops::named(op)?.title);
        let most = format!("{:.1}x, in `{}` at {}", lead(worst), worst.cell.dtype, worst.cell.size());
        rows.push(vec![title, peer.library().to_owned(), sizes.join("; "), most]);
    }
    Ok(table(4, row(&[], ["Operation", "Peer", "Sizes", "Its greatest lead"]), rows))
}

/// Squares that were measured one after another as a range, and rectangles as a list.
fn sizes(run: &[&Record]) -> String {
    match run {
        [first, _, .., last] if first.cell.mk.is_none() => format!("{} to {}", first.cell.n, last.cell.n),
        _ => run.iter().map(|record| record.cell.size()).collect::<Vec<_>>().join(", "),
    }
}

/// warpmat's times above those of the kits, which are bold where they are shorter.
pub fn to_kits(results: &Results) -> Result<String> {
    let mut rows = Vec::new();
    for kits in KIT_TIMES.chunk_by(|a, b| a.0 == b.0) {
        let operation = ops::named(kits[0].0)?;
        let ours = KIT_SIZES
            .map(|n| Some(results.of(&Cell::new(operation.name, Dtype::F32, n), WARPMAT)?.us.round()));
        if ours.iter().all(Option::is_none) {
            continue;
        }
        rows.push(row(
            &[operation.title, WARPMAT],
            ours.map(|us| us.map_or(String::new(), |us| us.to_string())),
        ));
        for (_, kit, times) in kits {
            let entry = |pair| match pair {
                (Some(theirs), Some(ours)) if f64::from(theirs) < ours => format!("**{theirs}**"),
                (Some(theirs), _) => format!("{theirs}"),
                (None, _) => String::new(),
            };
            rows.push(row(&["", kit], times.iter().copied().zip(ours).map(entry)));
        }
    }
    Ok(table(2, row(&["µs in `f32`", "n ="], KIT_SIZES), rows))
}
