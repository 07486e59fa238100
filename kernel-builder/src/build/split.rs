//! Cuts rustc's PTX into modules, rewrites them, and refuses whatever it does not know.

use anyhow::{Context, Result, bail, ensure};

use super::module::{Archive, Module};
use crate::compiled::{CAP_MARK, VARIANT_MARK};
use crate::turing::{AMPERE, TURING};

/// PTX 7.8 is what drivers from CUDA 11.8 take.
const HEADER: [&str; 3] = [".version 7.8", ".target sm_80", ".address_size 64"];
const SHARED_MEMORY: &str = ".extern .shared ";
const ENTRY: &str = ".visible .entry ";

/// What Rust cannot declare, `arch` leaves as notes.
const THREADS_NOTE: &str = "// threads: ";
const TARGET_NOTE: &str = "// target: sm_";

/// The modules of share `index` of `shares`. The kernels of the other shares are empty in `ptx`.
pub(super) fn split(ptx: &str, index: usize, shares: usize) -> Result<Archive> {
    let (mut header, mut entries) = (Vec::new(), Vec::new());
    let mut lines = ptx.lines();
    while let Some(line) = lines.next() {
        if let Some(signature) = line.strip_prefix(ENTRY) {
            let name = signature.strip_suffix('(').with_context(|| format!("unknown PTX: `{line}`"))?;
            entries.push((name, until(&mut lines, "{")?, until(&mut lines, "}")?));
        } else if HEADER.contains(&line) || line.starts_with(SHARED_MEMORY) {
            header.push(line);
        } else if !(line.trim().is_empty() || line.trim().starts_with("//")) {
            bail!("a kernel may call no function and use no static data, but the PTX has `{line}`");
        }
    }
    ensure!(header.starts_with(&HEADER), "the PTX does not start with {HEADER:?}");
    ensure!(!entries.is_empty(), "the PTX has no kernel; does catalog/mod.rs list the family?");

    let expected = (index..entries.len()).step_by(shares).count();
    entries.retain(|(_, _, body)| note(body, THREADS_NOTE).is_some());
    ensure!(
        entries.len() == expected,
        "{} kernels have `{THREADS_NOTE}`, and {expected} should",
        entries.len()
    );
    (entries.iter())
        .map(|(name, parameter, body)| {
            module(&header, name, parameter, body).with_context(|| format!("in {name}"))
        })
        .collect::<Result<_>>()
        .map(Archive::new)
}

/// The lines before the next `end`, without those that say nothing.
fn until<'a>(lines: &mut impl Iterator<Item = &'a str>, end: &str) -> Result<Vec<&'a str>> {
    let mut taken = Vec::new();
    for line in lines {
        match line.trim() {
            _ if line == end => return Ok(taken),
            "" | "// begin inline asm" | "// end inline asm" => {}
            line => taken.push(line),
        }
    }
    bail!("the PTX ends within a kernel")
}

fn note<'a>(body: &[&'a str], key: &str) -> Option<&'a str> {
    body.iter().find_map(|line| line.strip_prefix(key))
}

fn module(header: &[&str], name: &str, parameter: &[&str], body: &[&str]) -> Result<(Module, String)> {
    ensure!(
        matches!(parameter, [only, ")"] if only.starts_with(".param ")),
        "unknown signature: {parameter:?}"
    );
    let threads = note(body, THREADS_NOTE).unwrap_or_default().parse().context("the note of its threads")?;
    let capability =
        note(body, TARGET_NOTE).map_or(Ok(TURING), str::parse).context("the note of its target")?;
    let header = header.join("\n").replace("sm_80", &format!("sm_{}", capability.max(AMPERE)));

    let mut text = format!("{header}\n{ENTRY}{name}(\n{}\n{CAP_MARK}\n{{\n", parameter.join("\n"));
    for line in body {
        let rewritten = unpack_by_shift(line);
        let line = rewritten.as_deref().unwrap_or(line);
        ensure!(!unpacks(line), "ptxas miscompiles this, and the rewrite does not match it: `{line}`");
        text.extend([line, "\n"]);
    }
    let text = without_function_number(&text) + "}\n";

    let reads = text.matches(".reg .b32 variant;").count();
    ensure!(text.matches(VARIANT_MARK).count() == reads, "a variant is read without `{VARIANT_MARK}`");
    ensure!(
        text.matches(TARGET_NOTE).count() == text.matches("// target").count(),
        "unknown note of a target"
    );
    Ok((
        Module { name: name.to_owned(), threads, capability, has_variants: reads > 0, ..Module::default() },
        text,
    ))
}

/// Rewrites `mov.b64 {low, high}, whole;`. ptxas 13.0 takes that `high` for a low half, and moves
/// multiplications across it.
fn unpack_by_shift(line: &str) -> Option<String> {
    let (halves, whole) = line.strip_prefix("mov.b64")?.trim().strip_prefix('{')?.split_once("},")?;
    let ((low, high), whole) = (halves.split_once(',')?, whole.strip_suffix(';')?);
    if high.contains([',', '_']) || whole.contains(';') {
        return None;
    }
    let low = if low == "_" { String::new() } else { format!("cvt.u32.u64 {low},{whole}; ") };
    Some(format!("{low}{{ .reg .b64 shifted; shr.u64 shifted,{whole}, 32; cvt.u32.u64{high}, shifted; }}"))
}

/// Whether a move anywhere in the line takes the high part out of 64 bits.
fn unpacks(line: &str) -> bool {
    let mut targets = line.split("mov.b64").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('{'));
    targets.any(|parts| !parts.split([',', '}']).skip(1).take(1).any(|high| high.trim() == "_"))
}

/// Labels hold the kernel's place in its file, so that a new kernel would change the text of the others.
fn without_function_number(text: &str) -> String {
    match text.split_once("$L__BB").and_then(|(_, label)| label.split_once('_')) {
        Some((number, _)) => text.replace(&format!("$L__BB{number}_"), "$L__BB0_"),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests;
