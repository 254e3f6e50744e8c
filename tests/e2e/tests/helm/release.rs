//! A Helm release on the node cluster, and an admin's hands on it.

use std::ffi::OsStr;
use std::fs;

use pintle_e2e::{Cluster, Output, eventually, object};
use pintle_emulator::{SUBSCRIPTION_ID, TENANT_ID};
use pintle_image::HOST_REPOSITORY;
use pintle_stack::{NodeCluster, WORKLOAD_CLIENT_ID};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{CHART, Helm, in_checkout, text};

pub const PLUGINS: [&str; 5] =
    ["azure-documentdb", "azure-resources", "azure-sql", "azure-storage", "luggage"];

pub type Node = Cluster<NodeCluster>;

pub async fn run(node: &Node, program: impl AsRef<OsStr>, args: &[&str]) -> Output {
    Output::of(Command::from(node.command(program)).args(args)).await
}

pub fn plugin(name: &str) -> Value {
    object("pintle.dev/v1alpha1", "Plugin", name, json!({}))
}

pub struct Release<'a> {
    pub node: &'a Node,
    pub helm: Helm,
    pub namespace: &'a str,
    pub values: Value,
}

impl<'a> Release<'a> {
    /// Its namespace admits only pods that pass the `restricted` level.
    pub async fn prepare(node: &'a Node, helm: Helm, namespace: &'a str) -> Self {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        node.apply(&object("v1", "Namespace", namespace, json!({"metadata": {"labels": labels}}))).await;
        node.federate(namespace, "pintle").unwrap();
        let azure = node.emulator().url();
        let values = json!({
            "image": {"repository": HOST_REPOSITORY},
            "firstPartyPlugins": {"repository": format!("{}/plugins", node.registry_in_pods())},
            "plugins": Value::from_iter(PLUGINS.map(|name| (name, true))),
            "extraCACertificates": node.ca_pem().unwrap(),
            "azureSubscriptionID": SUBSCRIPTION_ID,
            "azureTenantID": TENANT_ID,
            "azureClientID": WORKLOAD_CLIENT_ID,
            "useWorkloadIdentityAuth": true,
            "azureAuthorityHost": azure,
            "azureResourceManagerEndpoint": azure,
            "azureResourceManagerAudience": azure,
            "azureCABundle": node.emulator().ca_pem(),
            "networkPolicy": {"enabled": true},
            "grafanaDashboard": {"enabled": true},
        });
        Self { node, helm, namespace, values }
    }

    pub async fn helm(&self, args: &[&str]) -> Output {
        // Each Helm has a cluster that is new to it, and so a cache of its own.
        let cache = self.node.dir().join(self.namespace);
        let mut command = Command::from(self.node.command(self.helm.program().await));
        Output::of(command.env("KUBECACHEDIR", cache).args(args).args(["--namespace", self.namespace])).await
    }

    /// An `install` or an `upgrade`, with the values of the moment.
    pub async fn try_to(&self, words: &[&str]) -> Output {
        fs::write(self.node.dir().join("values.json"), self.values.to_string()).unwrap();
        let chart = in_checkout(CHART);
        let rest = ["main", chart.to_str().unwrap(), "--values=values.json", "--wait", "--timeout=2m"];
        self.helm(&[words, &rest].concat()).await
    }

    /// Returns the notes, once the plugins are Ready.
    pub async fn deploy(&self, verb: &str) -> String {
        let notes = self.try_to(&[verb]).await.ok();
        for stored in self.node.list("pintle.dev/v1alpha1", "Plugin", "").await {
            // Helm 3 waits only for the kinds that it knows.
            if self.helm == Helm::Four {
                assert_eq!(pintle_e2e::condition(&stored, "Ready")["status"], "True", "{stored}");
            }
            self.node.until_ready(&plugin(text(&stored, "/metadata/name"))).await;
        }
        notes
    }

    pub async fn uninstall(&self) {
        self.helm(&["uninstall", "main", "--wait", "--timeout=1m"]).await.ok();
        self.until_pods(0).await;
    }

    pub async fn ran_hooks(&self) -> bool {
        self.helm(&["get", "hooks", "main"]).await.ok().contains("kind: Job")
    }

    /// Waits until the host has just so many pods, all of them Ready.
    pub async fn until_pods(&self, count: usize) -> Vec<Value> {
        eventually("the host's pods", async || {
            let pods = self.node.list("v1", "Pod", "app.kubernetes.io/component=host").await;
            let serves = |pod: &Value| {
                pintle_e2e::condition(pod, "Ready")["status"] == "True"
                    && pod["metadata"]["deletionTimestamp"].is_null()
            };
            if pods.len() == count && pods.iter().all(serves) {
                Ok(pods)
            } else {
                Err(json!(pods).to_string())
            }
        })
        .await
    }

    pub async fn kubectl(&self, args: &[&str]) -> String {
        run(self.node, "kubectl", args).await.ok()
    }
}
