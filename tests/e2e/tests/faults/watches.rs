//! Watches that die, expire, are refused, or have outlived their use.

use pintle_e2e::proxy::{Exchange, Fault};
use pintle_e2e::{Build, config_map, object, probe, settle};
use serde_json::{Value, json};

use crate::support::{Bench, apply, result, step, until};

fn is_plugins_watch(request: &Exchange) -> bool {
    request.is_watch() && request.plugin.is_some()
}

fn lists(request: &Exchange) -> bool {
    request.parameter("limit").is_some() && request.plugin.is_some()
}

fn input(value: &str) -> Value {
    config_map("input", json!({"value": value}))
}

/// Makes an object that reads the ConfigMap `input`.
async fn reader(bench: &Bench) -> Value {
    bench.apply(&input("first")).await;
    bench.make_ready(&probe("reader", json!([step("kube.get", "input")]))).await
}

async fn until_read(bench: &Bench, reader: &Value, value: &str) {
    bench.until(reader, value, |stored| result(stored, 0)["data"]["value"] == value).await;
}

fn forbidden() -> Fault {
    let message = "configmaps is forbidden: User \"probe\" cannot watch it";
    Fault::Answer(
        403,
        format!("{:#}\n", json!({"kind": "Status", "code": 403, "reason": "Forbidden", "message": message})),
    )
}

fn event(type_: &str, object: Value) -> String {
    format!("{}\n", json!({"type": type_, "object": object}))
}

#[tokio::test]
async fn a_connection_that_falls_silent_is_replaced() {
    let bench = Bench::start().await;
    let reader = reader(&bench).await;
    bench.replica.proxy.freeze();
    bench.replica.proxy.thaw();
    bench.apply(&input("second")).await;
    settle().await;
    assert_eq!(result(&bench.get(&reader).await.unwrap(), 0)["data"]["value"], "first");
    until_read(&bench, &reader, "second").await;
}

#[tokio::test]
async fn work_goes_on_after_the_api_server_restarts() {
    let bench = Bench::start().await;
    let reader = reader(&bench).await;
    let owner = bench.make_ready(&probe("owner", json!([apply("child", json!({}))]))).await;
    bench.restart_api_server().await.unwrap();

    bench.apply(&input("second")).await;
    bench.delete(&config_map("child", json!({}))).await;
    bench.make_ready(&probe("new", json!([]))).await;
    until_read(&bench, &reader, "second").await;
    bench.until_children(&["child"]).await;
    bench.until_ready(&owner).await;
    bench.replica.host.check().unwrap();
}

#[tokio::test]
async fn a_watch_resumes_from_a_bare_bookmark_and_lists_after_what_it_cannot_follow() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    let reader = reader(&bench).await;
    let is_it = |request: &Exchange| request.is_watch() && request.is_about("probes");
    let version = bench.apply(&config_map("later", json!({}))).await["metadata"]["resourceVersion"].take();

    let listed = proxy.log(lists).len();
    let bookmarks =
        event("BOOKMARK", json!({"metadata": {"resourceVersion": version}})) + &event("BOOKMARK", json!({}));
    let canned = proxy.once(Fault::Answer(200, bookmarks), is_it);
    proxy.cut();
    canned.until_hits(1).await;
    until("a new watch", || proxy.log(is_it).pop().unwrap().is_open).await;
    assert_eq!(proxy.log(is_it).pop().unwrap().parameter("resourceVersion"), version.as_str());
    assert_eq!(proxy.log(lists).len(), listed);

    // The watch breaks at the same place each time, so only a list gets past it.
    for (value, poison) in
        [("second", "<html>\n".to_owned()), ("third", event("ERROR", json!({"code": 500})))]
    {
        let _poisoned = proxy.always(Fault::Answer(200, poison), is_plugins_watch);
        proxy.cut();
        bench.apply(&input(value)).await;
        until_read(&bench, &reader, value).await;
    }
}

#[tokio::test]
async fn what_changed_while_a_watch_expired_is_noticed() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    let reader = reader(&bench).await;
    let gone = bench.apply(&config_map("gone", json!({}))).await;
    let mourner = bench.make_ready(&probe("mourner", json!([step("kube.get", "gone")]))).await;
    let ticking = json!([{"do": "print", "text": "ticks"}, {"do": "outcome", "delayMs": 200}]);
    let doomed = bench.make_ready(&probe("doomed", ticking)).await;
    for name in ["deleted", "edited"] {
        bench.make_ready(&probe(name, json!([apply(name, json!({"value": "right"}))]))).await;
    }
    bench.make_ready(&probe("changed", json!([]))).await;

    let blind = proxy.always(Fault::Drop, is_plugins_watch);
    proxy.cut();
    until("no watch", || proxy.open_watches(is_plugins_watch) == 0).await;
    for object in [&config_map("deleted", json!({})), &gone, &doomed] {
        bench.delete(object).await;
    }
    bench.patch(&config_map("edited", json!({})), json!({"data": {"value": "wrong"}})).await;
    let changed = bench.apply(&probe("changed", json!([{"do": "now"}]))).await;
    let last = bench.apply(&input("second")).await;
    let compacted: u64 = last["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap();
    let too_old =
        Fault::Answer(200, event("ERROR", json!({"kind": "Status", "code": 410, "reason": "Expired"})));
    let expired = proxy.always(too_old, move |request| {
        is_plugins_watch(request)
            && request.parameter("resourceVersion").unwrap().parse::<u64>().unwrap() < compacted
    });
    drop(blind);

    until_read(&bench, &reader, "second").await;
    bench.until(&mourner, "the deletion", |stored| result(stored, 0).is_null()).await;
    bench.until_ready(&changed).await;
    bench.until_children(&["deleted", "edited"]).await;
    bench
        .until(&config_map("edited", json!({})), "the repair", |child| child["data"]["value"] == "right")
        .await;
    assert!(expired.hits() >= 3);
    let ticks = || bench.replica.host.log().matches("ticks").count();
    settle().await;
    let before = ticks();
    settle().await;
    assert!(before > 0 && ticks() == before, "a deleted object still runs");
}

