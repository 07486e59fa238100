//! What the cells beside the grid say, a line for each kind.

use anyhow::Result;

use super::markdown::{row, table};
use super::results::Results;
use crate::base::cell::{BY_SIZE, Case, Cell, Dtype, FLOOR, Hardware, Layout, Record, WARPMAT};
use crate::ops;

/// The table, and the subjects that it lacks for want of measurements.
pub fn of(results: &Results) -> Result<(String, Vec<&'static str>)> {
    let ours = || results.ours().filter(|record| record.cell.device == Hardware::Cuda);
    let in_case = |case| ours().filter(move |record| record.cell.case == case);
    // Each cell that has a plainer one, over that.
    let times = |plainer: &dyn Fn(Cell) -> Option<Cell>, baseline: &str| {
        let ratio = |record: &Record| Some(record.over(results.of(&plainer(record.cell.clone())?, WARPMAT)?));
        let records = ours().filter(|record| record.cell.case != Case::FirstCall);
        range(records.filter_map(ratio), 2).map(|range| format!("{range} of the time {baseline}"))
    };
    let layout = |layout| {
        times(
            &|cell| (cell.layout == layout).then_some(Cell { layout: Layout::RowMajor, ..cell }),
            "of row-major",
        )
    };
    let half = |cell: Cell| {
        (cell.dtype.is_half() && cell.op != "matmul").then_some(Cell { dtype: Dtype::F32, ..cell })
    };
    let full = |cell: Cell| Some(Cell { op: cell.op.strip_suffix("-packed")?.to_owned(), ..cell });
    let without_rcond = |cell: Cell| Some(Cell { op: cell.op.strip_suffix("-rcond")?.to_owned(), ..cell });
    let over_the_grid = |case, baseline| {
        times(&|cell| (cell.case == case).then_some(Cell { case: Case::Grid, ..cell }), baseline)
    };
    let mixed = |op: &str| {
        let records = in_case(Case::Grid).filter(|record| record.cell.op == op);
        let ratios = records.filter_map(|record| Some(record.over(results.of(&record.cell, BY_SIZE)?)));
        range(ratios, 2).map(|range| format!("{range} of the time of a call for each size"))
    };
    let gram = in_case(Case::Gram).filter_map(|record| Some(record.over(results.of(&record.cell, FLOOR)?)));
    let small_batch =
        results.of(&Cell { case: Case::SmallBatch, ..Cell::new("inverse", Dtype::F32, 32) }, WARPMAT);
    let small_batch = small_batch.and_then(|ours| {
        let peer = results.best_peer(&ours.cell)?;
        Some(format!("{:.1} µs; {} takes {:.0}", ours.us, peer.library(), peer.us))
    });
    let first_calls = in_case(Case::FirstCall).map(|record| record.us / 1e3);
    let inverse = ops::named("inverse")?;
    let stream = |case| {
        in_case(case).find_map(|ours| {
            let share = results.of(&ours.cell, FLOOR)?.over(ours) * 100.0;
            let rate = inverse.gigabytes_a_second_each_way(&ours.cell, ours.us);
            Some(format!("{rate:.1} GB/s each way, {share:.0}% of two-way pinned copies"))
        })
    };

    let lines = [
        ("`f16` and `bf16`, but for products", times(&half, "of `f32`")),
        ("Packed storage", times(&full, "of full storage")),
        ("The inverse or the solve with rcond", times(&without_rcond, "without")),
        ("n right-hand sides", over_the_grid(Case::ManyRhs, "of one")),
        ("The inverse of mixed sizes", mixed("inverse-mixed")),
        ("Their product with a vector", mixed("matvec-mixed")),
        ("Column-major data", layout(Layout::ColumnMajor)),
        ("Data one element past a 16-byte boundary", layout(Layout::Misaligned)),
        ("An unused element after each row", layout(Layout::Padded)),
        ("A structure of arrays", layout(Layout::Interleaved)),
        ("XᵀX of tall matrices", range(gram, 2).map(|range| format!("{range} of the time of reading X"))),
        ("Ten times the batch", over_the_grid(Case::Tenfold, "a matrix")),
        ("Decompositions of graded matrices", over_the_grid(Case::Graded, "of random ones")),
        ("Decompositions of matrices of half the rank", over_the_grid(Case::Deficient, "of random ones")),
        ("1,000 inverses of 32×32", small_batch),
        (
            "100 inverses of 4×4, in calls back to back",
            in_case(Case::Latency).next().map(|ours| format!("{:.1} µs a call", ours.us)),
        ),
        (
            "A first call, beyond creating the context, with the driver's cache off",
            range(first_calls, 0).map(|range| format!("{range} ms")),
        ),
        ("Inverses of 16×16 through a `Pipeline`, from and to pageable memory", stream(Case::Stream)),
        ("The same from and to `Pinned` memory", stream(Case::PinnedStream)),
    ];
    let rows = lines.iter().filter_map(|(subject, cost)| Some(row(&[subject], [cost.as_ref()?]))).collect();
    let lacking = lines.iter().filter(|(_, cost)| cost.is_none()).map(|&(subject, _)| subject).collect();
    Ok((table(2, row(&[], ["Case", "Cost, over all sizes and operations measured"]), rows), lacking))
}

fn range(values: impl Iterator<Item = f64>, decimals: usize) -> Option<String> {
    let (least, most) = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    Some(format!("{least:.decimals$} to {most:.decimals$}"))
}
