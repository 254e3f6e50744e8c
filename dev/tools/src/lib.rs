//! Installs the programs that the local stack and the tests run, on first use, nearly all from conda-forge.
//!
//! Each distinct set of packages gets a prefix of its own in the user's cache. A prefix counts as
//! installed once it holds a marker file, which is written last.

mod conda;
mod debian;
mod node;
mod progress;
mod python;
mod toolchain;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};

use crate::progress::say;
pub use crate::toolchain::Toolchain;

const MARKER: &str = ".installed";

/// Returns the folder that holds the programs of `packages`, conda match specs such as `oras=1`.
///
/// Only the first call for a set uses the network. Any number of processes may call this at once.
pub async fn install(packages: &[&str]) -> Result<PathBuf> {
    Ok(prefix_for(Source::CondaForge, packages).await?.join("bin"))
}

/// Like [`install`], for a self-contained Debian package that conda-forge lacks.
pub async fn install_debian(package: &str) -> Result<PathBuf> {
    Ok(unpack_debian(package).await?.join("usr/bin"))
}

/// Returns the folder that stands for `/` to the files of such a package.
pub async fn unpack_debian(package: &str) -> Result<PathBuf> {
    prefix_for(Source::Debian, &[package]).await
}

/// Like [`install`], for a Python of its own that has exactly `packages`, pip pins such as `idna==3.10`.
///
/// The pins must include every dependency.
pub async fn install_python(packages: &[&str]) -> Result<PathBuf> {
    Ok(prefix_for(Source::PyPi, packages).await?.join("bin"))
}

/// Like [`install`], for a Node.js of its own that has `packages`, npm pins such as `esbuild@0.28.2`.
async fn install_node(packages: &[&str]) -> Result<PathBuf> {
    Ok(prefix_for(Source::Npm, packages).await?.join("bin"))
}

#[derive(Clone, Copy)]
enum Source {
    CondaForge,
    Debian,
    Npm,
    PyPi,
}

impl Source {
    fn name(self) -> &'static str {
        match self {
            Self::CondaForge => "conda-forge",
            Self::Debian => "Debian",
            Self::Npm => "npm",
            Self::PyPi => "PyPI",
        }
    }
}

async fn prefix_for(source: Source, packages: &[&str]) -> Result<PathBuf> {
    let root = cache_dir()?.join("tools");
    let prefix = root.join(match source {
        Source::CondaForge => prefix_name(packages),
        Source::Debian => format!("debian-{}", prefix_name(packages)),
        Source::Npm => format!("node-{}", prefix_name(packages)),
        Source::PyPi => format!("python-{}", prefix_name(packages)),
    });
    if !prefix.join(MARKER).exists() {
        install_once(source, &root, &prefix, packages).await.with_context(|| {
            format!("cannot install {} from {} into {}", packages.join(", "), source.name(), root.display())
        })?;
    }
    Ok(prefix)
}

/// The user's Pintle cache: `PINTLE_CACHE_DIR`, else `pintle` in the XDG cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let dir = folder("PINTLE_CACHE_DIR")
        .or_else(|| Some(folder("XDG_CACHE_HOME").filter(|dir| dir.is_absolute())?.join("pintle")))
        .or_else(|| Some(env::home_dir()?.join(".cache/pintle")))
        .context("there is no home folder to keep downloads in; set PINTLE_CACHE_DIR")?;
    Ok(std::path::absolute(dir)?)
}

async fn install_once(source: Source, root: &Path, prefix: &Path, packages: &[&str]) -> Result<()> {
    fs::create_dir_all(root).context("the cache is not writable; set PINTLE_CACHE_DIR to another folder")?;
    let _lock = lock(&root.join("lock")).await?;
    if prefix.join(MARKER).exists() {
        return Ok(());
    }
    // Packages have their prefix written into them, so they cannot be staged elsewhere and renamed.
    if prefix.exists() {
        fs::remove_dir_all(prefix).context("cannot remove an interrupted installation")?;
    }
    say(format_args!("Installing {} from {} (first use only)", packages.join(", "), source.name()));
    match source {
        Source::CondaForge => conda::install(root, prefix, packages).await?,
        Source::Debian => debian::install(prefix, packages[0]).await?,
        Source::Npm => node::install(root, prefix, packages).await?,
        Source::PyPi => python::install(root, prefix, packages).await?,
    }
    fs::write(prefix.join(MARKER), packages.join("\n"))?;
    say(format_args!("Installed into {}", prefix.display()));
    Ok(())
}

/// The kernel releases the lock when its holder ends, however it ends.
async fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    let mut announced = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        if !std::mem::replace(&mut announced, true) {
            say(format_args!("Waiting for another installation in {}", path.display()));
        }
        // Polling, unlike a blocked thread, ends when the caller is interrupted.
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
}

fn prefix_name(packages: &[&str]) -> String {
    let mut set = packages.to_vec();
    set.sort_unstable();
    set.dedup();
    let identity = format!("{} {}\n{}", env::consts::OS, env::consts::ARCH, set.join("\n"));
    hex::encode(&digest(&SHA256, identity.as_bytes()).as_ref()[..8])
}

#[cfg(test)]
mod tests {
    use super::prefix_name;

    #[test]
    fn a_prefix_belongs_to_a_set_of_packages_in_any_order() {
        assert_eq!(prefix_name(&["oras=1", "cosign=2"]), prefix_name(&["cosign=2", "oras=1", "oras=1"]));
        assert_ne!(prefix_name(&["cosign=2"]), prefix_name(&["cosign=3"]));
    }
}
