//! A real Prometheus, set up from the chart's ServiceMonitor and PrometheusRule as its operator would.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use pintle_e2e::eventually;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::release::{Release, run};
use crate::support::{find, text};

const ADDRESS: &str = "127.0.0.1:9090";

/// The server and promtool. conda-forge's build lacks promtool, and Debian's cannot discover pods.
pub async fn programs() -> (PathBuf, PathBuf) {
    let server = pintle_tools::install(&["prometheus==2.34.0"]).await.unwrap().join("prometheus");
    (server, pintle_tools::install_debian("prometheus").await.unwrap().join("promtool"))
}

fn scrape_config(release: &Release<'_>, monitor: &Value) -> Value {
    let labels = monitor["spec"]["selector"]["matchLabels"].as_object().unwrap();
    let selector: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={}", text(value, ""))).collect();
    let copy = |from: &str, to: &str| json!({"source_labels": [format!("__meta_kubernetes_{from}")], "target_label": to});
    let port = &monitor["spec"]["endpoints"][0]["port"];
    json!({
        "job_name": "monitor",
        "kubernetes_sd_configs": [{
            "role": "endpoints",
            "kubeconfig_file": release.node.kubeconfig(),
            "namespaces": {"names": [release.namespace]},
            "selectors": [{"role": "endpoints", "label": selector.join(",")}],
        }],
        "relabel_configs": [
            {"source_labels": ["__meta_kubernetes_endpoint_port_name"], "regex": port, "action": "keep"},
            copy("service_name", "job"),
            copy("namespace", "namespace"),
            copy("pod_name", "pod"),
        ],
    })
}

pub async fn scrapes_each_replica(release: &Release<'_>) {
    let (node, (server, promtool)) = (release.node, programs().await);
    let values = json!({"serviceMonitor": {"enabled": true}, "prometheusRule": {"enabled": true}});
    let objects = release.helm.render(&values).await;
    let rules = &find(&objects, "PrometheusRule", "pintle")["spec"];
    fs::write(node.dir().join("rules.yaml"), rules.to_string()).unwrap();
    let verdict = run(node, promtool, &["check", "rules", "rules.yaml"]).await.ok();
    assert!(verdict.contains("SUCCESS") && !verdict.contains(" 0 rules"), "{verdict}");

    let config = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [scrape_config(release, find(&objects, "ServiceMonitor", "pintle"))],
    });
    fs::write(node.dir().join("prometheus.yml"), config.to_string()).unwrap();
    let mut command = Command::from(node.command(server));
    command.args(["--web.listen-address", ADDRESS, "--log.level=error"]).stdin(Stdio::null());
    let mut server = command.kill_on_drop(true).spawn().unwrap();

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for query in [
        "sum(up{job='pintle'}) == 2",
        "sum(controller_runtime_reconcile_total{job='pintle'}) > 0",
        "sum(workqueue_adds_total{job='pintle'}) > 0",
    ] {
        eventually(query, async || {
            assert_eq!(server.try_wait().unwrap(), None);
            let request = client.get(format!("http://{ADDRESS}/api/v1/query")).query(&[("query", query)]);
            let answer = async { request.send().await?.json::<Value>().await }.await;
            let answer = answer.map_err(|error| error.to_string())?;
            if answer["data"]["result"][0].is_object() { Ok(()) } else { Err(answer.to_string()) }
        })
        .await;
    }
}
