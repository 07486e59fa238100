//! One block. Its threads run in a shuffled order, each until it has to wait for others.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::{mem, ptr};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use fastrand::Rng;
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::arch::{Machine, Position, Site, Space, with_machine};

use super::Fault;
use super::global::Global;
use super::shared::{Access, Shared, Threads};
use crate::backend::gpu::Grid;
use crate::backend::gpu::fused::spliced::WINDOW;

const LANES: usize = WARP as usize;
const STACK_BYTES: usize = 512 << 10;

thread_local! {
    /// Mapping a stack takes longer than most threads run.
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Why a thread stops running.
enum Pause {
    /// For the others of a group: a warp by its number, the block after the last of them, and then parts of warps.
    Waiting {
        group: usize,
        size: usize,
        site: Site,
    },
    Faulted(Fault),
}

/// The threads of a warp or of the block, as they meet.
#[derive(Default)]
struct Group {
    /// What each lane brings to this meeting, and what they all brought to the last.
    offers: [u64; LANES],
    outcome: [u64; LANES],
}

/// An asynchronous copy, which reads its source at once and lands as late as it may.
struct Copy {
    target: usize,
    bytes: Vec<u8>,
}

/// While a thread runs a spliced kernel, global addresses stand for shared ones.
#[derive(Clone)]
pub(super) struct Window {
    /// Where the kernel takes the thread to be.
    pub position: Position,
    /// What it takes for all of shared memory.
    pub area: Range<usize>,
}

struct Thread {
    window: Option<Window>,
    yielder: *const Yielder<(), Pause>,
    block_barriers: u32,
    warp_barriers: u32,
    uncommitted: Vec<Copy>,
    committed: VecDeque<Vec<Copy>>,
}

pub(super) struct Block {
    index: u32,
    running: Cell<usize>,
    threads: Vec<RefCell<Thread>>,
    groups: RefCell<Vec<Group>>,
    shared: RefCell<Shared>,
    global: Global,
}

/// Runs `program` on each thread of block `index`.
pub(super) fn run(grid: Grid, index: u32, rng: &mut Rng, program: &dyn Fn(&Block)) -> Result<(), Fault> {
    let size = grid.threads as usize;
    let thread = || Thread {
        window: None,
        yielder: ptr::null(),
        block_barriers: 0,
        warp_barriers: 0,
        uncommitted: Vec::new(),
        committed: VecDeque::new(),
    };
    let block = Block {
        index,
        running: Cell::new(0),
        threads: (0..size).map(|_| RefCell::new(thread())).collect(),
        groups: RefCell::new((0..=size / LANES).map(|_| Group::default()).collect()),
        shared: RefCell::new(Shared::new(grid.shared_bytes)),
        global: Global::default(),
    };
    let start = |_| {
        let stack = STACKS.with_borrow_mut(Vec::pop);
        let stack = stack.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("a stack can be mapped"));
        let body = |yielder: &Yielder<(), Pause>, ()| {
            block.thread().borrow_mut().yielder = yielder;
            program(&block);
        };
        // SAFETY: the coroutines are finished or dropped before `block` and `program`, which they borrow.
        unsafe { Coroutine::with_stack_unchecked(stack, body) }
    };
    let mut coroutines: Vec<_> = (0..size).map(start).collect();
    with_machine(&block, || block.schedule(&mut coroutines, rng))?;
    STACKS.with_borrow_mut(|stacks| stacks.extend(coroutines.into_iter().map(Coroutine::into_stack)));
    Ok(())
}

impl Block {
    fn schedule(&self, coroutines: &mut [Coroutine<(), Pause, ()>], rng: &mut Rng) -> Result<(), Fault> {
        let size = coroutines.len();
        let mut ready: Vec<_> = (0..size).collect();
        let mut waiting: Vec<(Option<Site>, Vec<usize>)> = vec![(None, Vec::new()); size / LANES + 1 + size];
        let divergent =
            |detail| Fault { name: "divergent barrier", detail: format!("block {}: {detail}", self.index) };

        while !ready.is_empty() {
            let thread = ready.swap_remove(rng.usize(..ready.len()));
            self.running.set(thread);
            match coroutines[thread].resume(()) {
                CoroutineResult::Return(()) => {}
                CoroutineResult::Yield(Pause::Faulted(Fault { name, detail })) => {
                    return Err(Fault {
                        name,
                        detail: format!("block {}, thread {thread}: {detail}", self.index),
                    });
                }
                CoroutineResult::Yield(Pause::Waiting { group, size, site }) => {
                    let (meeting, members) = &mut waiting[group];
                    let first = *meeting.get_or_insert(site);
                    if !ptr::eq(first, site) && first != site {
                        return Err(divergent(format!(
                            "thread {thread} waits at {site}, and others at {first}"
                        )));
                    }
                    members.push(thread);
                    if members.len() == size {
                        if let Some(group) = self.groups.borrow_mut().get_mut(group) {
                            group.outcome = mem::take(&mut group.offers);
                        }
                        *meeting = None;
                        ready.append(members);
                    }
                }
            }
        }
        match waiting.into_iter().find_map(|(site, members)| Some((site?, members.len()))) {
            Some((site, count)) => {
                Err(divergent(format!("{count} threads wait at {site} for others that never come")))
            }
            None => Ok(()),
        }
    }

    pub fn in_window(&self, window: Window, kernel: &dyn Fn()) {
        self.thread().borrow_mut().window = Some(window);
        kernel();
        self.thread().borrow_mut().window = None;
    }

