//! Runs one test body on every device, and one set of contract tests on every operation.

#[macro_use]
mod rig;
#[macro_use]
mod suite;
mod call;
mod layout;
mod op;
mod operand;

pub use call::{Answer, Call, Expected, Problem};
pub use layout::Layout;
pub use op::{Form, Op, Views};
pub use operand::{Image, Operand, Real};
pub use rig::{Access, Effort, Rig, Target, each, run, skip};
pub use suite::Suite;
