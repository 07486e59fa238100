//! What warpmat's build script does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::cache::hash;
use super::{Cache, Caps, Families, Module, Ptxas, Rustc, compile, families, in_parallel, modules, prebuilt};

/// Where the build script of warpmat-kernels lists the families that its features turn on.
const FAMILIES_VARIABLE: &str = "DEP_WARPMAT_KERNELS_FAMILIES";

/// Writes `OUT_DIR/kernels/compiled.rs`, a slice of [`CompiledKernel`](crate::CompiledKernel) sorted by name, or tells Cargo why not.
pub fn run_build_script() {
    println!("cargo::rerun-if-changed={}", Caps::FILE);
    for variable in ["DOCS_RS", Ptxas::VARIABLE, Ptxas::CAPABILITIES_VARIABLE] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if let Err(error) = build() {
        format!("{error:#}").lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Result<()> {
    let (out, source) = (from_cargo("OUT_DIR")?, from_cargo("DEP_WARPMAT_KERNELS_SOURCE")?);
    let (kernels, scratch) = (empty_directory(out.join("kernels"))?, empty_directory(out.join("scratch"))?);
    let cache = Cache::open(&setting(Cache::VARIABLE)?.unwrap_or(out.join("cache")))?;
    let wanted = env::var(FAMILIES_VARIABLE).context(FAMILIES_VARIABLE)?;
    let wanted: Vec<_> =
        families(&source)?.into_iter().filter(|own| wanted.split(',').any(|name| name == own)).collect();
    let modules = modules(if env::var_os("DOCS_RS").is_some() {
        Families::new()
    } else if let Some(mut families) = prebuilt::read(&source)? {
        families.retain(|family, _| wanted.contains(family));
        families
    } else {
        let rustc = Rustc::prepare(from_cargo("RUSTC")?.as_os_str(), &cache, &scratch)?;
        compile(&rustc, &cache, &source, &wanted)?
    })?;

    let ptxas = setting(Ptxas::VARIABLE)?.map(|program| Ptxas::open(&program, &scratch)).transpose()?;
    let caps = Caps::read(&from_cargo("CARGO_MANIFEST_DIR")?)?;
    let writer = KernelWriter { directory: &kernels, cache, caps, ptxas, capabilities: capabilities()? };
    let compiled = in_parallel(&modules, |module| writer.write(module).with_context(|| module.name.clone()))?;
    let mut items = String::from(if compiled.is_empty() { "" } else { "use warpmat_kernel_builder::*;" });
    for (name, archive) in
        BTreeMap::from_iter(modules.iter().map(|module| (archive_name(module), &module.archive)))
    {
        items += &format!("static {name}: &[u8] = {};\n", writer.include(&name, archive)?);
    }
    fs::write(kernels.join("compiled.rs"), format!("{{ {items} &[\n{}] }}", compiled.concat()))?;
    Ok(fs::remove_dir_all(scratch)?)
}

fn archive_name(module: &Module) -> String {
    format!("ARCHIVE_{:X}", hash(&&*module.archive))
}

struct KernelWriter<'a> {
    directory: &'a Path,
    cache: Cache,
    caps: Caps,
    ptxas: Option<Ptxas>,
    capabilities: Vec<u32>,
}

impl KernelWriter<'_> {
    /// Writes the kernel's files, and gives the expression that includes them.
    fn write(&self, module: &Module) -> Result<String> {
        let (name, registers, mut cubins) = (&module.name, self.caps.registers(module)?, String::new());
        if let Some(ptxas) = &self.ptxas {
            for variant in module.variants() {
                let ptx = module.ptx(variant, registers);
                for &capability in self.capabilities.iter().filter(|&&card| card >= module.capability) {
                    let cubin = ptxas.assemble(&self.cache, &ptx, capability)?.compressed;
                    let file = self.include(&format!("{name}-{variant}-sm_{capability}"), &cubin)?;
                    cubins += &format!(
                        "Cubin {{ capability: {capability}, variant: {variant}, compressed: {file} }},"
                    );
                }
            }
        }
        let ptx = format!("archive: {}, place: {:?}", archive_name(module), module.place);
        Ok(format!(
            "CompiledKernel {{ name: {name:?}, registers: {registers}, {ptx}, cubins: &[{cubins}] }},\n"
        ))
    }

    fn include(&self, file: &str, bytes: &[u8]) -> Result<String> {
        fs::write(self.directory.join(file), bytes)?;
        Ok(format!("include_bytes!({file:?})"))
    }
}

fn capabilities() -> Result<Vec<u32>> {
    let Ok(list) = env::var(Ptxas::CAPABILITIES_VARIABLE) else { return Ok(Ptxas::CAPABILITIES.into()) };
    let capabilities = list.split(',').map(str::parse).collect::<Result<_, _>>();
    capabilities.with_context(|| format!("{} must be a list such as `80,90`", Ptxas::CAPABILITIES_VARIABLE))
}

/// A path that the user may set. A relative one would start in warpmat's source, not where they stand.
fn setting(variable: &str) -> Result<Option<PathBuf>> {
    let path = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    ensure!(path.as_deref().is_none_or(Path::is_absolute), "{variable} must be an absolute path");
    Ok(path)
}

fn from_cargo(variable: &str) -> Result<PathBuf> {
    env::var_os(variable).map(PathBuf::from).with_context(|| format!("Cargo did not set {variable}"))
}

fn empty_directory(path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    fs::create_dir(&path)?;
    Ok(path)
}
