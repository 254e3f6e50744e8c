//! A fresh control plane, and what it can tell of its clients.

use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Request;
use pintle_cluster::{Client, Discovery, Object, Patch, Target};
use pintle_oci::Credentials;
use pintle_stack::{Options, Stack};
use serde_json::Value;
use tokio::process::Command;

use crate::Plan;
use crate::plugin::Plugin;
use crate::process::Pid;
use crate::tracker::PATIENCE;

pub struct Site<'a> {
    pub plan: &'a Plan,
    pub admin: Client,
    discovery: Discovery,
    stack: Stack,
}

impl Deref for Site<'_> {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.stack
    }
}

pub async fn connect(kubeconfig: &Path) -> Result<Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    Ok(Client::new(&config).map_err(|error| anyhow!(error))?.with_field_manager("bench"))
}

impl<'a> Site<'a> {
    /// It keeps no audit log, which would cost the API server time for one side only.
    pub async fn start(plan: &'a Plan) -> Result<Self> {
        let options = Options { host: None, host_binary: Some(plan.host.clone()), ..Options::default() };
        let stack = Stack::start(options).await?;
        let admin = connect(stack.kubeconfig()).await?;
        Ok(Self { plan, discovery: Discovery::new(admin.clone()), admin, stack })
    }

    /// Applies an object of a kind that the API server has from the start.
    pub async fn apply(&self, object: &Value) -> Result<Object> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let resource = self.discovery.find(text("/apiVersion"), text("/kind")).await?;
        let target = Target::new(resource, Some(text("/metadata/namespace")), text("/metadata/name"))?;
        Ok(self.admin.patch(&target, Patch::Apply, object).await?)
    }

    /// Waits until discovery names a new kind.
    pub async fn until_served(&self, api_version: &str, kind: &str) -> Result<()> {
        let start = Instant::now();
        loop {
            let served = self.client().list_api_group_resources(api_version).await;
            if served.is_ok_and(|served| served.resources.iter().any(|resource| resource.kind == kind)) {
                return Ok(());
            }
            ensure!(start.elapsed() < PATIENCE, "the API server does not serve {kind}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Runs a program as an admin, and returns what it printed.
    pub async fn run(&self, program: &Path, args: &[&str]) -> Result<String> {
        let mut command = Command::new(program);
        command.args(args).envs(self.env()).env("DOCKER_CONFIG", self.dir());
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.with_context(|| format!("cannot run {}", program.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{} {}` failed: {complaint}", program.display(), args.join(" "));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Runs `pintle install`, which waits until the plugin is Ready.
    pub async fn install(&self, plugin: &Plugin, grants: Value) -> Result<()> {
        let image = format!("{}/{}:bench", self.registry(), plugin.name());
        pintle_oci::push(&image, plugin.bytes()?, Credentials::Anonymous).await?;
        let file = self.dir().join(format!("{}-grants.json", plugin.name()));
        fs::write(&file, grants.to_string())?;
        let args = ["install", &image, "--yes", "--grants", &file.to_string_lossy()];
        self.run(&self.plan.pintle, &args).await.map(drop)
    }

    /// Has the garbage collector take up new kinds now, and not in the middle of a measurement.
    pub async fn settle(&self) -> Result<()> {
        self.refresh_garbage_collector()?;
        Pid::of_server("kube-controller-manager", self.dir())?.until_quiet(Duration::from_secs(1)).await
    }

    /// Of the API server and etcd, in seconds.
    pub fn cpu(&self) -> Result<f64> {
        ["kube-apiserver", "etcd"].iter().map(|program| Pid::of_server(program, self.dir())?.cpu()).sum()
    }

    pub fn etcd_mib(&self) -> Result<f64> {
        Ok(fs::metadata(self.dir().join("etcd/member/snap/db"))?.len() as f64 / f64::from(1 << 20))
    }

    pub async fn metrics(&self) -> Result<Metrics> {
        let request = Request::new("").get("metrics", &Default::default())?;
        Ok(Metrics(self.client().request_text(request).await?))
    }
}

/// The API server's own counters.
pub struct Metrics(String);

impl Metrics {
    fn sum(&self, name: &str, counts: impl Fn(&dyn Fn(&str, &str) -> bool) -> bool) -> f64 {
        let series =
            self.0.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} "));
        let chosen = series.filter(|(labels, _)| {
            counts(&|key, value| labels.split(',').any(|label| label == format!("{key}=\"{value}\"")))
        });
        chosen.filter_map(|(_, value)| value.parse::<f64>().ok()).fold(0.0, |sum, value| sum + value)
    }

    /// Requests of every kind by ServiceAccounts. Only operators have one: the harness and the controller
    /// manager are admins.
    pub fn operator_requests(&self) -> f64 {
        self.sum("apiserver_flowcontrol_dispatched_requests_total", |has| {
            has("flow_schema", "service-accounts")
        })
    }

    /// Attempts by anyone to write anything but a Lease. An access review stores nothing.
    pub fn writes(&self) -> f64 {
        self.sum("apiserver_request_total", |has| {
            ["POST", "PUT", "PATCH", "APPLY", "DELETE"].iter().any(|verb| has("verb", verb))
                && !has("resource", "leases")
                && !has("group", "authorization.k8s.io")
        })
    }

    pub fn config_map_reads(&self) -> f64 {
        self.sum("apiserver_request_total", |has| has("verb", "GET") && has("resource", "configmaps"))
    }
}

#[cfg(test)]
mod tests {
    use super::Metrics;

    #[test]
    fn writes_leave_out_reads_and_leases_and_keep_failed_attempts() {
        let lines = [
            r#"apiserver_request_total{code="200",resource="luggages",subresource="status",verb="PATCH"} 1e+03"#,
            r#"apiserver_request_total{code="409",resource="configmaps",verb="APPLY"} 2"#,
            r#"apiserver_request_total{code="200",resource="leases",verb="PUT"} 40"#,
            r#"apiserver_request_total{code="404",resource="configmaps",verb="GET"} 7"#,
            r#"apiserver_request_total_other{verb="PUT"} 5"#,
        ];
        let metrics = Metrics(lines.join("\n"));
        assert_eq!((metrics.writes(), metrics.config_map_reads()), (1002.0, 7.0));
    }
}
