//! Runs the scalar form of a generated kernel, as one thread.

use std::panic::Location;

use smallvec::SmallVec;
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::arch::{Machine, Position};

use super::block::{Block, Window};
use crate::backend::gpu::fused::Generated;
use crate::backend::scalar::{Address, Instruction, Scalar, Type};

pub(super) fn run(block: &Block, kernel: &Generated, arguments: &[u64]) {
    Thread { block, arguments, registers: vec![0; kernel.registers as usize] }.run(&kernel.instructions);
}

/// The test setting through which `cargo xtask check` gets the PTX of every kernel, to assemble it.
#[cfg(feature = "_cuda")]
pub(super) fn save_if_asked(kernel: &Generated) -> crate::Result<()> {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    let Some(directory) = std::env::var_os("WARPMAT_SAVE_PTX") else { return Ok(()) };
    let ptx = crate::backend::cuda::ptx::print(kernel);
    let name = format!("{:016x}.ptx", BuildHasherDefault::<DefaultHasher>::new().hash_one(&ptx));
    std::fs::write(std::path::Path::new(&directory).join(name), ptx).map_err(|error| {
        super::Fault { name: "unsaved PTX", detail: error.to_string() }.in_call(Generated::NAME)
    })
}

struct Thread<'a> {
    block: &'a Block,
    arguments: &'a [u64],
    registers: Vec<u64>,
}

impl Thread<'_> {
    fn get(&self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::Register(_, number) => self.registers[number as usize],
            Scalar::Constant(_, bits) => bits,
        }
    }

    fn set(&mut self, register: Scalar, bits: u64) {
        let Scalar::Register(_, number) = register else { unreachable!("a result is a register") };
        self.registers[number as usize] = bits;
    }

    fn locate(&self, Address { base, offset }: Address) -> u64 {
        let address = self.get(base).wrapping_add_signed(offset as i64);
        if base.ty() == Type::I64 { address } else { (address as u32).into() }
    }

    fn run(&mut self, instructions: &[Instruction]) {
        let block = self.block;
        for instruction in instructions {
            match *instruction {
                Instruction::Compute { result, op, ref operands } => {
                    let operands: SmallVec<[_; 3]> =
                        operands.iter().map(|&x| Scalar::Constant(x.ty(), self.get(x))).collect();
                    self.set(
                        result,
                        self.get(op.evaluate(result.ty(), &operands).expect("they are constants")),
                    );
                }
                Instruction::Parameter(result, index) => self.set(result, self.arguments[index]),
                Instruction::Lane(result) => self.set(result, block.position().thread.into()),
                Instruction::Block(result) => self.set(result, block.position().block.into()),
                Instruction::Load { ref results, address } => {
                    let (mut bytes, each) = ([0; 16], results[0].ty().bytes());
                    block.read(address.space(), self.locate(address), &mut bytes[..results.len() * each]);
                    for (&result, bytes) in results.iter().zip(bytes.chunks(each)) {
                        self.set(result, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
                    }
                }
                Instruction::Store { guard, .. } | Instruction::Copy { guard, .. }
                    if self.get(guard) == 0 => {}
                Instruction::Store { ref values, address, .. } => {
                    let bytes = values
                        .iter()
                        .flat_map(|&x| self.get(x).to_le_bytes().into_iter().take(x.ty().bytes()));
                    block.write(address.space(), self.locate(address), &bytes.collect::<SmallVec<[_; 16]>>());
                }
                Instruction::Copy { target, source, bytes, valid, .. } => block.copy_async(
                    self.locate(target) as u32,
                    self.locate(source),
                    bytes,
                    self.get(valid) as usize,
                ),
                Instruction::WaitForCopies => {
                    block.commit_copies();
                    block.wait_for_copies(0);
                }
                Instruction::Barrier => block.sync_warp(Location::caller()),
                Instruction::Loop { counter, count, ref body } => {
                    for turn in 0..self.get(count) {
                        self.set(counter, turn);
                        self.run(body);
                    }
                }
                Instruction::Splice { ref kernel, warp, block: index, area } => {
                    let thread = self.get(warp) as u32 * WARP + block.position().thread;
                    let position =
                        Position { thread, block: self.get(index) as u32, threads: kernel.grid.threads };
                    let end = if kernel.is_in_place { usize::MAX } else { area + kernel.grid.shared_bytes };
                    block.in_window(Window { position, area: area..end }, &kernel.emulated)
                }
            }
        }
    }
}
