//! From the kernels' source to what a program embeds.

mod cache;
mod caps;
mod compile;
mod module;
mod parallel;
pub mod prebuilt;
mod ptxas;
mod rustc;
mod script;
mod split;

pub use cache::Cache;
pub use caps::{Allowance, Cap, Caps};
pub use compile::{Families, compile, families, modules};
pub use module::Module;
pub use parallel::in_parallel;
pub use ptxas::{Assembly, Ptxas, Usage};
pub use rustc::Rustc;
pub use script::run_build_script;
