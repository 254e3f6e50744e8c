//! `pintle-host`, run under its own ServiceAccount.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use anyhow::{Context, Result};
use pintle_emulator::Emulator;
use rustix::process::Signal;

use crate::control_plane::ControlPlane;
use crate::process::{Process, limit_address_space, wait_for};
use crate::programs::find_host;
use crate::{NAMESPACE, Options, credentials, seed};

const FEDERATED_TOKEN: &str = "azure-federated-token";

/// How one host differs from the usual.
#[derive(Clone, Debug, Default)]
pub struct HostOptions {
    /// Appended to the command line.
    pub args: Vec<String>,
    /// Added to the environment.
    pub env: Vec<(String, String)>,
    /// Where to reach the API server, such as a TCP proxy on 127.0.0.1.
    pub api_server: Option<SocketAddr>,
    /// By default, one folder that the hosts of this stack share.
    pub cache_dir: Option<PathBuf>,
    /// In bytes, as `ulimit -v` would set it.
    pub address_space_limit: Option<u64>,
}

/// A running `pintle-host`, killed on drop.
pub struct Host {
    process: Process,
}

impl Host {
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// All that it has logged so far.
    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn log_path(&self) -> &Path {
        self.process.log_path()
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Ends it as a crash would, and returns once it is gone.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// Sends SIGTERM and waits for it to exit.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.signal(Signal::TERM);
        wait_for("the host to exit", &[], || async { self.exit_status().context("it is still running") })
            .await
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    /// Fails, with the end of its log, if it has ended.
    pub fn check(&self) -> Result<()> {
        self.process.check()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // A failed test would otherwise lose its best clue along with the stack's folder.
        if std::thread::panicking() {
            eprintln!("{}", self.process.log_tail());
        }
    }
}

/// What the hosts of one stack have in common.
pub struct HostLauncher {
    binary: Option<PathBuf>,
    resync: Option<String>,
    dir: PathBuf,
    api_server: SocketAddr,
    token: String,
    /// So that an identity written by hand reaches the emulator, and never Azure.
    azure_endpoints: String,
    started: AtomicUsize,
}

impl HostLauncher {
    pub async fn new(
        options: &Options,
        control_plane: &ControlPlane,
        emulator: &Emulator,
        dir: &Path,
    ) -> Result<Self> {
        let client = &control_plane.client;
        fs::write(
            dir.join(FEDERATED_TOKEN),
            seed::host_token(client, &["api://AzureADTokenExchange"]).await?,
        )?;
        Ok(Self {
            binary: options.host_binary.clone(),
            resync: options.resync.clone(),
            dir: dir.to_owned(),
            api_server: control_plane.address(),
            token: seed::host_token(client, &[]).await?,
            azure_endpoints: seed::azure_endpoints(emulator).to_string(),
            started: AtomicUsize::new(0),
        })
    }

    pub fn start(&self, options: HostOptions) -> Result<Host> {
        let name = match self.started.fetch_add(1, Ordering::Relaxed) {
            0 => "pintle-host".to_owned(),
            earlier => format!("pintle-host-{}", earlier + 1),
        };
        let kubeconfig = self.dir.join(format!("{name}.kubeconfig"));
        let api_server = options.api_server.unwrap_or(self.api_server);
        credentials::write_kubeconfig(&kubeconfig, &self.dir, api_server, &self.token)?;

        let mut command = Command::new(self.binary.clone().map_or_else(find_host, Ok)?);
        command
            .args(["--namespace", NAMESPACE, "--cache-dir"])
            .arg(options.cache_dir.unwrap_or_else(|| self.dir.join("host-cache")))
            .args(self.resync.iter().flat_map(|resync| ["--resync", resync]))
            .args(options.args)
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| is_inherited(name)))
            .env("KUBECONFIG", kubeconfig)
            .env("AZURE_FEDERATED_TOKEN_FILE", self.dir.join(FEDERATED_TOKEN))
            .env("PINTLE_AZURE_ENDPOINTS", &self.azure_endpoints)
            .envs(options.env);
        if let Some(bytes) = options.address_space_limit {
            limit_address_space(&mut command, bytes);
        }
        Ok(Host { process: Process::start(&name, command, &self.dir)? })
    }
}

/// The user's own Azure credentials stay out of reach, and a proxy could not reach this machine's loopback.
fn is_inherited(variable: &OsString) -> bool {
    let name = variable.to_string_lossy().to_ascii_uppercase();
    !name.starts_with("AZURE_") && !name.ends_with("_PROXY")
}
