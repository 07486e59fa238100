//! The header of a `.npy` file.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use npyz::NpyHeader;

const MAGIC: &[u8] = b"\x93NUMPY";
const ZIP_MAGIC: &[u8] = b"PK";
/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;
/// The dictionary, the shape, and the unit of a date.
const MOST_BRACKETS: usize = 3;

/// The header, and where the data starts.
///
/// npyz allocates whatever length a header claims, and recurses into every bracket, so it gets a checked copy.
pub fn read(file: impl Read) -> Result<(NpyHeader, u64)> {
    let mut start = Vec::new();
    file.take(12 + LONGEST_HEADER as u64).read_to_end(&mut start)?;
    ensure!(
        !start.starts_with(ZIP_MAGIC),
        "not a .npy file but a zip archive, such as a .npz; unzip it, and name one of its .npy files"
    );
    let (len, rest) = match start.strip_prefix(MAGIC).context("not a .npy file")? {
        &[1, _, a, b, ref rest @ ..] => (usize::from(u16::from_le_bytes([a, b])), rest),
        &[2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        [version @ (0 | 4..), ..] => bail!("version {version} of the .npy format is not supported"),
        _ => bail!("cut short inside its header"),
    };
    ensure!(len <= LONGEST_HEADER, "its header claims {len} bytes, and the limit is {LONGEST_HEADER}");
    let text = String::from_utf8_lossy(rest.get(..len).context("cut short inside its header")?);
    ensure!(text.matches(['{', '[', '(']).count() <= MOST_BRACKETS, "it holds records, not numbers");

    let text: String = text.split_inclusive(['\'', '"']).map(with_byte_order).collect();
    let copy = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let header = NpyHeader::from_reader(&copy[..]).context("the .npy header is not valid")?;
    Ok((header, (start.len() - rest.len() + len) as u64))
}

/// NumPy reads the types `=f4`, `|f4` and `f4` in the machine's byte order, which npyz needs spelled out.
fn with_byte_order(text: &str) -> String {
    let native = if cfg!(target_endian = "little") { '<' } else { '>' };
    let bare = text.strip_prefix(['=', '|']).unwrap_or(text);
    match bare.as_bytes() {
        [b'b' | b'c' | b'f' | b'i' | b'u', b'1'..=b'9', ..] => format!("{native}{bare}"),
        _ => text.to_owned(),
    }
}
