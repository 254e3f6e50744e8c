//! The metrics of the whole process.

use std::time::SystemTime;
use std::{fmt, fs};

use pintle_api::requests::RequestCounts;
use pintle_broker::Azure;
use rustix::process::{Resource, getrlimit};

use super::page::{NO_LABELS, Page, flag};
use crate::host::Host;

/// Linux reports times in these, whatever the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;

pub fn write(page: &mut Page<'_>, host: &Host) -> fmt::Result {
    let monitor = &host.monitor;
    let version = [("version", env!("CARGO_PKG_VERSION"))];
    page.gauge("pintle_build_info", "The host's version.", [(version, 1.0)])?;
    let ready = [(NO_LABELS, flag(monitor.is_ready()))];
    page.gauge("pintle_replica_ready", "Whether /readyz succeeds.", ready)?;

    let dropped = monitor.tracer.as_ref().map(|tracer| (NO_LABELS, tracer.dropped() as f64));
    page.counter("pintle_dropped_spans", "Spans that did not reach the collector.", dropped)?;

    let (used, all) = host.sandbox.slots();
    page.gauge("pintle_sandbox_slots", "The size of the pool of instances.", [(NO_LABELS, all as f64)])?;
    page.gauge("pintle_sandbox_slots_used", "Slots that runs hold.", [(NO_LABELS, used as f64)])?;

    let api_server = [("host", monitor.api_server.as_str())];
    let requests =
        by_answer(host.broker.host.requests()).map(|(labels, count)| ((labels, api_server), count));
    page.counter("rest_client_requests", "Requests to the API server.", requests)?;
    write_arm(page, &host.broker.azure)?;
    write_resources(page, monitor.started)
}

fn by_answer(counts: &RequestCounts) -> impl Iterator<Item = ([(&'static str, String); 2], f64)> {
    counts.all().map(|(method, status, count)| {
        let code = status.map_or_else(|| "<error>".to_owned(), |status| status.to_string());
        ([("code", code), ("method", method.to_owned())], count as f64)
    })
}

fn write_arm(page: &mut Page<'_>, azure: &Azure) -> fmt::Result {
    page.counter("pintle_arm_requests", "Requests to Azure Resource Manager.", by_answer(azure.requests()))?;
    let (mut failing, mut remaining, mut waits) = (Vec::new(), Vec::new(), Vec::new());
    let clients = azure.clients();
    for (identity, client) in &clients {
        failing.push(([("identity", identity.as_str())], flag(client.cannot_sign_in())));
        for allowance in client.allowances() {
            let labels = [("identity", identity.as_str()), ("class", allowance.class)];
            remaining.push((labels, allowance.remaining));
            waits.push((labels, allowance.wait.as_secs_f64()));
        }
    }
    page.gauge("pintle_arm_sign_in_failing", "Whether the identity's last sign-in failed.", failing)?;
    page.gauge("pintle_arm_budget_remaining", "Requests that may be sent at once.", remaining)?;
    page.gauge("pintle_arm_budget_wait_seconds", "How long a new request would be put off.", waits)
}

/// What the system does not tell is left out.
fn write_resources(page: &mut Page<'_>, started: SystemTime) -> fmt::Result {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let (stat, status) = (read("/proc/self/stat"), read("/proc/self/status"));
    let only = |value: Option<f64>| value.map(|value| (NO_LABELS, value));
    page.counter("process_cpu_seconds", "User and system CPU time.", only(cpu_seconds(&stat)))?;
    let files = fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as f64);
    let most_files = getrlimit(Resource::Nofile).current.map(|limit| limit as f64);
    let start = started.duration_since(SystemTime::UNIX_EPOCH).ok().map(|since| since.as_secs_f64());
    for (name, help, value) in [
        ("process_resident_memory_bytes", "Resident memory.", bytes(&status, "VmRSS:")),
        (
            "process_virtual_memory_bytes",
            "Address space, nearly all only reserved.",
            bytes(&status, "VmSize:"),
        ),
        ("process_open_fds", "Open file descriptors.", files),
        ("process_max_fds", "The limit of open file descriptors.", most_files),
        ("process_start_time_seconds", "When the process started, since the Unix epoch.", start),
    ] {
        page.gauge(name, help, only(value))?;
    }
    Ok(())
}

fn cpu_seconds(stat: &str) -> Option<f64> {
    // The program's name comes first, and may hold anything.
    let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    Some(ticks.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_PER_SECOND)
}

fn bytes(status: &str, field: &str) -> Option<f64> {
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.strip_suffix("kB")?.trim().parse::<f64>().ok()? * 1024.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_figures_become_seconds_and_bytes() {
        assert_eq!(cpu_seconds("7 (a) b) S 1 7 7 0 -1 4194560 900 0 0 0 120 30 5 5 20 0 3"), Some(1.5));
        assert_eq!(bytes("VmSize:\t 8 kB\nVmRSS:\t    2 kB\n", "VmRSS:"), Some(2048.0));
        assert_eq!((cpu_seconds(""), bytes("", "VmRSS:")), (None, None));
    }
}
