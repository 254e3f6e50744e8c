//! What `/proc` says of processes.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::time::sleep;

use crate::tracker::PATIENCE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pid(pub u32);

impl Pid {
    fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Self))
    }

    pub fn own() -> Self {
        Self(std::process::id())
    }

    /// The child of this process that runs `program` in `dir`.
    pub fn of_server(program: &str, dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize()?;
        let link = |pid: &Self, name| fs::read_link(format!("/proc/{}/{name}", pid.0)).unwrap_or_default();
        Self::all()
            .filter(|pid| pid.is_child_of(Self::own()))
            .find(|pid| link(pid, "cwd") == dir && link(pid, "exe").ends_with(program))
            .with_context(|| format!("{program} is not running"))
    }

    pub fn read(self, file: &str) -> Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.0))
            .with_context(|| format!("process {} has ended", self.0))
    }

    /// The sum of some fields of `stat`, numbered as in its manual.
    fn stat(self, fields: std::ops::RangeInclusive<usize>) -> Result<u64> {
        let stat = self.read("stat")?;
        let after_name = stat.rsplit_once(") ").context("stat has no name")?.1;
        let numbered = (3..).zip(after_name.split(' ')).filter(|(number, _)| fields.contains(number));
        numbered.map(|(_, field)| Ok(field.parse::<u64>()?)).sum()
    }

    fn is_child_of(self, parent: Self) -> bool {
        self.stat(4..=4).is_ok_and(|pid| pid == u64::from(parent.0))
    }

    /// User and system time, with that of children that have ended, in seconds.
    pub fn cpu(self) -> Result<f64> {
        // Linux reports hundredths, whatever its own tick.
        Ok(self.stat(14..=17)? as f64 / 100.0)
    }

    /// A field of `status`, such as `VmRSS`, in MiB.
    pub fn memory(self, field: &str) -> Result<f64> {
        let status = self.read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        let line = line.with_context(|| format!("process {} has ended", self.0))?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }

    /// Waits until the process has used at most 2% of a core for `window`.
    pub async fn until_quiet(self, window: Duration) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            let before = self.cpu()?;
            sleep(window).await;
            if self.cpu()? - before <= 0.021 * window.as_secs_f64() {
                return Ok(());
            }
        }
        bail!("process {} is still busy after {PATIENCE:?}", self.0)
    }

    /// Keeps in `peak` the most that this host and a compile child of it hold together, in MiB.
    pub async fn follow_compilers(self, peak: &mut f64) -> Infallible {
        let mut strangers = HashSet::new();
        loop {
            for pid in Self::all() {
                if strangers.contains(&pid) || !pid.is_child_of(self) {
                    strangers.insert(pid);
                // Until it has started its program, a child shows its parent's memory.
                } else if pid.read("cmdline").is_ok_and(|line| line.ends_with("\0compile\0"))
                    && let (Ok(host), Ok(child)) = (self.memory("VmRSS"), pid.memory("VmHWM"))
                {
                    *peak = peak.max(host + child);
                }
            }
            sleep(Duration::from_millis(4)).await;
        }
    }
}
