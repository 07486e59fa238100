//! The steps of the blocked algorithms that are not products. They work in device memory.

mod exchange;
mod growth;
mod panel;
mod shifts;
mod strips;
mod substitute;
mod summary;

pub use exchange::{Exchange, ExchangeInTurn, PanelExchange};
pub use growth::{MeasureGrowth, Reshuffle, Unshuffle};
pub use panel::Panel;
pub use shifts::{MeasureColumns, MeasureRows, Shift};
pub use strips::{CholeskyInStrips, InverseInStrips, LuInStrips};
pub use substitute::Substitute;
pub use summary::{ColumnMeans, Condition, LogDeterminant};
