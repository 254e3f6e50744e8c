//! The API server's own ceiling: a client that watches nothing and sends only the necessary writes.

use std::slice;
use std::time::Instant;

use anyhow::Result;
use futures::channel::mpsc;
use futures::{SinkExt, StreamExt, TryStreamExt, stream};
use pintle_cluster::{Client, Object, Patch, Target};
use serde_json::{Value, json};

use crate::luggage::{CONCURRENCY, Kind, NAMESPACE, packing_list, ready_status};
use crate::operator::Side;
use crate::results::Results;
use crate::rows::Row;
use crate::site::{Site, connect};
use crate::{Plan, peer, say};

const MOST_STATUS_WRITES: usize = 1000;

pub async fn run(plan: &Plan, results: &mut Results) -> Result<()> {
    say("A bare client");
    let (site, kind) = (Site::start(plan).await?, Kind::plain(plan)?);
    let client = connect(&peer::deploy(&site, "bare", slice::from_ref(&kind)).await?).await?;
    let tracker = kind.track(&site.admin).await?;
    make_ready(&client, &kind, &kind.create(&site.admin, 0).await?).await?;
    site.settle().await?;

    let writes = plan.converge_objects.min(MOST_STATUS_WRITES);
    let count = 1 + if plan.wants(&[Row::ConvergeTimeBare]) { plan.converge_objects } else { writes };
    // The queue lets creation run ahead, as it does of an operator.
    let (queue, created) = mpsc::unbounded();
    let (server_cpu, start) = (site.cpu()?, Instant::now());
    tokio::try_join!(
        kind.creations(&site.admin, 1..count).forward(queue.sink_err_into()),
        created
            .map(Ok)
            .try_for_each_concurrent(CONCURRENCY, async |new| make_ready(&client, &kind, &new).await),
        tracker.until_count(count),
    )?;
    results.add(Row::ConvergeTimeBare, Side::Peer, start.elapsed().as_secs_f64());
    results.add_beside(Row::ConvergeTimeBare, Side::Peer, "control_plane_cpu_s", site.cpu()? - server_cpu);
    kind.verify(&site.admin, count).await?;

    // The harness's watch would add to the cost of a write.
    drop(tracker);
    let server_cpu = site.cpu()?;
    let patch = json!({"status": {"itemCount": 0}});
    let write = async |index| {
        client.patch_status(&kind.target(index)?, Patch::Merge, &patch).await?;
        anyhow::Ok(())
    };
    stream::iter(0..writes).map(Ok).try_for_each_concurrent(CONCURRENCY, write).await?;
    results.add(Row::SandboxCpu, Side::Peer, (site.cpu()? - server_cpu) * 1e6 / writes as f64);
    Ok(())
}

/// A plain create and a merge patch, the cheapest verbs for the two writes.
async fn make_ready(client: &Client, kind: &Kind, object: &Object) -> Result<()> {
    let (name, object): (_, Value) = (&object.meta().name, object.parse()?);
    let (child, mut list) = (kind.child(name)?, packing_list(&object));
    list["metadata"]["name"] = child.name().into();
    client.create(&child, &list).await?;
    let mut status = ready_status(&object);
    status["conditions"][0]["lastTransitionTime"] = object["metadata"]["creationTimestamp"].clone();
    let target = Target::new(kind.resource.clone(), Some(NAMESPACE), name)?;
    client.patch_status(&target, Patch::Merge, &json!({"status": status})).await?;
    Ok(())
}
