//! Whether two regions share a byte.
//!
//! Count the steps up from the first byte of one region, and down from the last byte of the other.
//! They meet if some steps along their dimensions add up to the distance between those two bytes.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::region::Region;

/// The search gives up after so many tries. Two blocks of one parent take a few dozen at most.
const MOST_TRIES: usize = 1 << 16;

/// Up to `most` steps of `bytes` each.
#[derive(Clone, Copy)]
struct Steps {
    bytes: i128,
    most: i128,
}

impl Region {
    /// Whether they share a byte. It is exact for blocks of one parent whose strides nest, as an
    /// output's do. For intricate strides it may say yes where it cannot tell.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.addresses(), other.addresses());
        ours.start.max(theirs.start) < ours.end.min(theirs.end)
            && self.meets(other, theirs.end - 1 - ours.start)
    }

    /// From its first byte to its last. A view's reach fits an `isize`, so only the sums need more.
    fn addresses(&self) -> Range<i128> {
        let (address, size) = (self.address as i128, self.format.bytes() as isize);
        if self.shape.is_empty() {
            return address..address;
        }
        let (below, above) =
            self.dimensions().into_iter().fold((0, size), |(below, above), (extent, stride)| {
                let last = ((extent - 1) as isize).wrapping_mul(stride) * size;
                (below + last.min(0), above + last.max(0))
            });
        address + below as i128..address + above as i128
    }

    /// The search, which few calls need. `distance` is from our first byte to the other's last.
    #[cold]
    fn meets(&self, other: &Self, distance: i128) -> bool {
        let mut steps: ArrayVec<_, 8> = self.steps().chain(other.steps()).collect();
        steps.sort_unstable_by_key(|steps| steps.bytes);
        may_add_up(&merged(&steps), distance, &mut { MOST_TRIES })
    }

    /// Those within an element, and those along each dimension.
    fn steps(&self) -> impl Iterator<Item = Steps> {
        let size = self.format.bytes() as i128;
        let along = self.dimensions().map(|(extent, stride)| Steps {
            bytes: stride.unsigned_abs() as i128 * size,
            most: extent as i128 - 1,
        });
        along.into_iter().filter(|steps| steps.reach() > 0).chain([Steps { bytes: 1, most: size - 1 }])
    }
}

impl Steps {
    fn reach(&self) -> i128 {
        self.bytes * self.most
    }
}

/// Folds each of the `ascending` steps into a shorter one that leaves no gap between its multiples.
fn merged(ascending: &[Steps]) -> ArrayVec<Steps, 8> {
    let mut merged = ArrayVec::<Steps, 8>::new();
    for &long in ascending {
        let fills =
            |short: &Steps| long.bytes % short.bytes == 0 && long.bytes <= short.reach() + short.bytes;
        match merged.iter_mut().rfind(|short| fills(short)) {
            Some(short) => short.most += long.reach() / short.bytes,
            None => merged.push(long),
        }
    }
    merged
}

/// False only if no choice of the `ascending` steps covers exactly `distance`.
fn may_add_up(ascending: &[Steps], distance: i128, tries: &mut usize) -> bool {
    let Some((longest, rest)) = ascending.split_last() else { return distance == 0 };
    let uncovered = (distance - rest.iter().map(Steps::reach).sum::<i128>()).max(0);
    let fewest = (uncovered + longest.bytes - 1) / longest.bytes;
    (fewest..=longest.most.min(distance / longest.bytes)).any(|taken| {
        *tries = tries.saturating_sub(1);
        *tries == 0 || may_add_up(rest, distance - taken * longest.bytes, tries)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::ops::Range;

    use fastrand::Rng;
    use warpmat_kernels::abi::Format;

    use super::*;
    use crate::{Shape, Strides};

    const ADDRESS: usize = 1 << 50;

    fn bytes(region: Region) -> HashSet<usize> {
        let Shape { rows, columns, .. } = region.shape;
        let starts = (0..region.shape.len())
            .map(|at| region.at(at / columns / rows, at / columns % rows, at % columns));
        starts.flat_map(|start| start..start + region.format.bytes()).collect()
    }

    #[test]
    fn small_regions_of_any_strides_agree_with_brute_force() {
        let (mut rng, mut overlapping) = (Rng::with_seed(0), 0);
        for _ in 0..20_000 {
            let [a, b] = [(); 2].map(|()| {
                let format = [Format::F16, Format::F32, Format::F64][rng.usize(..3)];
                let [count, rows, columns] =
                    [(); 3].map(|()| if rng.u8(..50) == 0 { 0 } else { rng.usize(1..5) });
                let [matrix, row, column] = [(); 3].map(|()| rng.isize(-24..=24));
                let address = ADDRESS + rng.usize(..30) * format.bytes();
                let dense = Region::row_major(address, format, Shape::new(count, rows, columns));
                Region { strides: Strides::new(matrix, row, column), ..dense }
            });
            let expected = !bytes(a).is_disjoint(&bytes(b));
            assert_eq!(a.overlaps(&b), expected, "{a:?} and {b:?}");
            overlapping += usize::from(expected);
        }
        assert!((4_000..16_000).contains(&overlapping), "{overlapping}");
    }

    /// The parents are far too large for a search through any one dimension.
    #[test]
    fn blocks_of_one_parent_overlap_just_if_all_their_ranges_meet() {
        let mut rng = Rng::with_seed(0);
        for _ in 0..20_000 {
            let mut extents = [1 << 18, 1 << 18, 64].map(|most| rng.usize(1..=most));
            let (mut finest_first, mut strides, mut span) = ([0, 1, 2], [0; 3], 1);
            rng.shuffle(&mut extents);
            rng.shuffle(&mut finest_first);
            for axis in finest_first {
                let stride = span + rng.isize(0..3);
                strides[axis] = if rng.bool() { stride } else { -stride };
                span += stride * (extents[axis] as isize - 1);
            }
            let dense =
                Region::row_major(ADDRESS, Format::F32, Shape::new(extents[0], extents[1], extents[2]));
            let parent = Region { strides: Strides::new(strides[0], strides[1], strides[2]), ..dense };

            // The ranges end near one cut, so that they often just touch or just miss.
            let cuts = extents.map(|extent| rng.usize(..=extent));
            let [ours, theirs]: [[Range<usize>; 3]; 2] = [(); 2].map(|()| {
                std::array::from_fn(|axis| {
                    let cut = (cuts[axis] + rng.usize(..2)).min(extents[axis]);
                    [0..cut, cut..extents[axis], 0..extents[axis]][rng.usize(..3)].clone()
                })
            });
            let expected = ours.iter().zip(&theirs).all(|(a, b)| a.start.max(b.start) < a.end.min(b.end));
            let [a, b] = [ours, theirs]
                .map(|[matrices, rows, columns]| parent.matrices(matrices).block(rows, columns));
            assert_eq!(a.overlaps(&if rng.bool() { b } else { b.transposed() }), expected, "{a:?} and {b:?}");
        }
    }

    /// Every stride is even, and one region starts at an odd element.
    #[test]
    fn a_search_that_is_too_long_says_yes() {
        let region = |address, extent, strides| Region {
            strides,
            ..Region::row_major(address, Format::F32, Shape::new(extent, extent, extent))
        };
        let overlap = |extent| {
            let even = region(ADDRESS, extent, Strides::new(20_014, 20_018, 20_074));
            even.overlaps(&region(ADDRESS + 4, extent, Strides::new(20_078, 20_122, 20_134)))
        };
        assert!(!overlap(3) && overlap(1000));
    }
}
