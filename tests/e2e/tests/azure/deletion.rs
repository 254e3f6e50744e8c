use pintle_e2e::secret;
use serde_json::json;

use crate::{POLICY, account, claims, group, remove, sent, server, with_plugins};

#[tokio::test]
async fn what_is_detached_or_adopted_stays_and_holds_up_its_group() {
    let cluster = with_plugins(&["resources", "storage"]).await;
    let (shop, files) = (group("shop"), account("files", json!({"name": "shop"})));
    cluster.make_ready(&shop).await;
    cluster.make_ready(&files).await;

    cluster.annotate(&files, POLICY, "detach-on-delte").await;
    cluster.until_reason(&files, "InvalidReconcilePolicy").await;
    cluster.delete(&files).await;
    pintle_e2e::settle().await;
    cluster.annotate(&files, POLICY, "detach-on-delete").await;
    cluster.until_gone(&files).await;

    cluster.make_ready(&files).await;
    cluster.annotate(&shop, "pintle.dev/delete-contents", "true").await;
    cluster.delete(&shop).await;
    assert!(cluster.until_reason(&shop, "WaitingForContents").await.contains("StorageAccount default/files"));
    cluster.annotate(&shop, "pintle.dev/delete-contents", json!(null)).await;
    remove(&cluster, &files).await;
    cluster
        .until(&shop, "the advice", |shop| shop["status"].to_string().contains("files; delete them"))
        .await;
    assert_eq!((sent(&cluster, "PUT").len(), sent(&cluster, "DELETE").len()), (2, 0));

    cluster.annotate(&shop, "pintle.dev/delete-contents", "true").await;
    cluster.until_gone(&shop).await;
    assert!(cluster.emulator().resources().is_empty());
}

#[tokio::test]
async fn removing_a_crd_deletes_nothing_in_azure() {
    let cluster = with_plugins(&["resources"]).await;
    cluster.make_ready(&group("shop")).await;
    cluster.kubectl(&["delete", "crd", "resourcegroups.resources.azure.com", "--timeout=2m"]).await.ok();
    assert!(sent(&cluster, "DELETE").is_empty());
    assert_eq!(claims(&cluster).await[0]["spec"]["origin"], "Created");
}

#[tokio::test]
async fn deleting_a_namespace_deletes_its_resources() {
    let cluster = with_plugins(&[]).await;
    let namespace = cluster.create_namespace("shop").await;
    for name in ["azure-resources", "azure-sql"] {
        cluster.try_install(&pintle_e2e::Build::of(name), json!({}), &["--namespaces", "shop"]).await.ok();
    }
    cluster.apply(&secret("shop/admin", json!({"password": "hunter22"}))).await;
    cluster.apply(&group("shop/shop")).await;
    cluster.make_ready(&server("shop/sql", "shop")).await;
    remove(&cluster, &namespace).await;
    assert!(cluster.emulator().resources().is_empty() && claims(&cluster).await.is_empty());
}
