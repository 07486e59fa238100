//! Holding up under a program's load: threads, huge batches, long runs and full memory.

mod huge;
mod memory;
mod threads;
