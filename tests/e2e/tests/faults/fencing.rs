//! A replica writes only while it holds its lease, and holds it while it is well.

use std::time::{Duration, Instant};

use pintle_e2e::proxy::{Exchange, Fault, Proxy};
use pintle_e2e::{Build, object, probe, settle};
use pintle_stack::Signal;
use serde_json::{Value, json};

use crate::judge::{assert_fenced, judge};
use crate::support::{Bench, Replica, apply, checkpoint, empty_cluster, grants, is_renewal, until};

/// An object that writes a child several times a second.
fn restless() -> Value {
    let steps = json!([{"do": "now", "id": "now"}, apply("clock", json!({"now": "${now}"})), {"do": "outcome", "delayMs": 200}]);
    probe("restless", steps)
}

fn writes_child(request: &Exchange) -> bool {
    request.is_write() && request.is_about("configmaps")
}

#[tokio::test]
async fn a_replica_that_cannot_renew_stops_writing_before_another_starts() {
    let bench = Bench::start().await;
    let (first, second) = (&bench.replica, Replica::start(&bench, "second"));
    bench.make_ready(&restless()).await;
    let blocked = first.proxy.always(Fault::Hold, |request| request.is_about("leases"));
    until("the second replica write", || !second.proxy.log(writes_child).is_empty()).await;
    assert!(first.proxy.log(writes_child).pop().unwrap().at < second.proxy.log(writes_child)[0].at);

    let old_name = first.name();
    drop(blocked);
    until("the first replica join anew", || first.name() != old_name).await;
    settle().await;
    assert_fenced([&first.proxy, &second.proxy]);
}

#[tokio::test]
async fn without_the_fence_the_same_replica_is_caught_writing() {
    let cluster = empty_cluster().await;
    let proxy = Proxy::start(&cluster, "unfenced");
    let mut options = proxy.host_options();
    options.env.push(("PINTLE_TEST_OPEN_FENCE".into(), "1".into()));
    let _host = cluster.start_host(options).unwrap();
    cluster.install(&Build::of("probe"), grants()).await;
    cluster.make_ready(&restless()).await;
    assert_fenced([&proxy]);
    let _blocked = proxy.always(Fault::Hold, |request| request.is_about("leases"));
    until("a violation", || !judge([&proxy]).violations.is_empty()).await;
}

#[tokio::test]
async fn a_run_that_was_paused_past_its_lease_writes_nothing() {
    let bench = Bench::start().await;
    let (first, second) = (&bench.replica, Replica::start(&bench, "second"));
    bench.make_ready(&restless()).await;
    let stopped = first.stop_at("middle");
    bench.apply(&probe("a", json!([checkpoint("middle"), apply("stale", json!({}))]))).await;
    stopped.until_hits(1).await;
    first.host.signal(Signal::STOP);
    let pause = tokio::time::sleep(Duration::from_secs(20));
    settle().await;
    // Its answer waits in the socket, so the run goes on the moment that the process does.
    drop(stopped);
    bench.make_ready(&probe("a", json!([apply("fresh", json!({}))]))).await;
    pause.await;

    let (old_name, resumed) = (first.name(), Instant::now());
    first.host.signal(Signal::CONT);
    until("the first replica join anew", || first.name() != old_name).await;
    settle().await;
    assert_eq!(
        first
            .proxy
            .log(|request| request.at > resumed && request.is_write() && request.plugin.is_some())
            .len(),
        0
    );
    bench.until_children(&["clock", "fresh"]).await;
    assert_fenced([&first.proxy, &second.proxy]);
}

#[tokio::test]
async fn the_lease_is_renewed_while_many_guests_spin() {
    let bench = Bench::start().await;
    let plugin = object("pintle.dev/v1alpha1", "Plugin", "probe", json!({}));
    bench
        .patch(&plugin, json!({"spec": {"limits": {"concurrency": 48, "cpu": "1m", "timeout": "14s"}}}))
        .await;
    bench.until_ready(&plugin).await;
    let (start, script) = (Instant::now(), json!([checkpoint("${object/metadata/name}"), {"do": "spin"}]));
    let spinners: Vec<_> = (0..48).map(|index| probe(&format!("spinner-{index}"), script.clone())).collect();
    bench.apply_all(spinners.clone()).await;
    for spinner in &spinners {
        let stored = bench.until_condition(spinner, "Reconciling").await;
        assert!(stored["status"].to_string().contains("14s"), "{}", stored["status"]);
    }

    let proxy = &bench.replica.proxy;
    assert!(proxy.log(|request| request.path.contains("/configmaps/spinner-")).len() >= 48);
    assert!(proxy.log(|request| request.at > start && is_renewal(request) && request.succeeded()).len() >= 3);
    assert_eq!(bench.replica.said("holding the lease"), 1, "the lease lapsed");
}
