//! Python: componentize-py imports `plugin.py`, and keeps a snapshot of the interpreter.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::WIT;
use super::tool::Tool;
use crate::files;

const COMPONENTIZE: Tool = Tool {
    name: "componentize-py",
    local: Some(".venv/bin"),
    advice: "there, run `python3 -m venv .venv && .venv/bin/pip install componentize-py==0.25.1`",
};

pub fn compile(source: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let (wit, built) = (scratch.path().join("plugin.wit"), scratch.path().join("component.wasm"));
    fs::write(&wit, WIT)?;
    COMPONENTIZE.run(source, |command| {
        command.args(["--quiet", "--world", "plugin", "--wit-path"]).arg(&wit);
        command.args(["componentize", "pintle._entry", "--python-path", ".", "--output"]).arg(&built);
        // Without this folder, the SDK is a package like any other.
        if let Ok(sdk) = fs::canonicalize(source.join("sdk")) {
            command.arg("--python-path").arg(sdk);
        }
        if let Ok(environment) = fs::canonicalize(source.join(".venv")) {
            command.env("VIRTUAL_ENV", environment);
        }
        command
    })?;
    files::bytes(&built)
}
