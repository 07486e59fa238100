//! The steps of the blocked algorithms that are not products. They work in device memory.

mod exchange;
mod panel;
mod substitute;
mod summary;

pub use exchange::{Exchange, PanelExchange};
pub use panel::Panel;
pub use substitute::Substitute;
pub use summary::{ColumnMeans, Condition, LogDeterminant};
