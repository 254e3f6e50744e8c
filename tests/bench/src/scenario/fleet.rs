//! Many kinds with few objects: one host, a process for each kind, and one process for all.
//!
//! The three are set up in turn, each on its own site, and then share one quiet time. Nothing here is timed.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::luggage::Kind;
use crate::operator::{Operator, Shape, Side};
use crate::results::Results;
use crate::rows::Row;
use crate::site::Site;
use crate::{Plan, say};

pub const ROWS: [Row; 3] = [Row::FleetRss, Row::FleetOneProcessRss, Row::IdleRequests];

struct Fleet {
    name: &'static str,
    side: Side,
    shape: Shape,
    rows: &'static [Row],
}

pub async fn run(plan: &Plan, results: &mut Results) -> Result<()> {
    let peers = |name, kinds_each, rows| Fleet {
        name,
        side: Side::Peer,
        shape: Shape::Peers { kinds_each, elect: true },
        rows,
    };
    let mut fleets = vec![
        Fleet { name: "one host", side: Side::Pintle, shape: Shape::Host, rows: &ROWS },
        peers("a process for each", 1, &[Row::FleetRss, Row::IdleRequests]),
        peers("one process for all", plan.kinds, &[Row::FleetOneProcessRss]),
    ];
    fleets.retain(|fleet| plan.sides.contains(&fleet.side) && plan.wants(fleet.rows));
    fleets.sort_by_key(|fleet| fleet.side != plan.sides[0]);
    let plain = Kind::plain(plan)?;
    let kinds = (0..plan.kinds).map(|number| plain.numbered(number)).collect::<Result<Vec<_>>>()?;

    say(format_args!("{} kinds", kinds.len()));
    let sites = futures::future::try_join_all(fleets.iter().map(|_| Site::start(plan))).await?;
    let mut operators = Vec::new();
    for (fleet, site) in fleets.iter().zip(&sites) {
        say(format_args!("  {}", fleet.name));
        let mut operator = Operator::deploy(site, fleet.shape, &kinds).await?;
        operator.during(populate(site, &kinds)).await?;
        if fleet.side == Side::Pintle {
            expect_separate_code(&operator, kinds.len())?;
        }
        operators.push(operator);
    }

    say(format_args!("  {:?} of quiet", plan.quiet_time));
    let mut before = Vec::new();
    for site in &sites {
        before.push((site.metrics().await?.operator_requests(), Instant::now()));
    }
    tokio::time::sleep(plan.quiet_time).await;
    for (index, (fleet, operator)) in fleets.iter().zip(&mut operators).enumerate() {
        operator.check()?;
        let (memory, (earlier, start)) = (operator.memory()?, before[index]);
        let requests = sites[index].metrics().await?.operator_requests() - earlier;
        ensure!(requests > 0.0, "the API server counted no request of {}, not even for a Lease", fleet.name);
        for &row in fleet.rows {
            match row {
                Row::IdleRequests => {
                    results.add(row, fleet.side, requests * 60.0 / start.elapsed().as_secs_f64())
                }
                _ => results.add_memory(row, fleet.side, &memory),
            }
        }
    }
    Ok(())
}

pub async fn populate(site: &Site<'_>, kinds: &[Kind]) -> Result<()> {
    let count = site.plan.objects_per_kind;
    // One kind after another, so that each list of ConfigMaps is checked while it is short.
    for kind in kinds {
        let tracker = kind.track(&site.admin).await?;
        kind.create_all(&site.admin, 0..count).await?;
        tracker.until_count(count).await?;
        kind.verify(&site.admin, count).await?;
    }
    Ok(())
}

pub fn expect_separate_code(host: &Operator<'_>, kinds: usize) -> Result<()> {
    let (maps, cache) = (host.pids()[0].read("maps")?, host.cache_dir().canonicalize()?);
    let cache = cache.to_string_lossy();
    let files: HashSet<_> = maps.lines().filter_map(|line| Some(line.split_once(&*cache)?.1)).collect();
    ensure!(files.len() >= kinds, "the host runs {kinds} plugins from {} compiled files", files.len());
    Ok(())
}
