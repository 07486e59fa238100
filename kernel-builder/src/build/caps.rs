//! The file of register caps.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Module;

/// Each kernel's cap, by its name.
#[derive(Debug, Default, PartialEq)]
pub struct Caps(pub BTreeMap<String, Cap>);

/// A line of the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Cap {
    /// The most registers a thread.
    pub registers: u32,
    /// Without one, it may use no local memory.
    pub allowance: Option<Allowance>,
}

/// The local memory that a thread may use, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Allowance {
    /// Of its frame.
    pub bytes: u32,
    /// One of those that the file's opening comment lists.
    pub reason: String,
}

impl Caps {
    /// Where the file lies in the package `warpmat`. Among the kernels, an edit would have Cargo compile them.
    pub const FILE: &str = "host/backend/cuda/register-caps.txt";

    /// ptxas raises any lower cap.
    pub const FEWEST: u32 = 24;

    /// Reads the file of the package at `root`.
    pub fn read(root: &Path) -> Result<Self> {
        Self::parse(&fs::read_to_string(root.join(Self::FILE)).context(Self::FILE)?).context(Self::FILE)
    }

    fn parse(text: &str) -> Result<Self> {
        let mut caps = BTreeMap::new();
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            let (name, registers) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            let registers = registers.parse().with_context(|| format!("`{line}` is not a name and a cap"))?;
            let allowance = words.next().map(|bytes| {
                let reason = Some(words.collect::<Vec<_>>().join(" ")).filter(|reason| !reason.is_empty());
                let allowance =
                    bytes.parse().ok().zip(reason).map(|(bytes, reason)| Allowance { bytes, reason });
                allowance.with_context(|| format!("`{line}` does not end with bytes and a reason"))
            });
            let cap = Cap { registers, allowance: allowance.transpose()? };
            ensure!(caps.insert(name.to_owned(), cap).is_none(), "{name} has two caps");
        }
        Ok(Self(caps))
    }

    /// Replaces the lines of that file, and keeps its opening comment.
    pub fn write(&self, root: &Path) -> Result<()> {
        let old = fs::read_to_string(root.join(Self::FILE)).context(Self::FILE)?;
        let comment: String = old.split_inclusive('\n').take_while(|line| line.starts_with('#')).collect();
        fs::write(root.join(Self::FILE), format!("{comment}\n{}", self.lines())).context(Self::FILE)
    }

    fn lines(&self) -> String {
        let mut caps: Vec<_> = self.0.iter().collect();
        // Padded on the left, 8 comes before 16.
        caps.sort_by_cached_key(|(name, _)| {
            let pad = |word: &str| {
                let digits = word.bytes().take_while(u8::is_ascii_digit).count();
                "0".repeat(if digits > 0 { 8usize.saturating_sub(digits) } else { 0 }) + word
            };
            name.split('_').map(pad).collect::<Vec<_>>()
        });
        let line = |(name, cap): (&String, &Cap)| {
            let allowance =
                cap.allowance.as_ref().map(|Allowance { bytes, reason }| format!(" {bytes:5}  {reason}"));
            format!("{name:32} {:3}{}\n", cap.registers, allowance.unwrap_or_default())
        };
        caps.into_iter().map(line).collect()
    }

    /// A kernel that has no cap yet may take all the registers with which it can be launched.
    pub fn registers(&self, module: &Module) -> Result<u32> {
        let (name, allowed) = (&module.name, Self::FEWEST..=module.most_registers());
        let registers = self.0.get(name).map_or(*allowed.end(), |cap| cap.registers);
        ensure!(allowed.contains(&registers), "{}: the cap of {name} must be in {allowed:?}", Self::FILE);
        Ok(registers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_a_name_a_cap_and_perhaps_an_allowance() {
        let Caps(caps) = Caps::parse("# note\n\na   64\nb 255  40 register limit\n").unwrap();
        assert_eq!(caps["a"], Cap { registers: 64, allowance: None });
        let allowance = Some(Allowance { bytes: 40, reason: "register limit".into() });
        assert_eq!(caps["b"], Cap { registers: 255, allowance });
        for bad in ["a", "a many", "a 64 speed", "a 64 40", "a 64\na 72"] {
            assert!(Caps::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn lines_come_back_in_the_order_of_size() {
        let caps = Caps::parse("a_16 255 8 register limit\na_8 64").unwrap();
        assert!(caps.lines().starts_with("a_8 "));
        assert_eq!(Caps::parse(&caps.lines()).unwrap(), caps);
    }

    #[test]
    fn a_block_always_fits_an_sm() {
        let caps = Caps::parse("fits 128\nhigh 129\nlow 8").unwrap();
        let registers = |name: &str, threads| {
            let module = Module { name: name.into(), threads, ..Module::default() };
            caps.registers(&module).ok()
        };
        assert_eq!(["fits", "high", "low"].map(|name| registers(name, 512)), [Some(128), None, None]);
        assert_eq!(
            [32, 256, 288, 1024].map(|threads| registers("new", threads)),
            [255, 255, 168, 64].map(Some)
        );
    }
}
