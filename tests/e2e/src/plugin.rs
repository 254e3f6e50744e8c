//! Plugin files, as built or with another manifest.

use std::fs;
use std::path::PathBuf;

use pintle_api::component;
use serde_json::{Value, json};

/// A file in cargo's target folder, such as `plugins/luggage.wasm`.
pub fn built(path: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    test.ancestors().nth(3).unwrap().join(path)
}

/// A plugin's code, and a manifest that a test may change.
#[derive(Clone)]
pub struct Build {
    pub manifest: Value,
    pub code: Vec<u8>,
}

impl Build {
    pub fn of(name: &str) -> Self {
        let path = built(&format!("plugins/{name}.wasm"));
        let file =
            fs::read(&path).unwrap_or_else(|error| panic!("{path:?}: {error}; run `cargo xtask plugins`"));
        let file = component::read(&file).unwrap();
        Self { manifest: json!(file.manifest), code: file.code }
    }

    /// Replaces top-level fields of the manifest.
    #[must_use]
    pub fn with(mut self, fields: Value) -> Self {
        for (key, value) in fields.as_object().unwrap() {
            self.manifest[key] = value.clone();
        }
        self
    }

    /// Makes it another plugin, whose first kind is `kind`, with the plural `kind` + `s`.
    #[must_use]
    pub fn renamed(mut self, name: &str, kind: &str) -> Self {
        let (crd, singular) = (&mut self.manifest["kinds"][0]["crd"], kind.to_lowercase());
        crd["metadata"]["name"] = format!("{singular}s.{}", crd["spec"]["group"].as_str().unwrap()).into();
        crd["spec"]["names"] = json!({"kind": kind, "plural": format!("{singular}s"), "singular": singular});
        self.with(json!({"name": name}))
    }

    pub fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        component::embed(&self.code, &serde_json::from_value(self.manifest.clone()).unwrap()).unwrap()
    }
}
