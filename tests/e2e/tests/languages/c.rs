//! A plugin in C, from the WIT alone.

use std::fs;
use std::path::Path;

use pintle_api::{Error, Reply};
use pintle_e2e::built;
use pintle_sandbox::Entry;
use pintle_tools::Toolchain;
use serde_json::json;
use tokio::process::Command;
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::{Resolve, WorldId};

use crate::support::{Fake, ROOT, TEXT, load, run, status, succeed};

pub fn contract() -> (Resolve, WorldId) {
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_path(Path::new(ROOT).join("wit")).unwrap();
    let world = resolve.select_world(&[package], Some("plugin")).unwrap();
    (resolve, world)
}

#[tokio::test]
async fn a_plugin_needs_no_sdk() {
    let (scratch, source) =
        (tempfile::tempdir().unwrap(), Path::new(ROOT).join("tests/plugins/conformance/c"));
    let ((resolve, world), mut files) = (contract(), Files::default());
    wit_bindgen_c::Opts::default().build().generate(&resolve, world, &mut files).unwrap();
    files.iter().for_each(|(name, content)| fs::write(scratch.path().join(name), content).unwrap());

    let mut cc = Command::new(Toolchain::C.install().await.unwrap().join("python"));
    cc.args(["-m", "ziglang", "cc", "--target=wasm32-wasi", "-mexec-model=reactor", "-Os", "-I."]);
    cc.arg(source.join("main.c")).args(["plugin.c", "plugin_component_type.o", "-o", "module.wasm"]);
    succeed(cc.current_dir(&scratch)).await;
    let mut build = Command::new(built("debug/pintle"));
    succeed(build.arg("build").arg(source).args(["--component", "module.wasm"]).current_dir(&scratch)).await;

    let (plugin, object) = (load(&scratch.path().join("plain-c.wasm")).await, json!({"text": TEXT}));
    let broker = Fake::always(Reply::Json("[1,2]".into()));
    assert_eq!(status(&run(&plugin, Entry::Reconcile, &object, broker.clone()).await), json!({"bytes": 5}));
    assert_eq!(json!(*broker.calls.lock()), json!([{"kube": {"apply": object.to_string()}}]));
    let refused = run(&plugin, Entry::Reconcile, &object, Fake::new(|_| Err(Error::denied(TEXT)))).await;
    assert_eq!(refused.result, Err(Error::denied(TEXT)));
}
