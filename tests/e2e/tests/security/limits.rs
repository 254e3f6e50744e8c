//! The gate's limits. The sandbox's own are tested in `host/sandbox`.

use pintle_e2e::{Cluster, config_map};
use serde_json::{Value, json};

use crate::{arm, assert_fails, attempt, core_rule, grant, group_id, prober};

#[tokio::test]
async fn what_is_past_a_limit_is_refused_before_anything_is_sent() {
    let cluster = Cluster::start().await;
    let rule = core_rule(&["configmaps", "secrets"], &["*"]);
    let grants = json!({"kubernetes": [rule], "azure": [{"actions": ["*"]}], "http": [{"origins": [cluster.emulator().url()]}]});
    grant(&cluster, &prober(), grants).await;

    let text = |id: &str, bytes: usize| json!({"do": "text", "id": id, "bytes": bytes, "quiet": true});
    let compose = |parts: Value| json!({"do": "secrets.compose", "id": "value", "parts": parts});
    let ids: Vec<_> = (0..501).map(|index| group_id(&format!("g{index}"))).collect();
    let refused = [
        (json!({"do": "kube.apply", "object": "${huge}"}), "the limit is 4194304"),
        (json!({"do": "kube.apply", "object": "[".repeat(129)}), "recursion limit"),
        (
            json!({"do": "kube.apply", "object": config_map(&"x".repeat(254), json!({}))}),
            "cannot be the name",
        ),
        (
            json!({"do": "kube.list", "apiVersion": "v1", "kind": "ConfigMap", "selector": "${half}"}),
            "16384 bytes",
        ),
        (json!({"do": "secrets.generate", "name": "a", "key": "a", "length": u32::MAX}), "8..=1024"),
        (compose(json!(["${half}", "${half}", "x"])), "1048576 bytes"),
        (arm("get", &group_id("${half}"), json!({})), "longer than 2048 bytes"),
        (arm("ensure", &group_id("g"), json!({"body": {"ids": ids}})), "over 500 ARM ids"),
        (
            json!({"do": "http.send", "url": cluster.emulator().url(), "headers": [["a", "${half}"]]}),
            "61440 bytes",
        ),
    ];
    let mut steps = vec![text("huge", (4 << 20) + 1), text("half", 512 << 10)];
    steps.extend(refused.clone().map(|(step, _)| step));
    let mut hoard = compose(json!(["${half}", "${half}"]));
    hoard["carryOn"] = true.into();
    steps.push(json!({"do": "repeat", "times": 32, "steps": [hoard]}));

    let results = attempt(&cluster, "greedy", &steps).await;
    results[2..].iter().zip(refused).for_each(|(result, (_, words))| assert_fails(result, "invalid", words));
    assert_eq!(results.last().unwrap()["ok"]["errors"], 1);
    assert_eq!(cluster.emulator().requests(), [] as [Value; 0]);
    assert!(
        !cluster
            .host_writes()
            .iter()
            .any(|write| write.contains("configmaps") || write.contains(" secrets a"))
    );
}
