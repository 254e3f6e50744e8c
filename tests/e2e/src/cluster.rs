//! A local stack, and an admin's hands on it.

use std::ffi::OsStr;
use std::ops::Deref;
use std::process::Stdio;
use std::{fs, sync::Arc};

use futures::{StreamExt, stream};
use kube::config::{KubeConfigOptions, Kubeconfig};
use pintle_cluster::{Client, Collection, Discovery, Patch, Resource, Target};
use pintle_oci::Credentials;
use pintle_stack::{Host, HostOptions, Options, Stack};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{Build, built, condition, eventually};

/// Methods that take an `object` use only its `apiVersion`, kind, namespace and name to find it.
pub struct Cluster<S = Stack> {
    stack: S,
    pub admin: Client,
    discovery: Discovery,
}

impl<S> Deref for Cluster<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.stack
    }
}

/// What a command printed.
#[derive(Debug)]
pub struct Output {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { success: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Its stdout, if it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.success, "{self:?}");
        self.stdout
    }

    /// Its stderr, if it failed.
    #[track_caller]
    pub fn refused(self) -> String {
        assert!(!self.success, "{self:?}");
        self.stderr
    }
}

/// Hosts share one cache across tests, which saves compiling each plugin again.
pub fn host_options() -> HostOptions {
    HostOptions { cache_dir: Some(built("e2e-cache")), ..HostOptions::default() }
}

/// A field of `/proc/PID/status`, such as `RssAnon`, in bytes.
pub fn memory_of(host: &Host, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
}

impl Cluster {
    /// With one host, whose requests are audited.
    pub async fn start() -> Self {
        Self::start_with(Options { host: Some(host_options()), audit: true, ..Options::default() }).await
    }

    pub async fn without_host() -> Self {
        Self::start_with(Options { host: None, audit: true, ..Options::default() }).await
    }

    pub async fn start_with(options: Options) -> Self {
        let stack = Stack::start(options).await.unwrap();
        Self::connect(Kubeconfig::read_from(stack.kubeconfig()).unwrap(), stack).await
    }

    pub async fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Output {
        let mut command = Command::new(program);
        command.args(args).envs(self.env()).env("DOCKER_CONFIG", self.dir());
        Output::of(&mut command).await
    }

    pub async fn pintle(&self, args: &[&str]) -> Output {
        self.run(built("debug/pintle"), args).await
    }

    pub async fn kubectl(&self, args: &[&str]) -> Output {
        self.run(self.kubectl_path(), args).await
    }

    /// Pushes any bytes to `REPOSITORY:TAG` in the stack's registry, and returns the reference.
    pub async fn push_bytes(&self, name: &str, bytes: Vec<u8>) -> String {
        let image = format!("{}/{name}", self.registry());
        pintle_oci::push(&image, bytes, Credentials::Anonymous).await.unwrap();
        image
    }

    pub async fn push(&self, build: &Build) -> String {
        self.push_bytes(
            &format!("{}:{}", build.name(), build.manifest["version"].as_str().unwrap()),
            build.bytes(),
        )
        .await
    }

    /// Pushes a plugin and runs `pintle install --yes` with more `grants` and `args`.
    pub async fn try_install(&self, build: &Build, grants: Value, args: &[&str]) -> Output {
        let image = self.push(build).await;
        let file = self.dir().join(format!("{}-grants.json", build.name()));
        fs::write(&file, grants.to_string()).unwrap();
        let fixed = ["install", &image, "--yes", "--timeout", "2m", "--grants", file.to_str().unwrap()];
        self.pintle(&[&fixed, args].concat()).await
    }

    pub async fn install(&self, build: &Build, grants: Value) {
        self.try_install(build, grants, &[]).await.ok();
    }
}

impl<S> Cluster<S> {
    pub async fn connect(kubeconfig: Kubeconfig, stack: S) -> Self {
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        config.proxy_url = None;
        let admin = Client::new(&config).unwrap().with_field_manager("test");
        Self { stack, discovery: Discovery::new(admin.clone()), admin }
    }

    async fn resource(&self, api_version: &str, kind: &str) -> Arc<Resource> {
        eventually("the kind", async || {
            self.discovery.find(api_version, kind).await.map_err(|error| error.message)
        })
        .await
    }

    pub async fn target(&self, object: &Value) -> Target {
        let resource =
            self.resource(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap()).await;
        let metadata = &object["metadata"];
        Target::new(
            resource,
            metadata["namespace"].as_str().or(Some("default")),
            metadata["name"].as_str().unwrap(),
        )
        .unwrap()
    }

