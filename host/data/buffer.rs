//! Bytes on a device, which keep the device alive.

use bytemuck::Pod;

use crate::backend::host_memory::host_vec;
use crate::{Device, Error, Result};

pub(crate) struct Buffer {
    device: Device,
    address: usize,
    bytes: usize,
    owned: bool,
}

impl Buffer {
    /// Memory of unspecified content.
    pub fn allocate(device: &Device, bytes: usize) -> Result<Self> {
        let owned = bytes > 0;
        let address = if owned { device.backend.memory().allocate(bytes)? } else { 0 };
        Ok(Self { device: device.without_workspace(), address, bytes, owned })
    }

    pub fn upload<T: Pod>(device: &Device, values: &[T]) -> Result<Self> {
        let buffer = Self::allocate(device, size_of_val(values))?;
        if !values.is_empty() {
            // SAFETY: the buffer is as long as the values.
            unsafe { device.backend.memory().write(buffer.address, bytemuck::cast_slice(values))? };
        }
        Ok(buffer)
    }

    /// # Safety
    ///
    /// The range must be memory of `device` that outlives the buffer and the work queued on it.
    pub unsafe fn borrowed(device: &Device, address: usize, bytes: usize) -> Self {
        Self { device: device.without_workspace(), address, bytes, owned: false }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Hands the memory to another queue, which will also free it. After an error it stays where it was.
    pub fn move_to(&mut self, device: &Device) -> Result<()> {
        if device.kind() != self.device.kind() {
            let (expected, found) = (device.kind().to_string(), self.device.kind().to_string());
            return Err(Error::WrongDevice { operation: "move_to", operand: "self", expected, found });
        }
        device.backend.wait_for(&*self.device.backend)?;
        self.device = device.without_workspace();
        Ok(())
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn zero(&self) -> Result<()> {
        match self.bytes {
            0 => Ok(()),
            // SAFETY: the range is this buffer's.
            bytes => unsafe { self.device.backend.memory().zero(self.address, bytes) },
        }
    }

    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = host_vec(self.bytes / size_of::<T>())?;
        if !values.is_empty() {
            // SAFETY: the values are no longer than the buffer.
            unsafe {
                self.device.backend.memory().read(self.address, bytemuck::cast_slice_mut(&mut values))?
            };
        }
        Ok(values)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: this hardware allocated it, and every use of it comes before this on our queue.
            unsafe { self.device.backend.memory().free(self.address, self.bytes) }
        }
    }
}

/// Refuses a foreign pointer that the hardware could not load from.
pub(crate) fn check_pointer(operation: &'static str, address: usize, alignment: usize) -> Result<()> {
    if address != 0 && address.is_multiple_of(alignment) {
        return Ok(());
    }
    let what = format!("the pointer {address:#x}, which is null or not aligned to {alignment} bytes,");
    Err(Error::Unsupported { operation, what })
}
