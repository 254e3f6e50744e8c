//! JavaScript and TypeScript: esbuild makes one module, and componentize-qjs a snapshot of QuickJS with it.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;

use super::WIT;
use super::tool::Tool;
use crate::files;

const ESBUILD: Tool = Tool {
    name: "esbuild",
    local: Some("node_modules/.bin"),
    advice: "with Node.js 20 or later, run `npm install --save-dev esbuild@0.28.2 componentize-qjs@0.5.0` there",
};
const COMPONENTIZE: Tool = Tool { name: "componentize-qjs", ..ESBUILD };

/// The SDK comes first, since it sets up globals that the plugin's top-level code may use.
const ENTRY: &str = r#"
import { reconcilerOf } from "pintle/src/entry.js";
import * as plugin from "./plugin";
export const reconciler = reconcilerOf({ ...plugin });
"#;

pub fn compile(source: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let [entry, bundle, wit, built] =
        ["entry.js", "bundle.js", "wit", "component.wasm"].map(|name| scratch.path().join(name));
    fs::write(&entry, ENTRY)?;
    fs::create_dir_all(wit.join("deps"))?;
    fs::write(wit.join("js.wit"), include_str!("js.wit"))?;
    fs::write(wit.join("deps/plugin.wit"), WIT)?;

    // What esbuild reads from stdin is resolved as if it were in the project.
    let entry = File::open(entry)?;
    ESBUILD.run(source, |esbuild| {
        esbuild.args(["--bundle", "--format=esm", "--platform=neutral", "--main-fields=module,main"]);
        esbuild.args(["--external:pintle:*", "--external:wasi:*", "--log-level=warning"]);
        // Without this folder, the SDK is a package like any other.
        if source.join("sdk").is_dir() {
            esbuild.arg("--alias:pintle=./sdk");
        }
        esbuild.arg(format!("--outfile={}", bundle.display())).stdin(entry)
    })?;
    COMPONENTIZE.run(source, |command| {
        command.args(["--sync", "--world", "js", "--wit"]).arg(&wit).arg("--js").arg(&bundle);
        command.arg("--output").arg(&built).stdout(Stdio::null())
    })?;
    files::bytes(&built)
}
