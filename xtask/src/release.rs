//! Checks that whatever was written against the last release still works.
//!
//! `assets/release` holds the release's interface, one item a line, and programs written against
//! it. Only a new release changes them: it takes `target/interface.txt`, and adds programs.
//! candle takes minutes to build, so its program is among its own tests.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::cmd;

use crate::Project;
use crate::cargo::OPTIMISATION;

const FROZEN: &str = "xtask/assets/release";

const PACKAGES: [&str; 3] = ["warpmat", "warpmat-cli", "warpmat-candle"];

pub fn check(project: &Project) -> Result<()> {
    let Project { sh, target, .. } = project;
    let mut interface = public_items(project)?;
    for manifest in ["Cargo.toml", "candle/Cargo.toml"] {
        interface.extend(feature_names(project, manifest)?);
    }
    let interface: String = interface.into_iter().map(|line| line + "\n").collect();
    sh.write_file(target.join("interface.txt"), &interface)?;
    let breaks = breaks(&sh.read_file(Path::new(FROZEN).join("interface.txt"))?, &interface);
    ensure!(breaks.is_empty(), "the released interface is broken:\n{}", breaks.join("\n"));
    run_programs(project)
}

/// The released lines that are gone, and additions to released traits, which can make a user's
/// `T::Name` or `x.name()` ambiguous.
fn breaks(released: &str, present: &str) -> Vec<String> {
    let [released, present] = [released, present].map(|text| text.lines().collect::<BTreeSet<_>>());
    let traits: Vec<_> = released.iter().filter_map(|line| path(line.strip_prefix("pub trait ")?)).collect();
    let is_in_trait = |line: &str| {
        let owner = path(line).and_then(|path| path.rsplit_once("::"));
        line.starts_with("pub ") && owner.is_some_and(|(owner, _)| traits.contains(&owner))
    };
    let gone = released.difference(&present).map(|line| format!("  removed or changed: {line}"));
    let added = present.difference(&released).filter(|line| is_in_trait(line));
    gone.chain(added.map(|line| format!("  added to a trait: {line}"))).collect()
}

/// The path of the item that a line declares.
fn path(line: &str) -> Option<&str> {
    let mut words = line.split([' ', '<', '(']);
    words.find(|word| word.starts_with("warpmat")).map(|path| path.trim_end_matches(':'))
}

fn public_items(Project { sh, root, target, .. }: &Project) -> Result<BTreeSet<String>> {
    // As for the lints, which have checked the dependencies already.
    let target = target.join("lint");
    cmd!(sh, "cargo rustdoc --lib --features=ndarray -- -Zunstable-options --output-format=json")
        .env("DOCS_RS", "1")
        .env("CARGO_TARGET_DIR", &target)
        .env("RUSTDOC", root.join("xtask/assets/unstable-rustdoc"))
        .run()?;
    let builder = public_api::Builder::from_rustdoc_json(target.join("doc/warpmat.json"));
    let items = builder.omit_blanket_impls(true).build()?.into_items();
    Ok(items.map(|item| without_private_modules(&item.to_string())).filter(|line| is_promise(line)).collect())
}

/// A sealed trait is listed under its private path, which no user can write.
fn without_private_modules(line: &str) -> String {
    let words = line.split(' ').map(|word| if word.ends_with("::Sealed") { "Sealed" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// No program can rely on a trait's absence, or on the compiler's unstable markers.
fn is_promise(line: &str) -> bool {
    !["!core::", "marker::Freeze", "marker::UnsafeUnpin"].iter().any(|word| line.contains(word))
}

fn feature_names(project: &Project, manifest: &str) -> Result<Vec<String>> {
    let json = cmd!(project.sh, "cargo metadata --no-deps --format-version=1 --manifest-path={manifest}");
    let metadata: Value = serde_json::from_str(&json.read()?)?;
    let mut lines = Vec::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let Some(name) = package["name"].as_str().filter(|name| PACKAGES.contains(name)) else { continue };
        let features = package["features"].as_object().context("cargo lists no features")?;
        lines.extend(features.keys().map(|feature| format!("feature {name}/{feature}")));
        if name == "warpmat" {
            // A default feature would ask more of a user's machine.
            let defaults = features.get("default").and_then(Value::as_array).map_or(0, Vec::len);
            lines.push(format!("{name} has {defaults} default features"));
        }
    }
    Ok(lines)
}

fn run_programs(Project { sh, target, .. }: &Project) -> Result<()> {
    cmd!(sh, "cargo build --package=warpmat-cli").env(OPTIMISATION, "0").run()?;
    // The versions that are already downloaded and, in part, built.
    sh.copy_file("Cargo.lock", FROZEN)?;
    let programs = cmd!(sh, "cargo test --manifest-path={FROZEN}/Cargo.toml");
    Ok(programs.env("WARPMAT", target.join("debug/warpmat")).run()?)
}

#[cfg(test)]
mod tests {
    use super::breaks;

    #[test]
    fn only_additions_outside_released_traits_pass() {
        let released = "pub trait warpmat::Element: Sealed\npub fn warpmat::Device::cpu() -> Self\n";
        let with = |line: &str| breaks(released, &format!("{released}{line}")).len();
        assert_eq!(with("pub fn warpmat::Device::lu<T: warpmat::Element>(&self)"), 0);
        assert_eq!(with("pub type warpmat::Scalar::Real"), 0);
        assert_eq!(with("pub type warpmat::Element::Real: warpmat::Element"), 1);
        assert_eq!(with("pub const warpmat::Element::ZERO: Self"), 1);
        assert_eq!(with("pub fn warpmat::Element::abs(self) -> Self"), 1);
        assert_eq!(breaks(released, &released.replace("cpu()", "cpu(usize)")).len(), 1);
    }
}
