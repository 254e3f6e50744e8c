//! A folder to run `pintle` in, and plugins to run it on.

use std::fs;
use std::path::PathBuf;
use std::process::{Output, Stdio};

use pintle_api::component;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

pub const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub fn built_plugin(name: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).with_file_name(format!("plugins/{name}.wasm"));
    assert!(path.exists(), "there is no {path:?}; run `cargo xtask plugins`");
    path
}

pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn write_plugin(&self, name: &str, manifest: &Value) {
        self.write(
            name,
            component::embed(EMPTY_COMPONENT, &serde_json::from_value(manifest.clone()).unwrap()).unwrap(),
        );
    }

    /// Sees no credentials or cluster but those in this folder. `words` is split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pintle"));
        command.args(words.split_whitespace()).current_dir(self.0.path()).kill_on_drop(true).env_clear();
        command
            .env("HOME", self.0.path())
            .env("KUBECONFIG", self.path("kubeconfig"))
            .env("PATH", self.path("bin"));
        command
    }

    pub async fn run(&self, words: &str) -> Ran {
        run_with_input(&mut self.command(words), "").await
    }
}

pub async fn run_with_input(command: &mut Command, input: &str) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    Ran(child.wait_with_output().await.unwrap())
}

#[derive(Debug)]
pub struct Ran(pub Output);

impl Ran {
    /// The output of a command that succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.0.status.success(), "{self:?}");
        String::from_utf8(self.0.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// The messages of a command that failed.
    #[track_caller]
    pub fn error(self) -> String {
        assert_eq!(self.0.status.code(), Some(1), "{self:?}");
        String::from_utf8(self.0.stderr).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

pub fn crd(kind: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.shop.example.com")},
        "spec": {
            "group": "shop.example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

pub fn rule(resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [""], "resources": [resource], "verbs": verbs})
}

/// The plugin `shop`, which defines Basket.
pub fn shop(version: &str, requests: Value) -> Value {
    json!({"name": "shop", "version": version, "kinds": [{"crd": crd("Basket")}], "requests": requests})
}
