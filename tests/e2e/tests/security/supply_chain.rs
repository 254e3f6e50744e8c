//! From a registry to a running plugin. `host/oci` tests the variants of each step.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use axum::extract::{Form, Request};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use pintle_e2e::{Build, Cluster, condition, object, probe};
use pintle_emulator::TENANT_ID;
use pintle_stack::{Cosign, CosignVersion, HostOptions, NAMESPACE, Options, TestRegistry};
use serde_json::{Value, json};

use crate::roles::assert_stopped;
use crate::{declare, group_id, plugin, prober};

fn version(version: &str) -> Build {
    prober().with(json!({"version": version}))
}

/// Its hosts start with an empty cache.
async fn cluster() -> Cluster {
    Cluster::start_with(Options { host: None, ..Options::default() }).await
}

/// Pushes `build` as the file `p.wasm`, and returns the digest.
async fn oras_push(cluster: &Cluster, build: &Build, image: &str, args: &[&str]) -> String {
    let program = pintle_tools::install(&["oras==1.2.3"]).await.unwrap().join("oras");
    fs::write(cluster.dir().join("p.wasm"), build.bytes()).unwrap();
    let mut command = tokio::process::Command::new(program);
    command.args(["push", "--plain-http", "--format=json", image]).args(args).current_dir(cluster.dir());
    let output = command.env_clear().env("HOME", cluster.dir()).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["digest"].as_str().unwrap().to_owned()
}

async fn assert_serves(cluster: &Cluster, digest: &str, witness: &str) {
    let runs = |stored: &Value| {
        stored["status"]["activeDigest"] == digest && condition(stored, "Running")["status"] == "True"
    };
    cluster.until(&plugin("probe"), digest, runs).await;
    cluster.make_ready(&probe(witness, json!([]))).await;
}

#[tokio::test]
async fn what_runs_outlasts_a_moved_tag_an_outage_and_a_restart() {
    let cluster = cluster().await;
    let host = cluster.start_host(HostOptions::default()).unwrap();
    let image = |tag: &str| format!("{}/probe:{tag}", cluster.registry());
    oras_push(&cluster, &version("1"), &image("text"), &["p.wasm:text/plain"]).await;
    let declared = declare(&cluster, &prober(), json!({"image": image("text")})).await;
    let message = cluster.until_reason(&declared, "NotAPlugin").await;
    assert!(message.contains("text/plain") && message.contains("oras push"), "{message}");

    let mut digest = String::new();
    for (tag, file) in [("plain", "p.wasm"), ("typed", "p.wasm:application/wasm")] {
        digest = oras_push(&cluster, &version(tag), &image(tag), &[file]).await;
        declare(&cluster, &prober(), json!({"image": image(tag)})).await;
        assert_serves(&cluster, &digest, tag).await;
    }
    oras_push(&cluster, &version("moved"), &image("typed"), &["p.wasm"]).await;
    // Any edit loads the plugin again.
    let edited = declare(&cluster, &prober(), json!({"image": image("typed"), "config": {"a": 1}})).await;
    assert_eq!(cluster.until_ready(&edited).await["status"]["activeDigest"], digest);

    cluster.stop_registry();
    assert_serves(&cluster, &digest, "outage").await;
    host.terminate().await.unwrap();
    let _host = cluster.start_host(HostOptions::default()).unwrap();
    assert_serves(&cluster, &digest, "restart").await;
}

#[tokio::test]
async fn only_a_signed_plugin_runs_and_a_revoked_key_stops_it() {
    let two = Cosign::install(CosignVersion::Two).await.unwrap();
    let three = Cosign::install(CosignVersion::Three).await.unwrap();
    let (team, company) = (two.generate_key().await.unwrap(), three.generate_key().await.unwrap());
    let cluster = cluster().await;
    let host = cluster.start_host(HostOptions::default()).unwrap();
    let (mut image, mut digest) = (String::new(), String::new());
    let trusting = |image: &str, key: String| json!({"image": image, "verify": {"publicKeys": [key]}});
    for (tag, cosign) in [("two", &two), ("three", &three)] {
        image = format!("{}/probe:{tag}", cluster.registry());
        digest = oras_push(&cluster, &version(tag), &image, &["p.wasm"]).await;
        let declared = declare(&cluster, &prober(), trusting(&image, team.public_key().unwrap())).await;
        cluster.until_reason(&declared, "SignatureMissing").await;
        cosign.sign(&team, &format!("{image}@{digest}")).await.unwrap();
        assert_serves(&cluster, &digest, tag).await;
    }

    let revoked = declare(&cluster, &prober(), trusting(&image, company.public_key().unwrap())).await;
    cluster.until_reason(&revoked, "SignatureInvalid").await;
    assert_stopped(&cluster).await;
    declare(&cluster, &prober(), trusting(&image, team.public_key().unwrap())).await;
    assert_serves(&cluster, &digest, "trusted").await;

    // The plugin's own key does not stand in for the host's.
    host.terminate().await.unwrap();
    let args = vec!["--require-signature".into(), company.public_key_path().to_str().unwrap().into()];
    let _host = cluster.start_host(HostOptions { args, ..HostOptions::default() }).unwrap();
    assert_stopped(&cluster).await;
    three.sign(&company, &format!("{image}@{digest}")).await.unwrap();
    declare(&cluster, &prober(), json!({"image": image})).await;
    assert_serves(&cluster, &digest, "required").await;
}

