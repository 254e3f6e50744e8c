//! A plugin file, taken apart so that it can be changed.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use pintle_api::component;
use serde_json::Value;

#[derive(Clone)]
pub struct Plugin {
    pub manifest: Value,
    pub code: Vec<u8>,
}

impl Plugin {
    pub fn read(path: &Path) -> Result<Self> {
        let file = fs::read(path)
            .with_context(|| format!("cannot read {}; run `cargo xtask plugins`", path.display()))?;
        let file = component::read(&file)?;
        Ok(Self { manifest: serde_json::to_value(file.manifest)?, code: file.code })
    }

    pub fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or_default()
    }

    /// That of its first kind.
    pub fn crd(&self) -> &Value {
        &self.manifest["kinds"][0]["crd"]
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(component::embed(&self.code, &serde_json::from_value(self.manifest.clone())?)?)
    }
}
