//! Reads the files that users name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pintle_api::component::{MAX_FILE_BYTES, MAX_MANIFEST_BYTES};
use serde::de::DeserializeOwned;

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    read(path, MAX_FILE_BYTES)
}

pub fn text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read(path, MAX_MANIFEST_BYTES)?);
    let text = text.map_err(|_| anyhow!("{} is not UTF-8 text; save it as UTF-8", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() <= limit, "{} is larger than the limit of {} MiB", path.display(), limit >> 20);
    Ok(bytes)
}

/// The documents of a YAML or JSON file, without empty ones.
pub fn documents<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let options = serde_saphyr::options! {
        // `no` and `on` are words.
        strict_booleans: true,
        // Room for a large family of CRDs.
        budget: serde_saphyr::budget! { max_nodes: 4_000_000, max_events: 8_000_000, max_depth: 100 },
    };
    serde_saphyr::from_multiple_with_options(&text(path)?, options).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}: {}", path.display(), message.trim_start_matches("error: "))
    })
}

/// The one document of a file, if it has any.
pub fn document<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let mut documents = documents(path)?;
    if documents.len() > 1 {
        bail!("{} has {} documents; make them one", path.display(), documents.len());
    }
    Ok(documents.pop())
}