#[tokio::test]
async fn the_host_pulls_with_the_current_secret_or_an_identity() {
    let (cluster, registry) = (cluster().await, TestRegistry::with_password().await.unwrap());
    let host = cluster.start_host(HostOptions::default()).unwrap();
    let store = async |password: &str| {
        let data = json!({".dockerconfigjson": registry.docker_config(password)});
        let fields = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": data});
        cluster.apply(&object("v1", "Secret", &format!("{NAMESPACE}/pull"), fields)).await
    };
    for tag in ["first", "second"] {
        let image = format!("{}/probe:{tag}", registry.address());
        let args = ["p.wasm", "--username", TestRegistry::USERNAME, "--password", TestRegistry::PASSWORD];
        let digest = oras_push(&cluster, &version(tag), &image, &args).await;
        store("out-of-date").await;
        let declared = declare(&cluster, &prober(), json!({"image": image, "pullSecret": "pull"})).await;
        cluster.until_reason(&declared, "PullUnauthorized").await;
        store(TestRegistry::PASSWORD).await;
        assert_serves(&cluster, &digest, tag).await;
    }

    let (address, exchanged) = container_registry(cluster.registry()).await;
    let digest =
        oras_push(&cluster, &version("acr"), &format!("{}/probe:acr", cluster.registry()), &["p.wasm"]).await;
    let image = format!("{address}/probe:acr");
    cluster
        .until_reason(&declare(&cluster, &prober(), json!({"image": image})).await, "PullUnauthorized")
        .await;
    declare(&cluster, &prober(), json!({"image": image, "pullIdentity": "default"})).await;
    assert_serves(&cluster, &digest, "identity").await;

    let (form, emulator) = (exchanged.lock().clone(), cluster.emulator());
    let authority = reqwest::Certificate::from_pem(emulator.ca_pem().as_bytes()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap();
    let url = format!("{}{}?api-version=2021-04-01", emulator.url(), group_id("").trim_end_matches('/'));
    let answer = client.get(url).bearer_auth(&form["access_token"]).send().await.unwrap();
    assert_eq!((answer.status().as_u16(), form["tenant"].as_str()), (200, TENANT_ID));
    assert!(
        [TestRegistry::PASSWORD, &form["access_token"]].iter().all(|secret| !host.log().contains(secret))
    );
}

type Fields = HashMap<String, String>;

/// Puts Azure Container Registry's sign-in before `registry`. Returns its address, and the last exchange.
async fn container_registry(registry: &str) -> (String, Arc<Mutex<Fields>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, exchanged) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Fields>>::default());
    let (seen, registry) = (exchanged.clone(), registry.to_owned());
    let exchange = async move |Form(form)| {
        *seen.lock() = form;
        Json(json!({"refresh_token": "refresh"}))
    };
    let token = async |Form(form): Form<Fields>| match form.get("refresh_token").map(String::as_str) {
        Some("refresh") => Ok(Json(json!({"access_token": "access"}))),
        _ => Err(StatusCode::UNAUTHORIZED),
    };
    let challenge = format!("Bearer realm=\"http://{address}/oauth2/token\",service=\"{address}\"");
    let pull = async move |request: Request| {
        if request.headers().get("authorization").is_none_or(|given| given != "Bearer access") {
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let answer = client.get(format!("http://{registry}{}", request.uri())).send().await.unwrap();
        (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap()).into_response()
    };
    let router = Router::new().route("/oauth2/exchange", post(exchange));
    let router = router.route("/oauth2/token", post(token).get(token)).fallback(pull);
    tokio::spawn(axum::serve(listener, router).into_future());
    (address, exchanged)
}
