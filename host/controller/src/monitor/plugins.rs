//! The metrics of each plugin. Those that controller-runtime has keep its names and labels.

use std::fmt;

use pintle_api::{Plugin, status};
use pintle_cluster::Object;

use super::Monitor;
use super::page::{Page, flag};
use super::sandbox::{FAULTS, TIMEOUT, TRAPPED};
use crate::plugin::queue::{Census, Results, Trouble};
use crate::plugin::runner::Shared;

/// controller-runtime's priorities are numbers, with -100 for a resync.
const PRIORITIES: [&str; 3] = ["100", "0", "-100"];

/// A plugin that runs here.
struct Running<'a> {
    name: &'a str,
    shared: &'a Shared,
    census: Census,
}

/// A metric with one series for each plugin: its name, its help and its value.
type Row = (&'static str, &'static str, fn(&Running<'_>) -> f64);
type Label<'a> = (&'static str, &'a str);

pub fn write(page: &mut Page<'_>, monitor: &Monitor) -> fmt::Result {
    let (held, running) = (monitor.held.present(), monitor.running.present());
    let installed = monitor.plugins.get().map(|plugins| plugins.objects()).unwrap_or_default();
    let (mut ready, mut leading, mut started) = (Vec::new(), Vec::new(), Vec::new());
    for plugin in &installed {
        let name = &*plugin.meta().name;
        ready.push(([("plugin", name)], flag(is_ready(plugin))));
        leading.push(([("name", name)], flag(held.contains_key(name))));
        started.push(([("plugin", name)], flag(running.contains_key(name))));
    }
    page.gauge("pintle_plugin_ready", "The Plugin's Ready condition.", ready)?;
    page.gauge("leader_election_master_status", "Whether this replica holds the plugin.", leading)?;
    page.gauge("pintle_plugin_running", "Whether some version of the plugin runs here.", started)?;

    let mut all = Vec::new();
    for (name, shared) in &running {
        all.push(Running { name, shared, census: shared.queue.census() });
    }
    write_controllers(page, &all)?;
    write_queues(page, &all)?;
    write_own(page, &all)
}

fn is_ready(plugin: &Object) -> bool {
    let stored = plugin.parse::<Plugin>().ok().and_then(|plugin| plugin.status).unwrap_or_default();
    status::find(&stored.conditions, status::READY).is_some_and(|ready| ready.holds())
}

fn write_rows<const N: usize>(
    page: &mut Page<'_>,
    all: &[Running<'_>],
    keys: [&'static str; N],
    rows: &[Row],
) -> fmt::Result {
    for (name, help, value) in rows {
        let series = all.iter().map(|it| (keys.map(|key| (key, it.name)), value(it)));
        match name.strip_suffix("_total") {
            Some(name) => page.counter(name, help, series)?,
            None => page.gauge(name, help, series)?,
        }
    }
    Ok(())
}

fn write_controllers(page: &mut Page<'_>, all: &[Running<'_>]) -> fmt::Result {
    let results = all.iter().flat_map(|it| {
        let Results { success, error, requeue, requeue_after } = it.census.totals.results;
        [("success", success), ("error", error), ("requeue", requeue), ("requeue_after", requeue_after)]
            .map(|(result, count)| ([("controller", it.name), ("result", result)], count as f64))
    });
    page.counter("controller_runtime_reconcile", "Runs, by result.", results)?;
    let times = all.iter().map(|it| ([("controller", it.name)], it.census.totals.worked.clone()));
    page.metric("controller_runtime_reconcile_time_seconds", "How long runs took.", times)?;
    let rows: [Row; 6] = [
        ("controller_runtime_reconcile_errors_total", "Runs that failed or stalled.", |it| {
            it.census.totals.results.error as f64
        }),
        ("controller_runtime_terminal_reconcile_errors_total", "Runs that stalled.", |it| {
            it.census.totals.stalls as f64
        }),
        ("controller_runtime_reconcile_panics_total", "Runs that trapped.", |it| {
            it.shared.sandbox_counts.faults(TRAPPED) as f64
        }),
        ("controller_runtime_reconcile_timeouts_total", "Runs that ran out of wall time.", |it| {
            it.shared.sandbox_counts.faults(TIMEOUT) as f64
        }),
        ("controller_runtime_max_concurrent_reconciles", "The limit of runs at once.", |it| {
            it.shared.limits.concurrency as f64
        }),
        ("controller_runtime_active_workers", "Runs under way.", |it| it.census.running as f64),
    ];
    write_rows(page, all, ["controller"], &rows)
}

fn queue_labels<'a>(it: &Running<'a>) -> [Label<'a>; 2] {
    [("controller", it.name), ("name", it.name)]
}

fn write_queues(page: &mut Page<'_>, all: &[Running<'_>]) -> fmt::Result {
    let depths = all.iter().flat_map(|it| {
        let depths = PRIORITIES.into_iter().zip(it.census.depths);
        depths.map(move |(priority, depth)| ((queue_labels(it), [("priority", priority)]), depth as f64))
    });
    page.gauge("workqueue_depth", "Objects that wait for a run.", depths)?;
    let waited = all.iter().map(|it| (queue_labels(it), it.census.totals.waited.clone()));
    page.metric("workqueue_queue_duration_seconds", "How long objects waited for a run.", waited)?;
    let worked = all.iter().map(|it| (queue_labels(it), it.census.totals.worked.clone()));
    page.metric("workqueue_work_duration_seconds", "How long runs took.", worked)?;
    let rows: [Row; 4] = [
        ("workqueue_adds_total", "Objects that were queued.", |it| it.census.totals.adds as f64),
        ("workqueue_retries_total", "Errors that led to a retry.", |it| it.census.totals.retries as f64),
        ("workqueue_unfinished_work_seconds", "The ages of the runs under way, summed.", |it| {
            it.census.unfinished.as_secs_f64()
        }),
        ("workqueue_longest_running_processor_seconds", "The age of the oldest run under way.", |it| {
            it.census.longest_run.as_secs_f64()
        }),
    ];
    write_rows(page, all, ["controller", "name"], &rows)
}

fn write_own(page: &mut Page<'_>, all: &[Running<'_>]) -> fmt::Result {
    let troubled = all.iter().flat_map(|it| {
        let counts = Trouble::NAMES.into_iter().zip(it.census.troubled);
        counts.map(move |(state, count)| ([("plugin", it.name), ("state", state)], count as f64))
    });
    page.gauge("pintle_objects_not_ready", "Objects by how their last run here ended.", troubled)?;
    let faults = all.iter().flat_map(|it| {
        let counts = &it.shared.sandbox_counts;
        FAULTS.map(|reason| ([("plugin", it.name), ("reason", reason)], counts.faults(reason) as f64))
    });
    page.counter("pintle_sandbox_faults", "Runs that trapped or hit a limit.", faults)?;
    let calls = all.iter().flat_map(|it| {
        it.shared.principal.calls.all().map(move |(interface, verdict, count)| {
            ([("plugin", it.name), ("interface", interface), ("verdict", verdict)], count as f64)
        })
    });
    page.counter("pintle_gate_calls", "The plugin's calls, by how the gate answered.", calls)?;
    let rows: [Row; 3] = [
        ("pintle_objects", "Objects that the plugin reconciles.", |it| it.shared.object_count() as f64),
        ("pintle_queue_longest_wait_seconds", "How long the oldest queued object has waited.", |it| {
            it.census.longest_wait.as_secs_f64()
        }),
        ("pintle_sandbox_cpu_seconds_total", "CPU time in the plugin's instances.", |it| {
            it.shared.sandbox_counts.cpu().as_secs_f64()
        }),
    ];
    write_rows(page, all, ["plugin"], &rows)
}
