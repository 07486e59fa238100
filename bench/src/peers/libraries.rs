//! The handles of cuBLAS and cuSOLVER, and the memory that only they need.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::Result;
use cudarc::cublas::{CudaBlas, sys as blas};
use cudarc::cusolver::{DnHandle, sys as solver};
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use crate::base::memory::{Arena, Span};
use crate::data::operand::Operand;
use crate::data::problem::Action;
use crate::machine::Machine;

/// Each library is loaded at its first use.
pub struct Libraries<'a> {
    machine: &'a dyn Machine,
    stream: Arc<CudaStream>,
    blas: OnceCell<CudaBlas>,
    solver: OnceCell<DnHandle>,
    work: RefCell<Arena>,
    pivots: RefCell<Arena>,
    scratch: RefCell<[Arena; 3]>,
    /// Arrays of pointers, by the first address, the step and the count.
    pointers: RefCell<HashMap<[usize; 3], CudaSlice<u64>>>,
}

/// A device array with a pointer to each matrix.
#[derive(Clone, Copy)]
pub struct Pointers(u64);

impl Pointers {
    pub fn of<P>(self) -> *mut P {
        self.0 as *mut P
    }
}

impl<'a> Libraries<'a> {
    /// `None` on the CPU.
    pub fn new(machine: &'a dyn Machine) -> Option<Self> {
        let (blas, solver, work, pivots, scratch, pointers) = Default::default();
        Some(Self {
            machine,
            stream: machine.stream()?.clone(),
            blas,
            solver,
            work,
            pivots,
            scratch,
            pointers,
        })
    }

    /// A poisoned batch like `model`. It replaces the one before, whose memory it reuses.
    pub fn work_like(&self, model: Operand) -> Result<Operand> {
        let span = self.work.borrow_mut().reserve(self.machine.device(), model.span.bytes())?;
        self.machine.poison(span)?;
        Ok(Operand { span, ..model })
    }

    /// Room for the row swaps of `a`. It too replaces the one before.
    pub fn pivots_for(&self, a: Operand) -> Result<Span> {
        self.pivots
            .borrow_mut()
            .reserve(self.machine.device(), a.shape.count * a.shape.rows * size_of::<i32>())
    }

    /// One of three spans for a routine's own use. Each too replaces the one before.
    pub(super) fn scratch(&self, index: usize, bytes: usize) -> Result<Span> {
        self.scratch.borrow_mut()[index].reserve(self.machine.device(), bytes)
    }

    /// For routines that work in place.
    pub fn copy(&self, source: Operand, target: Operand) -> Action<'a> {
        let machine = self.machine;
        Box::new(move || machine.copy(source.span, target.span))
    }

    pub(super) fn blas(&self) -> Result<blas::cublasHandle_t> {
        if let Some(blas) = self.blas.get() {
            return Ok(*blas.handle());
        }
        let (blas, mut version) = (CudaBlas::new(self.stream.clone())?, 0);
        // SAFETY: the handle is live, and it writes one integer.
        unsafe { blas::cublasGetVersion_v2(*blas.handle(), &mut version).result()? };
        eprintln!("cuBLAS version {version}");
        Ok(*self.blas.get_or_init(|| blas).handle())
    }

    pub(super) fn solver(&self) -> Result<solver::cusolverDnHandle_t> {
        if let Some(solver) = self.solver.get() {
            return Ok(solver.cu());
        }
        let (solver, mut version) = (DnHandle::new(self.stream.clone())?, 0);
        // SAFETY: it writes one integer.
        unsafe { solver::cusolverGetVersion(&mut version).result()? };
        eprintln!("cuSOLVER version {version}");
        Ok(self.solver.get_or_init(|| solver).cu())
    }

    pub(super) fn pointers(&self, operand: Operand) -> Result<Pointers> {
        let key @ [first, step, count] =
            [operand.span.pointer::<u8>().addr(), operand.matrix_bytes(), operand.shape.count];
        let mut arrays = self.pointers.borrow_mut();
        let array = match arrays.entry(key) {
            Entry::Occupied(array) => array.into_mut(),
            Entry::Vacant(place) => {
                let addresses: Vec<_> = (0..count).map(|index| (first + index * step) as u64).collect();
                let array = self.stream.clone_htod(&addresses)?;
                self.stream.synchronize()?;
                place.insert(array)
            }
        };
        Ok(Pointers(array.device_ptr(&self.stream).0))
    }
}
