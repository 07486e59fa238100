//! The steps for matrices that no team can hold.

use crate::abi::{
    ExchangeArgs, GrowthArgs, MeasureArgs, PanelArgs, PanelExchangeArgs, RescaleArgs, SummaryArgs,
    UnshuffleArgs,
};
use crate::entry::catalog;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::inverse::condition::{ColumnMeans, Condition};
use crate::programs::lu::determinant::LogDeterminant;
use crate::programs::lu::equilibration::{MeasureColumns, MeasureRows, Rescale};
use crate::programs::lu::exchange::{Exchange, ExchangeInTurn, PanelExchange};
use crate::programs::lu::growth::{MeasureGrowth, Reshuffle, Unshuffle};
use crate::programs::lu::panel::Panel;

catalog! {
    /// LU of a tall panel. Short ones get fewer threads.
    PANEL: PanelArgs {
        panel_f32 = Panel<f32>, 512;
        panel_f64 = Panel<f64>, 512;
    } + {
        panel_c64  = Panel<C64>,  512;
        panel_c128 = Panel<C128>, 512;
    }

    /// A panel's row exchanges, in the other columns.
    PANEL_EXCHANGE: PanelExchangeArgs {
        panel_exchange_f32 = PanelExchange<f32>, 128;
        panel_exchange_f64 = PanelExchange<f64>, 128;
    } + {
        panel_exchange_c64  = PanelExchange<C64>,  128;
        panel_exchange_c128 = PanelExchange<C128>, 128;
    }

    /// Many row exchanges at once.
    EXCHANGE: ExchangeArgs {
        exchange_f32 = Exchange<f32>, 256;
        exchange_f64 = Exchange<f64>, 256;
    } + {
        exchange_c64  = Exchange<C64>,  256;
        exchange_c128 = Exchange<C128>, 256;
    }

    /// The same, in long columns.
    EXCHANGE_IN_TURN: ExchangeArgs {
        exchange_in_turn_f32 = ExchangeInTurn<f32>, 128;
        exchange_in_turn_f64 = ExchangeInTurn<f64>, 128;
    } + {
        exchange_in_turn_c64  = ExchangeInTurn<C64>,  128;
        exchange_in_turn_c128 = ExchangeInTurn<C128>, 128;
    }

    /// The scales of a large matrix's columns.
    MEASURE_COLUMNS: MeasureArgs {
        measure_columns_f32 = MeasureColumns<f32>, 256;
        measure_columns_f64 = MeasureColumns<f64>, 256;
    } + {
        measure_columns_c64  = MeasureColumns<C64>,  256;
        measure_columns_c128 = MeasureColumns<C128>, 256;
    }

    /// The scales of its rows.
    MEASURE_ROWS: MeasureArgs {
        measure_rows_f32 = MeasureRows<f32>, 128;
        measure_rows_f64 = MeasureRows<f64>, 128;
    } + {
        measure_rows_c64  = MeasureRows<C64>,  128;
        measure_rows_c128 = MeasureRows<C128>, 128;
    }

    /// Makes or undoes those scales.
    RESCALE: RescaleArgs {
        rescale_f32 = Rescale<f32>, 256;
        rescale_f64 = Rescale<f64>, 256;
    } + {
        rescale_c64  = Rescale<C64>,  256;
        rescale_c128 = Rescale<C128>, 256;
    }

    /// Finds pivot growth in a large LU.
    MEASURE_GROWTH: GrowthArgs {
        measure_growth_f32 = MeasureGrowth<f32>, 256;
        measure_growth_f64 = MeasureGrowth<f64>, 256;
    } + {
        measure_growth_c64  = MeasureGrowth<C64>,  256;
        measure_growth_c128 = MeasureGrowth<C128>, 256;
    }

    /// Starts such a matrix again, with its columns shuffled.
    RESHUFFLE: GrowthArgs {
        reshuffle_f32 = Reshuffle<f32>, 256;
        reshuffle_f64 = Reshuffle<f64>, 256;
    } + {
        reshuffle_c64  = Reshuffle<C64>,  256;
        reshuffle_c128 = Reshuffle<C128>, 256;
    }

    /// Undoes that in the solution.
    UNSHUFFLE: UnshuffleArgs {
        unshuffle_f32 = Unshuffle<f32>, 256;
        unshuffle_f64 = Unshuffle<f64>, 256;
    } + {
        unshuffle_c64  = Unshuffle<C64>,  256;
        unshuffle_c128 = Unshuffle<C128>, 256;
    }

    /// The first half of a large 1-norm.
    COLUMN_MEANS: SummaryArgs {
        column_means_f32 = ColumnMeans<f32>, 128;
        column_means_f64 = ColumnMeans<f64>, 128;
    } + {
        column_means_c64  = ColumnMeans<C64>,  128;
        column_means_c128 = ColumnMeans<C128>, 128;
    }

    /// rcond of a large matrix.
    CONDITION: SummaryArgs {
        condition_f32 = Condition<f32>, 128;
        condition_f64 = Condition<f64>, 128;
    }

    /// The log-determinant of a large matrix.
    LOG_DETERMINANT: SummaryArgs {
        log_determinant_f32 = LogDeterminant<f32>,  32;
        log_determinant_f64 = LogDeterminant<f64>,  32;
    } + {
        log_determinant_c64  = LogDeterminant<C64>,  32;
        log_determinant_c128 = LogDeterminant<C128>, 32;
    }
}
