//! `warpmat._native`: runs a task on DLPack arrays, or for XLA. The package in `../warpmat` is its only caller.

mod array;
mod call;
mod error;
mod explain;
mod host_status;
mod library;
mod mixed;
mod pieces;
mod program;
mod task;
mod xla;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::call::{check, has_failures, run};
    #[pymodule_export]
    use crate::explain::plans;
    #[pymodule_export]
    use crate::mixed::{inverse_mixed, matvec_mixed, mixed_table};
    #[pymodule_export]
    use crate::program::Program;
    #[pymodule_export]
    use crate::task::{check_types, numbers, operands, output_count, result_count, shapes};
    #[pymodule_export]
    use crate::xla::xla_handlers;

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
