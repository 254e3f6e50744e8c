//! Puts Python from conda-forge into a prefix, and pinned packages from PyPI into that Python.

use std::path::Path;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::conda;

pub async fn install(cache: &Path, prefix: &Path, packages: &[&str]) -> Result<()> {
    conda::install(cache, prefix, &["python=3.13", "pip"]).await?;
    let output = Command::new(prefix.join("bin/python"))
        .args(["-I", "-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary=:all:"])
        .args(packages)
        .kill_on_drop(true)
        .output()
        .await?;
    ensure!(output.status.success(), "pip failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
