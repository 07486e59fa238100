//! `--explain`.

use crate::sandbox::{Sandbox, devices};

fn explained(sandbox: &Sandbox, arguments: &str) -> String {
    let output = sandbox.command(&format!("{arguments} --explain")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn it_prints_the_plan_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.save_zeros("a", "(3, 200, 200)", 3 * 200 * 200 * 4);
    let before = sandbox.contents();
    for device in devices() {
        let plan = explained(&sandbox, &format!("inverse a -o a --status s --device {device}"));
        let is_cpu = device == "cpu";
        let route =
            if is_cpu { "route: on the CPU" } else { "route: Gauss-Jordan by panels in the workspace" };
        assert!(plan.contains(route) && plan.contains("workspace: 0 bytes") == is_cpu, "{plan}");
        assert_eq!(plan.contains("kernel "), !is_cpu, "{plan}");
    }
    assert!(sandbox.contents() == before);
}

#[test]
fn it_needs_no_output_but_checks_the_inputs() {
    let sandbox = Sandbox::new();
    sandbox.save_zeros("long", "(20000000, 2, 2)", 20_000_000 * 16);
    sandbox.save("empty", "(0, 2, 2)", &[]);
    sandbox.save("wide", "(1, 2)", &[1.0, 2.0]);
    assert!(explained(&sandbox, "det long").contains("the first of 4 chunks"));
    assert!(explained(&sandbox, "det empty").contains("nothing to compute"));
    assert!(sandbox.run("det wide --explain", 2).contains("square"));
    assert!(sandbox.run("det empty", 2).contains("--output"));
}
