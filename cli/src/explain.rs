//! `--explain`: the plan of a request, with nothing computed or written.

use std::io::{self, Write};

use anyhow::Result;
use warpmat::untyped;

use crate::chunks::Chunks;
use crate::operands;
use crate::request::Request;

/// Of the first chunk, where the inputs go through in several.
pub fn print(name: &str, request: &Request<'_>) -> Result<()> {
    let (arrays, extents) = operands::open(name, request)?;
    let (device, chunks) = (request.device.open()?, Chunks::new(request, &arrays, &extents));
    let (first, sizes) = chunks.iter().next().unwrap_or((0..0, extents.sizes));
    let mut out = io::stdout();
    match untyped::plan(&device, request.task, extents.element, sizes)? {
        None => writeln!(out, "{name} has nothing to compute")?,
        Some(plan) if first.len() == chunks.total => writeln!(out, "{plan}")?,
        Some(plan) => writeln!(out, "{plan}\n  the first of {} chunks", chunks.total.div_ceil(first.len()))?,
    }
    Ok(())
}
