//! Kernels with deliberate faults, each beside its mended form.

use warpmat_kernels::abi::{Format, Geometry};
use warpmat_kernels::arch::memory::{Chunk, Word};
use warpmat_kernels::arch::shared::{commit_copies, copy_async, wait_for_copies};
use warpmat_kernels::arch::thread::{sync_threads, thread_idx_x};
use warpmat_kernels::arch::warp::{sync_warp, warp_shuffle_xor};
use warpmat_kernels::catalog::Kernel;

use crate::backend::Memory;
use crate::backend::emulator::Emulator;
use crate::backend::gpu::{Grid, Queue};
use crate::{Error, Result};

const THREADS: u32 = 64;
/// Both memories have a word for each thread.
const BYTES: usize = 4 * THREADS as usize;

struct Args {
    memory: u64,
    faulty: bool,
}

fn run(emulator: &Emulator, program: fn(&Args), faulty: bool) -> Result<[u32; THREADS as usize]> {
    let geometry = Geometry::unbounded(Format::F32);
    let kernel = Kernel {
        id: 0,
        name: "test",
        geometry,
        threads: THREADS,
        emulated: Some(program as unsafe fn(&Args)),
    };
    let (memory, mut words) = (emulator.allocate(BYTES)?, [0; THREADS as usize]);
    let grid = Grid { blocks: 1, threads: THREADS, shared_bytes: BYTES, variant: 0 };
    // SAFETY: the emulator checks each access of the kernel, and the memory is as long as the words.
    unsafe {
        emulator.zero(memory, BYTES)?;
        let outcome = emulator.launch(&kernel, grid, &Args { memory: memory as u64, faulty });
        emulator.read(memory, bytemuck::cast_slice_mut(&mut words))?;
        emulator.free(memory, BYTES);
        outcome.map(|()| words)
    }
}

#[track_caller]
fn catches(expected: &str, program: fn(&Args)) {
    let emulator = Emulator::default();
    let outcome = run(&emulator, program, true);
    assert!(matches!(&outcome, Err(Error::Driver { name, .. }) if name == expected), "{outcome:?}");
    run(&emulator, program, false).unwrap();
}

fn own() -> u32 {
    4 * thread_idx_x()
}

fn load(args: &Args, offset: u32) -> u32 {
    // SAFETY: the emulator checks the address.
    unsafe { u32::load_global(args.memory + u64::from(offset)) }
}

fn store(args: &Args, offset: u32, value: u32) {
    // SAFETY: the emulator checks the address.
    unsafe { value.store_global(args.memory + u64::from(offset)) }
}

#[test]
fn accesses_out_of_bounds() {
    catches("out of bounds", |args| _ = load(args, own() + 4 * u32::from(args.faulty)));
    catches("out of bounds", |args| store(args, own() + 4 * u32::from(args.faulty), 1));
    catches("out of bounds", |args| 1u32.store_shared(own() + 4 * u32::from(args.faulty)));
}

#[test]
fn misaligned_accesses() {
    catches("misaligned address", |args| _ = load(args, if args.faulty { 2 } else { 4 }));
    catches("misaligned address", |args| {
        if thread_idx_x() == 0 {
            Chunk::default().store_shared(if args.faulty { 8 } else { 16 });
        }
    });
}

#[test]
fn a_read_of_unwritten_shared_memory() {
    catches("unwritten shared memory", |args| {
        if !args.faulty || thread_idx_x() != 37 {
            1u32.store_shared(own());
        }
        u32::load_shared(own());
    });
}

#[test]
fn a_read_before_a_copy_has_landed() {
    catches("unwritten shared memory", |args| {
        // SAFETY: the emulator checks the address.
        unsafe { copy_async::<u32>(own(), args.memory, 4) };
        commit_copies();
        if args.faulty {
            wait_for_copies::<1>()
        } else {
            wait_for_copies::<0>()
        }
        u32::load_shared(own());
    });
}

#[test]
fn divergent_barriers() {
    catches("divergent barrier", |args| {
        if !args.faulty || thread_idx_x() < 32 {
            sync_threads();
        }
    });
    catches("divergent barrier", |args| {
        if !args.faulty || thread_idx_x() != 5 {
            return sync_threads();
        }
        sync_threads();
    });
    catches("divergent barrier", |args| {
        if !args.faulty || thread_idx_x().is_multiple_of(2) {
            warp_shuffle_xor(1u32, 1);
        }
    });
}

#[test]
fn missing_barriers() {
    // A warp's barrier does not order another warp's write.
    catches("race", |args| {
        0u32.store_shared(own());
        sync_threads();
        1u32.store_shared(own());
        if args.faulty {
            sync_warp()
        } else {
            sync_threads()
        }
        u32::load_shared(own() ^ 128);
    });
    // A write must also wait for the reads before it, and a shuffle is no barrier.
    catches("race", |args| {
        0u32.store_shared(own());
        sync_warp();
        u32::load_shared(own() ^ 4);
        if args.faulty {
            _ = warp_shuffle_xor(1u32, 1)
        } else {
            sync_warp()
        }
        1u32.store_shared(own());
    });
}

#[test]
fn threads_run_in_a_seeded_shuffled_order() {
    let take_a_ticket = |args: &Args| {
        let ticket = load(args, 0) + 1;
        store(args, 0, ticket);
        if thread_idx_x() > 0 {
            store(args, own(), ticket);
        }
    };
    let two_launches = || {
        let emulator = Emulator::default();
        [(); 2].map(|()| run(&emulator, take_a_ticket, false).unwrap())
    };
    let [first, second] = two_launches();
    assert!(!first[1..].is_sorted() && first != second);
    assert_eq!(two_launches(), [first, second]);
}
