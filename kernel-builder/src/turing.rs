//! Replaces the instructions that came with Ampere by those that Turing has.
//!
//! The kernels are compiled once, for `sm_80`. Each replacement has its own scope, and no other card sees it.

/// The lowest compute capability that runs a module, as in `sm_75`.
pub const TURING: u32 = 75;

/// The one that rustc compiles for.
pub(crate) const AMPERE: u32 = 80;

/// A module as a card of this capability needs it.
pub fn for_card(ptx: String, capability: u32) -> String {
    if capability >= AMPERE {
        return ptx;
    }
    ptx.lines().map(|line| replacement(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn replacement(line: &str) -> Option<String> {
    let mut words = line.split([' ', '\t', ',', ';', '{', '}']).filter(|word| !word.is_empty()).peekable();
    let skip =
        words.next_if(|word| word.starts_with('@')).map(|guard| format!("@!{} bra end;\n", &guard[1..]));
    let code = match (words.next()?, &words.collect::<Vec<_>>()[..]) {
        (".target", ["sm_80"]) => return Some(format!(".target sm_{TURING}")),
        ("cp.async.commit_group" | "cp.async.wait_group" | "cp.async.wait_all", _) => {
            return Some(String::new());
        }
        ("cp.async.ca.shared.global" | "cp.async.cg.shared.global", [target, source, bytes, valid @ ..]) => {
            copy(target, source, bytes.parse().ok()?, valid.first().copied())
        }
        ("redux.sync.max.u32", [result, value, lanes]) => warp_maximum(result, value, lanes),
        ("max.NaN.f32", [result, a, b]) => format!(
            ".reg .pred nan;\nsetp.nan.f32 nan, {a}, {b};\nmax.f32 {result}, {a}, {b};\n\
             @nan mov.b32 {result}, 0x7fffffff;\n"
        ),
        ("cvt.rn.bf16.f32", [result, value]) => round_to_bf16(result, value),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", operands) => f16_product(operands)?,
        ("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", operands) => bf16_product(operands)?,
        ("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", operands) => f64_product(operands)?,
        _ => return None,
    };
    let skip = skip.unwrap_or_default();
    let end = if skip.is_empty() { "" } else { "end:\n" };
    Some(format!("{{\n{skip}{code}{end}}}"))
}

/// Through registers, so it is complete at once. What is `valid` of a part word comes two bytes at a time.
fn copy(target: &str, source: &str, bytes: u32, valid: Option<&str>) -> String {
    let (suffix, words) = match bytes {
        16 => ("v4.b32", "{w0, w1, w2, w3}"),
        8 => ("v2.b32", "{w0, w1}"),
        _ => ("b32", "w0"),
    };
    let (load, store) = (
        format!("ld.global.{suffix} {words}, {source};\n"),
        format!("st.shared.{suffix} {target}, {words};\n"),
    );
    let Some(valid) = valid else { return format!(".reg .b32 w<4>;\n{load}{store}") };
    let [to, from] = [target, source].map(|address| {
        let address = address.trim_matches(['[', ']']);
        address.split_once('+').unwrap_or((address, "0"))
    });
    let zeros: String = (0..bytes / 4).map(|word| format!("mov.b32 w{word}, 0;\n")).collect();
    format!(
        ".reg .b32 w<4>, left, to;\n.reg .b64 from;\n.reg .b16 part;\n.reg .pred whole, done;\n\
         {zeros}setp.eq.u32 whole, {valid}, {bytes};\n@whole {load}{store}\
         and.b32 left, {valid}, {};\n\
         next:\n.pragma \"nounroll\";\nsetp.eq.u32 done, left, 0;\n@done bra copied;\nsub.u32 left, left, 2;\n\
         cvt.u64.u32 from, left;\nadd.u64 from, from, {};\nld.global.b16 part, [from+{}];\n\
         add.u32 to, left, {};\nst.shared.b16 [to+{}], part;\nbra next;\ncopied:\n",
        bytes - 2,
        from.0,
        from.1,
        to.0,
        to.1,
    )
}

fn warp_maximum(result: &str, value: &str, lanes: &str) -> String {
    let step = |mask| {
        format!(
            "shfl.sync.bfly.b32 other, {result}, {mask}, 31, {lanes};\nmax.u32 {result}, {result}, other;\n"
        )
    };
    format!(".reg .b32 other;\nmov.b32 {result}, {value};\n{}", [1, 2, 4, 8, 16].map(step).concat())
}

/// Adding just under half a unit, and the last bit that is kept, sends ties to even.
fn round_to_bf16(result: &str, value: &str) -> String {
    format!(
        ".reg .b32 bits;\n.reg .pred nan;\nbfe.u32 bits, {value}, 16, 1;\nadd.u32 bits, bits, {value};\n\
         add.u32 bits, bits, 0x7fff;\nshr.u32 bits, bits, 16;\nsetp.nan.f32 nan, {value}, {value};\n\
         @nan mov.b32 bits, 0x7fff;\ncvt.u16.u32 {result}, bits;\n"
    )
}

/// The sums, A and B of an `mma` that adds to its sums in place.
fn fragments<'a>(operands: &'a [&'a str], sums: usize, a: usize) -> Option<[&'a [&'a str]; 3]> {
    let (sums, rest) = operands.split_at_checked(sums)?;
    let (a, b) = rest.strip_suffix(sums)?.split_at_checked(a)?;
    Some([sums, a, b])
}

/// Turing's tensor cores take half as many k at a time.
fn f16_product(operands: &[&str]) -> Option<String> {
    let [sums, a, b] = fragments(operands, 4, 4)?;
    let sums = sums.join(", ");
    let half = |(a, b): (&[&str], _)| {
        let a = a.join(", ");
        format!(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {{{sums}}}, {{{a}}}, {{{b}}}, {{{sums}}};\n"
        )
    };
    Some(a.chunks(2).zip(b).map(half).collect())
}

/// A row of A lies in the lane's own group of four, and its columns 2t and 2t + 1 of B in groups 2t and 2t + 1.
/// For each member of those groups in turn, `add` takes its terms from the lanes `row`, `even` and `odd`.
///
/// Unrolled, a large tile's shuffles would take ptxas minutes.
fn by_shuffles(registers: &str, add: &str) -> String {
    format!(
        "{registers}.reg .b32 member, group, column, row, even, odd;\n.reg .pred more;\nmov.u32 row, %laneid;\n\
         and.b32 group, row, 28;\nand.b32 column, row, 3;\nshl.b32 column, column, 3;\nmov.u32 member, 0;\n\
         next:\n.pragma \"nounroll\";\nadd.u32 row, group, member;\nadd.u32 even, column, member;\n\
         add.u32 odd, even, 4;\n{add}add.u32 member, member, 1;\nsetp.ne.u32 more, member, 4;\n\
         @more bra.uni next;\n"
    )
}

const COLUMNS: [&str; 2] = ["even", "odd"];

fn bf16_product(operands: &[&str]) -> Option<String> {
    let [sums, a, b] = fragments(operands, 4, 4)?;
    let fetch = |name: &str, index: usize, pair: &str, lane: &str| {
        format!(
            "shfl.sync.idx.b32 pair, {pair}, {lane}, 31, -1;\nshl.b32 {name}_low{index}, pair, 16;\n\
             and.b32 {name}_high{index}, pair, 0xffff0000;\n"
        )
    };
    let mut add = String::new();
    for (a, b) in a.chunks(2).zip(b) {
        add.extend(
            (0..2).map(|index| fetch("a", index, a[index], "row") + &fetch("b", index, b, COLUMNS[index])),
        );
        for (index, sum) in sums.iter().enumerate() {
            let (i, j) = (index / 2, index % 2);
            add.extend(["low", "high"].map(|k| format!("fma.rn.f32 {sum}, a_{k}{i}, b_{k}{j}, {sum};\n")));
        }
    }
    Some(by_shuffles(".reg .b32 pair, a_low<2>, a_high<2>, b_low<2>, b_high<2>;\n", &add))
}

fn f64_product(operands: &[&str]) -> Option<String> {
    let [sums, [a], [b]] = fragments(operands, 2, 1)? else { return None };
    // A shift takes the high half, as ptxas miscompiles a move that unpacks.
    let fetch = |name: &str, value: &str, lane: &str| {
        format!(
            "cvt.u32.u64 low, {value};\nshr.u64 {name}, {value}, 32;\ncvt.u32.u64 high, {name};\n\
             shfl.sync.idx.b32 low, low, {lane}, 31, -1;\nshfl.sync.idx.b32 high, high, {lane}, 31, -1;\n\
             mov.b64 {name}, {{low, high}};\n"
        )
    };
    let term = |(sum, column)| fetch("b", b, column) + &format!("fma.rn.f64 {sum}, a, b, {sum};\n");
    let add = fetch("a", a, "row") + &sums.iter().zip(COLUMNS).map(term).collect::<String>();
    Some(by_shuffles(".reg .b32 low, high;\n.reg .b64 a, b;\n", &add))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_turing_gets_other_code() {
        let ptx = ".target sm_80\nadd.s32 \t%r1, %r2, 1;\ncp.async.wait_group 0;\n";
        assert_eq!(for_card(ptx.into(), AMPERE), ptx);
        assert_eq!(for_card(ptx.into(), TURING), ".target sm_75\nadd.s32 \t%r1, %r2, 1;\n\n");
    }

    #[test]
    fn a_copy_keeps_its_guard() {
        assert_eq!(
            for_card("@%q1 cp.async.ca.shared.global [%at+8], [%x2+16], 4;".into(), TURING),
            "{\n@!%q1 bra end;\n.reg .b32 w<4>;\nld.global.b32 w0, [%x2+16];\nst.shared.b32 [%at+8], w0;\nend:\n}\n"
        );
    }

    /// ptxas then refuses it.
    #[test]
    fn a_product_that_adds_to_other_sums_is_left_as_it_is() {
        let ptx =
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%rd1, %rd2}, {%rd3}, {%rd4}, {%rd5, %rd6};\n";
        assert_eq!(for_card(ptx.into(), TURING), ptx);
    }
}
