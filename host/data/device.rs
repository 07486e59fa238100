//! Where the work runs.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use crate::backend::Backend;
use crate::data::deferred::DeferredUploads;
use crate::data::workspace::Supply;
use crate::{DeviceKind, Error, Result};

/// One ordered queue of work on a GPU, the emulator or the CPU.
///
/// Every [`Batch`](crate::Batch) belongs to one queue, so the order of borrows on the host is the
/// order of execution on the GPU. A clone is the same queue, and [`fork`](Self::fork) makes
/// another. Devices and batches can be dropped in any order, with work in flight.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) workspace: Supply,
    /// Why [`auto`](Self::auto) took the CPU.
    pub(crate) fallback_reason: Option<Arc<Error>>,
    /// For the handle that a pipeline lends, the outputs that have not been uploaded.
    pub(crate) deferred: Option<Arc<DeferredUploads>>,
}

impl Device {
    /// The first GPU if it can be used, and otherwise the CPU. [`kind`](Self::kind) says which,
    /// and [`fallback_reason`](Self::fallback_reason) why.
    ///
    /// A GPU that is there but fails, as when its memory is full, is an error.
    pub fn auto() -> Result<Self> {
        match Self::cuda(0) {
            Err(reason @ Error::Unavailable { .. }) => {
                Ok(Self { fallback_reason: Some(Arc::new(reason)), ..Self::cpu() })
            }
            other => other,
        }
    }

