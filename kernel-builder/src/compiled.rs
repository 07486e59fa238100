//! A kernel as a program holds it.

use crate::compression;

/// A kernel that has variants has those from 1 up to below this.
pub const VARIANTS: u32 = 4;

/// Stands in a module where its cap on registers goes.
pub(crate) const CAP_MARK: &str = "/* cap */";

/// Stands in a module wherever it reads its variant.
pub(crate) const VARIANT_MARK: &str = "/* variant */";

/// One kernel, compressed.
pub struct CompiledKernel {
    /// The name of its entry point.
    pub name: &'static str,
    /// Its cap on registers a thread, with which the cubins were assembled.
    pub registers: u32,
    /// The compressed modules of its share, which repeat each other's lines.
    pub archive: &'static [u8],
    /// Where its own starts and ends there.
    pub place: [u32; 2],
    /// Its machine code, if the build had ptxas.
    pub cubins: &'static [Cubin],
}

/// The machine code of one variant for one architecture.
pub struct Cubin {
    /// As in `sm_80`.
    pub capability: u32,
    /// 0 for a kernel that has none.
    pub variant: u32,
    /// The compressed file.
    pub compressed: &'static [u8],
}

impl CompiledKernel {
    /// The PTX of one variant, with this cap on registers.
    pub fn ptx(&self, variant: u32, registers: u32) -> String {
        fill_in(&compression::extract(self.archive, self.place), variant, registers)
    }

    /// A cubin runs on its own card, and on the later ones of the same major version.
    pub fn cubin(&self, variant: u32, capability: u32) -> Option<Vec<u8>> {
        let runs =
            |cubin: &&Cubin| cubin.capability / 10 == capability / 10 && cubin.capability <= capability;
        let cubin = self.cubins.iter().filter(runs).find(|cubin| [0, variant].contains(&cubin.variant))?;
        Some(compression::decompress(cubin.compressed, u32::MAX))
    }
}

pub(crate) fn fill_in(module: &str, variant: u32, registers: u32) -> String {
    module
        .replacen(CAP_MARK, &format!(".maxnreg {registers}"), 1)
        .replace(VARIANT_MARK, &format!("mov.u32 variant, {variant};"))
}

#[cfg(all(test, feature = "build"))]
mod tests {
    use super::*;

    fn compiled(cubins: &[(u32, u32)]) -> CompiledKernel {
        let cubin = |&(capability, variant): &(u32, u32)| {
            let compressed = compression::compress(&[capability as u8, variant as u8], 16).leak();
            Cubin { capability, variant, compressed }
        };
        let packed = compression::pack("/* cap */\n/* variant */ /* variant */\n");
        let (archive, place) = (compression::compress(&packed, 1).leak(), [0, packed.len() as u32]);
        CompiledKernel {
            name: "kernel",
            registers: 64,
            archive,
            place,
            cubins: Vec::from_iter(cubins.iter().map(cubin)).leak(),
        }
    }

    #[test]
    fn the_cap_and_the_variant_are_written_in() {
        assert_eq!(compiled(&[]).ptx(2, 72), ".maxnreg 72\nmov.u32 variant, 2; mov.u32 variant, 2;\n");
    }

    #[test]
    fn a_card_gets_the_cubin_of_its_major_version() {
        let plain = compiled(&[(80, 0), (90, 0)]);
        let found = [75, 80, 89, 90, 100, 120].map(|card| plain.cubin(0, card).map(|cubin| cubin[0]));
        assert_eq!(found, [None, Some(80), Some(80), Some(90), None, None]);
        assert_eq!(compiled(&[(86, 0)]).cubin(0, 80), None);
    }

    #[test]
    fn a_variant_never_gets_the_cubin_of_another() {
        let varied = compiled(&[(90, 1), (90, 2)]);
        assert_eq!([0, 2, 3].map(|variant| varied.cubin(variant, 90)), [None, Some(vec![90, 2]), None]);
    }
}
