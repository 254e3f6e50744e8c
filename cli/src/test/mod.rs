//! `pintle test`: runs a plugin's cases through the host's own sandbox, gate and back ends.
//!
//! ```text
//! case -> world: sandbox -> gate -> cluster (in memory), the ARM emulator, the case's HTTP answers
//!      -> expect: what was seen, against what was wanted -> a diff, or update
//! ```

mod azure;
mod calls;
mod case;
mod cluster;
mod expect;
mod rig;
mod update;
mod world;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pintle_api::component::{self, PluginFile};

use self::case::Step;
use self::expect::Seen;
use self::rig::UnusedRights;
use self::world::{Tested, World};
use crate::diff::{self, Line};
use crate::{dev, files, output};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder; its cases are the YAML files in FOLDER/tests
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// Test this built plugin instead of building the folder
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,

    /// Run only the cases with this text in their file's name
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,

    /// Rewrite each `expect` that does not hold to what the plugin did
    #[arg(long)]
    update: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let paths = find_cases(&args.folder.join("tests"), args.only.as_deref().unwrap_or_default())?;
    let cases = paths.iter().map(|path| case::read(path)).collect::<Result<Vec<_>>>()?;
    let tested = Arc::new(load(&args).await?);
    let mut failed = 0;
    for (path, steps) in paths.iter().zip(cases) {
        let started = Instant::now();
        let seen = play(tested.clone(), steps.clone()).await;
        let title = format!("{} ({} ms)", path.display(), started.elapsed().as_millis());
        let (word, details) = match seen.and_then(|seen| judge(path, &steps, &seen, args.update)) {
            Ok(verdict) => verdict,
            Err(error) => (FAILED, format!("{error:#}").lines().map(Line::plain).collect()),
        };
        failed += usize::from(word == FAILED);
        let details = details.into_iter().map(|line| line.indented(2));
        diff::print(&Vec::from_iter([Line::heading(format!("{word} {title}"))].into_iter().chain(details)))?;
    }
    ensure!(
        failed == 0,
        "{failed} of {} cases failed; where the plugin is right, `--update` rewrites `expect`",
        paths.len()
    );
    match tested.unused.describe().filter(|_| args.only.is_none()) {
        Some(rights) => output::print([format!("Asked for, and used by no case: {rights}")]),
        None => Ok(()),
    }
}

const FAILED: &str = "FAILED";

fn find_cases(folder: &Path, only: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)
        .with_context(|| format!("cannot read {}, which should hold the plugin's cases", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (name.ends_with(".yaml") || name.ends_with(".yml")) && !name.starts_with('.') && name.contains(only)
    });
    paths.sort();
    ensure!(!paths.is_empty(), "no file in {} is named like *{only}*.yaml", folder.display());
    Ok(paths)
}

async fn load(args: &Args) -> Result<Tested> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let built = scratch.path().join("plugin.wasm");
    if args.plugin.is_none() {
        dev::build(&args.folder, &built).await?;
    }
    let file = args.plugin.as_ref().unwrap_or(&built);
    let PluginFile { manifest, kinds, code } = component::read(&files::bytes(file)?)
        .with_context(|| format!("{} is not a plugin", file.display()))?;
    let program = crate::sandbox::open()?.load(code).await?;
    Ok(Tested { unused: Arc::new(UnusedRights::of(&manifest)), manifest, kinds, program })
}

/// Each case has a runtime of its own, whose end stops its servers and watches.
async fn play(tested: Arc<Tested>, steps: Vec<Step>) -> Result<Vec<Seen>> {
    let all_steps = async move || {
        let (mut world, mut seen) = (World::new(tested).await?, Vec::new());
        for (index, step) in steps.iter().enumerate() {
            seen.push(world.take(step).await.with_context(|| format!("step {}", index + 1))?);
        }
        Ok(seen)
    };
    let alone = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(all_steps());
    tokio::task::spawn_blocking(alone).await?
}

fn judge(path: &Path, steps: &[Step], seen: &[Seen], update: bool) -> Result<(&'static str, Vec<Line>)> {
    let (mut details, mut corrections) = (Vec::new(), Vec::new());
    for (index, (step, seen)) in steps.iter().zip(seen).enumerate() {
        if let Some(mismatch) = seen.compare(step.expect.as_ref()) {
            details.push(Line::plain(format!("step {} (- expected, + seen)", index + 1)));
            details.extend(mismatch.lines);
            corrections.push((index, mismatch.correction));
        }
    }
    if corrections.is_empty() {
        return Ok(("ok", details));
    }
    if update {
        update::rewrite(path, &corrections)?;
    }
    Ok((if update { "updated" } else { FAILED }, details))
}
