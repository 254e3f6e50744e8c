//! Rust: cargo builds a component by itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::{files, output};

const TARGET: &str = "wasm32-wasip2";

pub fn compile(source: &Path) -> Result<Vec<u8>> {
    let package = fs::canonicalize(source.join("Cargo.toml"))?;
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
    files::bytes(&find_component(&String::from_utf8_lossy(&built.stdout), &package)?)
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
