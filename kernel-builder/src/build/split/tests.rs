use super::*;

const START: &str = "// Generated\n\n.version 7.8\n.target sm_80\n.address_size 64\n";

fn entry(name: &str, body: &str) -> String {
    format!("\t// .globl\t{name}\n.visible .entry {name}(\n\t.param .b8 p[8]\n)\n{{\n{body}\n\tret;\n\n}}\n")
}

fn built(body: &str) -> String {
    format!("{START}{}", entry("a", &format!("\t// begin inline asm\n\t// threads: 64\n\t{body}")))
}

fn text(body: &str) -> String {
    split(&built(body), 0, 1).unwrap().0[0].ptx(2, 40)
}

#[track_caller]
fn refused(ptx: &str, because: &str) {
    let error = format!("{:#}", split(ptx, 0, 1).unwrap_err());
    assert!(error.contains(because), "{error}");
}

#[test]
fn a_module_has_the_header_its_cap_and_one_kernel() {
    let ptx = built("bra $L__BB17_2;\n$L__BB17_2:") + &entry("of_another_share", "");
    let [module] = &split(&ptx, 0, 2).unwrap().0[..] else { panic!("one kernel is built") };
    assert_eq!((&*module.name, module.threads, module.capability, module.variants()), ("a", 64, 75, 0..1));
    assert_eq!(
        module.ptx(0, 40),
        ".version 7.8\n.target sm_80\n.address_size 64\n.visible .entry a(\n.param .b8 p[8]\n)\n.maxnreg 40\n\
         {\n// threads: 64\nbra $L__BB0_2;\n$L__BB0_2:\nret;\n}\n"
    );
}

#[test]
fn what_a_module_would_lack_is_refused() {
    let declarations = [
        ".func helper()",
        ".extern .func __multi3",
        ".global .align 4 .b8 table[8];",
        ".const .align 4 .b8 table[8];",
        "\t.file\t1 \"lib.rs\"",
    ];
    for declaration in declarations {
        refused(&format!("{}{declaration}\n", built("")), declaration);
    }
}

#[test]
fn an_unknown_form_is_refused() {
    refused(&built("").replace("7.8", "8.7"), ".version 8.7");
    refused(&built("").replace(".address_size 64", ""), "does not start with");
    refused(&built("").replace("\n)\n", "\n)\n.maxnreg 8\n"), "unknown signature");
    refused(built("").trim_end_matches("}\n"), "ends within a kernel");
    refused(START, "no kernel");
}

#[test]
fn a_kernel_cannot_go_missing() {
    refused(&(built("") + &entry("b", "// Threads: 64")), "1 kernels have");
}

#[test]
fn a_note_raises_the_target() {
    assert!(text("// target: sm_90").contains("\n.target sm_90\n"));
    refused(&built("// target sm_90"), "unknown note");
    refused(&built("// target: sm_90a"), "its target");
}

#[test]
fn a_variant_needs_its_mark() {
    let read = "{ .reg .b32 variant; /* variant */ }";
    assert_eq!(split(&built(read), 0, 1).unwrap().0[0].variants(), 1..4);
    assert!(text(read).contains("{ .reg .b32 variant; mov.u32 variant, 2; }"));
    refused(&built("{ .reg .b32 variant; }"), "without `/* variant */`");
}

#[test]
fn a_high_half_is_taken_by_a_shift() {
    let shift = "{ .reg .b64 shifted; shr.u64 shifted, %rd1, 32; cvt.u32.u64 %r2, shifted; }\n";
    assert!(text("mov.b64 \t{_, %r2}, %rd1;").contains(&format!("\n{shift}")));
    assert!(text("mov.b64 \t{%r1, %r2}, %rd1;").contains(&format!("\ncvt.u32.u64 %r1, %rd1; {shift}")));
    for harmless in ["mov.b64 %rd1, {%r1, %r2};", "mov.b64 {%r1, _}, %rd1;"] {
        assert!(text(harmless).contains(harmless));
    }
}

#[test]
fn a_high_half_that_the_rewrite_misses_is_refused() {
    let forms = [
        "{ .reg .b32 tmp; mov.b64 {tmp, %r2}, %rd1; }",
        "@%p1 mov.b64 {_, %r2}, %rd1;",
        "mov.b64 {_, %r2} , %rd1;",
        "mov.b64 {%rs1, %rs2, %rs3, %rs4}, %rd1;",
    ];
    for form in forms {
        refused(&built(form), "the rewrite does not match");
    }
}
