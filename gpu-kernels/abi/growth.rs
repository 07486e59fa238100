//! The two ways in which partial pivoting misleads, and their cures, on every device.
//!
//! **Growth.** U can be 2ⁿ⁻¹ times as large as A, and the errors grow with it. That needs a long chain of
//! steps in just the right order. So a matrix that passes the [`limit`] is eliminated again with its columns
//! in a fixed random order, and fails if it passes the limit again.
//!
//! **A multiplier's rounding.** A fused update keeps it, so proportional rows do not cancel. In a tiny
//! matrix, what is left of an element counts as zero if that rounding explains it.

/// Up to this order, no growth can void the bounds.
pub const LARGEST_WITHOUT_GROWTH: u32 = 8;

/// Up to this order, proportional rows cancel exactly. Memory bounds its speed, so that costs little.
pub const LARGEST_TINY: u32 = 4;

/// The most that U's elements may be, in units of A's largest. A Hadamard matrix reaches n, and a random one less.
pub fn limit(n: u32) -> f32 {
    (16 * n) as f32
}

/// The exchanges of columns that shuffle a matrix of order `n`, by Sattolo's method. None is idle.
///
/// The same exchanges of rows, from the last to the first, turn the shuffled matrix's solution into A's.
pub fn shuffle(n: u32) -> impl DoubleEndedIterator<Item = (u32, u32)> {
    (1..n).map(|k| {
        let hash = k.wrapping_mul(0x9e37_79b9);
        let hash = (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b);
        (k, ((hash >> 16) * k) >> 16)
    })
}

/// The column of A that is column `j` of the shuffled matrix.
pub fn shuffled_column(n: u32, j: u32) -> u32 {
    let follow = |j, (k, other)| if j == k || j == other { j ^ k ^ other } else { j };
    shuffle(n).rfold(j, follow)
}

#[test]
fn a_column_is_traced_back_through_the_exchanges() {
    let mut columns: [u32; 100] = core::array::from_fn(|j| j as u32);
    shuffle(100).for_each(|(k, other)| columns.swap(k as usize, other as usize));
    assert_eq!(columns, core::array::from_fn(|j| shuffled_column(100, j as u32)));
    assert!(shuffle(8192).all(|(k, other)| other < k));
}
