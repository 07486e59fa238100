//! One launch of a QR by panels, a block a panel.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::PanelQrArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS};
use crate::algorithms::decompositions::panel_qr::{Columns, FINISHED_ROWS, Panel};
use crate::arch::memory::Word;
use crate::arch::thread::block_idx_x;
use crate::layout::team::Team;
use crate::layout::tile::PanelColumn;
use crate::number::Number;

/// A lane holds `P` packs of `C` columns.
pub struct PanelQr<T, L, const P: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Number, L: Team, const P: usize, const C: usize> Program for PanelQr<T, L, P, C> {
    type Args = PanelQrArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: PanelColumn::<T, L, P>::ROWS,
        columns: Panel::<T, L, P, C>::WIDTH,
        team: L::SIZE,
        scratch: 2 * L::ACROSS * Panel::<T, L, P, C>::SLOT_BYTES,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &PanelQrArgs) {
        const { assert!(2 * Self::GEOMETRY.columns <= FINISHED_ROWS) };
        let (&PanelQrArgs { rows, end, steps, lacking: top, forms_q, .. }, width) =
            (args, Self::GEOMETRY.columns);
        let (turn, m) = (block_idx_x() / args.count.max(1), u64::from(block_idx_x() % args.count.max(1)));
        // The panels that take longest start first.
        let first = if forms_q { ((end - 1) / width - turn) * width } else { args.first + turn * width };
        let [matrix, vectors] =
            [args.matrix, args.vectors].map(|array| Columns::new::<T>(array.only(m), top, rows));
        let column = |c: usize| first + L::dealt_column(c);
        let mut panel = Panel::<T, L, P, C> { tile: [PanelColumn::zero(); C], vectors, top };
        let (mut scales, mut fails) = ([0; C], false);

        // SAFETY: the arrays have these columns. A block writes only its own, and the vectors that it makes.
        unsafe {
            let given = args.records.n;
            if given != 0 && i32::load_global(args.records.address + m * args.records.stride) != SUCCESS {
                return;
            }
            if forms_q {
                panel.tile = array::from_fn(|c| {
                    let bytes = if column(c) < given { given * T::BYTES } else { 0 };
                    let unit = |old, i| if (i == column(c)) & (bytes == 0) { T::ONE } else { old };
                    PanelColumn::load(matrix.start(column(c)), bytes).map(u32::MAX, unit)
                });
            } else {
                let bytes = |c: usize| if column(c) < end { matrix.bytes } else { 0 };
                panel.tile = array::from_fn(|c| PanelColumn::load(matrix.start(column(c)), bytes(c)));
                if args.first == 0 {
                    (scales, fails) = panel.scale(rows);
                } else {
                    scales = array::from_fn(|c| i32::load_global(matrix.trailer(column(c).min(end - 1))));
                }
            }
            let mut done = steps.min(if forms_q { given.max(first + width) } else { args.first });
            panel.repeat(top + args.idle..done, forms_q);
            if !forms_q {
                if turn == 0 && first < steps {
                    done = steps.min(first + width);
                    panel.factor(first..done);
                }
                fails |= panel.unscale(scales, done);
            }
            for c in 0..C {
                if column(c) < end {
                    panel.tile[c].store(matrix.start(column(c)), matrix.bytes);
                    if args.first == 0 && L::row() == 0 {
                        scales[c].store_global(matrix.trailer(column(c)));
                    }
                }
            }
            if L::any(fails) && L::lane() == 0 {
                args.status.write(m, NOT_FINITE);
            }
        }
    }
}
