//! The routes through cuBLAS and cuSOLVER.
//!
//! Both libraries are column-major, so they see each row-major matrix as its transpose.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::sync::Arc;

use anyhow::Result;
use cudarc::cublas::CudaBlas;
use cudarc::cublas::sys::cublasOperation_t::{self, CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::{self as blas, cublasComputeType_t, cublasHandle_t, cudaDataType};
use cudarc::cusolver::{DnHandle, sys as solver};
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use super::Machine;
use crate::cell::{Cell, Dtype, Op};
use crate::check::Convention::Lapack;
use crate::matrix::Matrix;
use crate::memory::{Arena, Operand, Span};
use crate::problem::{Contender, Problem};

const MATINV: &str = "cublas-matinv";
const GETRF_GETRI: &str = "cublas-getrf-getri";
const GETRF_GETRS: &str = "cublas-getrf-getrs";
const GETRF: &str = "cublas-getrf";
const TRSM: &str = "cublas-trsm";
const POTRF: &str = "cusolver-potrf";
const GEMM: &str = "cublas-gemm";
const TWO_GEMMS: &str = "cublas-two-gemms";

pub fn names(cell: Cell) -> &'static [&'static str] {
    match cell.op {
        Op::Matmul => &[GEMM],
        _ if cell.dtype.is_half() => &[],
        Op::Inverse if cell.n <= 32 => &[GETRF_GETRI, MATINV],
        Op::Inverse => &[GETRF_GETRI],
        Op::TriInverse => &[TRSM],
        Op::Cholesky => &[POTRF],
        Op::InverseGrad => &[TWO_GEMMS],
        Op::Solve => &[GETRF_GETRS],
        Op::Slogdet => &[GETRF],
        _ => &[],
    }
}

/// Calls the `f32` or the `f64` form of a routine.
macro_rules! call {
    ($dtype:expr, $library:ident::{$single:ident, $double:ident} $arguments:tt) => {
        // SAFETY: each pointer is to live memory, of the size and type that the cell gives the routine.
        unsafe {
            match $dtype {
                Dtype::F64 => $library::$double $arguments,
                _ => $library::$single $arguments,
            }
        }
        .result()
        .map_err(anyhow::Error::from)
    };
}

/// The libraries, each loaded at first use, and the memory that only they need.
pub struct Peers {
    stream: Arc<CudaStream>,
    blas: OnceCell<CudaBlas>,
    solver: OnceCell<DnHandle>,
    work: RefCell<Arena>,
    pivots: RefCell<Arena>,
    /// Arrays of pointers, by the first address, the step and the count.
    pointers: RefCell<HashMap<[usize; 3], CudaSlice<u64>>>,
}

/// A device array with a pointer to each matrix.
#[derive(Clone, Copy)]
struct Pointers(u64);

impl Pointers {
    fn of<P>(self) -> *mut P {
        self.0 as *mut P
    }
}

impl Peers {
    pub fn new(stream: Arc<CudaStream>) -> Self {
        let (work, pivots, pointers) = Default::default();
        Self { stream, blas: OnceCell::new(), solver: OnceCell::new(), work, pivots, pointers }
    }

