//! Runs a program of a language's toolchain.

use std::io::{self, ErrorKind};
use std::path::{self, Path};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

pub struct Tool {
    pub name: &'static str,
    /// Where a project keeps its own copy, which goes before one on the PATH.
    pub local: Option<&'static str>,
    /// How to get it.
    pub advice: &'static str,
}

impl Tool {
    /// Runs it in `source`, once `prepare` has added the arguments. All that it prints is for the user.
    pub fn run(&self, source: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<()> {
        let Self { name, local, advice } = self;
        let own = local.map(|folder| source.join(folder).join(name)).filter(|file| file.exists());
        let mut command = Command::new(own.map_or(Ok(name.into()), path::absolute)?);
        command.current_dir(source).stdin(Stdio::null()).stdout(io::stderr());
        let status = match prepare(&mut command).status() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{name} is not installed, and {} needs it; {advice}", source.display())
            }
            status => status.with_context(|| format!("cannot run {name}"))?,
        };
        ensure!(status.success(), "{name} could not build {}", source.display());
        Ok(())
    }
}
