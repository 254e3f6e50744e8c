//! etcd, the API server and the controller manager.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Request;
use kube::{Api, Client, Config};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::HOST_USER;
use crate::credentials::{self, CA, SERVING_CERTIFICATE, SERVING_KEY, SIGNING_KEY, TOKENS, VERIFYING_KEY};
use crate::process::{Process, wait_for};
use crate::programs::Programs;

/// The issuer of ServiceAccount tokens. It is a name; nothing connects to it.
pub const ISSUER: &str = "https://kubernetes.default.svc";

// etcd has no authentication here, so it listens on sockets in the private folder. It wants their names
// shaped like HOST:PORT.
const ETCD_SOCKET: &str = "etcd:0";
const ETCD_PEER_SOCKET: &str = "etcd-peer:0";
const AUDIT_POLICY: &str = "audit-policy.json";
const AUDIT_LOG: &str = "logs/audit.jsonl";

/// Those that have work in a cluster without nodes.
const CONTROLLERS: [&str; 7] = [
    "clusterrole-aggregation-controller",
    "garbage-collector-controller",
    "namespace-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
];

pub struct ControlPlane {
    controller_manager: Mutex<Arc<Process>>,
    api_server: Mutex<Arc<Process>>,
    etcd: Process,
    launcher: Launcher,
    _reserved_port: Option<TcpSocket>,
    pub client: Client,
}

impl ControlPlane {
    /// Returns once the API server is ready. The controller manager is then still starting.
    pub async fn start(programs: &Programs, dir: &Path, audit: bool) -> Result<Self> {
        let reserved_port = reserve_port().context("cannot reserve a port on 127.0.0.1")?;
        let address = reserved_port.local_addr()?;
        Ok(Self {
            _reserved_port: Some(reserved_port),
            ..Self::start_at(programs, dir, address, audit).await?
        })
    }

    /// With every controller, and where pods expect the API server.
    pub async fn start_for_node(programs: &Programs, dir: &Path, address: Ipv4Addr) -> Result<Self> {
        Self::start_at(programs, dir, (address, 443).into(), false).await
    }

    async fn start_at(programs: &Programs, dir: &Path, address: SocketAddr, audit: bool) -> Result<Self> {
        let kubeconfig = dir.join("kubeconfig");
        let launcher =
            Launcher { programs: programs.clone(), dir: dir.to_owned(), kubeconfig, address, audit };

        let etcd = launcher.etcd()?;
        let admin_token = credentials::generate(dir)?;
        credentials::write_kubeconfig(&launcher.kubeconfig, dir, address, &admin_token)?;
        let client = connect(&launcher.kubeconfig).await?;
        // The API server would wait a second before its next try.
        wait_for("etcd", &[&etcd], || async { Ok(fs::metadata(dir.join(ETCD_SOCKET))?) }).await?;
        let api_server = launcher.api_server()?;
        until_ready(&client, &[&etcd, &api_server]).await?;
        Ok(Self {
            controller_manager: Mutex::new(Arc::new(launcher.controller_manager()?)),
            api_server: Mutex::new(Arc::new(api_server)),
            etcd,
            launcher,
            _reserved_port: None,
            client,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.launcher.address
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.launcher.kubeconfig
    }

    pub fn api_server(&self) -> Arc<Process> {
        self.api_server.lock().clone()
    }

    pub fn check(&self) -> Result<()> {
        self.etcd.check()?;
        self.api_server.lock().check()?;
        self.controller_manager.lock().check()
    }

    pub async fn until_controllers_run(&self) -> Result<()> {
        let manager = self.controller_manager.lock().clone();
        let accounts = Api::<ServiceAccount>::namespaced(self.client.clone(), "default");
        wait_for("the controller manager", &[&manager], || async { Ok(accounts.get("default").await?) })
            .await?;
        Ok(())
    }

    pub async fn restart_api_server(&self) -> Result<()> {
        replace(&self.api_server, || self.launcher.api_server())?;
        until_ready(&self.client, &[&self.etcd, &self.api_server()]).await
    }

    pub fn restart_controller_manager(&self) -> Result<()> {
        replace(&self.controller_manager, || self.launcher.controller_manager())
    }

    pub fn audit_entries(&self) -> Result<Vec<Value>> {
        ensure!(self.launcher.audit, "this stack keeps no audit log; start it with `Options::audit`");
        let log = fs::read(self.launcher.dir.join(AUDIT_LOG))?;
        // The last line may be half written.
        let lines = log.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        Ok(lines.map(serde_json::from_slice).collect::<Result<_, _>>()?)
    }
}

fn replace(slot: &Mutex<Arc<Process>>, start: impl FnOnce() -> Result<Process>) -> Result<()> {
    let mut process = slot.lock();
    process.kill();
    *process = Arc::new(start()?);
    Ok(())
}

/// Linux gives a bound port to nobody who asks for a free one, yet lets the API server listen on it as long
/// as this socket does not. So no other stack can take the port, not even during a restart.
fn reserve_port() -> std::io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    Ok(socket)
}

async fn connect(kubeconfig: &Path) -> Result<Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(Client::try_from(config)?)
}