    pub fn contender<'a>(
        &self,
        machine: &'a dyn Machine,
        peer: &str,
        problem: &Problem,
    ) -> Result<Contender<'a>> {
        let &Problem { a, b, result, cell: Cell { dtype, .. }, .. } = problem;
        let (n, batch) = (i32::try_from(problem.cell.n)?, i32::try_from(problem.cell.batch)?);
        let (handle, status) = (self.blas()?, problem.status.pointer::<i32>());
        let work = Operand::new(&mut self.work.borrow_mut(), machine.device(), dtype, a.shape, a.storage)?;
        machine.poison(work.span)?;
        Ok(match peer {
            GEMM => {
                Contender::new(problem, move || gemm(handle, 1.0, (a, CUBLAS_OP_N), (b, CUBLAS_OP_N), result))
            }
            TWO_GEMMS => Contender::new(problem, move || {
                gemm(handle, 1.0, (b, CUBLAS_OP_N), (a, CUBLAS_OP_T), work)?;
                gemm(handle, -1.0, (a, CUBLAS_OP_T), (work, CUBLAS_OP_N), result)
            }),
            MATINV => {
                let (a, y) = (self.pointers(a)?, self.pointers(result)?);
                Contender::new(
                    problem,
                    move || call!(dtype, blas::{cublasSmatinvBatched, cublasDmatinvBatched}(handle, n, a.of(), n, y.of(), n, status, batch)),
                )
            }
            TRSM => {
                let identity = Matrix::from_fn(a.shape.rows, a.shape.rows, |i, j| f64::from(i == j));
                work.repeat(machine, &[identity])?;
                let (a, y) = (self.pointers(a)?, self.pointers(result)?);
                let run = move || {
                    let (left, upper) = (
                        blas::cublasSideMode_t::CUBLAS_SIDE_LEFT,
                        blas::cublasFillMode_t::CUBLAS_FILL_MODE_UPPER,
                    );
                    let diagonal = blas::cublasDiagType_t::CUBLAS_DIAG_NON_UNIT;
                    call!(dtype, blas::{cublasStrsmBatched, cublasDtrsmBatched}(
                        handle, left, upper, CUBLAS_OP_N, diagonal, n, n, &1.0, a.of(), n, y.of(), n, batch
                    ))
                };
                let prepare = Box::new(move || machine.copy(work.span, result.span));
                Contender { prepare, writes_status: false, ..Contender::new(problem, run) }
            }
            POTRF => {
                let (handle, factors) = (self.solver()?, self.pointers(result)?);
                let run = move || {
                    let lower = solver::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;
                    call!(dtype, solver::{cusolverDnSpotrfBatched, cusolverDnDpotrfBatched}(
                        handle, lower, n, factors.of(), n, status, batch
                    ))
                };
                let prepare = Box::new(move || machine.copy(a.span, result.span));
                Contender { prepare, convention: Lapack, ..Contender::new(problem, run) }
            }
            _ => self.through_lu(machine, peer, problem, work)?,
        })
    }

    /// getrf on a copy of A in `work`, and then whatever `peer` does with the factors.
    fn through_lu<'a>(
        &self,
        machine: &'a dyn Machine,
        peer: &str,
        problem: &Problem,
        work: Operand,
    ) -> Result<Contender<'a>> {
        let &Problem { a, b, result, cell: Cell { dtype, n, batch, .. }, .. } = problem;
        let pivots = self.pivots.borrow_mut().reserve(machine.device(), batch * n * size_of::<i32>())?;
        let (n, batch, pivots) = (i32::try_from(n)?, i32::try_from(batch)?, Span::pointer::<i32>(pivots));
        let (handle, status, lu) = (self.blas()?, problem.status.pointer::<i32>(), self.pointers(work)?);
        let restore = move || machine.copy(a.span, work.span);
        let getrf = move || call!(dtype, blas::{cublasSgetrfBatched, cublasDgetrfBatched}(handle, n, lu.of(), n, pivots, status, batch));
        let contender = Contender {
            prepare: Box::new(restore),
            writes_status: true,
            convention: Lapack,
            ..Contender::new(problem, getrf)
        };
        if peer == GETRF {
            return Ok(Contender { result: work, ..contender });
        }
        let x = self.pointers(result)?;
        if peer == GETRF_GETRI {
            let run = Box::new(move || {
                getrf()?;
                call!(dtype, blas::{cublasSgetriBatched, cublasDgetriBatched}(handle, n, lu.of(), n, pivots, x.of(), n, status, batch))
            });
            return Ok(Contender { run, ..contender });
        }
        let run = Box::new(move || {
            getrf()?;
            let mut bad_argument = 0;
            call!(dtype, blas::{cublasSgetrsBatched, cublasDgetrsBatched}(
                handle, CUBLAS_OP_N, n, 1, lu.of(), n, pivots, x.of(), n, &mut bad_argument, batch
            ))
        });
        let prepare = Box::new(move || restore().and_then(|()| machine.copy(b.span, result.span)));
        Ok(Contender { prepare, run, ..contender })
    }

    fn blas(&self) -> Result<cublasHandle_t> {
        if let Some(blas) = self.blas.get() {
            return Ok(*blas.handle());
        }
        let (blas, mut version) = (CudaBlas::new(self.stream.clone())?, 0);
        // SAFETY: the handle is live, and it writes one integer.
        unsafe { blas::cublasGetVersion_v2(*blas.handle(), &mut version).result()? };
        eprintln!("cuBLAS version {version}");
        Ok(*self.blas.get_or_init(|| blas).handle())
    }

    fn solver(&self) -> Result<solver::cusolverDnHandle_t> {
        if let Some(solver) = self.solver.get() {
            return Ok(solver.cu());
        }
        let (solver, mut version) = (DnHandle::new(self.stream.clone())?, 0);
        // SAFETY: it writes one integer.
        unsafe { solver::cusolverGetVersion(&mut version).result()? };
        eprintln!("cuSOLVER version {version}");
        Ok(self.solver.get_or_init(|| solver).cu())
    }

    fn pointers(&self, operand: Operand) -> Result<Pointers> {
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

/// Row-major C = alpha op(A) op(B), as Cᵀ = alpha op(B)ᵀ op(A)ᵀ. Only square operands are transposed.
///
/// `CUBLAS_COMPUTE_32F` under the default math mode never uses TF32.
fn gemm(
    handle: cublasHandle_t,
    alpha: f64,
    (a, a_operation): (Operand, cublasOperation_t),
    (b, b_operation): (Operand, cublasOperation_t),
    c: Operand,
) -> Result<()> {
    let element = match c.dtype {
        Dtype::F32 => cudaDataType::CUDA_R_32F,
        Dtype::F64 => cudaDataType::CUDA_R_64F,
        Dtype::F16 => cudaDataType::CUDA_R_16F,
        Dtype::Bf16 => cudaDataType::CUDA_R_16BF,
    };
    let (single, zero) = (alpha as f32, 0u64);
    let (compute, alpha): (_, *const c_void) = match c.dtype {
        Dtype::F64 => (cublasComputeType_t::CUBLAS_COMPUTE_64F, (&raw const alpha).cast()),
        _ => (cublasComputeType_t::CUBLAS_COMPUTE_32F, (&raw const single).cast()),
    };
    let (m, k, n) = (c.shape.rows as i32, a.shape.columns as i32, c.shape.columns as i32);
    let stride = |operand: Operand| (operand.shape.rows * operand.shape.columns) as i64;
    // SAFETY: the operands are live and of these shapes, and the scalars have the compute type.
    #[rustfmt::skip]
    let status = unsafe {
        blas::cublasGemmStridedBatchedEx(
            handle, b_operation, a_operation, n, m, k, alpha,
            b.span.pointer(), element, n, stride(b),
            a.span.pointer(), element, k, stride(a),
            (&raw const zero).cast(), c.span.pointer(), element, n, stride(c),
            i32::try_from(c.shape.count)?, compute, blas::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        )
    };
    Ok(status.result()?)
}
