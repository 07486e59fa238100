//! One kernel's PTX.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{VARIANTS, compression, image};

/// A PTX module with one kernel, because the driver compiles a whole module when it loads it.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// The name of the entry point.
    pub name: String,
    /// The threads in a block.
    pub threads: u32,
    /// The lowest compute capability that runs it, as in `sm_80`.
    pub capability: u32,
    pub(super) has_variants: bool,
    pub(super) compressed: Vec<u8>,
}

impl Module {
    /// The text of one variant, with this cap on registers.
    pub fn ptx(&self, variant: u32, registers: u32) -> String {
        image::fill_in(&compression::expand(&self.compressed), variant, registers)
    }

    /// Only 0 for a kernel that has none.
    pub fn variants(&self) -> std::ops::Range<u32> {
        if self.has_variants { 1..VARIANTS } else { 0..1 }
    }

    /// The highest cap with which a block still fits a processor, which hands out registers in eights.
    pub fn most_registers(&self) -> u32 {
        (65536 / self.threads.next_multiple_of(128) / 8 * 8).min(255)
    }
}

// Not derived, because that would add `syn` and more to every user's build.
impl BorshSerialize for Module {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        (&self.name, self.threads, self.capability, self.has_variants, &self.compressed).serialize(writer)
    }
}

impl BorshDeserialize for Module {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let (name, threads, capability, has_variants, compressed) =
            BorshDeserialize::deserialize_reader(reader)?;
        Ok(Self { name, threads, capability, has_variants, compressed })
    }
}
