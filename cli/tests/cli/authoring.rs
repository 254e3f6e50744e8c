//! `pintle new`, the checks of a build, generated CRDs, completions and the tutorial.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use pintle_api::component;
use schemars::JsonSchema;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{
    Desk, EMPTY_COMPONENT, REPOSITORY, Ran, assert_has, built_plugin, crd, rule, run_with_input, shop,
};

async fn build(desk: &Desk, manifest: Value, code: &[u8]) -> Ran {
    desk.write("plugin.yaml", manifest.to_string());
    desk.write("code.wasm", code);
    desk.run("build --component code.wasm").await
}

#[tokio::test]
async fn a_new_project_is_filled_in_and_nothing_is_overwritten() {
    let desk = Desk::new();
    desk.run("new team/backup-policy --group ops.example.org").await.ok();
    let read = |name| fs::read_to_string(desk.path(&format!("team/backup-policy/{name}"))).unwrap();
    assert_has(&read("crd.yaml"), &["backuppolicies.ops.example.org", "\"BackupPolicy\""]);
    assert_has(&read("sdk/wit/plugin.wit"), &["package pintle:plugin"]);
    desk.write("team/backup-policy/crd.yaml", "mine");
    for (words, expected) in [
        ("team/backup-policy", "exists already"),
        ("Shop", "cannot name a plugin"),
        ("9lives", "start with a letter"),
        ("shop --kind a\"b", "cannot name a kind"),
        ("shop --group k8s.io", "reserved"),
    ] {
        assert_has(&desk.run(&format!("new {words}")).await.error(), &[expected]);
    }
    assert!(read("crd.yaml") == "mine" && !desk.path("shop").exists());
}

#[tokio::test]
async fn a_build_refuses_a_bad_schema_and_rights_that_the_code_cannot_use() {
    let (desk, luggage) = (Desk::new(), fs::read(built_plugin("luggage")).unwrap());
    let maps = json!({"kubernetes": [rule("configmaps", &["get"])]});
    build(&desk, shop("1", maps.clone()), &luggage).await.ok();
    assert_has(&build(&desk, shop("1", maps), EMPTY_COMPONENT).await.error(), &["only `kube` calls"]);
    let azure = json!({"azure": [{"actions": ["*"]}]});
    assert_has(&build(&desk, shop("1", azure), &luggage).await.error(), &["only `azure` calls"]);

    let ran = build(&desk, shop("1", json!({})), &fs::read(built_plugin("azure-storage")).unwrap()).await;
    assert_has(&String::from_utf8_lossy(&ran.0.stderr), &["warning: the code makes `azure` calls"]);
    ran.ok();

    let mut manifest = shop("1", json!({}));
    let spec = manifest.pointer_mut("/kinds/0/crd/spec/versions/0/schema/openAPIV3Schema/properties/spec");
    spec.unwrap()["properties"] = json!({"size": {"tpye": "integer"}});
    assert_has(
        &build(&desk, manifest, &luggage).await.error(),
        &["Basket", "spec.size", "did you mean `type`?"],
    );
    let typo = json!({"name": "shop", "version": "1", "kinds": [], "reqests": {}});
    assert_has(&build(&desk, typo, &luggage).await.error(), &["line 1", "did you mean `requests`?"]);
}

#[derive(JsonSchema)]
#[allow(dead_code)]
struct Basket {
    spec: Spec,
    status: BTreeMap<String, bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(dead_code)]
struct Spec {
    /// How big.
    basket_size: Option<Size>,
    counts: Vec<Option<i32>>,
    extra: Value,
}

#[derive(JsonSchema)]
#[allow(dead_code)]
enum Size {
    /// For one.
    Small,
    Large,
}

#[derive(JsonSchema)]
#[allow(dead_code)]
struct Tree {
    spec: Vec<Tree>,
}

#[tokio::test]
async fn a_crd_is_generated_from_rust_types_or_printed_whole() {
    let desk = Desk::new();
    let generate = async |printed: Value, mut recipe: Value| {
        desk.write("printed.json", printed.to_string());
        recipe["generate"] = json!(["/bin/cat", "printed.json"]);
        build(&desk, json!({"name": "shop", "version": "1", "kinds": [{"crd": recipe}]}), EMPTY_COMPONENT)
            .await
    };
    let built =
        || json!(component::read(&fs::read(desk.path("shop.wasm")).unwrap()).unwrap().manifest.kinds[0].crd);
    generate(crd("Till"), json!({})).await.ok();
    assert_eq!(built(), crd("Till"));

    let names = json!({"apiVersion": "shop.example.com/v1", "kind": "Basket"});
    generate(schemars::schema_for!(Basket).to_value(), names.clone()).await.ok();
    assert_eq!(built()["metadata"]["name"], "baskets.shop.example.com");
    let fields = json!({
        "basketSize": {"description": "How big.", "type": "string", "enum": ["Large", "Small"]},
        "counts": {"type": "array", "items": {"type": "integer", "format": "int32"}},
        "extra": {"x-kubernetes-preserve-unknown-fields": true},
    });
    let spec = json!({"type": "object", "required": ["counts", "extra"], "properties": fields});
    let status = json!({"type": "object", "additionalProperties": {"type": "boolean"}});
    assert_eq!(
        built()["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
        json!({"type": "object", "required": ["spec"], "properties": {"spec": spec, "status": status}})
    );
    assert_has(&generate(schemars::schema_for!(Tree).to_value(), names).await.error(), &["recursive"]);
}

#[tokio::test]
async fn bash_completes_commands_and_options() {
    let desk = Desk::new();
    let mut script = desk.run("completions bash").await.ok();
    script +=
        "\nCOMP_WORDS=(pintle test --up); COMP_CWORD=2; _pintle pintle --up test; echo ${COMPREPLY[@]}\n";
    desk.write("script", script);
    assert_eq!(run_with_input(Command::new("bash").arg(desk.path("script")), "").await.ok(), "--update\n");
}

/// The commands go to the shell as if typed, so those after `pintle dev -- bash` reach the inner one.
#[tokio::test]
async fn the_tutorial_works_as_typed_outside_the_checkout() {
    let tutorial = include_str!("../../../docs/tutorial.md");
    let blocks = tutorial.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let desk = Desk::new();
    let installed = Path::new(env!("CARGO_BIN_EXE_pintle")).parent().unwrap().to_owned();
    let path =
        env::join_paths([installed].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    // Only so that the SDK's dependencies are not built again.
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or(format!("{REPOSITORY}/plugins/target").into());
    let mut shell = Command::new("bash");
    shell.current_dir(desk.path("")).env("PATH", path.unwrap()).env("CARGO_TARGET_DIR", target);
    let ran =
        run_with_input(shell.env("SHELLOPTS", "errexit").kill_on_drop(true), &String::from_iter(blocks))
            .await;
    let messages = String::from_utf8_lossy(&ran.0.stderr).into_owned();
    assert_has(
        &ran.ok(),
        &["ok ./tests/keeps", "updated ./tests/keeps", "HELLO, WORLD", "Plugin greeter is Ready"],
    );
    assert_has(&messages, &["Plugin greeter is swapped in", "Greeter default/hello: shouting Hello, world"]);
}
