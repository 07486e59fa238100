//! Every operation against a plain `f64` reference, on the CPU, the emulator and the GPU.
//!
//! One body gives the tests `<module>::<name>::cpu`, `::emulator` and `::cuda`. See docs/testing.md.

#[macro_use]
mod harness;
mod generators;
mod reference;
#[path = "../common/skip.rs"]
mod skip;

mod bad_arguments;
mod cholesky;
mod copy;
mod empty;
mod foreign;
mod forms;
mod gradient;
mod handover;
mod hard_inverses;
mod hard_products;
mod inverse;
mod largest;
mod load;
mod matmul;
mod mixed;
mod parts;
mod rcond;
mod scales;
mod slogdet;
mod solve;
mod spd_inverse;
mod steps;
mod triangular;
mod views;
mod workspace;
mod zero_strides;

use harness::{Op, Suite};

/// Every variant of every operation, for the tests that apply to them all.
fn every_operation() -> impl Iterator<Item = (&'static Suite, Op)> {
    [
        &inverse::SUITE,
        &rcond::SUITE,
        &triangular::SUITE,
        &triangular::packed::SUITE,
        &cholesky::SUITE,
        &cholesky::packed::SUITE,
        &spd_inverse::SUITE,
        &solve::SUITE,
        &slogdet::SUITE,
        &gradient::SUITE,
        &matmul::SUITE,
        &copy::SUITE,
    ]
    .into_iter()
    .flat_map(|suite| suite.variants.iter().map(move |&op| (suite, op)))
}
