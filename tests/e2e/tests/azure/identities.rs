use pintle_e2e::{Cluster, secret};
use pintle_emulator::Credential;
use pintle_stack::{CLIENT_ID, CLIENT_SECRET_KEY, CLIENT_SECRET_NAME, NAMESPACE, WORKLOAD_CLIENT_ID};
use serde_json::{Value, json};

use crate::{group, identity, remove, sent, with_plugins};

/// Like `default`, but for `changes`.
async fn add_identity(cluster: &Cluster, name: &str, changes: Value) -> Value {
    let mut added = identity(name);
    added["spec"] = cluster.get(&identity("default")).await.unwrap()["spec"].take();
    added["spec"].as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    cluster.apply(&added).await;
    added
}

fn group_as(name: &str, identity: &str) -> Value {
    let mut group = group(name);
    group["metadata"]["annotations"] = json!({"pintle.dev/identity": identity});
    group
}

#[tokio::test]
async fn workload_identity_a_certificate_and_a_rotated_secret_all_sign_in() {
    let cluster = with_plugins(&["resources"]).await;
    add_identity(
        &cluster,
        "workload",
        json!({"clientId": WORKLOAD_CLIENT_ID, "auth": {"workloadIdentity": {}}}),
    )
    .await;
    cluster.make_ready(&group_as("one", "workload")).await;

    let client_id = "00000000-0000-0000-0000-0000000000c3";
    let auth = json!({"clientCertificate": {"name": "signer"}});
    let signer = add_identity(&cluster, "signer", json!({"clientId": client_id, "auth": auth})).await;
    cluster.apply(&group_as("two", "signer")).await;
    cluster.until_reason(&signer, "InvalidCredential").await;
    cluster.until_reason(&group("two"), "InvalidCredential").await;
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let certificate_pem = rcgen::CertificateParams::default().self_signed(&key).unwrap().pem();
    let data = json!({"tls.crt": certificate_pem, "tls.key": key.serialize_pem()});
    cluster.emulator().set_client(client_id, Credential::Certificate { certificate_pem });
    cluster.apply(&secret(&format!("{NAMESPACE}/signer"), data)).await;
    cluster.until_ready(&signer).await;
    cluster.until_ready(&group("two")).await;

    cluster.make_ready(&group_as("three", "default")).await;
    cluster.emulator().set_client(CLIENT_ID, Credential::Secret("rotated".into()));
    cluster.emulator().revoke_tokens();
    cluster.apply(&group_as("four", "default")).await;
    cluster.until_reason(&group("four"), "SignInFailed").await;
    let stored = format!("{NAMESPACE}/{CLIENT_SECRET_NAME}");
    cluster.apply(&secret(&stored, json!({CLIENT_SECRET_KEY: "rotated\n"}))).await;
    cluster.until_ready(&group("four")).await;
}

#[tokio::test]
async fn an_object_needs_exactly_one_identity_which_then_outlives_its_claims() {
    let cluster = with_plugins(&["resources"]).await;
    let namespace = cluster.create_namespace("shop").await;
    let selector = json!({"matchLabels": {"team": "shop"}});
    let scopes = [crate::group_id("{namespace}-*")];
    let team = add_identity(
        &cluster,
        "team",
        json!({"namespaces": [], "namespaceSelector": selector, "scopes": scopes}),
    )
    .await;
    cluster.patch(&identity("default"), json!({"spec": {"namespaces": []}})).await;
    cluster.until_ready(&identity("default")).await;

    let (inside, outside) = (group("shop/shop-web"), group("shop/bank-web"));
    cluster.apply_all([inside.clone(), outside.clone()]).await;
    cluster.until_reason(&inside, "NoIdentity").await;
    cluster.patch(&namespace, json!({"metadata": {"labels": {"team": "shop"}}})).await;
    cluster.until_ready(&inside).await;
    assert!(cluster.until_reason(&outside, "Denied").await.contains("outside the scopes"));
    remove(&cluster, &outside).await;

    cluster.patch(&identity("default"), json!({"spec": {"namespaces": ["*"]}})).await;
    assert!(cluster.until_reason(&inside, "AmbiguousIdentity").await.contains("default, team"));
    cluster.delete(&team).await;
    cluster.until_reason(&team, "InUse").await;
    remove(&cluster, &inside).await;
    cluster.until_gone(&team).await;
    assert_eq!((sent(&cluster, "PUT").len(), cluster.emulator().resources().len()), (1, 0));
}
