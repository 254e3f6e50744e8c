use std::{env, fs};

use pintle_api::component::{self, PluginFile};

use crate::support::{Desk, EMPTY_COMPONENT, Ran, assert_has, crd, run_with_input};

const MANIFEST: &str = "name: shop\nversion: 1.10\nkinds:\n  - crd: crds.yaml\n    secretRefs: [/spec/key]\n";

fn desk(manifest: &str, crds: &str) -> Desk {
    let desk = Desk::new();
    desk.write("plugin.yaml", manifest);
    desk.write("crds.yaml", crds);
    desk.write("code.wasm", EMPTY_COMPONENT);
    desk
}

fn read(desk: &Desk, file: &str) -> PluginFile {
    component::read(&fs::read(desk.path(file)).unwrap()).unwrap()
}

#[tokio::test]
async fn files_as_people_save_them_build_like_clean_ones() {
    let [basket, till] = ["Basket", "Till"].map(|kind| serde_saphyr::to_string(&crd(kind)).unwrap());
    let clean = desk(MANIFEST, &format!("{basket}---\n{till}"));
    assert_eq!(clean.run("build --component code.wasm").await.ok(), "shop.wasm\n");
    let plugin = read(&clean, "shop.wasm");
    assert_eq!(plugin.manifest.version, "1.10");
    assert_eq!(Vec::from_iter(plugin.kinds.iter().map(|kind| &kind.kind)), ["Basket", "Till"]);
    assert!(plugin.manifest.kinds.iter().all(|kind| kind.secret_refs.len() == 1));

    let saved = |text: &str| format!("\u{feff}# Zoë's\n---\n{text}---\n# the end\n").replace('\n', "\r\n");
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": [crd("Basket"), crd("Till")]});
    for crds in [saved(&format!("{basket}---\n---\n{till}")), list.to_string()] {
        let untidy = desk(&saved(MANIFEST), &crds);
        untidy.run("build . --component code.wasm -o out/p.wasm").await.ok();
        assert_eq!(fs::read(untidy.path("out/p.wasm")).unwrap(), fs::read(clean.path("shop.wasm")).unwrap());
    }
}

#[tokio::test]
async fn mistakes_are_named_and_leave_the_last_build_alone() {
    let basket = crd("Basket").to_string();
    for (manifest, crds, expected) in [
        (MANIFEST.replace("secretRefs", "secretRef"), &*basket, &["plugin.yaml", "line 5", "secretRef"][..]),
        (format!("{MANIFEST}name: again\n"), &basket, &["line 6", "duplicate"]),
        (MANIFEST.replace("crds.yaml", "gone.yaml"), &basket, &["cannot read", "gone.yaml"]),
        (MANIFEST.replace("shop", "Shop"), &basket, &["cannot name a plugin"]),
        (format!("{MANIFEST}---\n{MANIFEST}"), &basket, &["2 documents"]),
        ("# nothing\n".into(), &basket, &["is empty"]),
        (MANIFEST.into(), "---\n", &["crds.yaml is empty"]),
        (MANIFEST.into(), &format!("{basket}\n---\nkind: Basket\n"), &["crds.yaml, document 2"]),
        (MANIFEST.into(), &"[".repeat(100_000), &["crds.yaml"]),
    ] {
        let desk = desk(&manifest, crds);
        desk.write("shop.wasm", "earlier");
        assert_has(&desk.run("build --component code.wasm").await.error(), expected);
        assert_eq!(fs::read(desk.path("shop.wasm")).unwrap(), b"earlier");
    }
    let desk = desk(MANIFEST, &basket);
    assert_has(&desk.run("build --component crds.yaml").await.error(), &["not a WebAssembly component"]);
    assert_has(&desk.run("build").await.error(), &["no Cargo.toml", "--component"]);
    assert_has(&desk.run("build elsewhere").await.error(), &["no elsewhere/plugin.yaml"]);
}

async fn build_with_cargo(desk: &Desk) -> Ran {
    let mut command = desk.command("build");
    let toolchain = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    command.envs(toolchain.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    run_with_input(command.env("CARGO_TARGET_DIR", desk.path("elsewhere")), "").await
}

#[tokio::test]
async fn cargo_builds_the_source_folder_wherever_its_output_goes() {
    let desk = desk(&format!("{MANIFEST}source: code\n"), &crd("Basket").to_string());
    let package = "[workspace]\n[package]\nname = \"other-name\"\nedition = \"2024\"\n";
    desk.write("code/Cargo.toml", package);
    desk.write("code/src/lib.rs", "");
    assert_has(&build_with_cargo(&desk).await.error(), &["cdylib"]);

    desk.write("code/Cargo.toml", format!("{package}[lib]\ncrate-type = [\"cdylib\"]\n"));
    build_with_cargo(&desk).await.ok();
    let built = fs::read(desk.path("elsewhere/wasm32-wasip2/release/other_name.wasm")).unwrap();
    assert_eq!(read(&desk, "shop.wasm").code, built);

    desk.write("code/src/lib.rs", "fn broken() -> u8 { undefined }");
    assert_has(&build_with_cargo(&desk).await.error(), &["cannot find value `undefined`", "could not build"]);
}

#[tokio::test]
async fn a_missing_toolchain_is_named_with_the_way_to_install_it() {
    for (files, expected) in [
        (&["go.mod"][..], &["go is not installed", "Go 1.26"][..]),
        (&["plugin.py"], &["componentize-py is not installed", "pip install componentize-py=="]),
        (&["plugin.js"], &["esbuild is not installed", "npm install --save-dev"]),
        (&["plugin.ts"], &["esbuild is not installed", "componentize-qjs@"]),
        (&["go.mod", "plugin.py"], &["both go.mod and plugin.py"]),
    ] {
        let desk = desk(MANIFEST, &crd("Basket").to_string());
        files.iter().for_each(|file| desk.write(file, ""));
        assert_has(&desk.run("build").await.error(), expected);
    }
}

#[tokio::test]
async fn a_module_that_is_no_plugin_is_refused() {
    let desk = desk(MANIFEST, &crd("Basket").to_string());
    desk.write("module.wasm", b"\0asm\x01\0\0\0");
    assert_has(
        &desk.run("build --component module.wasm").await.error(),
        &["does not implement", "reconcile"],
    );
}
