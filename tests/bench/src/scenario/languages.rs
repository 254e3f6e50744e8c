//! What the luggage plugin costs in each language.

use std::slice;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::json;

use super::fleet::{expect_separate_code, populate};
use super::sandbox;
use crate::luggage::Kind;
use crate::operator::{Operator, Shape, Side};
use crate::results::Results;
use crate::rows::Row;
use crate::site::Site;
use crate::{Plan, say};

const PLUGINS: [&str; 4] = ["luggage", "luggage-go", "luggage-python", "luggage-js"];
pub const MEMORY_ROWS: [Row; 4] = [Row::RustAddedRss, Row::GoAddedRss, Row::PythonAddedRss, Row::JsAddedRss];
const TIMED_ROWS: [[Row; 3]; 4] = [
    [Row::RustRunCpu, Row::RustColdLoad, Row::RustWarmLoad],
    [Row::GoRunCpu, Row::GoColdLoad, Row::GoWarmLoad],
    [Row::PythonRunCpu, Row::PythonColdLoad, Row::PythonWarmLoad],
    [Row::JsRunCpu, Row::JsColdLoad, Row::JsWarmLoad],
];
const ADDED_PLUGINS: usize = 5;

/// RSS in MiB, just after the objects have turned Ready and after the quiet time.
struct Rss {
    busy: f64,
    rested: f64,
}

pub async fn run(plan: &Plan, results: &mut Results) -> Result<()> {
    for (plugin, rows) in PLUGINS.into_iter().zip(TIMED_ROWS) {
        if plan.sides.contains(&Side::Pintle) && plan.wants(&rows) {
            say(format_args!("The sandbox alone, with {plugin}"));
            let costs = sandbox::measure(plan, &Kind::of(plan, plugin)?).await?;
            for (row, value) in
                rows.into_iter().zip([costs.run_cpu_us, costs.cold_load_ms, costs.warm_load_ms])
            {
                results.add(row, Side::Pintle, value);
            }
        }
    }
    if !plan.wants(&MEMORY_ROWS) {
        return Ok(());
    }
    say("Memory for each added plugin");
    let mut jobs = Vec::new();
    if plan.sides.contains(&Side::Pintle) {
        let wanted = PLUGINS.into_iter().zip(MEMORY_ROWS.chunks(1)).filter(|(_, rows)| plan.wants(rows));
        jobs.extend(wanted.map(|(plugin, rows)| (Side::Pintle, plugin, rows)));
    }
    if plan.sides.contains(&Side::Peer) {
        jobs.push((Side::Peer, PLUGINS[0], &MEMORY_ROWS[..]));
    }
    // Nothing here is timed, so they share their quiet times.
    let measured = try_join_all(jobs.iter().map(|&(side, plugin, _)| added(plan, side, plugin))).await?;
    for ((side, _, rows), rss) in jobs.into_iter().zip(measured) {
        for &row in rows {
            results.add(row, side, rss.rested);
            results.add_beside(row, side, "busy", rss.busy);
        }
    }
    Ok(())
}

/// One more operator is a whole process for the peer, and the host's growth for Pintle.
async fn added(plan: &Plan, side: Side, plugin: &str) -> Result<Rss> {
    let (site, plain) = (Site::start(plan).await?, Kind::of(plan, plugin)?);
    let kinds = (0..=ADDED_PLUGINS).map(|number| plain.numbered(number)).collect::<Result<Vec<_>>>()?;
    let (first, others) = (slice::from_ref(&kinds[0]), &kinds[1..]);
    let shape = if side == Side::Pintle { Shape::Host } else { Shape::Peers { kinds_each: 1, elect: true } };
    let mut operator = Operator::deploy(&site, shape, first).await?;
    let one = work_and_rest(&site, &mut operator, first).await?;
    if side == Side::Peer {
        return Ok(one);
    }
    for kind in others {
        operator.during(site.install(&kind.plugin, json!({}))).await?;
    }
    let all = work_and_rest(&site, &mut operator, others).await?;
    expect_separate_code(&operator, kinds.len())?;
    let each = |rss: f64| (rss - one.rested) / ADDED_PLUGINS as f64;
    Ok(Rss { busy: each(all.busy), rested: each(all.rested) })
}

async fn work_and_rest(site: &Site<'_>, operator: &mut Operator<'_>, kinds: &[Kind]) -> Result<Rss> {
    operator.during(populate(site, kinds)).await?;
    let busy = operator.memory()?.rss;
    tokio::time::sleep(site.plan.quiet_time).await;
    operator.check()?;
    Ok(Rss { busy, rested: operator.memory()?.rss })
}
