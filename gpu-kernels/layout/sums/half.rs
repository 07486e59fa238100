use core::array;

use super::{Factor, Sums, Warps, for_each_in_block, group_and_member};
use crate::arch::memory::Word;
use crate::arch::mma::{load_blocks, mma_half};
use crate::arch::opaque;
use crate::arch::warp::lane_id;

/// Sums of 16-bit products on the tensor cores: `DOWN` by `ACROSS` warps, each with `R` by `C`
/// blocks of 16x16, each block two of 16x8.
pub struct HalfSums<const DOWN: u32, const ACROSS: u32, const R: usize, const C: usize>(
    [[[[f32; 4]; 2]; C]; R],
);

impl<const DOWN: u32, const ACROSS: u32, const R: usize, const C: usize> Sums
    for HalfSums<DOWN, ACROSS, R, C>
{
    type Number = f32;
    type Team = Warps<DOWN, ACROSS>;
    const ROWS: u32 = 16 * R as u32 * DOWN;
    const COLUMNS: u32 = 16 * C as u32 * ACROSS;

    fn zero() -> Self {
        Self([[[[0.0; 4]; 2]; C]; R])
    }

    fn add_product(&mut self, a: Factor, b: Factor, depth: u32) {
        let (i, j) = Self::Team::origin(16 * R as u32, 16 * C as u32);
        for step in 0..depth.div_ceil(16) {
            let a_k: [_; R] = array::from_fn(|r| fragment(a, i + 16 * r as u32, 16 * step, depth, LEFT));
            for c in 0..C {
                let b_k = fragment(b, j + 16 * c as u32, 16 * step, depth, RIGHT);
                for r in 0..R {
                    mma_half(a.view.format, a_k[r], [b_k[0], b_k[1]], &mut self.0[r][c][0]);
                    mma_half(a.view.format, a_k[r], [b_k[2], b_k[3]], &mut self.0[r][c][1]);
                }
            }
        }
    }

    fn for_each(&mut self, mut body: impl FnMut(u32, u32, &mut f32)) {
        let (i, j) = Self::Team::origin(16 * R as u32, 16 * C as u32);
        for c in 0..2 * C {
            for r in 0..R {
                for_each_in_block(
                    &mut self.0[r][c / 2][c % 2],
                    i + 16 * r as u32,
                    j + 8 * c as u32,
                    &mut body,
                );
            }
        }
    }
}

/// The bit of a fragment's register number that stands for rows 8 to 15. The other stands for those k.
const LEFT: u32 = 1;
const RIGHT: u32 = 2;

/// The lane's share of the 16x16 block at (`i`, `k`), in the order in which `mma_half` takes it on that `side`.
fn fragment(factor: Factor, i: u32, k: u32, depth: u32, side: u32) -> [u32; 4] {
    let Factor { view, .. } = factor;
    let corner = |block: u32| (i + (block & side).min(1) * 8, k + (block & !side).min(1) * 8);
    if factor.padded {
        let ((i, k), line) = (corner(lane_id() / 8), lane_id() % 8);
        let along_k = view.column == 2;
        return load_blocks(if along_k { view.at(i + line, k) } else { view.at(i, k + line) }, !along_k);
    }
    let (g, t) = group_and_member();
    array::from_fn(|block| {
        let (i, k) = corner(block as u32);
        let (row, k) = (opaque(factor.row_address(i + g)), k + 2 * t);
        let element = |k: u32| u32::from(u16::load_shared(row + opaque(k.min(depth - 1) * view.column)));
        let keep = |k: u32| if k < depth { 0xffff } else { 0 };
        (element(k + 1) << 16 | element(k)) & (keep(k + 1) << 16 | keep(k))
    })
}
