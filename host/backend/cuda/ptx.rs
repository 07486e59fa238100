//! Prints the scalar form as PTX.

use std::fmt::{self, Display, Write};

use warpmat_kernels::arch::Space;

use super::compiled;
use crate::backend::gpu::fused::Generated;
use crate::backend::gpu::fused::spliced::Spliced;
use crate::backend::scalar::{Address, Instruction, Op, Scalar, Type};

/// The module of a kernel. Its own names do not occur in what rustc writes.
pub fn print(kernel: &Generated) -> String {
    let Generated { parameters, registers, register_cap, .. } = kernel;
    let mut text = format!(
        ".version 7.8\n.target sm_80\n.address_size 64\n.extern .shared .align 128 .b8 dynamic_shared[];\n\
         .visible .entry {}(.param .align 8 .b8 arguments[{}])\n.reqntid 32, 1, 1\n.maxnreg {register_cap}\n{{\n\
         .reg .b32 %w<{registers}>;\n.reg .b64 %x<{registers}>;\n.reg .pred %q<{registers}>;\n\
         .reg .b32 %window, %at, %lane;\nmov.u32 %window, dynamic_shared;\n\
         mov.u32 %lane, %tid.x;\nand.b32 %lane, %lane, 31;\n",
        Generated::NAME,
        8 * parameters.len(),
    );
    write_all(&mut text, &kernel.instructions).expect("a string takes any text");
    text + "ret;\n}\n"
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(Type::Bool, number) => write!(f, "%q{number}"),
            Self::Register(Type::F32 | Type::I32, number) => write!(f, "%w{number}"),
            Self::Register(Type::F64 | Type::I64, number) => write!(f, "%x{number}"),
            Self::Constant(Type::F32, bits) => write!(f, "0f{bits:08X}"),
            Self::Constant(Type::F64, bits) => write!(f, "0d{bits:016X}"),
            Self::Constant(Type::I32 | Type::Bool, bits) => write!(f, "{}", bits as i32),
            Self::Constant(Type::I64, bits) => write!(f, "{}", bits as i64),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I32 => "s32",
            Self::I64 => "s64",
            Self::Bool => "pred",
        })
    }
}

fn list(scalars: &[Scalar]) -> String {
    scalars.iter().map(Scalar::to_string).collect::<Vec<_>>().join(", ")
}

/// The suffix of a load or a store, and its operand.
fn vector(values: &[Scalar]) -> (String, String) {
    match values {
        [value] => (value.ty().to_string(), value.to_string()),
        _ => (format!("v{}.{}", values.len(), values[0].ty()), format!("{{{}}}", list(values))),
    }
}

fn predicate(guard: Scalar) -> String {
    if guard == Scalar::TRUE { String::new() } else { format!("@{guard} ") }
}

/// Writes what an address needs first, and gives it as an operand.
fn locate(text: &mut String, address @ Address { base, offset }: Address) -> Result<String, fmt::Error> {
    if address.space() == Space::Global {
        return Ok(format!("[{base}+{offset}]"));
    }
    writeln!(text, "add.s32 %at, %window, {base};").map(|()| format!("[%at+{offset}]"))
}

