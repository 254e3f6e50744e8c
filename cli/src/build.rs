//! `pintle build`: a folder with a `plugin.yaml` becomes one file.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use pintle_api::manifest::Kind;
use pintle_api::{Manifest, component, crd};
use serde_json::Value;

use crate::{checks, files, generate, output};

const TARGET: &str = "wasm32-wasip2";

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds plugin.yaml
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// Where to write the plugin [default: NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Use this component, built in any language, instead of running cargo
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let manifest = read_manifest(&args.folder)?;
    let component = match args.component {
        Some(file) => file,
        None => compile(&args.folder.join(manifest.source.as_deref().unwrap_or_default()))?,
    };
    let plugin = component::embed(&files::bytes(&component)?, &manifest)
        .with_context(|| format!("cannot use {}", component.display()))?;
    // What is past the host's limits is better refused here.
    component::read(&plugin).context("the plugin would not load")?;
    checks::run(&manifest, &plugin)?;
    let file = args.output.unwrap_or_else(|| format!("{}.wasm", manifest.name).into());
    replace(&file, &plugin).with_context(|| format!("cannot write {}", file.display()))?;
    output::print([file.display().to_string()])
}

/// `plugin.yaml`, checked, with each CRD in place of its file's name.
fn read_manifest(folder: &Path) -> Result<Manifest> {
    let path = folder.join("plugin.yaml");
    ensure!(path.exists(), "there is no {}; name the folder of a plugin", path.display());
    let mut manifest: Manifest = files::document(&path)?
        .with_context(|| format!("{} is empty; it needs a name, a version and kinds", path.display()))?;
    for kind in std::mem::take(&mut manifest.kinds) {
        let crds = match &kind.crd {
            Some(Value::String(file)) => read_crds(&folder.join(file))?,
            Some(recipe) if recipe.get("generate").is_some() => {
                generate::crds(folder, recipe).with_context(|| format!("{}: crd", path.display()))?
            }
            _ => {
                manifest.kinds.push(kind);
                continue;
            }
        };
        manifest.kinds.extend(crds.into_iter().map(|crd| Kind { crd: Some(crd), ..kind.clone() }));
    }
    manifest.check().map_err(|error| anyhow!("{}: {error}", path.display()))?;
    Ok(manifest)
}

fn read_crds(path: &Path) -> Result<Vec<Value>> {
    let mut crds = Vec::new();
    for document in files::documents::<Value>(path)? {
        match document["items"].as_array() {
            Some(items) if document["kind"] == "List" => crds.extend(items.iter().cloned()),
            _ => crds.push(document),
        }
    }
    ensure!(!crds.is_empty(), "{} is empty; it should hold a CustomResourceDefinition", path.display());
    for (index, crd) in crds.iter().enumerate() {
        crd::check(crd).map_err(|error| anyhow!("{}, document {}: {error}", path.display(), index + 1))?;
    }
    Ok(crds)
}

/// Returns the path of the component.
fn compile(source: &Path) -> Result<PathBuf> {
    let package = fs::canonicalize(source.join("Cargo.toml")).with_context(|| {
        format!("{} has no Cargo.toml; set `source` in plugin.yaml, or pass --component", source.display())
    })?;
    let built = Command::new("cargo")
        .args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"])
        .current_dir(source)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo; install Rust with rustup, or pass --component")?;
    if !built.status.success() {
        ensure!(!lacks_target(source), "Rust lacks the target {TARGET}; run `rustup target add {TARGET}`");
        bail!("cargo could not build {}", source.display());
    }
    find_component(&String::from_utf8_lossy(&built.stdout), &package)
}

fn lacks_target(source: &Path) -> bool {
    let mut rustc = Command::new("rustc");
    let answer = rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(source).output();
    answer.is_ok_and(|answer| {
        answer.status.success() && !Path::new(String::from_utf8_lossy(&answer.stdout).trim()).exists()
    })
}

/// Dependencies can have `.wasm` files too, so only those of `package` count.
fn find_component(messages: &str, package: &Path) -> Result<PathBuf> {
    let mut found = Vec::new();
    for message in messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let manifest = message["manifest_path"].as_str().and_then(|path| fs::canonicalize(path).ok());
        if message["reason"] == "compiler-artifact" && manifest.as_deref() == Some(package) {
            let files = message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str);
            found.extend(files.filter(|file| file.ends_with(".wasm")).map(str::to_owned));
        }
    }
    match &found[..] {
        [file] => Ok(file.into()),
        [] => bail!("{} builds no .wasm file; give it [lib] crate-type = [\"cdylib\"]", package.display()),
        _ => bail!("cargo built {}; choose one with --component", output::listing(&found)),
    }
}

/// Nobody ever sees half a plugin.
fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    if file.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        bail!("it is not a regular file");
    }
    let folder = file.parent().context("it is not the name of a file")?;
    fs::create_dir_all(folder)?;
    let mut temporary =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.persist(file)?;
    Ok(())
}
