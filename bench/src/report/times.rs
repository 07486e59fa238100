//! The tables of times: each family's, and the README's.

use std::collections::BTreeSet;

use super::markdown::{row, table};
use super::results::Results;
use crate::base::cell::{Cell, Dtype, FLOOR, Record, WARPMAT};
use crate::ops;
use crate::ops::operation::{Family, Operation};

const SIZES: [usize; 8] = [4, 8, 16, 32, 64, 128, 256, 1024];
const HEADLINE_SIZES: [usize; 6] = [4, 8, 16, 32, 64, 128];
const HEADLINE_OPERATIONS: [&str; 6] = ["inverse", "tri-inverse", "cholesky", "matmul", "solve", "lu"];
const COMPLEX_OPERATIONS: [&str; 8] = ["inverse", "cholesky", "matmul", "solve", "lu", "qr", "eigh", "svd"];

/// Operations that share a table and a plot.
pub struct Group {
    pub title: &'static str,
    /// Relative to the page.
    pub plot: &'static str,
    pub operations: Vec<&'static Operation>,
}

fn is_measured(results: &Results, operation: &Operation) -> bool {
    SIZES.iter().any(|&n| results.of(&Cell::new(operation.name, Dtype::F32, n), WARPMAT).is_some())
}

/// The families, as far as they were measured on a GPU.
pub fn families(results: &Results) -> Vec<Group> {
    let mut shown: Vec<_> =
        ops::ALL.iter().copied().filter(|operation| is_measured(results, operation)).collect();
    shown.sort_by_key(|operation| operation.family);
    let group = |operations: &[&'static Operation]| {
        let (title, plot) = match operations[0].family? {
            Family::Inverses => ("Inverses", "plots/inverses.svg"),
            Family::Triangles => ("Triangles", "plots/triangles.svg"),
            Family::Factors => ("Factors and determinants", "plots/factors.svg"),
            Family::Solves => ("Solves", "plots/solves.svg"),
            Family::Substitutions => ("Solves from factors", "plots/substitutions.svg"),
            Family::Products => ("Products", "plots/products.svg"),
            Family::Decompositions => ("Decompositions", "plots/decompositions.svg"),
            Family::FromDecompositions => ("Least squares, roots and rotations", "plots/least-squares.svg"),
        };
        Some(Group { title, plot, operations: operations.to_vec() })
    };
    shown.chunk_by(|a, b| a.family == b.family).filter_map(group).collect()
}

/// What the README shows.
pub fn headline(results: &Results) -> Group {
    let is_shown = |operation: &&Operation| {
        HEADLINE_OPERATIONS.contains(&operation.name) && is_measured(results, operation)
    };
    Group {
        title: "Speed",
        plot: "speed.svg",
        operations: ops::ALL.iter().copied().filter(is_shown).collect(),
    }
}

/// A heading, a table of the sizes that were measured, and the plot.
pub fn family_section(results: &Results, Group { title, plot, operations }: &Group) -> String {
    let cell = |operation: &Operation, n| Cell::new(operation.name, Dtype::F32, n);
    let is_timed =
        |&n: &usize| operations.iter().any(|operation| results.of(&cell(operation, n), WARPMAT).is_some());
    let sizes: Vec<_> = SIZES.into_iter().filter(is_timed).collect();
    let mut rows = Vec::new();
    for operation in operations {
        let cells = || sizes.iter().map(|&n| cell(operation, n));
        let times = |peer| cells().map(move |cell| microseconds(results.of(&cell, peer)));
        rows.push(row(&[&format!("**{}**", operation.title), WARPMAT], times(WARPMAT)));
        let peers: Vec<_> = cells().map(|cell| results.best_peer(&cell)).collect();
        let libraries = BTreeSet::from_iter(peers.iter().flatten().map(|peer| peer.library()));
        if !libraries.is_empty() {
            rows.push(row(
                &["", &Vec::from_iter(libraries).join(" or ")],
                peers.into_iter().map(microseconds),
            ));
        }
        rows.push(row(&["", FLOOR], times(FLOOR)));
    }
    let table = table(2, row(&["µs in `f32`", "n ="], &sizes), rows);
    format!("## {title}\n\n{table}\n![{title}: time against n]({plot})\n\n")
}

/// warpmat's µs for complex elements, and in brackets its speed over the best peer's.
pub fn complex_table(results: &Results) -> String {
    let mut rows = Vec::new();
    for operation in ops::ALL.iter().filter(|operation| COMPLEX_OPERATIONS.contains(&operation.name)) {
        for (dtype, title) in [(Dtype::C64, operation.title), (Dtype::C128, "")] {
            let entries = HEADLINE_SIZES.map(|n| {
                let cell = Cell::new(operation.name, dtype, n);
                let (ours, peer) = (results.of(&cell, WARPMAT)?, results.best_peer(&cell)?);
                Some(format!("{:.0} ({:.1}x)", ours.us, peer.over(ours)))
            });
            if entries.iter().any(Option::is_some) {
                rows.push(row(&[title, &format!("`{dtype}`")], entries.map(Option::unwrap_or_default)));
            }
        }
    }
    table(2, row(&["µs", "n ="], HEADLINE_SIZES), rows)
}

/// warpmat's speed over the best peer's, and how near the inverse is to the floor.
pub fn headline_table(results: &Results) -> String {
    let speeds = |operation: &&Operation| {
        let speed = |n| {
            let cell = Cell::new(operation.name, Dtype::F32, n);
            Some(format!("{:.1}x", results.best_peer(&cell)?.over(results.of(&cell, WARPMAT)?)))
        };
        row(&[operation.title], HEADLINE_SIZES.map(|n| speed(n).unwrap_or_default()))
    };
    let mut text =
        table(1, row(&["n"], HEADLINE_SIZES), headline(results).operations.iter().map(speeds).collect());
    for largest in [16, 32] {
        let cells = (1..=largest).map(|n| Cell::new("inverse", Dtype::F32, n));
        let ratios =
            cells.filter_map(|cell| Some(results.of(&cell, WARPMAT)?.over(results.of(&cell, FLOOR)?)));
        if let Some(worst) = ratios.reduce(f64::max) {
            text += &format!(
                "\nUp to n = {largest}, the f32 inverse takes at most {worst:.2} times as long as a plain copy."
            );
        }
    }
    text
}

fn microseconds(record: Option<&Record>) -> String {
    record.map_or(String::new(), |record| record.us.round().to_string())
}
