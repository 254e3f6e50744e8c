//! `--watch`: builds and installs a plugin again whenever its folder changes.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pintle_api::Manifest;
use pintle_stack::Stack;
use tempfile::TempDir;

use crate::{files, install, output};

const POLL: Duration = Duration::from_millis(200);
/// What toolchains write, besides hidden files and `.wasm`.
const OUTPUTS: [&str; 3] = ["target", "node_modules", "__pycache__"];

/// Runs `pintle build` as a process, so that a build neither blocks the runtime nor holds up Ctrl-C.
pub async fn build(folder: &Path, file: &Path) -> Result<()> {
    let mut command = tokio::process::Command::new(env::current_exe()?);
    command.args(["build", "--output"]).arg(file).arg("--").arg(folder);
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true).status().await?;
    ensure!(status.success(), "{} did not build", folder.display());
    Ok(())
}

pub struct Watch {
    folder: PathBuf,
    scratch: TempDir,
    sources: Sources,
}

/// When each file was written, and a hash of it. A build may write a file again as it was.
type Sources = BTreeMap<PathBuf, (SystemTime, u64)>;

impl Watch {
    /// Makes the first build.
    pub async fn start(folder: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        ensure!(folder.join("plugin.yaml").exists(), "{} has no plugin.yaml to watch", folder.display());
        let mut watch = Self { folder: folder.into(), scratch, sources: Sources::new() };
        watch.has_changed();
        build(folder, &watch.file()).await?;
        Ok(watch)
    }

    pub fn file(&self) -> PathBuf {
        self.scratch.path().join("plugin.wasm")
    }

    pub async fn keep_up(&mut self, stack: &Stack) -> Infallible {
        output::note(format!("Watching {}", self.folder.display()));
        let mut installed = files::bytes(&self.file()).unwrap_or_default();
        loop {
            tokio::time::sleep(POLL).await;
            if self.has_changed()
                && let Err(error) = self.swap(stack, &mut installed).await
            {
                format!("error: {error:#}\nThe last good version keeps running")
                    .lines()
                    .for_each(output::note);
            }
        }
    }

    async fn swap(&self, stack: &Stack, installed: &mut Vec<u8>) -> Result<()> {
        build(&self.folder, &self.file()).await?;
        let built = files::bytes(&self.file())?;
        if built != *installed {
            // Even if this fails, the Plugin may name it, so going back has to install again.
            *installed = built;
            let name = install::push_and_install(stack.client(), &self.file(), stack.registry()).await?;
            output::note(format!("Plugin {name} is swapped in"));
        }
        Ok(())
    }

    fn has_changed(&mut self) -> bool {
        let manifest = files::document::<Manifest>(&self.folder.join("plugin.yaml")).ok().flatten();
        let source = manifest.and_then(|manifest| manifest.source).map(|source| self.folder.join(source));
        let mut now = Sources::new();
        source.iter().chain([&self.folder]).for_each(|folder| scan(folder, &self.sources, &mut now));
        let before = std::mem::replace(&mut self.sources, now);
        let hashes = |sources: &Sources| Vec::from_iter(sources.values().map(|(_, hash)| *hash));
        hashes(&before) != hashes(&self.sources)
    }
}

/// An editor's save may remove a file for a moment, so what cannot be read is passed over.
fn scan(folder: &Path, before: &Sources, now: &mut Sources) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if name.starts_with('.') || name.ends_with(".wasm") || OUTPUTS.contains(&&*name) {
            continue;
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            scan(&path, before, now);
        } else if let Some(written) =
            path.metadata().ok().filter(|it| it.is_file()).and_then(|it| it.modified().ok())
        {
            let known = before.get(&path).copied().filter(|(then, _)| *then == written);
            let state = known.unwrap_or_else(|| {
                let mut hasher = DefaultHasher::new();
                (&path, files::bytes(&path).ok()).hash(&mut hasher);
                (written, hasher.finish())
            });
            now.insert(path, state);
        }
    }
}
