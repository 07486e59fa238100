//! Batched linear algebra for small matrices, with every GPU kernel written in Rust.
//!
//! ```
//! use warpmat::{Device, Shape};
//!
//! let device = Device::auto()?;                 // or Device::cuda(0)?, Device::cpu()
//! let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0], Shape::new(1, 2, 2))?;  // count, rows, columns; row-major
//! let y = device.inverse(&a)?.check()?;         // check() waits, and names the first matrix that failed
//! assert_eq!(y.to_vec()?, [-0.125, 0.25, 0.5, 0.0]);
//! # Ok::<(), warpmat::Error>(())
//! ```
//!
//! Every operation is a method of [`Device`], and takes views ([`BatchRef`], [`BatchMut`]) or
//! references to a [`Batch`]. The plain form allocates its result. The `_into` and `_in_place`
//! forms never wait, and they allocate only the [`Workspace`] of matrices that do not fit on chip.
//! A [`Program`] runs a whole chain of operations as one kernel.
//!
//! # The contract, on every device
//!
//! - Each matrix gets a [`Status`]. A failed matrix is filled with NaN and its neighbours are
//!   unharmed. Only [`Device::lu`] keeps the factors of a singular matrix. Status 0 never comes with
//!   NaN or infinity.
//! - Pivoting is partial at every size, with no threshold and no flushing of subnormals.
//! - On one device, a matrix gives the same bits whatever the run, the size of the batch and its
//!   place in it.
//! - Empty batches and 0x0 matrices succeed. Square operations take n up to [`MAX_ORDER`]. In a
//!   decomposition, the smaller dimension goes up to 1024.
//! - A bad argument gives an [`Error`] before anything is written.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `complex` | `Complex<f32>` and `Complex<f64>` wherever `f32` and `f64` go: see [`RealOrComplex`] |
//! | `cuda` | [`Device::cuda`]: NVIDIA GPUs, Turing and later, through cust, which links to the driver |
//! | `cuda-dynamic` | the same, but it looks for the driver at run time, and starts without one |
//! | `decompositions` | `qr`, `eigh`, `svd`, `lstsq`, `pinv`, `power`, `polar`, `matrix_exp`, `spd_log` and `generalised_eigh`; with `complex`, also `eig` |
//! | `emulator` | [`Device::emulator`]: the GPU kernels, run and checked on the CPU |
//! | `ndarray` | conversions from and to `ndarray` arrays |

mod backend;
mod base;
mod data;
mod interop;
mod ops;
mod pipeline;
#[cfg(all(test, feature = "_cuda"))]
#[path = "../tests/common/require_gpu.rs"]
mod require_gpu;

pub use backend::Launch;
pub use base::checks::MAX_ORDER;
#[cfg(feature = "decompositions")]
pub use base::decomposition::{Basis, Cutoff, Isometry, MAX_DECOMPOSITION_ORDER, Rank};
pub use base::device_kind::DeviceKind;
pub use base::element::{Element, ProductOf, RealOrComplex};
pub use base::error::{Error, Result};
pub use base::graph::Failure;
pub use base::options::{Algorithm, Compute, Diagonal, Fill, MatmulOptions, Side, Triangle};
pub use base::shape::{Shape, Strides};
pub use data::batch::Batch;
pub use data::device::Device;
pub use data::mixed::MixedSizes;
pub use data::packed::{Packed, PackedMut, PackedRef};
pub use data::pinned::Pinned;
pub use data::pivots::Pivots;
#[cfg(feature = "decompositions")]
pub use data::ranks::Ranks;
pub use data::status::{Outcome, Status};
pub use data::view::{BatchMut, BatchRef};
pub use data::workspace::Workspace;
pub use half::{bf16, f16};
#[cfg(feature = "ndarray")]
pub use interop::ndarray::ArrayBatch;
#[doc(hidden)]
pub use interop::untyped;
#[cfg(feature = "complex")]
pub use num_complex::Complex;
#[cfg(all(feature = "decompositions", feature = "complex"))]
pub use ops::Eig;
pub use ops::{Cholesky, CholeskyRef, Expr, Factor, Lu, LuRef, Plan, Program, ProgramStatus, TriangularRef};
#[cfg(feature = "decompositions")]
pub use ops::{Eigh, Lstsq, Pinv, Polar, Qr, Svd};
pub use pipeline::Pipeline;
