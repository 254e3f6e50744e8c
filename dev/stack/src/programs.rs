//! Finds the programs that the stack runs.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};

/// Each program, with the conda-forge package that holds it.
const PROGRAMS: [(&str, &str); 5] = [
    ("etcd", "etcd==3.4.16"),
    ("kube-apiserver", "kubernetes-server==1.34.3"),
    ("kube-controller-manager", "kubernetes-server==1.34.3"),
    ("kubectl", "kubernetes-client==1.34.3"),
    ("crane", "crane==0.21.6"),
];

#[derive(Clone)]
pub struct Programs {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
    pub kubectl: PathBuf,
    pub crane: PathBuf,
}

impl Programs {
    /// Takes what `KUBEBUILDER_ASSETS` holds and installs the rest.
    pub async fn find() -> Result<Self> {
        let assets = env::var_os("KUBEBUILDER_ASSETS").filter(|dir| !dir.is_empty());
        let assets = assets.map(path::absolute).transpose()?;
        if let Some(dir) = &assets {
            ensure!(dir.is_dir(), "KUBEBUILDER_ASSETS is {}, which is not a folder", dir.display());
        }
        let given = |name: &str| Some(assets.as_ref()?.join(name)).filter(|path| path.is_file());

        let mut missing = Vec::new();
        for (name, package) in PROGRAMS {
            if given(name).is_none() && !missing.contains(&package) {
                missing.push(package);
            }
        }
        let installed =
            if missing.is_empty() { PathBuf::new() } else { pintle_tools::install(&missing).await? };
        let [etcd, api_server, controller_manager, kubectl, crane] =
            PROGRAMS.map(|(name, _)| given(name).unwrap_or_else(|| installed.join(name)));
        Ok(Self { etcd, api_server, controller_manager, kubectl, crane })
    }
}

/// The folder of all those packages, whatever `KUBEBUILDER_ASSETS` holds. It has the kubelet and the scheduler too.
pub async fn install_all() -> Result<PathBuf> {
    pintle_tools::install(&PROGRAMS.map(|(_, package)| package)).await
}

/// `pintle-host` beside the running executable, else on PATH.
pub fn find_host() -> Result<PathBuf> {
    let mut beside = env::current_exe()?;
    beside.pop();
    // Cargo keeps test executables one folder below the binaries.
    if beside.ends_with("deps") {
        beside.pop();
    }
    let search_path = env::var_os("PATH").unwrap_or_default();
    let found = std::iter::once(beside.clone())
        .chain(env::split_paths(&search_path))
        .map(|dir| dir.join("pintle-host"))
        .find(|path| path.is_file());
    found.with_context(|| {
        format!(
            "pintle-host is neither in {} nor on PATH; install it the way pintle was installed \
             (in a checkout: `cargo install --locked --path host/controller`)",
            beside.display()
        )
    })
}
