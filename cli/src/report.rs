//! Messages to the user.

use std::fmt::{self, Display};
use std::io::{self, Write};

/// Writes a line to standard error. If that fails, the exit code must still say what became of the files.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Displays a shape or an index as NumPy does.
pub struct Tuple<'a>(pub &'a [usize]);

impl Display for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [only] => write!(f, "({only},)"),
            all => write!(f, "({})", all.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
