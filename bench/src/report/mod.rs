//! Saved measurements, as the tables and plots of the benchmark page.

mod costs;
mod losses;
mod markdown;
#[cfg(feature = "plot")]
mod plot;
mod results;
mod times;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::results::Results;
use crate::base::cell::Record;
use crate::ops;

#[derive(clap::Args)]
pub struct ReportOptions {
    /// Print the tables of these files of `--json` instead, and leave the page alone. A later measurement
    /// replaces an earlier one
    files: Vec<PathBuf>,
    /// The folder of the page and its data
    #[arg(long, default_value = "docs", conflicts_with = "files")]
    docs: PathBuf,
    /// Print only where a peer wins
    #[arg(long, requires = "files")]
    brief: bool,
    /// Also draw the README's plot, as SVG
    #[cfg(feature = "plot")]
    #[arg(long, value_name = "FILE", requires = "files")]
    plot: Option<PathBuf>,
}

pub fn run(options: &ReportOptions) -> Result<()> {
    if options.files.is_empty() {
        return rewrite_page(&options.docs);
    }
    let results = read(&options.files)?;
    if !options.brief {
        println!("{}## Other costs\n\n{}", family_sections(&results), costs::of(&results)?.0);
    }
    println!("## Where a peer wins\n\n{}", losses::to_libraries(&results)?);
    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        plot::draw(&results, &times::headline(&results).operations, path)?;
    }
    Ok(())
}

fn rewrite_page(docs: &Path) -> Result<()> {
    let (data, path) = (docs.join("benchmarks.jsonl"), docs.join("benchmarks.md"));
    let results = read(std::slice::from_ref(&data))?;
    ensure!(
        !times::headline(&results).operations.is_empty(),
        "{} holds no f32 grid of a GPU",
        data.display()
    );
    let (costs, mut lacking) = costs::of(&results)?;
    let blocks = [
        ("families", family_sections(&results)),
        ("complex", times::complex_table(&results)),
        ("libraries", losses::to_libraries(&results)?),
        ("kits", losses::to_kits(&results)?),
        ("costs", costs),
    ];
    let page = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let page = blocks.iter().try_fold(page, |page, (name, text)| markdown::fill(&page, name, text))?;
    draw_plots(&results, docs)?;
    fs::write(&path, page).with_context(|| format!("cannot write {}", path.display()))?;

    let unmeasured =
        ops::ALL.iter().filter(|operation| results.ours().all(|ours| ours.cell.op != operation.name));
    lacking.extend(unmeasured.map(|operation| operation.title));
    for subject in lacking {
        eprintln!("Not in the data, so not on the page: {subject}");
    }
    println!("{}", times::headline_table(&results));
    Ok(())
}

fn read(files: &[PathBuf]) -> Result<Results> {
    let mut results = Results::default();
    for path in files {
        Record::read_all(path)?.into_iter().for_each(|record| results.add(record));
    }
    Ok(results)
}

fn family_sections(results: &Results) -> String {
    times::families(results).iter().map(|family| times::family_section(results, family)).collect()
}

#[cfg(feature = "plot")]
fn draw_plots(results: &Results, docs: &Path) -> Result<()> {
    fs::create_dir_all(docs.join("plots"))?;
    let mut groups = times::families(results).into_iter().chain([times::headline(results)]);
    groups.try_for_each(|group| plot::draw(results, &group.operations, &docs.join(group.plot)))
}

#[cfg(not(feature = "plot"))]
fn draw_plots(_: &Results, _: &Path) -> Result<()> {
    anyhow::bail!("the page has plots: build with the feature `plot`")
}
