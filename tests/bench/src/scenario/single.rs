//! One operator with one kind: it starts, converges, grows, answers edits and restarts.

use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pintle_cluster::Object;
use serde_json::Value;

use super::restart;
use crate::luggage::{FIRST_ITEM, Kind, time_to_ready};
use crate::operator::{Operator, Shape, Side};
use crate::results::{Results, median, percentile};
use crate::rows::Row;
use crate::site::Site;
use crate::tracker::{Tracker, condition};
use crate::{Plan, say};

pub const ROWS: [Row; 8] = [
    Row::PluginColdStart,
    Row::PluginWarmStart,
    Row::ConvergeCpu,
    Row::ConvergeTime,
    Row::LargeRss,
    Row::LatencyP99,
    Row::RestartCpu,
    Row::LatencyP99Backlog,
];

/// Progress is told, and etcd's size checked, after so many objects.
const BATCH: usize = 20_000;
/// The stack gives etcd 8 GiB. Past that it would refuse the operator's writes too.
const ETCD_MIB: f64 = 7.0 * 1024.0;
/// Before memory is read.
const REST: Duration = Duration::from_secs(5);

pub struct Session<'a> {
    pub site: &'a Site<'a>,
    pub side: Side,
    pub kind: &'a Kind,
    pub tracker: &'a Tracker,
    pub operator: Operator<'a>,
    pub results: &'a mut Results,
    /// The objects are numbered from 0 up to this.
    pub count: usize,
}

pub async fn run(plan: &Plan, side: Side, results: &mut Results) -> Result<()> {
    say(format_args!("One kind, {side}"));
    let (site, kind) = (Site::start(plan).await?, Kind::plain(plan)?);
    let shape = if side == Side::Pintle { Shape::Host } else { Shape::Peers { kinds_each: 1, elect: false } };
    let operator = Operator::deploy(&site, shape, slice::from_ref(&kind)).await?;
    let tracker = kind.track(&site.admin).await?;
    let mut session =
        Session { site: &site, side, kind: &kind, tracker: &tracker, operator, results, count: 0 };
    session.warm_up().await?;
    site.settle().await?;

    if plan.wants(&[Row::PluginWarmStart, Row::PluginColdStart]) {
        session.start_times().await?;
    }
    if plan.wants(&[Row::ConvergeCpu, Row::ConvergeTime, Row::ConvergeTimeBare]) {
        session.converge().await?;
    }
    if plan.wants(&[Row::LargeRss, Row::LatencyP99, Row::RestartCpu, Row::LatencyP99Backlog]) {
        session.grow().await?;
    }
    if plan.wants(&[Row::LatencyP99]) {
        session.idle_latency().await?;
    }
    if plan.wants(&[Row::RestartCpu]) {
        restart::cost(&mut session).await?;
    }
    if plan.wants(&[Row::LatencyP99Backlog]) {
        restart::latency(&mut session).await?;
    }
    session.operator.check()?;
    kind.verify(&site.admin, session.count).await
}