#[tokio::test]
async fn a_refusal_is_reported_and_nothing_cached_outlives_it() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    let reader = reader(&bench).await;
    let owner = bench.make_ready(&probe("owner", json!([apply("child", json!({}))]))).await;

    let refusal = proxy.always(forbidden(), |request| request.is_about("configmaps"));
    proxy.cut();
    for object in [&reader, &owner] {
        let message = bench.until_reason(object, "Forbidden").await;
        assert!(message.contains("cannot watch it; run `pintle install`"), "{message}");
    }
    bench.apply(&input("second")).await;
    drop(refusal);
    until_read(&bench, &reader, "second").await;
    bench.until_ready(&owner).await;

    // A child that no status has yet is not forgotten along with the cache of its owner.
    let unsaved = proxy.always(Fault::Drop, |request| request.is_about("owner"));
    bench.apply(&probe("owner", json!([apply("unsaved", json!({}))]))).await;
    unsaved.until_hits(1).await;
    let refusal = proxy.always(forbidden(), |request| request.is_about("probes"));
    proxy.cut();
    let plugin = object("pintle.dev/v1alpha1", "Plugin", "probe", json!({}));
    bench.until_reason(&plugin, "Forbidden").await;
    bench.apply(&probe("owner", json!([apply("last", json!({}))]))).await;
    drop((unsaved, refusal));
    bench.until_ready(&plugin).await;
    bench.until_children(&["last"]).await;
}

#[tokio::test]
async fn a_change_before_a_watch_could_begin_is_noticed() {
    let bench = Bench::start().await;
    let unlistable =
        bench.replica.proxy.always(Fault::Drop, |request| lists(request) && request.is_about("configmaps"));
    let reader = reader(&bench).await;
    bench.make_ready(&probe("owner", json!([apply("child", json!({"value": "right"}))]))).await;
    bench.apply(&input("second")).await;
    let child = config_map("child", json!({}));
    bench.patch(&child, json!({"data": {"value": "wrong"}})).await;
    drop(unlistable);
    until_read(&bench, &reader, "second").await;
    bench.until(&child, "the repair", |child| child["data"]["value"] == "right").await;
}

#[tokio::test]
async fn watches_end_with_their_crd_and_with_their_plugin() {
    let bench = Bench::start().await;
    let proxy = &bench.replica.proxy;
    let mut crd = Build::of("probe").renamed("unused", "Widget").manifest["kinds"][0]["crd"].take();
    (crd["metadata"]["name"], crd["spec"]["group"]) =
        ("widgets.other.pintle.dev".into(), "other.pintle.dev".into());
    bench.apply(&crd).await;
    bench.apply(&object("other.pintle.dev/v1", "Widget", "read", json!({}))).await;
    let user = probe(
        "user",
        json!([
            {"do": "kube.get", "apiVersion": "other.pintle.dev/v1", "kind": "Widget", "name": "read"},
            {"do": "kube.apply", "object": object("other.pintle.dev/v1", "Widget", "made", json!({}))},
        ]),
    );
    bench.make_ready(&user).await;
    reader(&bench).await;
    let about_widgets = |request: &Exchange| request.is_about("widgets");
    until("both watches of widgets", || proxy.open_watches(about_widgets) == 2).await;

    bench.delete(&crd).await;
    bench.until_gone(&crd).await;
    until("no watch of widgets", || proxy.open_watches(about_widgets) == 0).await;
    assert_eq!(proxy.open_watches(is_plugins_watch), 2);

    bench.delete(&object("pintle.dev/v1alpha1", "Plugin", "probe", json!({}))).await;
    until("no watch of the plugin", || proxy.open_watches(is_plugins_watch) == 0).await;
    bench.replica.until_share(&bench, 0).await;
    let requests = || proxy.log(|request| request.plugin.is_some()).len();
    let before = requests();
    // Anything that had been left to retry would do so now.
    proxy.cut();
    settle().await;
    assert_eq!(requests(), before);
}

#[tokio::test]
async fn a_first_list_of_children_that_takes_too_long_fails_no_run() {
    let bench = Bench::start().await;
    let stuck =
        bench.replica.proxy.always(Fault::Hold, |request| lists(request) && request.is_about("configmaps"));
    bench.make_ready(&probe("owner", json!([apply("one", json!({})), apply("two", json!({}))]))).await;
    assert!(stuck.hits() > 0);
    assert_eq!(bench.replica.said("not ready"), 0);
}
