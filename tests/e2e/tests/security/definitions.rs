//! CRDs that a plugin may and may not define.

use std::fs;

use pintle_e2e::{Build, Cluster, eventually};
use serde_json::{Value, json};

use crate::{assert_fails, assert_pass, attempt, declare, grant, prober};

fn definition(kind: &str, group: &str) -> Value {
    let mut build = Build::of("probe");
    build.manifest["kinds"][0]["crd"]["spec"]["group"] = group.into();
    build.renamed("any", kind).manifest["kinds"][0]["crd"].take()
}

#[tokio::test]
async fn a_plugin_defines_kinds_only_in_its_groups_and_leaves_foreign_ones_alone() {
    let cluster = Cluster::start().await;
    let foreign = cluster.apply(&definition("Foreign", "shop.example.com")).await;
    grant(&cluster, &prober(), json!({"definesGroups": ["shop.example.com"]})).await;

    // The admission policy holds without the gate.
    let file = cluster.dir().join("crd.json");
    let user = "--as=system:serviceaccount:pintle-system:plugin-probe";
    let create = ["create", user, "--dry-run=server", "-f", file.to_str().unwrap()];
    fs::write(&file, definition("Vault", "bank.example.com").to_string()).unwrap();
    eventually("the policy refuse", async || {
        let output = cluster.kubectl(&create).await;
        output.stderr.contains("may define kinds only in shop.example.com").then_some(()).ok_or(output.stdout)
    })
    .await;

    let apply = |kind, group| json!({"do": "kube.apply", "object": definition(kind, group), "quiet": true});
    let (version, kind) = (&foreign["apiVersion"], &foreign["kind"]);
    let steps = [
        apply("Basket", "shop.example.com"),
        apply("Vault", "bank.example.com"),
        apply("Vault", "sub.shop.example.com"),
        apply("Foreign", "shop.example.com"),
        json!({"do": "kube.delete", "apiVersion": version, "kind": kind, "name": "baskets.shop.example.com"}),
    ];
    let results = attempt(&cluster, "definer", &steps).await;
    assert_pass(&results[..1]);
    assert_fails(&results[1], "denied", r#"{"definesGroups":["bank.example.com"]}"#);
    assert_fails(&results[2], "denied", "definesGroups");
    assert_fails(&results[3], "invalid", "installed by another tool");
    assert_fails(&results[4], "denied", "never owns, patches or deletes");
    let made = cluster.get(&definition("Basket", "shop.example.com")).await.unwrap();
    assert!(made["metadata"]["ownerReferences"].is_null());

    let squatter = prober()
        .with(json!({"name": "squatter", "kinds": [{"crd": definition("Foreign", "shop.example.com")}]}));
    let declared = declare(&cluster, &squatter, json!({"image": cluster.push(&squatter).await})).await;
    cluster.until_reason(&declared, "ForeignCrd").await;
    assert_eq!(cluster.get(&foreign).await.unwrap()["spec"], foreign["spec"]);
    assert!(!cluster.host_writes().iter().any(|write| write.contains("foreigns")));
}
