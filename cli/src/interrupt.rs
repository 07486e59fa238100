//! Stopping cleanly on Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{fmt, io};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Holds a signal back until the work is at a point where it can clean up. A second one ends the
/// process at once.
pub struct Interrupt(Arc<AtomicUsize>);

/// The error that a signal turns into.
#[derive(Debug)]
pub struct Interrupted {
    signal: usize,
}

impl Interrupt {
    pub fn watch() -> io::Result<Self> {
        let (signalled, last_signal) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, signalled.clone())?;
            flag::register(signal, signalled.clone())?;
            flag::register_usize(signal, last_signal.clone(), signal as usize)?;
        }
        Ok(Self(last_signal))
    }

    pub fn check(&self) -> Result<(), Interrupted> {
        match self.0.load(Ordering::Relaxed) {
            0 => Ok(()),
            signal => Err(Interrupted { signal }),
        }
    }
}

impl Interrupted {
    /// What a shell reports for a process that the signal ended.
    pub fn exit_code(&self) -> u8 {
        128 + self.signal as u8
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted; nothing was written")
    }
}

impl std::error::Error for Interrupted {}
