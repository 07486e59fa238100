//! One kernel's PTX.

use std::io::{self, Read, Write};
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{VARIANTS, compiled, compression};

/// A PTX module with one kernel, because the driver compiles a whole module when it loads it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The name of the entry point.
    pub name: String,
    /// The threads in a block.
    pub threads: u32,
    /// The lowest compute capability that runs it, as in `sm_80`.
    pub capability: u32,
    pub(super) has_variants: bool,
    pub(super) archive: Arc<[u8]>,
    pub(super) place: [u32; 2],
}

impl Module {
    /// The text of one variant, with this cap on registers.
    pub fn ptx(&self, variant: u32, registers: u32) -> String {
        compiled::fill_in(&compression::extract(&self.archive, self.place), variant, registers)
    }

    /// Only 0 for a kernel that has none.
    pub fn variants(&self) -> std::ops::Range<u32> {
        if self.has_variants { 1..VARIANTS } else { 0..1 }
    }

    /// The highest cap with which a block still fits an SM, which hands out registers in eights.
    pub fn most_registers(&self) -> u32 {
        (65536 / self.threads.next_multiple_of(128) / 8 * 8).min(255)
    }
}

/// The modules of one run of rustc, which are compressed together.
#[derive(Clone, Debug, PartialEq)]
pub struct Archive(pub(super) Vec<Module>);

impl Archive {
    pub(super) fn new(texts: Vec<(Module, String)>) -> Self {
        let (mut packed, mut modules) = (Vec::new(), Vec::new());
        for (module, text) in texts {
            let start = packed.len() as u32;
            packed.extend(compression::pack(&text));
            modules.push(Module { place: [start, packed.len() as u32], ..module });
        }
        let archive = Arc::<[u8]>::from(compression::compress(&packed, 1));
        Self(modules.into_iter().map(|module| Module { archive: archive.clone(), ..module }).collect())
    }
}

// Not derived, because that would add `syn` and more to every user's build.
impl BorshSerialize for Archive {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        let entries = self.0.iter().map(|m| (&m.name, m.threads, m.capability, m.has_variants, m.place));
        (self.0.first().map_or(&[][..], |module| &module.archive), Vec::from_iter(entries)).serialize(writer)
    }
}

impl BorshDeserialize for Archive {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let (bytes, entries) = <(Vec<u8>, Vec<_>)>::deserialize_reader(reader)?;
        let archive = Arc::<[u8]>::from(bytes);
        let module = |(name, threads, capability, has_variants, place)| Module {
            name,
            threads,
            capability,
            has_variants,
            archive: archive.clone(),
            place,
        };
        Ok(Self(entries.into_iter().map(module).collect()))
    }
}
