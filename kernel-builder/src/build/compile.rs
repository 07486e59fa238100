//! Compiles the catalog's families, each through the cache.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::cache::{Cache, hash};
use super::module::Archive;
use super::rustc::{Rustc, Share};
use super::split::split;
use super::{Module, in_parallel};

/// It does not follow the number of cores, so that every machine gives rustc the same input.
const KERNELS_A_SHARE: usize = 20;

/// The code that decides what becomes of rustc's output.
pub(super) const RECIPE: [&str; 4] = [
    include_str!("split.rs"),
    include_str!("module.rs"),
    include_str!("../compression.rs"),
    include_str!("../compiled.rs"),
];

/// What the name of a family of complex kernels has before that of its file.
pub(super) const COMPLEX: &str = "complex_";

/// The number of a family's kernels in the catalog under `source`.
fn kernels_in(source: &Path, family: &str) -> Result<usize> {
    let file = family.trim_start_matches(COMPLEX);
    let catalog = fs::read_to_string(source.join(format!("catalog/{file}.rs")))?;
    let is_complex = |name: &str| name.contains("_c64") || name.contains("_c128");
    let names = catalog.lines().filter_map(|line| Some(line.split_once(" = ")?.0));
    Ok(names.filter(|name| is_complex(name) == (file != family)).count())
}

/// The families of the catalog under `source`: each file's real kernels, and its complex ones if it has any.
pub fn families(source: &Path) -> Result<Vec<String>> {
    let (catalog, mut families) = (source.join("catalog"), Vec::new());
    for file in fs::read_dir(&catalog).with_context(|| catalog.display().to_string())? {
        families
            .extend(file?.file_name().to_str().and_then(|name| name.strip_suffix(".rs")).map(str::to_owned));
    }
    families.retain(|family| family != "mod" && !family.starts_with('.'));
    for family in families.clone().iter().map(|file| format!("{COMPLEX}{file}")) {
        if kernels_in(source, &family)? > 0 {
            families.push(family);
        }
    }
    families.sort();
    Ok(families)
}

/// Each family's modules, by its name.
pub type Families = BTreeMap<String, Vec<Archive>>;

/// The modules of these families.
pub fn compile(rustc: &Rustc, cache: &Cache, source: &Path, families: &[String]) -> Result<Families> {
    let failed = |family: &str| format!("the kernels of the family `{family}` did not build");
    let keys =
        in_parallel(families, |family| rustc.source_key(source, family).with_context(|| failed(family)))?;
    let mut shares = Vec::new();
    for (family, key) in families.iter().zip(keys) {
        let of = kernels_in(source, family)?.div_ceil(KERNELS_A_SHARE).max(1);
        shares.extend((0..of).map(|index| (Share { family, index, of }, hash(&(key, index, of)))));
    }

    let built = in_parallel(&shares, |(share, key)| {
        let ptx = || {
            let label = format!("{}-rustc", share.family);
            cache.get(&label, rustc.code_key(source, share)?, || rustc.compile(source, share))
        };
        let modules = cache.get(share.family, hash(&(key, RECIPE)), || split(&ptx()?, share.index, share.of));
        modules.with_context(|| failed(share.family))
    })?;
    let mut families = Families::new();
    for ((share, _), modules) in shares.iter().zip(built) {
        families.entry(share.family.to_owned()).or_default().push(modules);
    }
    Ok(families)
}

/// The modules of all the families, sorted by name.
pub fn modules(families: Families) -> Result<Vec<Module>> {
    let mut modules: Vec<Module> = families.into_values().flatten().flat_map(|archive| archive.0).collect();
    modules.sort_by(|a, b| a.name.cmp(&b.name));
    for pair in modules.windows(2) {
        ensure!(pair[0].name != pair[1].name, "two kernels are named {}", pair[0].name);
    }
    Ok(modules)
}

#[cfg(test)]
mod tests;
