//! Restarts with every object settled.
//!
//! Neither side says when it has checked everything. So while it is down, some ConfigMaps are spoiled: these
//! canaries can be found only by checking each object, and their repairs show how far that has come.

use std::time::Instant;

use anyhow::{Result, ensure};
use pintle_cluster::{Collection, Object, Patch};
use serde_json::json;

use super::single::Session;
use crate::luggage::{FIRST_ITEM, NAMESPACE, config_maps};
use crate::results::WRITES;
use crate::rows::Row;
use crate::tracker::Tracker;

const MOST_CANARIES: usize = 50;
const LABEL: &str = "bench.pintle.dev/canary";
const SPOILED: &str = "spoiled";

/// Stops the operator and spoils ConfigMaps at even steps from the first to the last. Returns how many.
async fn stop_and_spoil(session: &mut Session<'_>, round: &str) -> Result<(Tracker, usize)> {
    session.operator.stop().await?;
    let (admin, kind) = (&session.site.admin, session.kind);
    let canaries = MOST_CANARIES.min(session.count / 10);
    let patch = json!({"metadata": {"labels": {LABEL: round}}, "data": {FIRST_ITEM: SPOILED}});
    for canary in 0..canaries {
        let owner = kind.target(canary * (session.count - 1) / (canaries - 1))?;
        admin.patch(&kind.child(owner.name())?, Patch::Merge, &patch).await?;
    }
    let spoiled = Collection::new(config_maps(), Some(NAMESPACE), &format!("{LABEL}={round}"));
    let repairs = Tracker::start(admin, spoiled, |child: &Object| !child.json.contains(SPOILED)).await?;
    ensure!(repairs.count() == 0, "a canary is whole before the operator has started");
    Ok((repairs, canaries))
}

pub async fn cost(session: &mut Session<'_>) -> Result<()> {
    let (repairs, canaries) = stop_and_spoil(session, "cost").await?;
    let (writes, start) = (session.site.metrics().await?.writes(), Instant::now());
    let operator = &mut session.operator;
    operator.start()?;
    operator.during(repairs.until_count(canaries)).await?;
    let seconds = start.elapsed().as_secs_f64();
    // The last canary need not be the last object.
    operator.until_quiet().await?;
    let (cpu, memory) = (operator.cpu()?, operator.memory()?);
    let writes = session.site.metrics().await?.writes() - writes - canaries as f64;
    ensure!(writes >= 0.0, "the API server did not count the repairs of the canaries as writes");

    let (results, side) = (&mut *session.results, session.side);
    results.add(Row::RestartCpu, side, cpu);
    results.add_beside(Row::RestartCpu, side, WRITES, writes);
    results.add_beside(Row::RestartCpu, side, "wall_s", seconds);
    results.add_beside(Row::RestartCpu, side, "rss_mib", memory.rss);
    results.add_beside(Row::RestartCpu, side, "peak_mib", memory.peak);
    Ok(())
}

/// Edits one object after another, from the second repair to the last. The first may come during the first list.
pub async fn latency(session: &mut Session<'_>) -> Result<()> {
    let (repairs, canaries) = stop_and_spoil(session, "latency").await?;
    let start = Instant::now();
    session.operator.start()?;
    session.operator.during(repairs.until_count(2)).await?;
    let first_edit = start.elapsed().as_secs_f64();
    let mut times = Vec::new();
    while times.is_empty() || repairs.count() < canaries {
        times.push(session.timed_edit(times.len() + 1, 30).await?);
    }
    session.add_latency(Row::LatencyP99Backlog, &times);
    session.results.add_beside(Row::LatencyP99Backlog, session.side, "first_edit_s", first_edit);
    Ok(())
}
