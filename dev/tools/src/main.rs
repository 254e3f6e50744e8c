//! Runs a program from conda-forge, for the build tasks.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, bail};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [package, program, rest @ ..] = &args[..] else {
        bail!("usage: pintle-tools PACKAGE PROGRAM [ARG]...");
    };
    let path = pintle_tools::install(&[package]).await?.join(program);
    Err(Command::new(&path).args(rest).exec()).with_context(|| format!("cannot run {}", path.display()))
}
