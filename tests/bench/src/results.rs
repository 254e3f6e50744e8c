//! Every run's figures, and their medians.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::operator::{Memory, Side};
use crate::rows::Row;
use crate::say;

/// The figure beside `restart_cpu` that must be zero in every run.
pub const WRITES: &str = "writes";

/// Each run's value, under `pintle` and `peer` and under names such as `pintle_peak`.
type Runs = BTreeMap<String, Vec<f64>>;
pub type Summary = BTreeMap<Row, Line>;

/// One row of the JSON file. A side that was not measured is null.
#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub pintle: Option<f64>,
    pub peer: Option<f64>,
    pub unit: String,
    pub ratio: Option<f64>,
    pub target: Option<f64>,
    pub met: Option<bool>,
    /// The medians of the other figures.
    pub beside: BTreeMap<String, f64>,
    pub runs: Runs,
}

pub struct Results {
    only: Vec<Row>,
    file: Option<PathBuf>,
    rows: BTreeMap<Row, Runs>,
}

/// The least value that `percent` of `values` do not exceed.
pub fn percentile(values: &[f64], percent: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

pub fn median(values: &[f64]) -> f64 {
    let negated: Vec<_> = values.iter().map(|value| -value).collect();
    f64::midpoint(percentile(values, 50), -percentile(&negated, 50))
}

pub fn read(file: &Path) -> Result<Summary> {
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    serde_json::from_slice(&text).with_context(|| format!("{} is not what --json writes", file.display()))
}

impl Results {
    /// Fails now if `file` cannot be written later, and leaves its contents until there are new ones.
    pub fn new(only: Vec<Row>, file: Option<PathBuf>) -> Result<Self> {
        if let Some(file) = &file {
            let opened = fs::File::options().create(true).append(true).open(file);
            opened.with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(Self { only, file, rows: BTreeMap::new() })
    }

    pub fn add(&mut self, row: Row, side: Side, value: f64) {
        if self.push(row, side.to_string(), value) {
            say(format_args!("  {}, {side}: {value:.2} {}", row.name(), row.unit()));
        }
    }

    pub fn add_beside(&mut self, row: Row, side: Side, what: &str, value: f64) {
        self.push(row, format!("{side}_{what}"), value);
    }

    pub fn add_memory(&mut self, row: Row, side: Side, memory: &Memory) {
        self.add(row, side, memory.rss);
        self.add_beside(row, side, "peak", memory.peak);
        self.add_beside(row, side, "anonymous", memory.anonymous);
    }

    fn push(&mut self, row: Row, name: String, value: f64) -> bool {
        let is_wanted = self.only.is_empty() || self.only.contains(&row);
        if is_wanted {
            self.rows.entry(row).or_default().entry(name).or_default().push(value);
        }
        is_wanted
    }

    pub fn summary(&self) -> Summary {
        self.rows.iter().map(|(&row, runs)| (row, summarize(row, runs))).collect()
    }

    pub fn save(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let text = serde_json::to_string_pretty(&self.summary())? + "\n";
        fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
    }
}

fn summarize(row: Row, runs: &Runs) -> Line {
    let mut beside: BTreeMap<_, _> =
        runs.iter().map(|(name, values)| (name.clone(), median(values))).collect();
    let [pintle, peer] = [Side::Pintle, Side::Peer].map(|side| beside.remove(&side.to_string()));
    let ratio = pintle.zip(peer).map(|(pintle, peer)| pintle / peer).filter(|ratio| ratio.is_finite());
    let writes = runs.get(&format!("{}_{WRITES}", Side::Pintle));
    let wrote = writes.into_iter().flatten().any(|&writes| writes != 0.0);
    let met = ratio.zip(row.limit()).map(|(ratio, limit)| ratio <= limit && !wrote);
    Line {
        pintle,
        peer,
        unit: row.unit().into(),
        ratio,
        target: row.limit(),
        met,
        beside,
        runs: runs.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_rank() {
        let values: Vec<f64> = (1..=300).rev().map(f64::from).collect();
        assert_eq!((percentile(&values, 99), median(&values)), (297.0, 150.5));
        assert_eq!((percentile(&[3.0, 9.0, 1.0], 99), median(&[3.0, 9.0, 1.0])), (9.0, 3.0));
    }

    #[test]
    fn a_target_needs_both_sides_a_low_ratio_and_no_write_in_any_run() {
        let met = |pintle: f64, peer: Option<f64>, writes: [f64; 3]| {
            let mut results = Results::new(Vec::new(), None).unwrap();
            for writes in writes {
                results.add(Row::RestartCpu, Side::Pintle, pintle);
                results.add_beside(Row::RestartCpu, Side::Pintle, WRITES, writes);
            }
            peer.into_iter().for_each(|peer| results.add(Row::RestartCpu, Side::Peer, peer));
            results.summary()[&Row::RestartCpu].met
        };
        assert_eq!(met(1.0, Some(2.0), [0.0; 3]), Some(true));
        assert_eq!(met(1.1, Some(2.0), [0.0; 3]), Some(false));
        assert_eq!(met(1.0, Some(2.0), [0.0, 1.0, 0.0]), Some(false));
        assert_eq!(met(1.0, None, [0.0; 3]), None);
    }
}