/// Each rounding is spelled out, so that ptxas contracts nothing.
fn opcode(op: Op, to: Type, from: Type) -> String {
    let (rounded, bits) = (if to.is_float() { ".rn" } else { "" }, 8 * to.bytes());
    match op {
        Op::Add => format!("add{rounded}.{to}"),
        Op::Subtract => format!("sub{rounded}.{to}"),
        Op::Multiply => format!("mul{}.{to}", if to.is_float() { rounded } else { ".lo" }),
        Op::MultiplyAdd => format!("fma.rn.{to}"),
        Op::HighProduct => "mul.hi.u32".into(),
        Op::Divide if to.is_float() => format!("div.rn.{to}"),
        Op::Divide => format!("div.u{bits}"),
        Op::Reciprocal => format!("rcp.rn.{to}"),
        Op::Negate => format!("neg.{to}"),
        Op::Abs => format!("abs.{to}"),
        Op::Sqrt => format!("sqrt.rn.{to}"),
        Op::Floor => format!("cvt.rmi.{to}.{to}"),
        Op::Round => format!("cvt.rni.{to}.{to}"),
        Op::Minimum => format!("min.{to}"),
        Op::Maximum => format!("max.{to}"),
        Op::Less => format!("setp.lt.{from}"),
        Op::LessEqual => format!("setp.le.{from}"),
        Op::Equal => format!("setp.eq.{from}"),
        Op::NotEqual => format!("setp.ne.{from}"),
        Op::And if to == Type::Bool => "and.pred".into(),
        Op::And => format!("and.b{bits}"),
        Op::Select => format!("selp.{to}"),
        Op::Convert if from.is_float() && !to.is_float() => format!("cvt.rzi.{to}.{from}"),
        Op::Convert if (to, from) == (Type::F64, Type::F32) => format!("cvt.{to}.{from}"),
        Op::Convert => format!("cvt{rounded}.{to}.{from}"),
        Op::Reinterpret => format!("mov.b{bits}"),
        Op::ShiftLeft => format!("shl.b{bits}"),
        Op::ShiftRight => format!("shr.{to}"),
    }
}

fn write_all(text: &mut String, instructions: &[Instruction]) -> fmt::Result {
    instructions.iter().try_for_each(|instruction| match instruction {
        Instruction::Compute { result, op, operands } => {
            let (opcode, mut operands) = (opcode(*op, result.ty(), operands[0].ty()), operands.clone());
            operands.rotate_left(usize::from(*op == Op::Select));
            writeln!(text, "{opcode} {result}, {};", list(&operands))
        }
        Instruction::Parameter(result, index) => {
            writeln!(text, "ld.param.{} {result}, [arguments+{}];", result.ty(), 8 * index)
        }
        Instruction::Lane(result) => writeln!(text, "mov.u32 {result}, %lane;"),
        Instruction::Block(result) => writeln!(text, "mov.u32 {result}, %ctaid.x;"),
        Instruction::Load { results, address } => {
            let space = if address.space() == Space::Global { "global.nc" } else { "shared" };
            let (address, (suffix, results)) = (locate(text, *address)?, vector(results));
            writeln!(text, "ld.{space}.{suffix} {results}, {address};")
        }
        Instruction::Store { values, address, guard } => {
            let space = if address.space() == Space::Global { "global" } else { "shared" };
            let (address, (suffix, values)) = (locate(text, *address)?, vector(values));
            writeln!(text, "{}st.{space}.{suffix} {address}, {values};", predicate(*guard))
        }
        Instruction::Copy { target, source, bytes, valid, guard } => {
            let (target, source) = (locate(text, *target)?, locate(text, *source)?);
            let valid = if valid.bits().is_some() { String::new() } else { format!(", {valid}") };
            let cache = if *bytes == 16 { "cg" } else { "ca" };
            writeln!(
                text,
                "{}cp.async.{cache}.shared.global {target}, {source}, {bytes}{valid};",
                predicate(*guard)
            )
        }
        Instruction::WaitForCopies => writeln!(text, "cp.async.wait_all;"),
        Instruction::Barrier => writeln!(text, "bar.warp.sync -1;"),
        Instruction::Loop { counter, count, body } => {
            let (ty, label) = (counter.ty(), counter.to_string().replace('%', "$loop_"));
            writeln!(text, "mov.{ty} {counter}, 0;\n{label}:\n.pragma \"nounroll\";")?;
            write_all(text, body)?;
            writeln!(text, "add.{ty} {counter}, {counter}, 1;")?;
            writeln!(
                text,
                "{{ .reg .pred more; setp.lt.{ty} more, {counter}, {count}; @more bra.uni {label}; }}"
            )
        }
        Instruction::Splice { kernel, warp, block, area } => splice(text, kernel, [*warp, *block], *area),
    })
}

