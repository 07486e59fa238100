//! The steps of the blocked algorithms that are not products. They work in device memory.

mod panel;
mod substitute;
mod summary;

pub use panel::{Exchange, Panel};
pub use substitute::Substitute;
pub use summary::{ColumnMeans, Condition, LogDeterminant};
