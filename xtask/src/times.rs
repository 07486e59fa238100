//! The benchmark's times under trial caps, and which cap they favour.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// A new cap must beat the present one by more than the benchmark's noise.
const CLEARLY_FASTER: f64 = 0.98;

pub struct Times(Vec<Trial>);

/// One run of the benchmark.
struct Trial {
    caps: BTreeMap<String, u32>,
    microseconds: BTreeMap<Cell, f64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    dtype: String,
    n: u64,
    /// Its whole line, without the time.
    line: String,
}

impl Times {
    /// A line that names the caps starts each trial, and the benchmark's JSON lines follow.
    pub fn parse(text: &str) -> Result<Self> {
        let mut times = Self(Vec::new());
        for line in text.lines() {
            times.add(line).with_context(|| format!("`run.sh tune` writes no such line: {line}"))?;
        }
        ensure!(times.0.iter().any(|trial| !trial.microseconds.is_empty()), "nothing was timed");
        Ok(times)
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let mut record: Value = serde_json::from_str(line).ok()?;
        if let Some(caps) = record["caps"].as_str() {
            let cap = |entry: &str| {
                entry.split_once('=').and_then(|(name, cap)| Some((name.into(), cap.parse().ok()?)))
            };
            self.0.push(Trial {
                caps: caps.split(',').map(cap).collect::<Option<_>>()?,
                microseconds: [].into(),
            });
        } else {
            let time = record.as_object_mut()?.remove("us")?.as_f64()?;
            let cell = Cell {
                dtype: record["dtype"].as_str()?.into(),
                n: record["n"].as_u64()?,
                line: record.to_string(),
            };
            self.0.last_mut()?.microseconds.insert(cell, time);
        }
        Some(())
    }

    pub fn has_trials_of(&self, kernel: &str) -> bool {
        self.0.iter().any(|trial| trial.caps.contains_key(kernel))
    }

    /// The cap that clearly beats `present`, and its time over that one's: the geometric mean of the cells.
    pub fn fastest(&self, kernel: &str, present: u32, all_kernels: &[&str]) -> Option<(u32, f64)> {
        let before = self.0.iter().find(|trial| trial.caps.get(kernel) == Some(&present))?;
        let cells: Vec<_> =
            before.microseconds.iter().filter(|(cell, _)| serves(kernel, cell, all_kernels)).collect();
        let ratios = self.0.iter().filter_map(|trial| {
            // A trial in which a cell failed its check has no time for it, and cannot win.
            let logs = cells.iter().map(|(cell, time)| Some((trial.microseconds.get(cell)? / *time).ln()));
            Some((*trial.caps.get(kernel)?, (logs.sum::<Option<f64>>()? / cells.len() as f64).exp()))
        });
        let winners = ratios.filter(|&(cap, ratio)| cap != present && ratio < CLEARLY_FASTER);
        winners.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// A kernel such as `inverse_f32_16` serves its type, at the sizes above the next smaller kernel's.
/// The largest of a list, and one that is named otherwise, are judged at any larger size as well.
fn serves(kernel: &str, cell: &Cell, all_kernels: &[&str]) -> bool {
    let names_type = |dtype| kernel.split('_').any(|word| word == dtype);
    let computes_halves = names_type("f32") && cell.dtype.ends_with("f16");
    if !(names_type(&cell.dtype)
        || computes_halves && !all_kernels.contains(&&*kernel.replace("f32", &cell.dtype)))
    {
        return false;
    }
    let Some((list, size)) = list_and_size(kernel) else { return true };
    let sizes = all_kernels.iter().filter_map(|name| list_and_size(name)).filter(|other| other.0 == list);
    let sizes: Vec<_> = sizes.map(|(_, size)| size).collect();
    sizes.iter().filter(|&&size| size >= cell.n).min().or(sizes.iter().max()) == Some(&size)
}

fn list_and_size(kernel: &str) -> Option<(&str, u64)> {
    kernel.rsplit_once('_').and_then(|(list, size)| Some((list, size.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNELS: [&str; 3] = ["lu_f32_8", "lu_f32_16", "lu_f64_16"];

    fn trial(cap: u32, times: &[(&str, u32, f64)]) -> String {
        let lines =
            times.iter().map(|(dtype, n, us)| format!("{{\"dtype\":\"{dtype}\",\"n\":{n},\"us\":{us}}}\n"));
        format!(
            "{{\"caps\":\"{}\"}}\n{}",
            KERNELS.map(|name| format!("{name}={cap}")).join(","),
            String::from_iter(lines)
        )
    }

    fn winners(trials: &[String]) -> [Option<u32>; 3] {
        let times = Times::parse(&trials.concat()).unwrap();
        KERNELS.map(|kernel| times.fastest(kernel, 64, &KERNELS).map(|(cap, _)| cap))
    }

    #[test]
    fn each_kernel_is_judged_by_its_own_cells_and_noise_wins_nothing() {
        let trials = [
            trial(64, &[("f32", 8, 100.0), ("f32", 9, 100.0), ("f64", 9, 100.0)]),
            trial(72, &[("f32", 8, 90.0), ("f32", 9, 95.0), ("f64", 9, 99.0)]),
            trial(80, &[("f32", 8, 95.0), ("f32", 9, 90.0), ("f64", 9, 150.0)]),
        ];
        assert_eq!(winners(&trials), [Some(72), Some(80), None]);
    }

    #[test]
    fn a_cap_needs_a_time_for_every_cell() {
        let trials = [trial(64, &[("f32", 7, 100.0), ("f32", 8, 100.0)]), trial(72, &[("f32", 7, 10.0)])];
        assert_eq!(winners(&trials), [None; 3]);
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "== tune", "{\"dtype\":\"f32\",\"n\":1,\"us\":1}", "{\"caps\":\"a\"}"] {
            assert!(Times::parse(text).is_err(), "{text}");
        }
    }
}
