//! A block's shared memory, which remembers who last touched each element.

use warpmat_kernels::arch::warp::WARP;

use super::Fault;

/// The narrowest access, and so the unit of the records.
const UNIT: usize = 2;

/// Who made an access, and how many barriers of the block and of their warp they had passed.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub by: Threads,
    pub block_barriers: u32,
    pub warp_barriers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Threads {
    One(u16),
    SeveralOfWarp(u16),
    Several,
}

impl Threads {
    fn warp(self) -> Option<u16> {
        match self {
            Self::One(thread) => Some(thread / WARP as u16),
            Self::SeveralOfWarp(warp) => Some(warp),
            Self::Several => None,
        }
    }
}

impl Access {
    /// Whether neither program order nor a barrier puts this access before a `later` one.
    fn races_with(self, later: Self) -> bool {
        self.by != later.by
            && self.block_barriers == later.block_barriers
            && (self.by.warp() != later.by.warp() || self.warp_barriers == later.warp_barriers)
    }

    /// One record that stands for this read and a `later` one.
    fn joined(self, later: Self) -> Self {
        let by = match later.by.warp() {
            _ if !self.races_with(later) => later.by,
            Some(warp) if self.by.warp() == Some(warp) => Threads::SeveralOfWarp(warp),
            _ => Threads::Several,
        };
        Self { by, ..later }
    }
}

#[derive(Clone, Copy, Default)]
struct Record {
    write: Option<Access>,
    reads: Option<Access>,
    /// False before the first write, and while an asynchronous copy is on its way.
    defined: bool,
}

pub(super) struct Shared {
    bytes: Vec<u8>,
    records: Vec<Record>,
}

impl Shared {
    pub fn new(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes], records: vec![Record::default(); bytes / UNIT] }
    }

    pub fn read(&mut self, access: Access, address: usize, target: &mut [u8]) -> Result<(), Fault> {
        for record in self.records(address, target.len())? {
            if !record.defined {
                return Err(fault("unwritten shared memory", address));
            }
            check_order(record.write, access, address)?;
            record.reads = Some(record.reads.map_or(access, |reads| reads.joined(access)));
        }
        target.copy_from_slice(&self.bytes[address..][..target.len()]);
        Ok(())
    }

    pub fn write(&mut self, access: Access, address: usize, source: &[u8]) -> Result<(), Fault> {
        self.claim(access, address, source.len(), true)?;
        self.bytes[address..][..source.len()].copy_from_slice(source);
        Ok(())
    }

    /// Records a write, whose bytes are `defined` now or arrive later.
    pub fn claim(&mut self, access: Access, address: usize, len: usize, defined: bool) -> Result<(), Fault> {
        for record in self.records(address, len)? {
            check_order(record.write, access, address)?;
            check_order(record.reads, access, address)?;
            *record = Record { write: Some(access), reads: None, defined };
        }
        Ok(())
    }

    fn records(&mut self, address: usize, len: usize) -> Result<&mut [Record], Fault> {
        self.records
            .get_mut(address / UNIT..(address + len) / UNIT)
            .ok_or_else(|| fault("out of bounds", address))
    }
}

fn check_order(earlier: Option<Access>, later: Access, address: usize) -> Result<(), Fault> {
    match earlier {
        Some(earlier) if earlier.races_with(later) => {
            let detail =
                format!("shared address {address}, with no barrier since its use by {:?}", earlier.by);
            Err(Fault { name: "race", detail })
        }
        _ => Ok(()),
    }
}

fn fault(name: &'static str, address: usize) -> Fault {
    Fault { name, detail: format!("shared address {address}") }
}
