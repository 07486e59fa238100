//! The steps of the blocked algorithms that are not products. They work in device memory.

mod exchange;
mod panel;
mod refactor;
mod shifts;
mod strips;
mod substitute;
mod summary;

pub use exchange::{Exchange, ExchangeInTurn, PanelExchange};
pub use panel::Panel;
pub use refactor::Refactor;
pub use shifts::{MeasureColumns, MeasureRows, Shift};
pub use strips::{CholeskyInStrips, InverseInStrips, LuInStrips};
pub use substitute::Substitute;
pub use summary::{ColumnMeans, Condition, LogDeterminant};
