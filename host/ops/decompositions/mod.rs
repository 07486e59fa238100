//! QR, eigh, the SVD, and what follows from them.

#[cfg(feature = "complex")]
mod eig;
mod eigh;
mod functions;
mod generalised;
mod lstsq;
mod qr;
mod svd;

#[cfg(feature = "complex")]
pub use self::eig::Eig;
pub use self::eigh::Eigh;
pub use self::lstsq::{Lstsq, Pinv};
pub use self::qr::Qr;
pub use self::svd::{Polar, Svd};
use crate::backend::Job;
use crate::base::decomposition::Decomposition;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::{Device, Result};

impl Device {
    /// Writes the results for matrices without elements: a complete basis is the identity, and all else is 0.
    ///
    /// # Safety
    ///
    /// `outputs` must be the validated outputs of `decomposition`.
    pub(super) unsafe fn decompose_nothing(
        &self,
        decomposition: Decomposition,
        outputs: impl Iterator<Item = Region>,
    ) -> Result<()> {
        let gives_bases = matches!(decomposition, Decomposition::Qr(_) | Decomposition::Svd(_));
        outputs.filter(|output| !output.shape.is_empty()).try_for_each(|output| {
            let sizes = Sizes::square(output.shape.count, output.shape.rows);
            let identity = Job { task: Task::Identity, sizes, operands: &[output], status: 0, places: 0 };
            // SAFETY: the output is ours to write and not empty, and a basis that has elements is square.
            unsafe {
                if gives_bases { self.submit("identity", &identity) } else { self.backend.fill(output, 0.0) }
            }
        })
    }
}
