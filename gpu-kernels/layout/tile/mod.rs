//! A matrix in a team's registers.
//!
//! Each lane holds `R` rows by `C` columns. Rows are dealt out in turn: a lane's row r is the
//! matrix's row `r * DOWN + lane row`. A matrix smaller than the tile is padded with copies of its
//! last row and column, which cost no predicate to load and never reach a result.

#[cfg(qr)]
mod column;
mod lower;
#[cfg(panel_qr)]
mod panel;
mod rolling;
#[cfg(decomposition)]
mod row;
mod shrinking;

#[cfg(qr)]
pub use column::ColumnTile;
pub use lower::LowerTile;
#[cfg(panel_qr)]
pub use panel::{PanelColumn, PanelTile};
pub use rolling::RollingTile;
#[cfg(decomposition)]
pub use row::{Corner, RowTile};
pub use shrinking::ShrinkingTile;
