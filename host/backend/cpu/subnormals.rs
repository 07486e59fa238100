//! Keeps subnormals on a thread that flushes them to zero, as XLA's threads and fast-math programs do.
//!
//! Our scaling relies on them.
//! A thread of the pool inherits the mode of the one that started it, so each needs this.

/// Runs `work` with IEEE's gradual underflow, and then gives the thread its own mode back.
pub(super) fn kept<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(control::Word);
    impl Drop for Restore {
        fn drop(&mut self) {
            control::set(self.0);
        }
    }
    /// No arithmetic can be moved out of a call, and so past a change of mode.
    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    let own = control::get();
    let _restore = (own & control::FLUSH != 0).then(|| {
        control::set(own & !control::FLUSH);
        Restore(own)
    });
    call(work)
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;
    /// MXCSR's bits for results and for operands.
    pub const FLUSH: Word = 1 << 15 | 1 << 6;

    pub fn get() -> Word {
        let mut word = 0;
        // SAFETY: it writes that word.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    pub fn set(word: Word) {
        // SAFETY: it is either the mode that Rust assumes, or the one that the caller had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;
    /// FPCR's one bit for both.
    pub const FLUSH: Word = 1 << 24;

    pub fn get() -> Word {
        let word;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
        word
    }

    pub fn set(word: Word) {
        // SAFETY: it is either the mode that Rust assumes, or the one that the caller had.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub type Word = u32;
    pub const FLUSH: Word = 0;

    pub fn get() -> Word {
        0
    }

    pub fn set(_: Word) {}
}

#[test]
fn threads_that_flush_give_the_same_bits_and_keep_their_mode() {
    use crate::{Device, Shape};

    let rng = &mut fastrand::Rng::with_seed(0);
    let subnormals: Vec<_> = (0..1 << 18).map(|_| f32::from_bits(rng.u32(..1 << 23))).collect();
    let large: Vec<_> = (0..1 << 18).map(|_| rng.f32() * 1e30).collect();
    // On one thread, shared by matrices, and shared within a product.
    let products = || {
        [(1, 2), (1 << 14, 4), (1, 512)].map(|(count, n)| {
            let (device, shape) = (Device::cpu(), Shape::new(count, n, n));
            let [a, b] = [&subnormals, &large].map(|all| device.upload(&all[..shape.len()], shape).unwrap());
            bytemuck::cast_vec::<f32, u32>(device.matmul(&a, &b).unwrap().to_vec().unwrap())
        })
    };
    let flush = |_| control::set(control::get() | control::FLUSH);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).start_handler(flush).build().unwrap();
    assert!(pool.install(products) == products());
    assert_eq!(pool.broadcast(|_| control::get() & control::FLUSH), [control::FLUSH; 3]);
}