    /// Where an access really goes.
    fn resolve(&self, space: Space, address: u64, len: usize) -> (Space, u64) {
        self.check_alignment(address, len);
        let Some(Window { area, .. }) = self.thread().borrow().window.clone() else {
            return (space, address);
        };
        let real = match space {
            Space::Global => address.checked_sub(WINDOW as u64),
            Space::Shared => {
                Some(area.start as u64 + address).filter(|&real| real as usize + len <= area.end)
            }
        };
        let outside =
            || Fault { name: "out of bounds", detail: format!("{space:?} address {address:#x} of a step") };
        (Space::Shared, self.check(real.ok_or_else(outside)))
    }

    fn thread(&self) -> &RefCell<Thread> {
        &self.threads[self.running.get()]
    }

    fn pause(&self, pause: Pause) {
        let yielder = self.thread().borrow().yielder;
        // SAFETY: it is the running coroutine's own, which lives on that coroutine's stack.
        unsafe { &*yielder }.suspend(pause);
    }

    /// Ends the launch if `result` is a fault.
    fn check<T>(&self, result: Result<T, Fault>) -> T {
        result.unwrap_or_else(|fault| {
            self.pause(Pause::Faulted(fault));
            unreachable!("a faulted thread is not resumed")
        })
    }

    fn check_alignment(&self, address: u64, len: usize) {
        if !address.is_multiple_of(len as u64) {
            self.check(Err(Fault {
                name: "misaligned address",
                detail: format!("{len} bytes at {address:#x}"),
            }))
        }
    }

    /// Waits for a group. Each lane's offer is the union of the bits that it is given.
    fn meet(&self, group: usize, site: Site, lane: usize, offer: u64) -> [u64; LANES] {
        self.groups.borrow_mut()[group].offers[lane] |= offer;
        let size = if group < self.threads.len() / LANES { LANES } else { self.threads.len() };
        self.pause(Pause::Waiting { group, size, site });
        self.groups.borrow()[group].outcome
    }

    fn with_shared(&self, use_it: impl FnOnce(&mut Shared, Access) -> Result<(), Fault>) {
        let Thread { block_barriers, warp_barriers, .. } = *self.thread().borrow();
        let access = Access { by: Threads::One(self.running.get() as u16), block_barriers, warp_barriers };
        let result = use_it(&mut self.shared.borrow_mut(), access);
        self.check(result);
    }

    fn read_global(&self, address: u64, bytes: &mut [u8]) {
        let source = self.check(self.global.pointer(address, bytes.len()));
        // SAFETY: the range is allocated, and the launch has its operands to itself.
        unsafe { source.copy_to(bytes.as_mut_ptr(), bytes.len()) }
    }
}

impl Machine for Block {
    fn position(&self) -> Position {
        let own = Position {
            thread: self.running.get() as u32,
            block: self.index,
            threads: self.threads.len() as u32,
        };
        self.thread().borrow().window.as_ref().map_or(own, |window| window.position)
    }

    fn read(&self, space: Space, address: u64, bytes: &mut [u8]) {
        let (space, address) = self.resolve(space, address, bytes.len());
        match space {
            Space::Global => self.read_global(address, bytes),
            Space::Shared => self.with_shared(|shared, access| shared.read(access, address as usize, bytes)),
        }
    }

    fn write(&self, space: Space, address: u64, bytes: &[u8]) {
        let (space, address) = self.resolve(space, address, bytes.len());
        match space {
            // SAFETY: the range is allocated, and the launch has its outputs to itself.
            Space::Global => unsafe {
                self.check(self.global.pointer(address, bytes.len())).copy_from(bytes.as_ptr(), bytes.len())
            },
            Space::Shared => self.with_shared(|shared, access| shared.write(access, address as usize, bytes)),
        }
    }

    fn copy_async(&self, target: u32, source: u64, len: usize, valid: usize) {
        if self.thread().borrow().window.is_some() {
            assert_eq!(valid, len, "the PTX of a spliced kernel copies whole units");
            let bytes = &mut [0; 16][..len];
            self.read(Space::Global, source, bytes);
            return self.write(Space::Shared, target.into(), bytes);
        }
        self.check_alignment(target.into(), len);
        self.check_alignment(source, len);
        let (target, mut bytes) = (target as usize, vec![0; len]);
        if valid > 0 {
            self.read_global(source, &mut bytes[..valid]);
        }
        self.with_shared(|shared, access| shared.claim(access, target, len, false));
        self.thread().borrow_mut().uncommitted.push(Copy { target, bytes });
    }

    fn commit_copies(&self) {
        let thread = &mut *self.thread().borrow_mut();
        thread.committed.push_back(mem::take(&mut thread.uncommitted));
    }

    fn wait_for_copies(&self, pending: usize) {
        let landing: Vec<_> = {
            let committed = &mut self.thread().borrow_mut().committed;
            committed.drain(..committed.len().saturating_sub(pending)).flatten().collect()
        };
        for Copy { target, bytes } in landing {
            self.with_shared(|shared, access| shared.write(access, target, &bytes));
        }
    }

    fn sync_threads(&self, site: Site, flag: bool) -> bool {
        let any = self.meet(self.threads.len() / LANES, site, 0, flag.into())[0] != 0;
        self.thread().borrow_mut().block_barriers += 1;
        any
    }

    fn sync_warp(&self, site: Site) {
        self.exchange(site, 0);
        self.thread().borrow_mut().warp_barriers += 1;
    }

    fn sync_lanes(&self, site: Site, width: u32) {
        let size = width as usize;
        let group = self.threads.len() / LANES + 1 + self.running.get() / size * size;
        self.pause(Pause::Waiting { group, size, site });
        self.thread().borrow_mut().warp_barriers += 1;
    }

    fn exchange(&self, site: Site, value: u64) -> [u64; LANES] {
        let thread = self.running.get();
        self.meet(thread / LANES, site, thread % LANES, value)
    }
}
