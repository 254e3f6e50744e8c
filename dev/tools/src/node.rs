//! Puts Node.js from conda-forge into a prefix, and pinned packages from npm beside it.

use std::path::Path;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::conda;

pub async fn install(cache: &Path, prefix: &Path, packages: &[&str]) -> Result<()> {
    conda::install(cache, prefix, &["nodejs=22"]).await?;
    let output = Command::new(prefix.join("bin/node"))
        .arg(prefix.join("bin/npm"))
        .args(["install", "--global", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
        .arg(prefix)
        .args(packages)
        .kill_on_drop(true)
        .output()
        .await?;
    ensure!(output.status.success(), "npm failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
