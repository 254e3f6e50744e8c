//! The OCI registry, which keeps what is pushed in memory.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Process, wait_for};

pub struct Registry {
    pub process: Process,
    pub address: String,
}

impl Registry {
    pub async fn start(crane: &Path, dir: &Path) -> Result<Self> {
        let mut command = Command::new(crane);
        command.args(["registry", "serve", "--address=127.0.0.1:0"]).env_clear();
        let process = Process::start("registry", command, dir)?;
        let port = wait_for("the registry", &[&process], || async {
            announced_port(&process.log()).context("it has not announced a port")
        })
        .await?;
        Ok(Self { process, address: format!("127.0.0.1:{port}") })
    }
}

fn announced_port(log: &str) -> Option<u16> {
    let (_, rest) = log.split_once("serving on port ")?;
    rest.split_once('\n')?.0.parse().ok()
}
