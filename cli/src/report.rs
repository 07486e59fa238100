//! Messages to the user.

use std::fmt::Display;
use std::io::{self, Write};

/// Writes a line to standard error. If that fails, the exit code must still say what became of the files.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
