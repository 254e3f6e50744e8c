//! Builds and checks the peer, with Go from conda-forge.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use pintle_tools::Toolchain;
use tokio::process::Command;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peer");

pub async fn build(binary: &Path) -> Result<()> {
    let binary = binary.to_str().context("the path of the target folder is not UTF-8")?;
    run("go", &["build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "."]).await.map(drop)
}

pub async fn lint() -> Result<()> {
    let untidy = run("gofmt", &["-l", "."]).await?;
    ensure!(untidy.is_empty(), "run `gofmt -w` in {SOURCE} on:\n{untidy}");
    // With the build's flags, so that the two share compiled packages.
    run("go", &["vet", "-trimpath", "-buildvcs=false", "."]).await.map(drop)
}

async fn run(program: &str, args: &[&str]) -> Result<String> {
    let child = Command::new(Toolchain::Go.install().await?.join(program))
        .args(args)
        .current_dir(SOURCE)
        .env_remove("GOROOT")
        .envs([("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local"), ("GOWORK", "off")])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn();
    let output = child.with_context(|| format!("cannot run {program}"))?.wait_with_output().await?;
    ensure!(output.status.success(), "`{program} {}` failed in {SOURCE}", args.join(" "));
    Ok(String::from_utf8(output.stdout)?)
}
