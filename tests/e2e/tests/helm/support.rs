//! Helm, and the files of the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use pintle_e2e::{Output, built};
use serde_json::{Value, json};
use tokio::process::Command;

pub const CHART: &str = "charts/pintle";

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn read_yaml(path: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(in_checkout(path)).unwrap()).unwrap()
}

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

/// `base` with the top-level keys of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub async fn pintle(args: &[&str]) -> String {
    Output::of(Command::new(built("debug/pintle")).args(args).env_clear()).await.ok()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Helm {
    Three,
    Four,
}

impl Helm {
    pub const BOTH: [Self; 2] = [Self::Three, Self::Four];

    pub async fn program(self) -> PathBuf {
        let package = match self {
            Self::Three => "kubernetes-helm==3.19.0",
            Self::Four => "kubernetes-helm==4.2.0",
        };
        pintle_tools::install(&[package]).await.unwrap().join("helm")
    }

    /// `helm template` for the namespace `ops`, with values in YAML, and an image unless they name one.
    pub async fn template(self, values: &str) -> Output {
        let dir = tempfile::tempdir().unwrap();
        let image = json!({"image": {"repository": "registry.example.com/host"}});
        fs::write(dir.path().join("image.json"), image.to_string()).unwrap();
        fs::write(dir.path().join("values.yaml"), values).unwrap();
        let mut command = Command::new(self.program().await);
        command.current_dir(&dir).env_clear().env("HOME", dir.path());
        command.args([
            "template",
            "pintle",
            "--namespace=ops",
            "--values=image.json",
            "--values=values.yaml",
        ]);
        Output::of(command.arg(in_checkout(CHART))).await
    }

    pub async fn render(self, values: &Value) -> Vec<Value> {
        documents(&self.template(&values.to_string()).await.ok())
    }
}
