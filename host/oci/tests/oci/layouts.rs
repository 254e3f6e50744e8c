use std::fs;
use std::path::Path;

use pintle_api::ErrorKind;
use pintle_oci::Credentials::Anonymous;
use pintle_stack::TestRegistry;
use serde_json::{Value, json};

use crate::{component, digest_of, pull, push};

async fn oras(dir: &Path, arguments: &[&str]) -> Vec<u8> {
    let program = pintle_tools::install(&["oras==1.2.3"]).await.unwrap().join("oras");
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).arg("--plain-http").current_dir(dir).env_clear().env("HOME", dir);
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "oras {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[tokio::test]
async fn each_documented_layout_gives_the_same_bytes() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    fs::write(dir.path().join("p.wasm"), component("a")).unwrap();
    fs::write(dir.path().join("c.json"), r#"{"architecture": "wasm", "os": "wasip2"}"#).unwrap();
    let image = format!("{}/a:1", registry.address());
    for arguments in [
        &["p.wasm"][..],
        &["p.wasm:application/wasm"],
        &["p.wasm:application/wasm", "--config=c.json:application/vnd.wasm.config.v0+json"],
        &["p.wasm:application/vnd.wasm.content.layer.v1+wasm"],
        &["p.wasm:application/vnd.bytecodealliance.wasm.component.layer.v0+wasm"],
    ] {
        oras(dir.path(), &[&["push", &image], arguments].concat()).await;
        let artifact = pull(&image, &[], Anonymous).await.unwrap();
        assert_eq!(artifact.bytes, component("a"));
        assert_eq!(artifact.digest.as_bytes(), oras(dir.path(), &["resolve", &image]).await.trim_ascii());
    }
}

#[tokio::test]
async fn anything_else_is_named_along_with_the_command_that_works() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    fs::write(dir.path().join("p.wasm"), component("a")).unwrap();
    fs::write(dir.path().join("p.cwasm"), b"\x7fELF\x02\x01").unwrap();
    fs::create_dir(dir.path().join("folder")).unwrap();
    let image = format!("{}/a:1", registry.address());
    for (arguments, found) in [
        (&["p.cwasm:application/wasm"][..], "native code"),
        (&["folder"], "application/vnd.oci.image.layer.v1.tar+gzip"),
        (&["p.wasm:text/plain"], "text/plain"),
        (&["p.wasm", "p.cwasm"], "2 layers"),
    ] {
        oras(dir.path(), &[&["push", &image], arguments].concat()).await;
        let error = pull(&image, &[], Anonymous).await.unwrap_err();
        assert_eq!((error.kind, &*error.reason), (ErrorKind::Invalid, "NotAPlugin"));
        assert!(error.message.contains(found) && error.message.contains("pintle push"), "{error}");
    }
}

#[tokio::test]
async fn what_is_pushed_is_the_wasm_layout_and_oras_can_pull_it() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    // An import of an instance named a:b/c, and an export of it named run.
    let bytes =
        b"\0asm\x0d\0\x01\0\x07\x03\x01\x42\0\x0a\x0a\x01\0\x05a:b/c\x05\0\x0b\x09\x01\0\x03run\x05\0\0";
    let image = format!("{}/a:1", registry.address());
    pintle_oci::push(&image, bytes.into(), Anonymous).await.unwrap();

    oras(dir.path(), &["pull", &image]).await;
    assert_eq!(fs::read(dir.path().join("plugin.wasm")).unwrap(), bytes);
    let read = |bytes: Vec<u8>| serde_json::from_slice::<Value>(&bytes).unwrap();
    let manifest = read(oras(dir.path(), &["manifest", "fetch", &image]).await);
    let config = read(oras(dir.path(), &["manifest", "fetch-config", &image]).await);
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(config["layerDigests"], json!([manifest["layers"][0]["digest"]]));
    assert_eq!(config["component"], json!({"imports": ["a:b/c"], "exports": ["run"]}));
}

#[tokio::test]
async fn equal_bytes_have_an_equal_digest_wherever_they_go() {
    let registry = TestRegistry::open().await.unwrap();
    let (first, other) = (push(registry.address(), "a").await, push(registry.address(), "b").await);
    let elsewhere = format!("{}/elsewhere:2", registry.address());
    assert_eq!(pintle_oci::push(&elsewhere, component("a"), Anonymous).await.unwrap(), digest_of(&first));
    assert_ne!(digest_of(&first), digest_of(&other));
    assert_eq!(
        pintle_oci::push(&other, component("a"), Anonymous).await.unwrap_err().reason,
        "InvalidReference"
    );
}
