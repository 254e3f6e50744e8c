//! Starts the parts in order and hands them out.

use std::ffi::OsString;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kube::Client;
use pintle_emulator::Emulator;
use serde_json::Value;

use crate::control_plane::ControlPlane;
use crate::host::{Host, HostLauncher, HostOptions};
use crate::programs::{Programs, find_host};
use crate::registry::Registry;
use crate::scratch::Scratch;
use crate::seed;

const ARM_CA: &str = "arm-ca.crt";

#[derive(Clone, Debug)]
pub struct Options {
    /// By default, `pintle-host` beside the running executable, else on PATH.
    pub host_binary: Option<PathBuf>,
    /// Every host's `--resync`, such as `2s`.
    pub resync: Option<String>,
    /// The host to start with the stack, or `None` for none.
    pub host: Option<HostOptions>,
    /// Whether to record the host's requests for [`Stack::audit_entries`].
    pub audit: bool,
    pub emulator: pintle_emulator::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            host_binary: None,
            resync: None,
            host: Some(HostOptions::default()),
            audit: false,
            emulator: pintle_emulator::Options::default(),
        }
    }
}

pub struct Stack {
    // Fields drop in this order: clients before their servers, the folder last.
    host: Option<Host>,
    host_launcher: HostLauncher,
    control_plane: ControlPlane,
    registry: Registry,
    emulator: Emulator,
    kubectl: PathBuf,
    scratch: Scratch,
}

impl Stack {
    /// Returns when every server answers and the host has been started.
    pub async fn start(mut options: Options) -> Result<Self> {
        if options.host.is_some() && options.host_binary.is_none() {
            options.host_binary = Some(find_host()?);
        }
        let programs = Programs::find().await?;
        let scratch = Scratch::new()?;
        let dir = scratch.path();
        let (control_plane, registry, emulator) = tokio::try_join!(
            ControlPlane::start(&programs, dir, options.audit),
            Registry::start(&programs.crane, dir),
            async { Emulator::start(options.emulator.clone()).await.context("cannot start the emulator") },
        )?;
        fs::write(dir.join(ARM_CA), emulator.ca_pem())?;

        seed::host_objects(&control_plane).await?;
        seed::azure_identity(&control_plane.client, &emulator, dir).await?;
        let host_launcher = HostLauncher::new(&options, &control_plane, &emulator, dir).await?;
        let host = options.host.map(|host| host_launcher.start(host)).transpose()?;
        control_plane.until_controllers_run().await?;

        let kubectl = programs.kubectl;
        let stack = Self { host, host_launcher, control_plane, registry, emulator, kubectl, scratch };
        stack.check()?;
        Ok(stack)
    }

    /// An admin's client.
    pub fn client(&self) -> Client {
        self.control_plane.client.clone()
    }

    /// An admin's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        self.control_plane.kubeconfig()
    }

    pub fn kubectl_path(&self) -> &Path {
        &self.kubectl
    }

    pub fn api_server_address(&self) -> SocketAddr {
        self.control_plane.address()
    }

    /// `127.0.0.1:PORT`
    pub fn registry(&self) -> &str {
        &self.registry.address
    }

    pub fn emulator(&self) -> &Emulator {
        &self.emulator
    }

    /// The stack's private folder. Each process has a file under `logs`.
    pub fn dir(&self) -> &Path {
        self.scratch.path()
    }

    /// The variables that point a program at this stack.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("KUBECONFIG", self.kubeconfig().into()),
            // kubectl files what it discovered by port, and would mistake a later stack for this one.
            ("KUBECACHEDIR", self.dir().join("kubectl-cache").into()),
            ("PINTLE_REGISTRY", self.registry().into()),
            ("PINTLE_ARM_URL", self.emulator.url().into()),
            ("PINTLE_ARM_TOKEN", self.emulator.admin_token().into()),
            ("PINTLE_ARM_CA", self.dir().join(ARM_CA).into()),
        ]
    }

    /// The host that was started with the stack.
    pub fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }

    /// Starts one more host, without waiting for it to do anything.
    pub fn start_host(&self, options: HostOptions) -> Result<Host> {
        self.host_launcher.start(options)
    }

    /// Kills the API server, starts it on the same port and waits until it is ready.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.control_plane.restart_api_server().await
    }

    /// Has the garbage collector learn of new CRDs now, by restarting the controller manager. Left alone, it
    /// looks every 30 seconds, and until then the children of a new kind outlive their deleted owner.
    pub fn refresh_garbage_collector(&self) -> Result<()> {
        self.control_plane.restart_controller_manager()
    }

    pub fn stop_registry(&self) {
        self.registry.process.kill();
    }

    /// The completed requests of the host's ServiceAccount, oldest first, as `audit.k8s.io/v1` events. Those
    /// made as a plugin have an `impersonatedUser`. A watch appears when it ends.
    pub fn audit_entries(&self) -> Result<Vec<Value>> {
        self.control_plane.audit_entries()
    }

    /// Fails, with the end of its log, if a process that was started with the stack has ended.
    pub fn check(&self) -> Result<()> {
        self.control_plane.check()?;
        self.registry.process.check()?;
        self.host.as_ref().map_or(Ok(()), Host::check)
    }
}
