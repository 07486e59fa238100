//! Finds the examples in the README and docs/.

use std::fs;
use std::path::Path;

use anyhow::Result;

/// Each fenced block in this language: the rest of its opening line, and its code.
pub fn examples(root: &Path, language: &str) -> Result<Vec<(String, String)>> {
    let mut text = fs::read_to_string(root.join("README.md"))?;
    for entry in fs::read_dir(root.join("docs"))? {
        let page = entry?.path();
        if page.extension().is_some_and(|extension| extension == "md") {
            text += &fs::read_to_string(page)?;
        }
    }
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| {
        let (label, code) = block.strip_prefix(language)?.split_once('\n')?;
        (!label.starts_with(char::is_alphabetic)).then(|| (label.trim().to_owned(), code.to_owned()))
    });
    Ok(blocks.collect())
}

#[test]
fn every_rust_example_has_a_test() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (tests, examples) = (fs::read_to_string(root.join("tests/pages.rs"))?, examples(&root, "rust")?);
    for (name, code) in &examples {
        let is_included = tests.contains(&format!(".md\", \"{name}\");"));
        assert!(is_included, "name this after its ```rust, and include it in tests/pages.rs:\n{code}");
    }
    assert_eq!(examples.len(), tests.matches("include_markdown!(").count(), "two examples share a name");
    Ok(())
}
