//! One process of the Go operator, and the account that it runs as.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use pintle_stack::NAMESPACE;
use serde_json::{Value, json};

use crate::luggage::Kind;
use crate::process::Pid;
use crate::say;
use crate::site::Site;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Applies the CRDs of `kinds` and an account with only the rights for them, and returns its kubeconfig.
pub async fn deploy(site: &Site<'_>, name: &str, kinds: &[Kind]) -> Result<PathBuf> {
    for kind in kinds {
        site.apply(&kind.crd()).await?;
    }
    let group = kinds[0].resource.group();
    let each =
        |part: &str| kinds.iter().map(|kind| format!("{}{part}", kind.resource.plural)).collect::<Vec<_>>();
    let config_map_verbs = ["get", "list", "watch", "create", "update", "delete"];
    let everywhere = json!([
        {"apiGroups": [group], "resources": each(""), "verbs": ["get", "list", "watch"]},
        {"apiGroups": [group], "resources": each("/status"), "verbs": ["patch"]},
        {"apiGroups": [group], "resources": each("/finalizers"), "verbs": ["update"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": config_map_verbs},
    ]);
    let for_elections = json!([
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]},
        {"apiGroups": ["", "events.k8s.io"], "resources": ["events"], "verbs": ["create", "patch"]},
    ]);
    let at_home = json!({"name": name, "namespace": NAMESPACE});
    site.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": at_home})).await?;
    for (role, metadata, rules) in
        [("ClusterRole", json!({"name": name}), everywhere), ("Role", at_home, for_elections)]
    {
        site.apply(&json!({"apiVersion": RBAC, "kind": role, "metadata": metadata, "rules": rules})).await?;
        let binding = json!({
            "apiVersion": RBAC,
            "kind": format!("{role}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": name}],
        });
        site.apply(&binding).await?;
    }
    for kind in kinds {
        site.until_served(&kind.resource.api_version, &kind.resource.kind).await?;
    }

    let args = ["create", "token", name, "--namespace", NAMESPACE, "--duration=24h"];
    let token = site.run(site.kubectl_path(), &args).await?;
    let mut kubeconfig: Value = serde_json::from_slice(&fs::read(site.kubeconfig())?)?;
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    let file = site.dir().join(format!("{name}.kubeconfig"));
    fs::write(&file, kubeconfig.to_string())?;
    Ok(file)
}

/// Killed on drop. It also ends with its input, and so with this process.
pub struct Peer {
    child: Child,
    log: PathBuf,
}

impl Peer {
    pub fn start(site: &Site<'_>, kubeconfig: &Path, kinds: &[Kind], lease: Option<&str>) -> Result<Self> {
        let log = kubeconfig.with_extension("log");
        let child = Command::new(&site.plan.peer)
            .arg("--end-with-stdin")
            .args(lease.map(|name| format!("--lease={NAMESPACE}/{name}")))
            .args(kinds.iter().map(|kind| format!("{}:{}", kind.resource.kind, kind.suffix)))
            .env_clear()
            .envs(["GOGC", "GOMEMLIMIT"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .env("KUBECONFIG", kubeconfig)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(File::create(&log)?)
            .spawn()
            .with_context(|| format!("cannot run {}", site.plan.peer.display()))?;
        Ok(Self { child, log })
    }

    pub fn pid(&self) -> Pid {
        Pid(self.child.id())
    }

    /// Fails if it has ended.
    pub fn check(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => {
                bail!("the peer stopped ({status}). Its log:\n{}", fs::read_to_string(&self.log)?)
            }
            None => Ok(()),
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        // Retries would count against it.
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let errors: Vec<_> = log.lines().filter(|line| line.contains(r#""level":"ERROR""#)).collect();
        if let Some(first) = errors.first() {
            say(format_args!("  warning: the peer logged {} errors, first {first}", errors.len()));
        }
    }
}
