//! Unpacks one Debian package into a prefix. It needs apt, but not root, and leaves the system alone.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

pub async fn install(prefix: &Path, package: &str) -> Result<()> {
    let work = prefix.join("apt");
    fs::create_dir_all(work.join("lists/partial"))?;
    // The system's hooks act on the system's folders.
    let no_hooks = ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"]
        .map(|hook| format!("#clear APT::Update::{hook};\n"));
    fs::write(work.join("apt.conf"), no_hooks.concat())?;
    let apt = || {
        let mut command = Command::new("apt-get");
        command.current_dir(&work).arg("--config-file=apt.conf");
        command.arg(format!("-oDir::State::Lists={}", work.join("lists").display()));
        command.arg(format!("-oDir::Cache={}", work.display()));
        command
    };
    run(apt().arg("update")).await?;
    run(apt().args(["download", package])).await?;
    let mut files = fs::read_dir(&work)?.flatten().map(|entry| entry.path());
    let archive = files.find(|path| path.extension().is_some_and(|extension| extension == "deb"));
    run(Command::new("dpkg-deb").arg("-x").arg(archive.context("apt-get downloaded nothing")?).arg(prefix))
        .await?;
    Ok(fs::remove_dir_all(work)?)
}

async fn run(command: &mut Command) -> Result<()> {
    let program = command.as_std().get_program().display().to_string();
    let output = command.kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("cannot run {program}; this needs Debian or Ubuntu"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
