//! Go: the standard toolchain builds a module, which is then wrapped.

use std::path::Path;

use anyhow::{Context, Result};

use super::module;
use super::tool::Tool;
use crate::files;

const GO: Tool = Tool { name: "go", local: None, advice: "install Go 1.26 or later from https://go.dev/dl" };

pub fn compile(source: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let built = scratch.path().join("module.wasm");
    GO.run(source, |go| {
        go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")])
            .args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false"])
            // The SDK uses the runtime's page allocator.
            .args(["-ldflags=-checklinkname=0", "-o"])
            .arg(&built)
    })?;
    module::into_component(files::bytes(&built)?)
        .context("a Go plugin is a main package that calls pintle.OnReconcile in init")
}
