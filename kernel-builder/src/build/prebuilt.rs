//! The modules that a packaged crate carries beside their source.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Families;
use super::cache::{hash, seal, unseal};
use super::compile::RECIPE;

const FILE: &str = "prebuilt.bin";

/// Puts the modules into `source`, tied to the Rust files that lie there now.
pub fn write(source: &Path, families: &Families) -> Result<()> {
    Ok(fs::write(source.join(FILE), seal(families, key(source)?))?)
}

/// Nothing if `source` has no prebuilt modules, and an error if they were built from anything else.
pub fn read(source: &Path) -> Result<Option<Families>> {
    if !source.join(FILE).exists() {
        return Ok(None);
    }
    unseal(&fs::read(source.join(FILE))?, key(source)?).map(Some).with_context(|| {
        format!(
            "the prebuilt kernels of warpmat-kernels are damaged, or do not match its source: \
             restore that crate, or delete its {FILE} to compile the kernels"
        )
    })
}

fn key(source: &Path) -> Result<u128> {
    let mut files = BTreeMap::new();
    read_rust_files(source, "", &mut files)?;
    // git may change the ends of lines in a vendored crate.
    let plain = |text: &str| text.replace("\r\n", "\n");
    let files: Vec<_> = files.iter().map(|(name, text)| (name, plain(text))).collect();
    Ok(hash(&(files, RECIPE.map(plain), plain(include_str!("rustc.rs")))))
}

fn read_rust_files(directory: &Path, prefix: &str, files: &mut BTreeMap<String, String>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let (path, name) = (entry.path(), format!("{prefix}/{}", entry.file_name().display()));
        if path.is_dir() {
            read_rust_files(&path, &name, files)?;
        } else if name.ends_with(".rs") {
            files.insert(name, fs::read_to_string(path)?);
        }
    }
    Ok(())
}

#[test]
fn only_the_source_that_they_were_built_from_is_accepted() {
    let archive = super::module::Archive::new(vec![(super::Module::default(), "ret;\n".into())]);
    let families = Families::from([("a".into(), vec![archive])]);
    let changes: [fn(&Path) -> std::io::Result<()>; 4] = [
        |source| fs::write(source.join("catalog/a.rs"), "edited"),
        |source| fs::write(source.join("catalog/b.rs"), ""),
        |source| fs::rename(source.join("catalog/a.rs"), source.join("a.rs")),
        |source| fs::write(source.join(FILE), &fs::read(source.join(FILE))?[1..]),
    ];
    for change in changes {
        let directory = tempfile::tempdir().unwrap();
        let source = directory.path();
        fs::create_dir(source.join("catalog")).unwrap();
        fs::write(source.join("catalog/a.rs"), "source").unwrap();
        assert_eq!(read(source).unwrap(), None);
        write(source, &families).unwrap();
        assert_eq!(read(source).unwrap(), Some(families.clone()));
        change(source).unwrap();
        assert!(read(source).unwrap_err().to_string().contains("do not match its source"));
    }
}