    /// By server-side apply. Returns the object as stored.
    pub async fn apply(&self, object: &Value) -> Value {
        let answer = self.admin.patch_part(&self.target(object).await, None, Patch::Apply, object).await;
        serde_json::from_slice(&answer.unwrap()).unwrap()
    }

    pub async fn apply_all(&self, objects: impl IntoIterator<Item = Value>) {
        stream::iter(objects).for_each_concurrent(16, async |object| drop(self.apply(&object).await)).await;
    }

    /// Sends a merge patch.
    pub async fn patch(&self, object: &Value, patch: Value) {
        self.admin.patch(&self.target(object).await, Patch::Merge, &patch).await.unwrap();
    }

    /// A null `value` removes the annotation.
    pub async fn annotate(&self, object: &Value, key: &str, value: impl Into<Value>) {
        self.patch(object, json!({"metadata": {"annotations": {key: value.into()}}})).await;
    }

    pub async fn create_namespace(&self, name: &str) -> Value {
        self.apply(&crate::object("v1", "Namespace", name, json!({}))).await
    }

    /// Whole, so with the values of a Secret.
    pub async fn get(&self, object: &Value) -> Option<Value> {
        let answer = self.admin.get_whole(&self.target(object).await).await.unwrap();
        answer.map(|answer| serde_json::from_slice(&answer).unwrap())
    }

    /// In all namespaces.
    pub async fn list(&self, api_version: &str, kind: &str, selector: &str) -> Vec<Value> {
        let collection = Collection::new(self.resource(api_version, kind).await, None, selector);
        self.admin.list(&collection).await.unwrap().iter().map(|object| object.parse().unwrap()).collect()
    }

    /// Does not wait.
    pub async fn delete(&self, object: &Value) {
        let target = self.target(object).await;
        if let Some(stored) = self.admin.get(&target).await.unwrap() {
            self.admin.delete(&target, &stored, false).await.unwrap();
        }
    }

    /// Waits until the object exists and `holds` of it.
    pub async fn until(&self, object: &Value, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, async || match self.get(object).await {
            Some(stored) if holds(&stored) => Ok(stored),
            Some(mut stored) => {
                stored["metadata"]["managedFields"].take();
                Err(stored.to_string())
            }
            None => Err(format!("no {}", object["metadata"]["name"])),
        })
        .await
    }

    /// Waits until a condition is true of the object's current generation.
    pub async fn until_condition(&self, object: &Value, type_: &str) -> Value {
        self.until(object, type_, |stored| {
            let condition = condition(stored, type_);
            condition["status"] == "True"
                && condition["observedGeneration"] == stored["metadata"]["generation"]
        })
        .await
    }

    pub async fn until_ready(&self, object: &Value) -> Value {
        self.until_condition(object, "Ready").await
    }

    /// Waits until the `Ready` condition has this reason, and returns its message.
    pub async fn until_reason(&self, object: &Value, reason: &str) -> String {
        let stored =
            self.until(object, reason, |stored| condition(stored, "Ready")["reason"] == reason).await;
        condition(&stored, "Ready")["message"].as_str().unwrap().to_owned()
    }

    pub async fn until_gone(&self, object: &Value) {
        eventually("it go", async || self.get(object).await.map_or(Ok(()), |stored| Err(stored.to_string())))
            .await;
    }

    /// Applies an object and waits until it is ready.
    pub async fn make_ready(&self, object: &Value) -> Value {
        self.apply(object).await;
        self.until_ready(object).await
    }
}

impl Cluster {
    /// Every attempt of a host to write anything but a Lease, as `VERB RESOURCE[/SUBRESOURCE] NAME`.
    pub fn host_writes(&self) -> Vec<String> {
        let entries = self.audit_entries().unwrap().into_iter();
        let writes = entries.filter_map(|entry| {
            let (verb, about) = (entry["verb"].as_str()?, &entry["objectRef"]);
            let resource = about["resource"].as_str().filter(|resource| *resource != "leases")?;
            let subresource =
                about["subresource"].as_str().map(|name| format!("/{name}")).unwrap_or_default();
            let name = about["name"].as_str().unwrap_or_default();
            (!["get", "list", "watch"].contains(&verb))
                .then(|| format!("{verb} {resource}{subresource} {name}"))
        });
        writes.collect()
    }
}
