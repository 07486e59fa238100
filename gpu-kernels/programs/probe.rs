//! A kernel that uses every primitive once, to hold the emulated bodies against the hardware.

use crate::Program;
use crate::abi::{Format, Geometry, ProbeArgs, TURING};
use crate::arch::math::Instructions;
use crate::arch::memory::{Chunk, Word};
use crate::arch::{math, mma, shared, thread, warp};
use crate::number::Number;

/// Each thread gets a positive number of any size and three small integers, whose products are exact.
pub struct Probe<const HOPPER: bool>;

impl<const HOPPER: bool> Program for Probe<HOPPER> {
    type Args = ProbeArgs;
    const GEOMETRY: Geometry = Geometry {
        team: 64,
        scratch: 64 * 32,
        capability: if HOPPER { 90 } else { TURING },
        ..Geometry::unbounded(Format::F64)
    };

    unsafe fn run(args: &ProbeArgs) {
        let (input, own) =
            (args.input + 32 * thread::index(), shared::dynamic_shared_mem() + 32 * thread::thread_idx_x());
        let mut output = args.output + 8 * ProbeArgs::RESULTS as u64 * thread::index();
        let mut emit = |value: f64| {
            // SAFETY: the thread emits `RESULTS` values.
            unsafe { value.store_global(output) };
            output += 8;
        };
        // SAFETY: the thread has four inputs.
        let [x, a, b, c] = [0, 8, 16, 24].map(|offset| unsafe { f64::load_global(input + offset) });

        emit((x as f32).rough_reciprocal().into());
        emit((x as f32).rough_reciprocal_root().into());
        emit((x as f32).quick_reciprocal_root().into());
        emit(x.rough_reciprocal());
        emit(x.rough_reciprocal_root());
        emit(x.quick_reciprocal_root());
        emit(x.fma(x, a));
        emit((x as f32).fma(x as f32, a as f32).into());
        emit(math::f16_to_f32(math::f32_to_f16(x as f32)).into());
        emit(math::bf16_to_f32(math::f32_to_bf16(x as f32)).into());

        let larger = math::larger_or_nan(a as f32 + 0.5, if b == c { f32::NAN } else { b as f32 });
        emit(larger.to_bits().into());
        emit(math::f32_to_bf16(larger).into());

        emit(warp::warp_shuffle_idx(x, a as i32 as u32, 8));
        emit(warp::warp_shuffle_idx(x as f32, b as i32 as u32, 32).into());
        emit(warp::warp_shuffle_xor(x, 5));
        emit(warp::warp_reduce_max((x as f32).to_bits()).into());
        emit(warp::warp_vote_ballot(a > b).into());
        emit(u32::from(thread::sync_threads_or(a + b + c > 18.0)).into());

        for index in 0..2 {
            let format = if index == 0 { Format::F16 } else { Format::Bf16 };
            let pair =
                |low: f64, high: f64| u32::from(high.narrow(format)) << 16 | u32::from(low.narrow(format));
            let mut sums = [a as f32, b as f32, c as f32, 1.0];
            mma::mma_half(
                format,
                [pair(a, b), pair(c, -a), pair(-b, c), pair(b, a)],
                [pair(c, b), pair(a, -c)],
                &mut sums,
            );
            sums.into_iter().for_each(|sum| emit(sum.into()));
        }
        let mut sums = [a, b, c, 1.0];
        mma::mma_f64::<HOPPER>([a, b], c, &mut sums);
        sums.into_iter().for_each(&mut emit);

        // SAFETY: the copies lie within the thread's inputs.
        unsafe {
            shared::copy_async::<Chunk>(own, input, 6);
            shared::copy_async::<u64>(own + 16, input, 8);
            shared::copy_async::<u32>(own + 24, input, 0);
            shared::copy_async::<u32>(own + 28, input + 4, 4);
        }
        shared::commit_copies();
        shared::wait_for_copies::<0>();
        warp::sync_lanes(8);
        warp::sync_warp();
        Chunk::load_shared(own + 16).into_iter().for_each(|word| emit(word.into()));
        emit(u32::load_shared(own + 4).into());
        emit(u32::load_shared(own + 8).into());
        for index in 0..2 {
            mma::load_blocks(own + 16, index == 1).into_iter().for_each(|word| emit(word.into()));
        }
    }
}
