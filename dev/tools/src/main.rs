//! Runs a program from conda-forge, or one under a toolchain, for the build tasks.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, bail};
use pintle_tools::Toolchain;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [package, program, rest @ ..] = &args[..] else {
        bail!("usage: pintle-tools PACKAGE|TOOLCHAIN PROGRAM [ARG]...");
    };
    let error = match Toolchain::named(package) {
        Some(toolchain) => Command::new(program).envs(toolchain.environment().await?).args(rest).exec(),
        None => Command::new(pintle_tools::install(&[package]).await?.join(program)).args(rest).exec(),
    };
    Err(error).with_context(|| format!("cannot run {program}"))
}