impl Session<'_> {
    /// Adds objects and waits until all are Ready.
    async fn add(&mut self, more: usize) -> Result<()> {
        let (first, count) = (self.count, self.count + more);
        let work = async {
            self.kind.create_all(&self.site.admin, first..count).await?;
            self.tracker.until_count(count).await
        };
        self.operator.during(work).await?;
        self.count = count;
        Ok(())
    }

    /// Opens the operator's connections and watches, and checks that it refuses what the plugin refuses.
    async fn warm_up(&mut self) -> Result<()> {
        self.add(1).await?;
        let admin = &self.site.admin;
        let is_refused = |object: &Object| {
            let object = object.parse().unwrap_or_default();
            let [ready, stalled] = ["Ready", "Stalled"].map(|type_| condition(&object, type_));
            ready["status"] == "False" && stalled["status"] == "True" && stalled["reason"] == "Overweight"
        };
        let refusals = Tracker::start(admin, self.tracker.store.collection.clone(), is_refused).await?;
        self.operator.during(refusals.until_done(&self.kind.edit(admin, 0, 1000).await?)).await?;
        let child = admin.get(&self.kind.child(self.kind.target(0)?.name())?).await?;
        let child: Value = child.map(|child| child.parse()).transpose()?.unwrap_or_default();
        ensure!(child["data"][FIRST_ITEM] == "3", "the list of an overweight object changed: {child}");
        self.operator.during(time_to_ready(self.tracker, self.kind.edit(admin, 0, 3))).await.map(drop)
    }

    /// The cold start comes last, so that the compile child is in the peak of the process that goes on.
    async fn start_times(&mut self) -> Result<()> {
        for (row, weight_kg) in [(Row::PluginWarmStart, 1), (Row::PluginColdStart, 2)] {
            self.operator.stop().await?;
            let waiting = self.kind.edit(&self.site.admin, 0, weight_kg).await?;
            let is_cold = row == Row::PluginColdStart;
            if is_cold {
                self.operator.lose_cache();
            }
            let start = Instant::now();
            self.operator.start()?;
            let ready = self.tracker.until_done(&waiting);
            let ready = if is_cold {
                self.operator.compiling(ready).await?
            } else {
                self.operator.during(ready).await?
            };
            self.results.add(row, self.side, (ready - start).as_secs_f64() * 1e3);
        }
        Ok(())
    }

    async fn converge(&mut self) -> Result<()> {
        let objects = self.site.plan.converge_objects;
        let (requests, server_cpu) = (self.site.metrics().await?.operator_requests(), self.site.cpu()?);
        let (cpu, start) = (self.operator.cpu()?, Instant::now());
        self.add(objects).await?;
        let seconds = start.elapsed().as_secs_f64();
        let server_cpu = self.site.cpu()? - server_cpu;
        // The echoes of its last writes are part of the work.
        self.operator.until_quiet().await?;
        let cpu = self.operator.cpu()? - cpu;
        let requests = self.site.metrics().await?.operator_requests() - requests;

        let (results, side) = (&mut *self.results, self.side);
        results.add(Row::ConvergeCpu, side, cpu);
        results.add(Row::ConvergeTime, side, seconds);
        results.add_beside(Row::ConvergeTime, side, "objects", objects as f64);
        results.add_beside(Row::ConvergeTime, side, "requests", requests);
        results.add_beside(Row::ConvergeTime, side, "control_plane_cpu_s", server_cpu);
        if side == Side::Pintle {
            results.add(Row::ConvergeTimeBare, side, seconds);
        }
        Ok(())
    }

    async fn grow(&mut self) -> Result<()> {
        let (goal, first, start) = (self.site.plan.large_objects, self.count, Instant::now());
        while self.count < goal {
            let count = self.count;
            ensure!(self.site.etcd_mib()? < ETCD_MIB, "etcd is nearly full; use --objects {count} at most");
            self.add(goal.min((count / BATCH + 1) * BATCH) - count).await?;
            let (cpu, rss, etcd) = (self.operator.cpu()?, self.operator.memory()?.rss, self.site.etcd_mib()?);
            say(format_args!(
                "  {} objects: {cpu:.1} s of CPU, {rss:.0} MiB, etcd {etcd:.0} MiB",
                self.count
            ));
        }
        let seconds = start.elapsed().as_secs_f64();
        tokio::time::sleep(REST).await;

        let (results, side) = (&mut *self.results, self.side);
        results.add_memory(Row::LargeRss, side, &self.operator.memory()?);
        results.add_beside(Row::LargeRss, side, "objects", self.count as f64);
        results.add_beside(Row::LargeRss, side, "cpu_s", self.operator.cpu()?);
        if self.count > first {
            results.add_beside(Row::LargeRss, side, "objects_per_s", (self.count - first) as f64 / seconds);
        }
        Ok(())
    }

    async fn idle_latency(&mut self) -> Result<()> {
        let mut times = Vec::new();
        // More than for a median, so that the 99th percentile is not simply the worst.
        for turn in 0..3 * self.site.plan.samples {
            times.push(self.timed_edit(turn, 10).await?);
        }
        self.add_latency(Row::LatencyP99, &times);
        Ok(())
    }

    /// Each turn edits another object, scattered over all of them, to a weight from `least_kg` up.
    pub async fn timed_edit(&mut self, turn: usize, least_kg: usize) -> Result<f64> {
        const PRIME: usize = 2_654_435_761;
        let (index, weight_kg) = (turn * PRIME % self.count, least_kg + turn / self.count % 20);
        let edit = self.kind.edit(&self.site.admin, index, weight_kg);
        self.operator.during(time_to_ready(self.tracker, edit)).await
    }

    pub fn add_latency(&mut self, row: Row, times: &[f64]) {
        self.results.add(row, self.side, percentile(times, 99));
        self.results.add_beside(row, self.side, "median", median(times));
        self.results.add_beside(row, self.side, "edits", times.len() as f64);
    }
}
