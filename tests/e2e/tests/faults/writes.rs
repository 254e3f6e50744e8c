//! Writes whose answers or events are late or lost, and objects that change under a run.

use std::time::Duration;

use pintle_api::names;
use pintle_e2e::proxy::{Exchange, Fault};
use pintle_e2e::{Build, config_map, probe, settle};
use serde_json::{Value, json};

use crate::support::{Bench, Replica, apply, checkpoint, result, step, until};

fn list(selector: &str) -> Value {
    json!({"do": "kube.list", "id": "found", "apiVersion": "v1", "kind": "ConfigMap", "selector": selector})
}

fn writes_status(request: &Exchange) -> bool {
    request.is_about("probes") && request.is_about("status")
}

#[tokio::test]
async fn a_run_sees_its_own_writes_however_late_the_watch_is() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    proxy.delay_watches(Duration::from_secs(2));

    let child = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "made-", "labels": {"by": "maker"}}});
    let maker = json!([
        list("by=maker"),
        {"do": "kube.create-once", "object": child, "ifEmpty": "found"},
        {"do": "kube.retain", "apiVersion": "v1", "kind": "ConfigMap", "name": "${found/0/metadata/name}", "unlessEmpty": "found"},
        {"do": "outcome", "delayMs": 100},
    ]);
    let labelled = |value| {
        let mut step = apply("brief", json!({"value": value}));
        step["object"]["metadata"]["labels"] = json!({"by": "juggler"});
        step
    };
    let (get, delete) = (step("kube.get", "brief"), step("kube.delete", "brief"));
    let round = |value| {
        [labelled(value), get.clone(), list("by=juggler"), delete.clone(), get.clone(), list("by=juggler")]
    };
    // The last get comes when the events of the first round have arrived, and those of the second have not.
    let pause = |ms| [json!({"do": "sleep", "ms": ms})];
    let juggler =
        [&round("1")[..], &pause(1000), &round("2"), &pause(1400), std::slice::from_ref(&get)].concat();
    let (maker, juggler) = (probe("maker", maker), probe("juggler", juggler.into()));
    bench.apply_all([maker.clone(), juggler.clone()]).await;

    let stored = bench.until_ready(&juggler).await;
    bench.annotate(&juggler, names::PAUSED, "true").await;
    for (first, value) in [(0, "1"), (7, "2")] {
        assert_eq!(result(&stored, first + 1)["data"]["value"], value);
        assert_eq!(result(&stored, first + 2)[0]["data"]["value"], value);
        assert_eq!((result(&stored, first + 4), result(&stored, first + 5)), (&Value::Null, &json!([])));
    }
    assert_eq!(result(&stored, 14), &Value::Null);

    let stored = bench.until(&maker, "a run find the child", |stored| result(stored, 0)[0].is_object()).await;
    assert_eq!(
        bench.list("v1", "ConfigMap", "by=maker").await[0]["metadata"]["uid"],
        stored["status"]["inventory"][0]["uid"]
    );
    let is_made = |request: &Exchange| {
        request.method == "POST" && request.json()["metadata"]["labels"]["by"] == "maker"
    };
    assert_eq!(proxy.log(is_made).len(), 1);
    assert_eq!(proxy.log(|request| request.status == Some(409) && request.plugin.is_some()).len(), 0);
}

#[tokio::test]
async fn a_run_neither_revives_its_deleted_object_nor_writes_to_its_successor() {
    let bench = Bench::with(&Build::of("probe").with(json!({"cleanup": true}))).await;
    let proxy = &bench.replica.proxy;
    let marked = |name, mark| probe(name, json!([{"do": "outcome", "status": {"mark": mark}}]));
    // The first patch adds the finalizer, and the second is the status.
    for (name, in_status, recreated) in
        [("a", false, false), ("b", true, false), ("c", false, true), ("d", true, true)]
    {
        let is_it = move |request: &Exchange| {
            request.is_write() && request.is_about(name) && writes_status(request) == in_status
        };
        let held = proxy.once(Fault::Hold, is_it);
        let object = marked(name, "predecessor");
        bench.apply(&object).await;
        held.until_hits(1).await;
        bench.delete(&object).await;
        if in_status {
            bench.patch(&object, json!({"metadata": {"finalizers": null}})).await;
        }
        assert_eq!(bench.get(&object).await, None);
        if recreated {
            bench.apply(&marked(name, "successor")).await;
        }
        drop(held);

        until("the late write's answer", || proxy.log(is_it)[0].status.is_some()).await;
        assert!(!proxy.log(is_it)[0].succeeded(), "{name}");
        if recreated {
            assert_eq!(bench.until_ready(&object).await["status"]["mark"], "successor");
        }
    }
    settle().await;
    assert_eq!(bench.list("test.pintle.dev/v1", "Probe", "").await.len(), 2);
    let stored = proxy.log(|request| writes_status(request) && request.succeeded());
    assert!(stored.iter().all(|write| write.json()[1]["value"]["mark"] == "successor"));
}

