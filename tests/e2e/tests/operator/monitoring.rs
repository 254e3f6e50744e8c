//! Probes, metrics and traces, and the alerts, the dashboard and the runbook that rest on them.

mod rules;
mod runbook;

use std::path::Path;

use pintle_e2e::proxy::Proxy;
use pintle_e2e::{Build, Cluster, Collector, eventually, fetch, listen_address, memory_of, probe};
use pintle_emulator::SUBSCRIPTION_ID;
use pintle_stack::{Host, HostOptions};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{core_grants, get_config_map};

fn in_repository(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

/// The sum of the series that `NAME LABEL=VALUE...` selects, if there are any.
fn sum(page: &str, selector: &str) -> Option<f64> {
    let mut words = selector.split(' ');
    let name = words.next().unwrap();
    let labels: Vec<_> = words.map(|label| format!("{}\"", label.replace('=', "=\""))).collect();
    let series = page.lines().filter(|line| {
        let mut parts = line.split(['{', ',', '}', ' ']);
        parts.next() == Some(name) && labels.iter().all(|label| parts.clone().any(|part| part == label))
    });
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).reduce(|a, b| a + b)
}

async fn until_metrics(host: &Host, expected: &[(&str, f64)]) -> String {
    eventually("the metrics", async || {
        let page = fetch(host, "/metrics").await.1;
        match expected.iter().find(|(selector, value)| sum(&page, selector) != Some(*value)) {
            Some((selector, _)) => Err(format!("{selector} = {:?}", sum(&page, selector))),
            None => Ok(page),
        }
    })
    .await
}

fn attribute<'a>(holder: &'a Value, key: &str) -> &'a str {
    let found = holder["attributes"].as_array().unwrap().iter().find(|attribute| attribute["key"] == key);
    found.map_or("", |attribute| attribute["value"]["stringValue"].as_str().unwrap())
}

