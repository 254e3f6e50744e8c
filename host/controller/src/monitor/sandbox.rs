//! What a plugin's runs have cost in the sandbox, and how many it had to end.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use pintle_sandbox::Report;

/// As the sandbox names them in a condition.
pub(super) const FAULTS: [&str; 5] = [TRAPPED, "MemoryLimit", "CpuLimit", TIMEOUT, "CallLimit"];
pub(super) const TRAPPED: &str = "Trapped";
pub(super) const TIMEOUT: &str = "Timeout";

#[derive(Default)]
pub struct SandboxCounts {
    cpu_nanoseconds: AtomicU64,
    faults: [AtomicU64; FAULTS.len()],
}

impl SandboxCounts {
    pub fn add(&self, report: &Report) {
        self.cpu_nanoseconds.fetch_add(report.cpu.as_nanos() as u64, Ordering::Relaxed);
        // In any other error, the plugin chose the reason.
        if let Err(error) = &report.result
            && (report.exceeded || report.trapped)
            && let Some(count) = self.count_of(&error.reason)
        {
            count.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(super) fn cpu(&self) -> Duration {
        Duration::from_nanos(self.cpu_nanoseconds.load(Ordering::Relaxed))
    }

    pub(super) fn faults(&self, reason: &str) -> u64 {
        self.count_of(reason).map_or(0, |count| count.load(Ordering::Relaxed))
    }

    fn count_of(&self, reason: &str) -> Option<&AtomicU64> {
        FAULTS.iter().position(|fault| *fault == reason).map(|index| &self.faults[index])
    }
}