#[tokio::test]
async fn a_lost_answer_leaves_no_duplicate_and_no_stray() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    let creates = |request: &Exchange| request.is_write() && request.is_about("configmaps");

    let generated = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "made-"}});
    let lost = proxy.once(Fault::DropAnswer, creates);
    bench.make_ready(&probe("a", json!([{"do": "kube.create-once", "object": generated}]))).await;
    assert_eq!((lost.hits(), bench.list("v1", "ConfigMap", names::PLUGIN).await.len()), (1, 1));

    // The spec changes before the retry. In the second round, no status can be stored until then either.
    for (first, second, no_status) in [("one", "two", false), ("three", "four", true)] {
        // A create has the name in its body, and any other write in its path.
        let writes_first = move |request: &Exchange| {
            creates(request) && (request.is_about(first) || request.json()["metadata"]["name"] == first)
        };
        let held = proxy.once(Fault::HoldAnswer, writes_first);
        let blocked = no_status.then(|| proxy.once(Fault::Drop, writes_status));
        bench.apply(&probe("a", json!([apply(first, json!({}))]))).await;
        held.until_hits(1).await;
        let edited = probe("a", json!([apply(second, json!({}))]));
        bench.apply(&edited).await;
        settle().await;
        proxy.cut();
        bench.until_ready(&edited).await;
        bench.until_children(&[second]).await;
        assert!(blocked.is_none_or(|blocked| blocked.hits() == 1));
        assert!(proxy.log(writes_first).iter().all(Exchange::succeeded));
    }
}

#[tokio::test]
async fn an_edit_between_a_read_and_the_status_write_is_not_lost() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    // The answer to the status write then brings the edit before the watch does.
    proxy.delay_watches(Duration::from_secs(2));
    let object = probe(
        "a",
        json!([apply(
            "child",
            json!({"value": "${object/spec/value}", "team": "${object/metadata/labels/team}"})
        )]),
    );
    let mut first = object.clone();
    (first["spec"]["value"], first["metadata"]["labels"]) = ("1".into(), json!({"team": "red"}));

    let held = proxy.once(Fault::Hold, writes_status);
    bench.apply(&first).await;
    held.until_hits(1).await;
    bench.patch(&object, json!({"spec": {"value": "2"}})).await;
    let next = proxy.once(Fault::Hold, writes_status);
    drop(held);
    next.until_hits(1).await;
    // A label does not move the generation.
    bench.patch(&object, json!({"metadata": {"labels": {"team": "blue"}}})).await;
    drop(next);

    let wanted = json!({"value": "2", "team": "blue"});
    bench.until(&config_map("child", json!({})), "both edits", |child| child["data"] == wanted).await;
    assert_eq!(bench.until_ready(&object).await["status"]["observedGeneration"], 2);
}

#[tokio::test]
async fn what_a_crashed_run_did_is_undone_if_the_spec_has_changed_back() {
    let bench = Bench::start().await;
    let before = probe("a", json!([apply("kept", json!({"a": "1"}))]));
    bench.make_ready(&before).await;
    let stopped = bench.replica.stop_at("last");
    let steps =
        json!([apply("kept", json!({"a": "1", "b": "2"})), apply("stray", json!({})), checkpoint("last")]);
    bench.apply(&probe("a", steps)).await;
    stopped.until_hits(1).await;
    bench.replica.host.kill();
    bench.apply(&before).await;

    // Neither a lost answer about the plugin's past nor a failed search may end the recovery.
    let heir = Replica::start(&bench, "heir");
    let lost = heir.proxy.once(Fault::DropAnswer, |request| request.method == "PUT");
    let failed = heir.proxy.once(Fault::Drop, |request| request.is_about("configmaps"));
    bench.until_ready(&before).await;
    assert_eq!((lost.hits(), failed.hits()), (1, 1));
    bench.until_children(&["kept"]).await;
    assert_eq!(bench.get(&config_map("kept", json!({}))).await.unwrap()["data"], json!({"a": "1"}));
}
