//! The tensor cores.
//!
//! A warp holds each operand together. With g = lane / 4 and t = lane % 4, a lane's four sums of a
//! 16x8 block are (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
#[cfg(not(target_arch = "nvptx64"))]
use {
    super::{machine::machine, math, memory::Word, warp::lane_id},
    core::{array, panic::Location},
};

use super::bodies;
use crate::abi::Format;

/// Adds a 16x16 by 16x8 product of `F16` or `Bf16` elements, two to a register.
///
/// `a` holds k = 2t and 2t + 1 of rows g and g + 8, then the same at k + 8. `b` holds those k of
/// column g.
pub fn mma_half(format: Format, a: [u32; 4], b: [u32; 2], sums: &mut [f32; 4]) {
    #[cfg(target_arch = "nvptx64")]
    macro_rules! multiply {
        ($type:literal) => {
            // SAFETY: the instruction touches only its operands.
            unsafe {
                let [s0, s1, s2, s3] = sums;
                asm!(
                    concat!("mma.sync.aligned.m16n8k16.row.col.f32.", $type, ".", $type, ".f32 "
                        , "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"),
                    inout(reg32) *s0, inout(reg32) *s1, inout(reg32) *s2, inout(reg32) *s3,
                    in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
                    options(nomem, nostack),
                )
            }
        };
    }
    bodies! {
        ptx => if format == Format::F16 { multiply!("f16") } else { multiply!("bf16") },
        emulated => {
            let widen = if format == Format::F16 { math::f16_to_f32 } else { math::bf16_to_f32 };
            // Each word is a lane's four k of one row or column.
            let share = |low: u32, high: u32| exchange(u64::from(high) << 32 | u64::from(low));
            accumulate(sums, [share(a[0], a[2]), share(a[1], a[3])], share(b[0], b[1]), |sum, a, b| {
                (0..4).fold(sum, |sum, k| widen((a >> (16 * k)) as u16).mul_add(widen((b >> (16 * k)) as u16), sum))
            })
        },
    }
}

/// Adds a 16x4 by 4x8 product. `a` holds k = t of rows g and g + 8, and `b` that k of column g.
///
/// Ampere needs two instructions. `HOPPER` has one, at twice their rate.
pub fn mma_f64<const HOPPER: bool>(a: [f64; 2], b: f64, sums: &mut [f64; 4]) {
    bodies! {
        // SAFETY: the instructions touch only their operands.
        ptx => unsafe {
            let [s0, s1, s2, s3] = sums;
            if HOPPER {
                asm!(
                    "// target: sm_90",
                    "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{6}}}, {{{0}, {1}, {2}, {3}}};",
                    inout(reg64) *s0, inout(reg64) *s1, inout(reg64) *s2, inout(reg64) *s3,
                    in(reg64) a[0], in(reg64) a[1], in(reg64) b, options(nomem, nostack),
                )
            } else {
                asm!(
                    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}}}, {{{4}}}, {{{6}}}, {{{0}, {1}}};",
                    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{{2}, {3}}}, {{{5}}}, {{{6}}}, {{{2}, {3}}};",
                    inout(reg64) *s0, inout(reg64) *s1, inout(reg64) *s2, inout(reg64) *s3,
                    in(reg64) a[0], in(reg64) a[1], in(reg64) b, options(nomem, nostack),
                )
            }
        },
        emulated => accumulate(sums, a.map(|a| exchange(a.to_bits())), exchange(b.to_bits()), |sum, a, b| {
            f64::from_bits(a).mul_add(f64::from_bits(b), sum)
        }),
    }
}

/// Loads four 8x8 blocks of 16-bit elements from shared memory.
///
/// Lane 8q + i gives the `address` of line i of block q. Register q then holds elements 2t and
/// 2t + 1 of line g or, `transposed`, element g of lines 2t and 2t + 1.
pub fn load_blocks(address: u32, transposed: bool) -> [u32; 4] {
    #[cfg(target_arch = "nvptx64")]
    macro_rules! load {
        ($mode:literal) => {
            // SAFETY: no reference points into shared memory.
            unsafe {
                let (q0, q1, q2, q3);
                asm!(
                    concat!("ldmatrix.sync.aligned.m8n8.x4", $mode, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                    out(reg32) q0, out(reg32) q1, out(reg32) q2, out(reg32) q3, in(reg32) address,
                    options(nostack, readonly),
                );
                [q0, q1, q2, q3]
            }
        };
    }
    bodies! {
        ptx => if transposed { load!(".trans") } else { load!("") },
        emulated => {
            super::memory::Chunk::load_shared(address); // the line's alignment and bounds
            let (lines, g, t) = (exchange(address.into()), lane_id() / 4, lane_id() % 4);
            array::from_fn(|block| {
                let [low, high] = [2 * t, 2 * t + 1].map(|pair| {
                    let (line, element) = if transposed { (pair, g) } else { (g, pair) };
                    u32::from(u16::load_shared(lines[8 * block + line as usize] as u32 + 2 * element))
                });
                high << 16 | low
            })
        },
    }
}

#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
fn exchange(word: u64) -> [u64; 32] {
    machine().exchange(Location::caller(), word)
}

/// Folds into each sum the four lanes' words of its row and of its column.
#[cfg(not(target_arch = "nvptx64"))]
fn accumulate<T: Copy>(
    sums: &mut [T; 4],
    rows: [[u64; 32]; 2],
    columns: [u64; 32],
    add: impl Fn(T, u64, u64) -> T,
) {
    let (g, t) = (lane_id() as usize / 4, lane_id() as usize % 4);
    for (index, sum) in sums.iter_mut().enumerate() {
        let (rows, column) = (&rows[index / 2], 2 * t + index % 2);
        *sum = (0..4).fold(*sum, |sum, k| add(sum, rows[4 * g + k], columns[4 * column + k]));
    }
}
