//! The compilers and linters of the languages besides Rust, at the versions that the tests use.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::{install, install_node, install_python};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolchain {
    Go,
    Python,
    Mypy,
    Js,
    JsLinters,
    /// Zig, as `python -m ziglang cc`.
    C,
}

impl Toolchain {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "go" => Some(Self::Go),
            "python" => Some(Self::Python),
            "mypy" => Some(Self::Mypy),
            "js" => Some(Self::Js),
            "js-linters" => Some(Self::JsLinters),
            _ => None,
        }
    }

    /// Returns the folder of its programs.
    pub async fn install(self) -> Result<PathBuf> {
        match self {
            Self::Go => install(&["go-nocgo==1.26.3"]).await,
            Self::Python => install_python(&["componentize-py==0.25.1"]).await,
            Self::Mypy => {
                install_python(&[
                    "ast_serialize==0.13.1",
                    "librt==0.17.0",
                    "mypy==2.3.0",
                    "mypy_extensions==1.2.0",
                    "pathspec==1.1.1",
                    "typing_extensions==4.16.0",
                ])
                .await
            }
            Self::Js => install_node(&["componentize-qjs@0.5.0", "esbuild@0.28.2"]).await,
            Self::JsLinters => {
                install_node(&["@eslint/js@10.0.1", "eslint@10.17.0", "typescript@7.1.2"]).await
            }
            Self::C => install_python(&["ziglang==0.14.1"]).await,
        }
    }

    /// Installs it, and returns the variables under which a process uses it and no other copy.
    pub async fn environment(self) -> Result<Vec<(&'static str, OsString)>> {
        let programs = self.install().await?;
        let rest = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&rest)))?;
        let mut variables = vec![("PATH", path)];
        match self {
            Self::Go => variables.extend(
                [("GOROOT", ""), ("GOTOOLCHAIN", "local"), ("GOWORK", "off")]
                    .map(|(name, value)| (name, value.into())),
            ),
            Self::JsLinters => {
                variables.push(("NODE_PATH", programs.with_file_name("lib/node_modules").into()))
            }
            _ => {}
        }
        Ok(variables)
    }
}
