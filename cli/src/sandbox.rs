//! The host's sandbox, inside the CLI.

use std::env;

use anyhow::{Context, Result};
use pintle_sandbox::{Options, Sandbox};

/// Compiled code is kept between commands.
pub fn open() -> Result<Sandbox> {
    let compiler = vec![env::current_exe()?.into(), "compile".into()];
    Sandbox::new(Options { cache_dir: pintle_tools::cache_dir()?, compiler })
        .context("cannot start the sandbox; set PINTLE_CACHE_DIR to a folder that you can write")
}
