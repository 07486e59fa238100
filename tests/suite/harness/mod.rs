//! Runs one test body on every device, and one set of contract tests on every operation.

#[macro_use]
mod rig;
#[macro_use]
mod suite;
mod call;
mod layout;
mod op;
mod operand;
mod problem;
mod typed;

pub use call::Call;
pub use layout::Layout;
pub use op::{Extent, Form, Op};
#[cfg(feature = "complex")]
pub use operand::AnyOperand;
pub use operand::{Buffer, Operand, Real};
pub use problem::{Answer, Expected, Problem};
#[cfg(feature = "decompositions")]
pub use rig::Budget;
pub use rig::{Access, Effort, Rig, Target, each, run, skip};
pub use suite::Suite;
pub use typed::Typed;
