//! A cluster with one real node, which runs pods. Pintle is not installed in it.
//!
//! ```text
//! pods (10.244.0.0/24) -> 10.96.0.1: the API server, DNS, a registry and the emulator
//! ```
//!
//! It needs root, and lives with its owner in private namespaces that have no route out. There is no kube-proxy,
//! so the API server takes the address of its own Service, and pods are reached by theirs.

mod dns;
mod isolation;
mod runtime;

use std::ffi::OsStr;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pintle_emulator::{Credential, Emulator};
use serde_json::json;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use self::runtime::Runtime;
use crate::WORKLOAD_CLIENT_ID;
use crate::control_plane::{ControlPlane, ISSUER};
use crate::credentials::{CA, SERVING_CERTIFICATE, SERVING_KEY, VERIFYING_KEY};
use crate::process::{Process, spawn_tied, wait_for};
use crate::programs::{self, Programs};

pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
/// Only pods can resolve it.
pub const NAME: &str = "node.test";
const REGISTRY_PORT: u16 = 5000;
/// On a private tmpfs, so it goes with the namespaces.
const DIR: &str = "/run/pintle";

const DEBIAN_PACKAGES: [&str; 5] =
    ["containerd", "runc", "containernetworking-plugins", "busybox-static", "docker-registry"];

/// The folders that hold the node's programs.
struct SearchPath(Vec<PathBuf>);

impl SearchPath {
    async fn install() -> Result<Self> {
        let mut folders = vec![programs::install_all().await?];
        for package in DEBIAN_PACKAGES {
            let root = pintle_tools::unpack_debian(package).await?;
            folders.extend(["bin", "usr/bin", "usr/sbin", "usr/lib/cni"].map(|folder| root.join(folder)));
        }
        folders.extend(["/usr/bin", "/usr/sbin", "/bin", "/sbin"].map(PathBuf::from));
        Ok(Self(folders))
    }

    fn find(&self, program: &str) -> Result<PathBuf> {
        let found = self.0.iter().map(|folder| folder.join(program)).find(|path| path.is_file());
        found.with_context(|| format!("{program} is not installed"))
    }

    /// The program sees this cluster and nothing of the user's.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (mut command, dir) = (Command::new(program), Path::new(DIR));
        let path: Vec<_> = self.0.iter().map(|folder| folder.as_os_str()).collect();
        command.current_dir(dir).env_clear().env("PATH", path.join(OsStr::new(":"))).env("HOME", dir);
        command.env("KUBECONFIG", dir.join("kubeconfig")).env("SSL_CERT_FILE", dir.join(CA));
        command
    }
}

pub struct NodeCluster {
    // Fields drop in this order: pods first.
    runtime: Runtime,
    _scheduler: Process,
    _registry: Process,
    control_plane: ControlPlane,
    emulator: Emulator,
    dns: JoinHandle<()>,
}

impl NodeCluster {
    /// Whether this user may make the namespaces.
    pub fn is_possible() -> bool {
        rustix::process::geteuid().is_root()
            && isolation::command("true").output().is_ok_and(|output| output.status.success())
    }

    /// Runs this executable again with `args`, where it may call [`Self::start`] and has no network.
    pub async fn run_isolated(args: &[&str]) -> Result<ExitStatus> {
        Programs::find().await?;
        SearchPath::install().await?;
        let mut command = isolation::command(env::current_exe()?);
        command.args(args);
        let mut child = spawn_tied(command)?;
        Ok(tokio::task::spawn_blocking(move || child.wait()).await??)
    }

    /// Returns when the node is Ready.
    pub async fn start(emulator: pintle_emulator::Options) -> Result<Self> {
        let (programs, path, dir) = (Programs::find().await?, SearchPath::install().await?, Path::new(DIR));
        isolation::furnish(&path)?;
        let control_plane = ControlPlane::start_for_node(&programs, dir, ADDRESS).await?;
        let mut scheduler = path.command("kube-scheduler");
        scheduler.args(["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]);
        let scheduler = Process::start("kube-scheduler", scheduler, dir)?;
        let (runtime, registry) =
            tokio::try_join!(Runtime::start(path, &control_plane.client), start_registry(dir))?;
        control_plane.until_controllers_run().await?;
        Ok(Self {
            runtime,
            _scheduler: scheduler,
            _registry: registry,
            control_plane,
            emulator: Emulator::start(pintle_emulator::Options { address: ADDRESS, ..emulator }).await?,
            dns: dns::serve().await?,
        })
    }

    pub fn dir(&self) -> &Path {
        Path::new(DIR)
    }

    /// An admin's.
    pub fn kubeconfig(&self) -> &Path {
        self.control_plane.kubeconfig()
    }

    /// Runs in [`Self::dir`] as an admin. `kubectl`, `crane` and `ctr` are on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.runtime.path.command(program)
    }

    pub fn emulator(&self) -> &Emulator {
        &self.emulator
    }

    /// Has the emulator accept this account's tokens, and no others, for [`WORKLOAD_CLIENT_ID`].
    pub fn federate(&self, namespace: &str, account: &str) -> Result<()> {
        let credential = Credential::Federated {
            issuer: ISSUER.to_owned(),
            subject: format!("system:serviceaccount:{namespace}:{account}"),
            public_key_pem: fs::read_to_string(self.dir().join(VERIFYING_KEY))?,
        };
        self.emulator.set_client(WORKLOAD_CLIENT_ID, credential);
        Ok(())
    }

    /// For commands and the kubelet. It speaks HTTPS under [`Self::ca_pem`], which they trust.
    pub fn registry(&self) -> String {
        format!("{ADDRESS}:{REGISTRY_PORT}")
    }

    /// The same registry, by a name that pods look up in DNS.
    pub fn registry_in_pods(&self) -> String {
        format!("{NAME}:{REGISTRY_PORT}")
    }

    pub fn ca_pem(&self) -> Result<String> {
        Ok(fs::read_to_string(self.dir().join(CA))?)
    }

    /// Puts an image archive on the node.
    pub fn load_image(&self, archive: &Path) -> Result<()> {
        self.runtime.load_image(archive)
    }
}

impl Drop for NodeCluster {
    fn drop(&mut self) {
        self.dns.abort();
    }
}

/// Pods cannot use a plain registry, since only loopback is spoken to without TLS.
async fn start_registry(dir: &Path) -> Result<Process> {
    let config = json!({
        "version": "0.1",
        "http": {
            "addr": format!("{ADDRESS}:{REGISTRY_PORT}"),
            "tls": {"certificate": SERVING_CERTIFICATE, "key": SERVING_KEY},
        },
        "storage": {"filesystem": {"rootdirectory": dir.join("registry")}},
    });
    fs::write(dir.join("registry.json"), config.to_string())?;
    let mut command =
        Command::new(pintle_tools::install_debian("docker-registry").await?.join("docker-registry"));
    command.args(["serve", "registry.json"]).current_dir(dir).env_clear();
    let process = Process::start("registry", command, dir)?;
    wait_for("the registry", &[&process], || async {
        Ok(TcpStream::connect((ADDRESS, REGISTRY_PORT)).await?)
    })
    .await?;
    Ok(process)
}

/// Runs a quick command to its end.
fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
