//! How replicas share the plugins.

use std::time::{Duration, Instant};

use futures::future::join_all;
use pintle_e2e::proxy::{Exchange, Fault, Proxy};
use pintle_e2e::{Cluster, settle};
use pintle_stack::Signal;
use serde_json::{Value, json};

use crate::judge::assert_fenced;
use crate::support::{
    Replica, assignments, checkpoint, empty_cluster, grants, is_renewal, numbered, object_of, until,
};

async fn install(cluster: &Cluster, plugins: std::ops::Range<usize>) {
    join_all(plugins.map(async |index| cluster.install(&numbered(index), grants()).await)).await;
}

/// Returns once each of these plugins has made a new object ready.
async fn all_work(cluster: &Cluster, plugins: std::ops::Range<usize>, name: &str) {
    let work = async |index| cluster.make_ready(&object_of(index, name, json!({"steps": []}))).await;
    join_all(plugins.map(work)).await;
}

#[tokio::test]
async fn replicas_divide_the_plugins_and_rebalance_when_one_joins() {
    let cluster = empty_cluster().await;
    let (first, second) = (Replica::start(&cluster, "first"), Replica::start(&cluster, "second"));
    install(&cluster, 0..6).await;
    first.until_share(&cluster, 3).await;
    second.until_share(&cluster, 3).await;
    all_work(&cluster, 0..6, "before").await;

    let third = Replica::start(&cluster, "third");
    let replicas = [&first, &second, &third];
    for replica in replicas {
        replica.until_share(&cluster, 2).await;
    }
    all_work(&cluster, 0..6, "after").await;
    let rows: Vec<Value> = serde_json::from_str(&cluster.pintle(&["list", "-o", "json"]).await.ok()).unwrap();
    let table = cluster.pintle(&["list"]).await.ok();
    for replica in replicas {
        let (share, name) = (replica.until_share(&cluster, 2).await, replica.name().unwrap());
        let listed: Vec<_> =
            rows.iter().filter(|row| row["replica"] == name).map(|row| &row["name"]).collect();
        assert_eq!((json!(listed), table.matches(&name).count()), (json!(share), 2));
        let mut worked_as: Vec<_> = replica
            .proxy
            .log(|request| request.is_about("after"))
            .into_iter()
            .flat_map(|request| request.plugin)
            .collect();
        worked_as.sort();
        worked_as.dedup();
        assert_eq!(worked_as, share);
    }
    assert_fenced(replicas.map(|replica| &replica.proxy));
}

#[tokio::test]
async fn a_replica_hands_over_on_sigterm_and_is_replaced_after_a_crash() {
    let cluster = empty_cluster().await;
    let (first, second) = (Replica::start(&cluster, "first"), Replica::start(&cluster, "second"));
    install(&cluster, 0..4).await;
    first.until_share(&cluster, 2).await;
    all_work(&cluster, 0..4, "before").await;

    let asked = Instant::now();
    assert!(first.host.terminate().await.unwrap().success());
    // It left nothing to expire.
    assert_eq!(first.share(&cluster).await, [""; 0]);
    let leases = cluster.list("coordination.k8s.io/v1", "Lease", "").await;
    assert!(leases.iter().all(|lease| lease["spec"]["holderIdentity"] != first.name().unwrap()));
    all_work(&cluster, 0..4, "handed-over").await;
    println!("every plugin worked {:.2?} after SIGTERM", asked.elapsed());
    assert_eq!(second.said("a replica stopped renewing its lease"), 0);

    let third = Replica::start(&cluster, "third");
    third.until_share(&cluster, 2).await;
    // Just after a renewal, which is the worst moment.
    let renewals = || third.proxy.log(|request| is_renewal(request) && request.succeeded()).len();
    let before = renewals();
    until("a renewal", || renewals() > before).await;
    let crashed = Instant::now();
    third.host.kill();
    all_work(&cluster, 0..4, "taken-over").await;
    println!("every plugin worked {:.2?} after a crash", crashed.elapsed());
    let taken =
        second.proxy.log(|request| request.method == "PUT" && request.succeeded() && request.at > crashed);
    assert!(taken[0].at - crashed < Duration::from_secs(20));
    assert_fenced([&first.proxy, &second.proxy, &third.proxy]);
}

#[tokio::test]
async fn a_replica_that_is_slow_to_leave_is_given_nothing_back() {
    let cluster = empty_cluster().await;
    let (first, second) = (Replica::start(&cluster, "first"), Replica::start(&cluster, "second"));
    install(&cluster, 0..4).await;
    let share = first.until_share(&cluster, 2).await;
    let stopped = first.stop_at("never");
    cluster
        .apply(&object_of(share[0][1..].parse().unwrap(), "slow", json!({"steps": [checkpoint("never")]})))
        .await;
    stopped.until_hits(1).await;
    all_work(&cluster, 0..4, "before").await;

    let (started, asked) = (second.said("started"), Instant::now());
    first.host.signal(Signal::TERM);
    second.until_share(&cluster, 4).await;
    all_work(&cluster, 0..4, "after").await;
    settle().await;
    assert_eq!(second.said("started") - started, 2);
    for write in second.proxy.log(|request| request.method == "PUT" && request.at > asked) {
        assert_ne!(assignments(&write.json()).remove(&share[1]), first.name());
    }
    assert_fenced([&first.proxy, &second.proxy]);
}

#[tokio::test]
async fn a_replica_has_one_lease_however_many_plugins_it_runs() {
    let cluster = empty_cluster().await;
    let proxy = Proxy::start(&cluster, "only");
    let lost = proxy.once(Fault::DropAnswer, is_renewal);
    let replica = Replica { host: cluster.start_host(proxy.host_options()).unwrap(), proxy };
    for plugins in [0..1, 1..8] {
        install(&cluster, plugins).await;
        let start = Instant::now();
        let traffic = || replica.proxy.log(|request| request.at > start && request.is_about("leases"));
        until("two requests about Leases", || traffic().len() >= 2).await;
        let [earlier, later, ..]: &[Exchange] = &traffic()[..] else { unreachable!() };
        assert!(is_renewal(earlier) && is_renewal(later) && later.at - earlier.at > Duration::from_secs(1));
        let mut leases = cluster.list("coordination.k8s.io/v1", "Lease", "").await;
        leases.retain(|lease| lease["metadata"]["namespace"] == "pintle-system");
        assert_eq!(leases.len(), 2, "its own and the assignments");
    }
    assert_eq!((lost.hits(), replica.said("lost the lease")), (1, 0));
}
