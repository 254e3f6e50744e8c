//! How long luggage takes to turn Ready while another plugin in the same host misbehaves.

use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use pintle_api::names;
use pintle_cluster::{Collection, Patch, Resource, Target};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::luggage::{CONCURRENCY, Kind, NAMESPACE, time_to_ready};
use crate::operator::{Operator, Shape, Side};
use crate::results::{Results, median, percentile};
use crate::rows::Row;
use crate::site::Site;
use crate::tracker::{PATIENCE, Tracker, condition, is_ready};
use crate::{Plan, say};

pub const ROWS: [Row; 3] = [Row::FairnessSpin, Row::FairnessAllocate, Row::FairnessFlood];

/// Between two objects, so that the samples cover several seconds of the mischief.
const PAUSE: Duration = Duration::from_millis(30);
const PROBES: &str = "test.pintle.dev/v1";

/// The probe's steps. None of them lets up while the row is measured.
fn mischief(row: Row) -> Value {
    let again = json!({"do": "outcome", "delayMs": 1});
    // Every read reaches the API server, since the probe may not watch.
    let read = json!({"do": "kube.get", "apiVersion": "v1", "kind": "ConfigMap", "name": "absent-${i}"});
    match row {
        Row::FairnessSpin => json!([{"do": "spin"}]),
        // Under the limit of 64 MiB, because a plugin that hits a limit is backed off.
        Row::FairnessAllocate => json!([{"do": "allocate", "mib": 48}, again]),
        _ => json!([{"do": "repeat", "times": 5000, "steps": [read]}, again]),
    }
}

pub async fn run(plan: &Plan, results: &mut Results) -> Result<()> {
    say("Fairness");
    let (site, kind) = (Site::start(plan).await?, Kind::plain(plan)?);
    let mut host = Operator::deploy(&site, Shape::Host, slice::from_ref(&kind)).await?;
    let grants = json!({"kubernetes": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]});
    site.install(&plan.plugin("probe")?, grants).await?;
    let probes = add_probes(&site).await?;
    host.during(probes.until_count(plan.probes)).await?;
    let plugins = Resource::new(names::API_VERSION, "Plugin", "plugins", false);
    let plugin = Target::new(plugins.clone(), None, "probe")?;
    let plugins = Tracker::start(&site.admin, Collection::new(plugins, None, ""), is_ready).await?;
    let tracker = kind.track(&site.admin).await?;
    time_to_ready(&tracker, kind.create(&site.admin, 0)).await?;
    site.settle().await?;

    let one_at_a_time = async || {
        let mut times = Vec::new();
        for _ in 0..plan.samples {
            sleep(PAUSE).await;
            times.push(time_to_ready(&tracker, kind.create(&site.admin, tracker.count())).await?);
        }
        Ok(times)
    };
    let alone = host.during(one_at_a_time()).await?;
    for row in ROWS.into_iter().filter(|&row| plan.wants(&[row])) {
        let script = json!({"spec": {"config": {"steps": mischief(row), "results": false}}});
        host.during(plugins.until_done(&site.admin.patch(&plugin, Patch::Merge, &script).await?)).await?;
        expect_mischief(row, &site, &host).await?;

        let (reads, cpu, start) = (site.metrics().await?.config_map_reads(), host.cpu()?, Instant::now());
        let times = host.during(one_at_a_time()).await?;
        let (cpu, seconds) = (host.cpu()? - cpu, start.elapsed().as_secs_f64());
        let reads = site.metrics().await?.config_map_reads() - reads;
        expect_mischief(row, &site, &host).await?;
        for probe in probes.store.objects() {
            let probe = probe.parse()?;
            ensure!(
                condition(&probe, "Ready")["reason"] != "BadScript",
                "the probe's script is wrong: {probe}"
            );
        }

        for (side, times) in [(Side::Pintle, &times), (Side::Peer, &alone)] {
            results.add(row, side, median(times));
            results.add_beside(row, side, "p99", percentile(times, 99));
        }
        results.add_beside(row, Side::Pintle, "busy_cores", cpu / seconds);
        results.add_beside(row, Side::Pintle, "reads_per_s", reads / seconds);
    }
    kind.verify(&site.admin, tracker.count()).await
}

/// With no script of their own, they follow the Plugin's.
async fn add_probes(site: &Site<'_>) -> Result<Tracker> {
    let probes = Resource::new(PROBES, "Probe", "probes", true);
    let create = async |index| {
        let target = Target::new(probes.clone(), Some(NAMESPACE), &format!("probe-{index}"))?;
        let probe =
            json!({"apiVersion": PROBES, "kind": "Probe", "metadata": {"name": target.name()}, "spec": {}});
        site.admin.create(&target, &probe).await?;
        anyhow::Ok(())
    };
    stream::iter(0..site.plan.probes).map(Ok).try_for_each_concurrent(CONCURRENCY, create).await?;
    Tracker::start(&site.admin, Collection::new(probes, None, ""), is_ready).await
}

/// Waits for far more CPU time or reads than a host at rest would use, to be sure that the probe is at work.
async fn expect_mischief(row: Row, site: &Site<'_>, host: &Operator<'_>) -> Result<()> {
    let is_flood = row == Row::FairnessFlood;
    let used = async || if is_flood { Ok(site.metrics().await?.config_map_reads()) } else { host.cpu() };
    let (enough, start) = (used().await? + if is_flood { 100.0 } else { 0.5 }, Instant::now());
    while used().await? < enough {
        ensure!(
            start.elapsed() < PATIENCE / 5,
            "the probe is not at work, so {} would prove nothing",
            row.name()
        );
        sleep(Duration::from_millis(600)).await;
    }
    Ok(())
}
