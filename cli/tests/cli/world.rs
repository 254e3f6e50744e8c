//! A control plane and a registry, with a desk that points at them.

use std::fs;
use std::time::Duration;

use pintle_api::{Manifest, crd};
use pintle_stack::{Options, Stack};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{Desk, Ran, run_with_input};

const ROLES: &str = "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,\
                     validatingadmissionpolicies,validatingadmissionpolicybindings";

pub struct World {
    pub stack: Stack,
    pub desk: Desk,
}

impl World {
    pub async fn start() -> Self {
        let (stack, desk) =
            (Stack::start(Options { host: None, ..Options::default() }).await.unwrap(), Desk::new());
        fs::copy(stack.kubeconfig(), desk.path("kubeconfig")).unwrap();
        Self { stack, desk }
    }

    pub async fn kubectl(&self, words: &str, input: &str) -> Ran {
        let mut command = Command::new(self.stack.kubectl_path());
        run_with_input(command.args(words.split_whitespace()).env_clear().envs(self.stack.env()), input).await
    }

    pub async fn apply(&self, objects: impl IntoIterator<Item = Value>) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)});
        self.kubectl("apply --server-side --force-conflicts -f -", &list.to_string()).await.ok();
    }

    /// Null if it does not exist.
    pub async fn get(&self, what: &str) -> Value {
        let text = self.kubectl(&format!("get {what} --ignore-not-found -o json"), "").await.ok();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// `what` may end in `--subresource=status`.
    pub async fn patch(&self, what: &str, patch: Value) {
        self.desk.write("patch.json", patch.to_string());
        let file = self.desk.path("patch.json");
        self.kubectl(&format!("patch {what} --type=merge --patch-file={}", file.display()), "").await.ok();
    }

    /// `KIND NAMESPACE/NAME` of everything that has the label of `shop`, sorted.
    pub async fn roles(&self) -> Vec<String> {
        let list = self.get(&format!("{ROLES} -A -l pintle.dev/plugin=shop")).await;
        let describe = |item: &Value| {
            let text = |pointer| item.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            format!("{} {}/{}", text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
        };
        let mut names: Vec<_> = list["items"].as_array().into_iter().flatten().map(describe).collect();
        names.sort();
        names
    }

    pub async fn plugin_may(&self, what: &str) -> bool {
        let words = format!("auth can-i {what} --as=system:serviceaccount:pintle-system:plugin-shop");
        self.kubectl(&words, "").await.0.stdout.starts_with(b"yes")
    }

    /// Returns the reference with its digest.
    pub async fn push(&self, manifest: &Value) -> String {
        self.desk.write_plugin("plugin.wasm", manifest);
        let (name, version) = (manifest["name"].as_str().unwrap(), manifest["version"].as_str().unwrap());
        let words = format!("push plugin.wasm {}/{name}:{version}", self.stack.registry());
        self.desk.run(&words).await.ok().trim().to_owned()
    }

    /// Installs a plugin, and reports it Ready as a host would.
    pub async fn install(&self, manifest: &Value, options: &str) -> Ran {
        let manifest_read: Manifest = serde_json::from_value(manifest.clone()).unwrap();
        let image = self.push(manifest).await;
        let status = json!({
            "conditions": [condition("Ready", "True", "Ready", ""), condition("Running", "True", "Running", "")],
            "activeImage": image,
            "activeDigest": image.split_once('@').unwrap().1,
            "version": manifest_read.version,
            "kinds": manifest_read.check().unwrap(),
            "cleanup": manifest_read.cleanup,
        });
        self.install_to(manifest, options, status).await
    }

    /// Installs a plugin, and answers each new generation of it with `status`.
    pub async fn install_to(&self, manifest: &Value, options: &str, mut status: Value) -> Ran {
        let (image, plugin) =
            (self.push(manifest).await, format!("plugin/{}", manifest["name"].as_str().unwrap()));
        let answer = async {
            loop {
                let now = self.get(&plugin).await;
                let generation = &now["metadata"]["generation"];
                if *generation != now["status"]["observedGeneration"] {
                    status["observedGeneration"] = generation.clone();
                    self.patch(&format!("{plugin} --subresource=status"), json!({"status": status})).await;
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        let words = format!("install {} --yes {options}", image.split_once('@').unwrap().0);
        tokio::select! {
            ran = self.desk.run(&words) => ran,
            never = answer => never,
        }
    }

    /// Installs a CRD as the host would for `shop`.
    pub async fn define(&self, definition: &Value) {
        self.apply([crd::prepare(definition, "shop")]).await;
        let name = definition["metadata"]["name"].as_str().unwrap();
        while !self.kubectl(&format!("get {name}"), "").await.0.status.success() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Gives a new user these rules, and returns the options that act as them.
    pub async fn user(&self, name: &str, rules: Value) -> String {
        let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules});
        self.apply([role]).await;
        self.kubectl(&format!("create serviceaccount {name}"), "").await.ok();
        self.kubectl(
            &format!("create clusterrolebinding {name} --clusterrole={name} --serviceaccount=default:{name}"),
            "",
        )
        .await
        .ok();
        let token = self.kubectl(&format!("create token {name}"), "").await.ok();
        let mut config: Value = serde_json::from_slice(&fs::read(self.stack.kubeconfig()).unwrap()).unwrap();
        config["users"].as_array_mut().unwrap().push(json!({"name": name, "user": {"token": token.trim()}}));
        config["contexts"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": name, "context": {"cluster": "pintle", "user": name}}));
        self.desk.write(name, config.to_string());
        format!("--kubeconfig {name} --context {name}")
    }
}

pub fn condition(type_: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": type_, "status": status, "reason": reason, "message": message})
}
