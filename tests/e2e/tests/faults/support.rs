//! Hosts behind proxies, and scripts for the probe plugin.

use std::collections::BTreeMap;
use std::ops::Deref;

use pintle_api::names;
use pintle_e2e::proxy::{Exchange, Fault, Proxy, Rule};
use pintle_e2e::{Build, Cluster, eventually, object};
use pintle_stack::{Host, Options};
use serde_json::{Value, json};

/// A host, and the proxy through which it reaches the API server.
pub struct Replica {
    pub host: Host,
    pub proxy: Proxy,
}

impl Replica {
    pub fn start(cluster: &Cluster, label: &str) -> Self {
        let proxy = Proxy::start(cluster, label);
        Self { host: cluster.start_host(proxy.host_options()).unwrap(), proxy }
    }

    /// The name on its latest Lease.
    pub fn name(&self) -> Option<String> {
        let renewal = self.proxy.log(is_renewal).pop()?.json();
        Some(renewal["spec"]["holderIdentity"].as_str()?.to_owned())
    }

    /// The plugins that are assigned to it.
    pub async fn share(&self, cluster: &Cluster) -> Vec<String> {
        let lease = object("coordination.k8s.io/v1", "Lease", "pintle-system/pintle-assignments", json!({}));
        let all = assignments(&cluster.get(&lease).await.unwrap_or_default());
        let name = self.name();
        all.into_iter()
            .filter(|(_, holder)| Some(holder) == name.as_ref())
            .map(|(plugin, _)| plugin)
            .collect()
    }

    pub async fn until_share(&self, cluster: &Cluster, count: usize) -> Vec<String> {
        eventually(&format!("a share of {count}"), async || {
            let share = self.share(cluster).await;
            if share.len() == count { Ok(share) } else { Err(format!("{share:?}")) }
        })
        .await
    }

    /// How often it has logged this message.
    pub fn said(&self, message: &str) -> usize {
        self.host.log().matches(&format!("\"message\":\"{message}\"")).count()
    }

    /// Stops the next run that reaches [`checkpoint`] with this name, until the rule is dropped.
    pub fn stop_at(&self, name: &'static str) -> Rule {
        self.proxy.once(Fault::Hold, move |request| request.is_about(name) && !request.is_write())
    }
}

/// A cluster with one replica and the probe plugin.
pub struct Bench {
    pub replica: Replica,
    pub cluster: Cluster,
}

impl Deref for Bench {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Bench {
    pub async fn start() -> Self {
        Self::with(&Build::of("probe")).await
    }

    pub async fn with(plugin: &Build) -> Self {
        let cluster = empty_cluster().await;
        let replica = Replica::start(&cluster, "first");
        cluster.install(plugin, grants()).await;
        Self { replica, cluster }
    }

    /// Waits until the children of all plugins are the ConfigMaps with these names.
    pub async fn until_children(&self, wanted: &[&str]) {
        eventually(&format!("the children {wanted:?}"), async || {
            let children = self.list("v1", "ConfigMap", names::PLUGIN).await;
            let found: Vec<_> = children.iter().map(|child| &child["metadata"]["name"]).collect();
            if json!(found) == json!(wanted) { Ok(()) } else { Err(json!(found).to_string()) }
        })
        .await;
    }
}

pub async fn empty_cluster() -> Cluster {
    Cluster::start_with(Options { host: None, ..Options::default() }).await
}

pub fn grants() -> Value {
    let verbs = ["get", "list", "watch", "create", "patch", "delete"];
    json!({"kubernetes": [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs, "namespaces": ["*"]},
        {"apiGroups": ["other.pintle.dev"], "resources": ["widgets"], "verbs": verbs},
    ]})
}

/// The probe as the plugin `pN`, with the kind `KindN`.
pub fn numbered(index: usize) -> Build {
    Build::of("probe").renamed(&format!("p{index}"), &format!("Kind{index}"))
}

pub fn object_of(index: usize, name: &str, spec: Value) -> Value {
    object("test.pintle.dev/v1", &format!("Kind{index}"), name, json!({"spec": spec}))
}

/// A step about one ConfigMap, such as `kube.get`.
pub fn step(call: &str, name: &str) -> Value {
    json!({"do": call, "apiVersion": "v1", "kind": "ConfigMap", "name": name})
}

pub fn apply(name: &str, data: Value) -> Value {
    json!({"do": "kube.apply", "quiet": true, "object": pintle_e2e::config_map(name, data)})
}

/// A read at which [`Replica::stop_at`] can stop a run.
pub fn checkpoint(name: &str) -> Value {
    step("kube.get", name)
}

/// What a step of the probe gave.
pub fn result(probe: &Value, step: usize) -> &Value {
    &probe["status"]["results"][step]["ok"]
}

pub fn is_renewal(request: &Exchange) -> bool {
    request.is_about("leases") && request.is_write() && request.json()["spec"]["holderIdentity"].is_string()
}

pub fn assignments(lease: &Value) -> BTreeMap<String, String> {
    let text = lease["metadata"]["annotations"][names::ASSIGNMENTS].as_str();
    text.map(|text| serde_json::from_str(text).unwrap()).unwrap_or_default()
}

/// Waits until `holds`, for what a proxy or a log can tell.
pub async fn until(what: &str, holds: impl Fn() -> bool) {
    eventually(what, async || if holds() { Ok(()) } else { Err("that it is not so".to_owned()) }).await;
}