/// Pastes in the body of a kernel, whose registers and labels are then local to its braces.
fn splice(text: &mut String, kernel: &Spliced, [warp, block]: [Scalar; 2], area: usize) -> fmt::Result {
    let module = compiled::ptx(kernel.name, kernel.grid.variant);
    let body =
        &module[module.find("\n{\n").expect("a kernel has a body") + 3..module.rfind('}').expect("it ends")];
    writeln!(text, "{{ // {}\n.reg .b32 %area, %thread;\nadd.s32 %area, %window, {area};", kernel.name)?;
    writeln!(text, "shl.b32 %thread, {warp}, 5;\nor.b32 %thread, %thread, %lane;")?;
    let (block, threads) = (block.to_string(), kernel.grid.threads.to_string());
    let changes = [
        ("ret;", "bra $done;"),
        ("dynamic_shared", "%area"),
        ("%tid.x", "%thread"),
        ("%ntid.x", &threads),
        ("%ctaid.x", &block),
    ];
    for line in body.lines() {
        let (opcode, operands) =
            line.trim_end_matches(';').split_once(char::is_whitespace).unwrap_or((line, ""));
        if let Some(suffix) = opcode.strip_prefix("ld.param.") {
            load_constants(text, suffix, operands, &kernel.arguments)?;
        } else if opcode.contains(".global") {
            access_window(text, opcode, operands)?;
        } else if opcode == "bar.sync" {
            writeln!(text, "bar.warp.sync -1;")?;
        } else if !opcode.starts_with("cp.async") {
            writeln!(
                text,
                "{}",
                changes.iter().fold(line.to_owned(), |line, (old, new)| line.replace(old, new))
            )?;
        }
    }
    writeln!(text, "$done:\n}}")
}

/// For `ld.param.{suffix} {operands}`, as in `v2.b32` and `{%r1, %r2}, [name+8]`.
fn load_constants(text: &mut String, suffix: &str, operands: &str, arguments: &[u8]) -> fmt::Result {
    let (registers, address) = operands.split_once('[').expect("a load has an address");
    let offset = address.trim_end_matches(']').split_once('+').map_or(Ok(0), |(_, offset)| offset.parse());
    let (kind, bits) = suffix.rsplit('.').next().expect("a load has a type").split_at(1);
    let (offset, bits): (usize, usize) =
        offset.and_then(|offset| Ok((offset, bits.parse()?))).expect("they are numbers");
    let registers = registers.split([',', '{', '}', ' ', '\t']).filter(|name| !name.is_empty());
    for (register, bytes) in registers.zip(arguments[offset..].chunks(bits / 8)) {
        let sign = if kind == "s" && bytes[bytes.len() - 1] >= 0x80 { -1 } else { 0 };
        let value = bytes.iter().rfold(sign, |value: i64, &byte| value << 8 | i64::from(byte));
        let width = match register.trim_end_matches(char::is_numeric) {
            "%rs" => 16,
            "%rd" | "%fd" => 64,
            _ => 32,
        };
        writeln!(text, "mov.b{width} {register}, {:#x};", value as u64 & u64::MAX >> (64 - width))?;
    }
    Ok(())
}

/// For an access to what the kernel takes for global memory. These kernels never copy part of a unit.
fn access_window(text: &mut String, opcode: &str, operands: &str) -> fmt::Result {
    let (before, rest) = operands.rsplit_once('[').expect("an access has an address");
    let (address, after) = rest.split_once(']').expect("an address ends");
    writeln!(text, "cvt.u32.u64 %at, {address};\nadd.s32 %at, %at, %window;")?;
    if !opcode.starts_with("cp.async") {
        return writeln!(text, "{} {before}[%at]{after};", opcode.replace(".global", ".shared"));
    }
    let (suffix, words) = match after.split(',').nth(1).map(str::trim) {
        Some("16") => ("v4.b32", "{a, b, c, d}"),
        Some("8") => ("v2.b32", "{a, b}"),
        _ => ("b32", "a"),
    };
    writeln!(
        text,
        "{{ .reg .b32 a, b, c, d; ld.shared.{suffix} {words}, [%at]; st.shared.{suffix} {before}{words}; }}"
    )
}