    /// Why [`auto`](Self::auto) gave this device in place of a GPU, if it did. The message names the cure.
    ///
    /// ```
    /// # use warpmat::{Device, DeviceKind};
    /// let device = Device::auto()?;
    /// if let Some(reason) = device.fallback_reason() {
    ///     eprintln!("running on the CPU, because {reason}");
    /// }
    /// assert_eq!(device.fallback_reason().is_some(), device.kind() == DeviceKind::Cpu);
    /// assert_eq!(Device::cpu().fallback_reason(), None);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.fallback_reason.as_deref()
    }

    /// The CPU. Its calls finish before they return, and large ones use rayon's thread pool.
    pub fn cpu() -> Self {
        Self::new(Arc::new(crate::backend::cpu::Cpu))
    }

    /// A new queue on the NVIDIA GPU with this ordinal, in its primary context.
    ///
    /// Gives [`Error::Unavailable`] without the feature `cuda` or `cuda-dynamic`, without a working
    /// driver of version 520 or later, without such a GPU, or on one older than Turing.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::open_cuda(ordinal, None)
    }

    /// A device that queues its work on a CUDA stream of the caller's.
    ///
    /// A null `stream` is the default stream. No call leaves the thread's current context changed.
    ///
    /// # Safety
    ///
    /// `stream` must be a `CUstream` of the primary context of GPU `ordinal`, which is the context
    /// that the CUDA runtime and cudarc use. It must stay alive until the device, its clones and
    /// everything allocated on them have been dropped. It must not be the per-thread default
    /// stream, unless they all stay on this thread.
    ///
    /// A CUDA graph captured from the stream holds addresses, and borrows nothing. It must not be
    /// launched once a batch, status or workspace that its calls use has been dropped, nor while a
    /// view of one is in use elsewhere, and its launches must be ordered with the stream's work.
    /// What is allocated during a capture belongs to the graph: it may be used outside only after
    /// a launch, and must be dropped before the graph is destroyed.
    pub unsafe fn from_raw_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        Self::open_cuda(ordinal, Some(stream))
    }

    /// The number of NVIDIA GPUs, or [`Error::Unavailable`] with the reason why none can be seen.
    pub fn cuda_count() -> Result<usize> {
        cfg_select! {
            feature = "_cuda" => crate::backend::cuda::count(),
            _ => Err(feature_off("cuda", CUDA_FEATURES)),
        }
    }

    /// The GPU kernels, run lane by lane on the CPU, for tests on machines without a GPU.
    ///
    /// It is thousands of times slower than a GPU. Gives [`Error::Unavailable`] without the
    /// feature `emulator`.
    pub fn emulator() -> Result<Self> {
        cfg_select! {
            feature = "emulator" => Ok(Self::on_gpu(crate::backend::emulator::Emulator::default())),
            _ => Err(feature_off("emulator", "`emulator`")),
        }
    }

    /// An [`emulator`](Self::emulator) that runs nothing until it is waited for, as a GPU may.
    ///
    /// A missing wait between its queues then gives wrong results every time, and the use of memory
    /// that another queue has freed an error. A fault is returned by the next call that waits.
    ///
    /// # Panics
    ///
    /// When the queue is dropped, if its remaining work has a fault.
    pub fn deferred_emulator() -> Result<Self> {
        cfg_select! {
            feature = "emulator" => Ok(Self::on_gpu(crate::backend::emulator::Emulator::deferred())),
            _ => Self::emulator(),
        }
    }

    /// A second queue on the same hardware. It shares loaded kernels, but not batches.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self { fallback_reason: self.fallback_reason.clone(), ..Self::new(self.backend.fork()?) })
    }

    /// Which hardware this is.
    pub fn kind(&self) -> DeviceKind {
        self.backend.kind()
    }

    /// The hardware's name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        self.backend.name()
    }

    /// The `CUstream` that this queue's work goes on, or `None` on the CPU and the emulator.
    ///
    /// Kernels of your own that you launch on it, in the GPU's primary context, are ordered with
    /// warpmat's. It is valid while the device lives, and is not yours to destroy. Capturing a
    /// graph from it has the conditions of [`from_raw_stream`](Self::from_raw_stream).
    pub fn raw_stream(&self) -> Option<*mut c_void> {
        self.backend.raw_stream()
    }

    /// Waits for the work queued so far.
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize()
    }

    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, workspace: Supply::default(), fallback_reason: None, deferred: None }
    }

    pub(crate) fn without_workspace(&self) -> Self {
        Self {
            workspace: Supply::default(),
            deferred: None,
            backend: self.backend.clone(),
            fallback_reason: self.fallback_reason.clone(),
        }
    }

    /// Refuses an operand of another queue.
    pub(crate) fn check_owns(
        &self,
        operation: &'static str,
        operand: &'static str,
        owner: &Self,
    ) -> Result<()> {
        if Arc::ptr_eq(&self.backend, &owner.backend) {
            return Ok(());
        }
        let (expected, found) = match (self.kind(), owner.kind()) {
            (ours, theirs) if ours == theirs => ("this one".to_owned(), format!("another queue of {theirs}")),
            (ours, theirs) => (ours.to_string(), theirs.to_string()),
        };
        Err(Error::WrongDevice { operation, operand, expected, found })
    }

    fn open_cuda(ordinal: usize, _stream: Option<*mut c_void>) -> Result<Self> {
        cfg_select! {
            feature = "_cuda" => crate::backend::cuda::Cuda::open(ordinal, _stream).map(Self::on_gpu),
            _ => Err(feature_off(DeviceKind::Cuda(ordinal), CUDA_FEATURES)),
        }
    }

    #[cfg(any(feature = "_cuda", feature = "emulator"))]
    fn on_gpu(queue: impl crate::backend::gpu::Queue) -> Self {
        Self::new(Arc::new(crate::backend::gpu::Gpu::new(queue)))
    }
}

#[cfg(not(feature = "_cuda"))]
const CUDA_FEATURES: &str = "`cuda` or `cuda-dynamic`";

#[cfg(not(all(feature = "_cuda", feature = "emulator")))]
fn feature_off(device: impl ToString, feature: &str) -> Error {
    let reason = format!("warpmat was built without the feature {feature}");
    Error::Unavailable { device: device.to_string(), reason }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({}, {})", self.kind(), self.name())
    }
}
