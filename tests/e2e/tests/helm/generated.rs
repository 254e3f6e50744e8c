//! The chart's files that are made from the code.

use std::{env, fs};

use pintle_api::rbac;
use pintle_e2e::built;
use pintle_stack::TestRegistry;
use serde_json::{Map, Value, json};

use crate::support::{CHART, documents, in_checkout, pintle, read_yaml, text};

const UPDATE: &str = "PINTLE_UPDATE_CHART=1 cargo xtask test --test helm -- generated";

fn check(file: &str, content: &Value) {
    let path = format!("{CHART}/files/{file}");
    if env::var_os("PINTLE_UPDATE_CHART").is_some() {
        let yaml = serde_saphyr::to_string(content).unwrap();
        fs::write(in_checkout(&path), format!("# Generated: {UPDATE}\n{yaml}")).unwrap();
    }
    assert!(read_yaml(&path) == *content, "{path} is out of date; run `{UPDATE}`");
}

pub async fn the_charts_data_is_that_of_the_host_and_the_first_party_plugins() {
    let roles = rbac::host_objects("any").into_iter().filter(|object| object["rules"].is_array());
    check(
        "host-rules.yaml",
        &roles.map(|role| (text(&role, "/kind").to_owned(), role["rules"].clone())).collect(),
    );

    let registry = TestRegistry::open().await.unwrap();
    let mut plugins = Map::new();
    for folder in fs::read_dir(in_checkout("plugins")).unwrap().map(Result::unwrap) {
        let name = folder.file_name().into_string().unwrap();
        // The chart has the example in one language.
        if folder.path().join("plugin.yaml").exists() && !name.starts_with("luggage-") {
            let (file, image) =
                (built(&format!("plugins/{name}.wasm")), format!("{}/{name}", registry.address()));
            pintle(&["push", file.to_str().unwrap(), &image]).await;
            let mut entry =
                documents(&pintle(&["install", &image, "-o", "values"]).await)[0]["plugins"][&name].take();
            entry.as_object_mut().unwrap().shift_remove("image").unwrap();
            plugins.insert(name, entry);
        }
    }
    plugins.sort_keys();
    check("plugins.yaml", &json!({"plugins": plugins}));

    let chart = read_yaml(&format!("{CHART}/Chart.yaml"));
    assert_eq!([&chart["version"], &chart["appVersion"]], [pintle_image::VERSION; 2]);
}