#[tokio::test]
async fn metrics_and_traces_tell_what_a_plugin_did_and_go_with_it() {
    let collector = Collector::start().await;
    let variables = [("OTEL_SERVICE_NAME", "rudder"), ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b")];
    let cluster = collector.cluster(&variables).await;
    let host = cluster.host().unwrap();
    let mut grants = core_grants();
    grants["azure"] = json!([{"actions": ["*"]}]);
    cluster.install(&Build::of("probe"), grants).await;

    let page = one_run_is_counted_once(&cluster).await;
    let resident = sum(&page, "process_resident_memory_bytes").unwrap() / memory_of(host, "VmRSS") as f64;
    assert!((0.5..2.0).contains(&resident), "{resident}");
    let page = trouble_is_counted_in_the_hosts_words(&cluster).await;
    rules::check_page(&page).await;

    cluster.delete(&crate::plugin("probe")).await;
    eventually("its series go", async || {
        let page = fetch(host, "/metrics").await.1;
        page.lines().find(|line| line.contains("probe")).map_or(Ok(()), |line| Err(line.to_owned()))
    })
    .await;

    // Nothing waits for this run's span but the host's own exit.
    cluster.install(&Build::of("luggage"), json!({})).await;
    cluster.make_ready(&crate::luggage("last", 1)).await;
    assert!(host.terminate().await.unwrap().success());
    check_traces(&collector);
}

async fn one_run_is_counted_once(cluster: &Cluster) -> String {
    let group = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/tenantword");
    let steps = json!([
        get_config_map("tenantword"),
        {"do": "azure.get", "resource": group, "apiVersion": "2021-04-01"},
        {"do": "kube.get", "apiVersion": "v1", "kind": "Pod", "name": "tenantword", "carryOn": true},
    ]);
    cluster.make_ready(&probe("fine", steps)).await;
    let expected = [
        ("controller_runtime_reconcile_total controller=probe", 1.0),
        ("controller_runtime_reconcile_total controller=probe result=success", 1.0),
        ("controller_runtime_reconcile_time_seconds_count controller=probe", 1.0),
        ("controller_runtime_max_concurrent_reconciles controller=probe", 16.0),
        ("controller_runtime_active_workers controller=probe", 0.0),
        ("workqueue_adds_total name=probe controller=probe", 1.0),
        ("workqueue_queue_duration_seconds_count name=probe", 1.0),
        ("workqueue_depth name=probe", 0.0),
        ("leader_election_master_status name=probe", 1.0),
        ("pintle_plugin_ready plugin=probe", 1.0),
        ("pintle_plugin_running plugin=probe", 1.0),
        ("pintle_gate_calls_total plugin=probe", 3.0),
        ("pintle_gate_calls_total interface=kube verdict=denied", 1.0),
        ("pintle_gate_calls_total interface=azure verdict=ok", 1.0),
        ("pintle_arm_requests_total method=GET code=404", 1.0),
        ("pintle_arm_budget_remaining identity=default class=writes", 200.0),
        ("pintle_arm_sign_in_failing identity=default", 0.0),
        ("pintle_sandbox_slots_used", 0.0),
    ];
    let page = until_metrics(cluster.host().unwrap(), &expected).await;
    let patches =
        format!("rest_client_requests_total method=PATCH code=200 host={}", cluster.api_server_address());
    for selector in [&*patches, "process_cpu_seconds_total", "pintle_sandbox_cpu_seconds_total"] {
        assert!(sum(&page, selector).unwrap() > 0.0, "{selector}");
    }
    page
}

async fn trouble_is_counted_in_the_hosts_words(cluster: &Cluster) -> String {
    let host = cluster.host().unwrap();
    let ending =
        |name, state| probe(name, json!([{"do": "outcome", "state": state, "reason": "tenantword"}]));
    let forger = probe("forger", json!([{"do": "fail", "kind": "other", "reason": "Trapped"}]));
    cluster.apply_all([ending("stuck", "stalled"), ending("patient", "waiting"), forger]).await;
    cluster.annotate(&probe("fine", json!([])), "pintle.dev/paused", "true").await;
    let expected = [
        ("pintle_objects plugin=probe", 4.0),
        ("pintle_objects_not_ready state=waiting", 1.0),
        ("pintle_objects_not_ready state=failed", 1.0),
        ("pintle_objects_not_ready state=stalled", 1.0),
        ("pintle_objects_not_ready state=paused", 1.0),
        ("controller_runtime_terminal_reconcile_errors_total", 1.0),
        ("pintle_sandbox_faults_total", 0.0),
    ];
    let page = until_metrics(host, &expected).await;
    assert!(!page.contains("tenantword"));

    cluster.delete(&ending("stuck", "")).await;
    cluster.make_ready(&probe("patient", json!([]))).await;
    cluster.emulator().set_client(pintle_stack::CLIENT_ID, pintle_emulator::Credential::Secret("new".into()));
    cluster.emulator().revoke_tokens();
    cluster.annotate(&probe("fine", json!([])), "pintle.dev/paused", "false").await;
    cluster.until_reason(&cluster.apply(&probe("forger", json!([{"do": "trap"}]))).await, "Trapped").await;
    let expected = [
        ("pintle_objects", 3.0),
        ("pintle_objects_not_ready", 2.0),
        ("pintle_objects_not_ready state=failed", 2.0),
        ("pintle_arm_sign_in_failing identity=default", 1.0),
    ];
    until_metrics(host, &expected).await;
    eventually("the trap", async || {
        let page = fetch(host, "/metrics").await.1;
        let traps = sum(&page, "pintle_sandbox_faults_total reason=Trapped");
        assert_eq!(traps, sum(&page, "controller_runtime_reconcile_panics_total"));
        if traps > Some(0.0) { Ok(page) } else { Err("none".to_owned()) }
    })
    .await
}

fn check_traces(collector: &Collector) {
    for (headers, body) in collector.requests() {
        assert_eq!(headers["x-team"], "a b");
        assert_eq!(attribute(&body["resourceSpans"][0]["resource"], "service.name"), "rudder");
        assert!(!body.to_string().contains("tenantword"));
    }
    let spans = collector.spans();
    let run_of = |object| spans.iter().find(|span| attribute(span, "pintle.object") == object).unwrap();
    let run = run_of("Probe default/fine");
    assert_eq!((attribute(run, "pintle.plugin"), attribute(run, "pintle.state")), ("probe", "ready"));
    assert_eq!([&run["traceId"], &run["spanId"]].map(|id| id.as_str().unwrap().len()), [32, 16]);

    let time = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<u128>().unwrap();
    let mut calls = Vec::new();
    for call in spans.iter().filter(|span| span["parentSpanId"] == run["spanId"]) {
        assert_eq!(call["traceId"], run["traceId"]);
        assert!(time(call, "startTimeUnixNano") < time(call, "endTimeUnixNano"));
        calls.push(json!([call["name"], call["status"]["message"]]));
    }
    assert_eq!(json!(calls), json!([["kube.get", null], ["azure.get", null], ["kube.get", "denied"]]));
    assert_eq!(run_of("Probe default/stuck")["status"], json!({"code": 2, "message": "stalled"}));
    assert_eq!(run_of("Luggage default/last")["name"], "reconcile");
}

async fn until_readiness(host: &Host, status: u16) {
    eventually("the readiness change", async || {
        assert_eq!(fetch(host, "/healthz").await.0, 200);
        let answer = fetch(host, "/readyz").await;
        if answer.0 == status { Ok(()) } else { Err(answer.1) }
    })
    .await;
}

#[tokio::test]
async fn a_replica_is_ready_while_it_can_use_the_api_server_and_alive_throughout() {
    let cluster = Cluster::without_host().await;
    let proxy = Proxy::start(&cluster, "a");
    let on =
        |address: &str| HostOptions { args: vec!["--listen".into(), address.into()], ..proxy.host_options() };
    proxy.freeze();
    let host = cluster.start_host(on("127.0.0.1:0")).unwrap();
    assert_eq!(fetch(&host, "/readyz").await.0, 503);
    proxy.thaw();
    until_readiness(&host, 200).await;
    assert_eq!(fetch(&host, "/other").await.0, 404);

    let address = listen_address(&host).await;
    let rival = cluster.start_host(on(&address)).unwrap();
    let status = eventually("it exit", async || rival.exit_status().ok_or(String::new())).await;
    assert!(!status.success() && rival.log().contains("cannot listen on"), "{}", rival.log());

    // Clients that never finish their request keep nobody out, and are hung up on.
    let mut idlers = Vec::new();
    for _ in 0..100 {
        let mut idler = TcpStream::connect(&address).await.unwrap();
        idler.write_all(b"GET /healthz HTTP/1.1\r\n").await.unwrap();
        idlers.push(idler);
    }
    proxy.freeze();
    until_readiness(&host, 503).await;
    for mut idler in idlers {
        let ended = tokio::time::timeout(std::time::Duration::from_secs(60), idler.read(&mut [0])).await;
        assert_eq!(ended.unwrap().unwrap_or(0), 0);
    }
    let page = until_metrics(&host, &[("pintle_replica_ready", 0.0)]).await;
    assert!(sum(&page, "rest_client_requests_total code=<error>").is_some());
    proxy.thaw();
    until_readiness(&host, 200).await;
}
