//! Tables, and their places in a page.

use anyhow::{Context, Result};

/// A table whose first `labels` columns hold text, and the others figures. Without rows it is nothing.
pub fn table(labels: usize, header: Vec<String>, rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rule: String =
        (0..header.len()).map(|column| if column < labels { "---|" } else { "--:|" }).collect();
    let line = |entries: &Vec<String>| format!("| {} |\n", entries.join(" | "));
    format!("{}|{rule}\n{}", line(&header), rows.iter().map(line).collect::<String>())
}

/// `labels`, and then `figures`.
pub fn row<T: ToString>(labels: &[&str], figures: impl IntoIterator<Item = T>) -> Vec<String> {
    let figures = figures.into_iter().map(|figure| figure.to_string());
    labels.iter().map(|&label| label.to_owned()).chain(figures).collect()
}

/// Puts `text` between `<!-- begin NAME -->` and `<!-- end NAME -->`, in place of what stood there.
pub fn fill(page: &str, name: &str, text: &str) -> Result<String> {
    let (begin, end) = (format!("<!-- begin {name} -->"), format!("<!-- end {name} -->"));
    let (before, rest) = page.split_once(&begin).with_context(|| format!("the page lacks {begin}"))?;
    let (_, after) = rest.split_once(&end).with_context(|| format!("the page lacks {end}"))?;
    Ok(format!("{before}{begin}\n\n{}\n\n{end}{after}", text.trim_end()))
}