async fn until_ready(client: &Client, needs: &[&Process]) -> Result<()> {
    wait_for("the API server", needs, || async {
        client.request_text(Request::new("").get("readyz", &Default::default())?).await?;
        Ok(())
    })
    .await
}

/// The command lines. Relative paths are in the stack's folder.
struct Launcher {
    programs: Programs,
    dir: PathBuf,
    kubeconfig: PathBuf,
    address: SocketAddr,
    audit: bool,
}

impl Launcher {
    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        // These programs take settings and proxies from the environment.
        command.current_dir(&self.dir).env_clear();
        command
    }

    fn etcd(&self) -> Result<Process> {
        let (clients, peers) = (format!("unix://{ETCD_SOCKET}"), format!("unix://{ETCD_PEER_SOCKET}"));
        let mut command = self.command(&self.programs.etcd);
        command
            .env("ETCD_UNSUPPORTED_ARCH", "arm64")
            .args(["--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8589934592"])
            // A lone member still waits for an election before it serves.
            .args(["--heartbeat-interval=20", "--election-timeout=100"])
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
            .arg(format!("--initial-cluster=default={peers}"));
        Process::start("etcd", command, &self.dir)
    }

    fn api_server(&self) -> Result<Process> {
        let mut command = self.command(&self.programs.api_server);
        command
            .arg(format!("--etcd-servers=unix://{ETCD_SOCKET}"))
            .arg(format!("--secure-port={}", self.address.port()))
            .args(
                ["--bind-address", "--advertise-address"].map(|flag| format!("{flag}={}", self.address.ip())),
            )
            // A loopback address is refused as the endpoint of the `kubernetes` Service.
            .args(["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16"])
            .args(["--tls-cert-file", SERVING_CERTIFICATE, "--tls-private-key-file", SERVING_KEY])
            .args(["--token-auth-file", TOKENS, "--authorization-mode=RBAC"])
            .args(["--service-account-issuer", ISSUER, "--service-account-key-file", VERIFYING_KEY])
            .args(["--service-account-signing-key-file", SIGNING_KEY])
            .args(["--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--profiling=false"]);
        if self.audit {
            let policy = json!({
                "apiVersion": "audit.k8s.io/v1",
                "kind": "Policy",
                "omitStages": ["RequestReceived", "ResponseStarted"],
                "rules": [{"level": "Metadata", "users": [HOST_USER]}],
            });
            fs::write(self.dir.join(AUDIT_POLICY), policy.to_string())?;
            command.args(["--audit-policy-file", AUDIT_POLICY, "--audit-log-path", AUDIT_LOG]);
            // In megabytes: rotation would hide entries.
            command.arg("--audit-log-maxsize=100000");
        }
        Process::start("kube-apiserver", command, &self.dir)
    }

    fn controller_manager(&self) -> Result<Process> {
        let mut command = self.command(&self.programs.controller_manager);
        command.arg("--kubeconfig").arg(&self.kubeconfig).args([
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]);
        // No pod could reach an API server on loopback.
        match self.address.ip().is_loopback() {
            true => command.args(["--controllers", &CONTROLLERS.join(",")]),
            false => command.args(["--root-ca-file", CA]),
        };
        Process::start("kube-controller-manager", command, &self.dir)
    }
}
