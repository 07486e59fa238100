//! Inputs whose rows, columns or matrices are all the same memory, as a framework's backward pass gives them.

use fastrand::Rng;
use warpmat::untyped::Holds;

use crate::harness::{Call, Layout, Problem, Rig, each};
use crate::reference::{Matrix, Verdict};

on_every_device!(give_what_a_full_copy_gives);

/// Whether the matrix, the row and the column stride is zero.
const REPEATS: [[bool; 3]; 4] = [[false, true, false], [false, false, true], [false, true, true], [true; 3]];

fn give_what_a_full_copy_gives(rig: &Rig) {
    let sizes: &[usize] = rig.by_effort(&[5], &[2, 9, 20], &[1, 2, 4, 9, 16, 20, 32, 48, 100, 130]);
    for (suite, op) in crate::every_operation() {
        each(sizes.iter().flat_map(|&n| (0..op.input_count()).map(move |input| (n, input))), |(n, input)| {
            let rng = &mut Rng::with_seed(n as u64);
            REPEATS.into_iter().try_for_each(|repeated| {
                let call = Call::new(op, suite.types[rng.usize(..suite.types.len())], n);
                check(rig, rng, call, input, Layout::ROW_MAJOR.repeating(repeated))
            })
        });
    }
}

fn check(rig: &Rig, rng: &mut Rng, call: Call, input: usize, layout: Layout) -> Verdict {
    const COUNT: usize = 3;
    // Small integers make every sum exact, in whatever order a layout has it taken.
    let mut matrix = |index, rows, columns| {
        let diagonal = if index == 0 { 2 * call.n } else { 1 } as f64;
        if call.op.parameters().nth(index).unwrap().holds == Holds::Indices {
            return Matrix::filled(rows, columns, call.n as f64);
        }
        Matrix::from_fn(rows, columns, |i, j| if i == j { diagonal } else { rng.u8(..2).into() })
    };
    let problems: Vec<_> = (0..COUNT).map(|_| Problem::filled_with(call.op, call.n, &mut matrix)).collect();

    let mut buffers = call.buffers(&problems);
    let shape = buffers[input].shape;
    let values = |_| Matrix::from_fn(shape.rows, shape.columns, |_, _| rng.u8(1..=2).into());
    let repeating = buffers[input].like(layout, &(0..COUNT).map(values).collect::<Vec<_>>());
    let full = repeating.like(Layout::TIGHT, &(0..COUNT).map(|m| repeating.matrix(m)).collect::<Vec<_>>());
    let [found, expected] = [repeating, full].map(|buffer| {
        buffers[input] = buffer;
        let mut prepared = call.prepare_buffers(&rig.device, buffers.clone(), &problems);
        prepared.enqueue(&rig.device).map_err(|error| error.to_string())?;
        prepared.answers()
    });
    match found?.iter().zip(&expected?).all(|(found, expected)| found.same_bits(expected)) {
        true => Ok(()),
        false => Err(format!("{call:?} differs with input {input} as {layout:?}")),
    }
}
