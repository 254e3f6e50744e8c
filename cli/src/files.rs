//! Reads the files that users name.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pintle_api::component::{MAX_FILE_BYTES, MAX_MANIFEST_BYTES};
use serde::de::DeserializeOwned;
use serde_saphyr::Error::{SerdeUnknownField, SerdeUnknownVariant};

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    read(path, MAX_FILE_BYTES)
}

pub fn text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read(path, MAX_MANIFEST_BYTES)?);
    let text = text.map_err(|_| anyhow!("{} is not UTF-8 text; save it as UTF-8", path.display()))?;
    Ok(plain(&text))
}

fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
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
    parse(&text(path)?, path.display())
}

/// `origin` says in an error where the text came from.
pub fn parse<T: DeserializeOwned>(text: &str, origin: impl Display) -> Result<Vec<T>> {
    let options = serde_saphyr::options! {
        // `no` and `on` are words.
        strict_booleans: true,
        // Room for a large family of CRDs.
        budget: serde_saphyr::budget! { max_nodes: 4_000_000, max_events: 8_000_000, max_depth: 100 },
    };
    serde_saphyr::from_multiple_with_options(&plain(text), options).map_err(|error| {
        let message = error.to_string();
        let hint = match error.without_snippet() {
            SerdeUnknownField { field: word, expected, .. }
            | SerdeUnknownVariant { variant: word, expected, .. } => likely(word, expected.iter().copied()),
            _ => String::new(),
        };
        let (cause, snippet) = message.split_at(message.find('\n').unwrap_or(message.len()));
        anyhow!("{origin}: {}{hint}{snippet}", cause.trim_start_matches("error: "))
    })
}

/// "; did you mean ...?" if one of `choices` is close to `word`, and else nothing.
pub fn likely<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let closeness = |choice: &'a str| (strsim::jaro(&word.to_lowercase(), &choice.to_lowercase()), choice);
    let best = choices.into_iter().map(closeness).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|best| best.0 > 0.8)
        .map_or_else(String::new, |(_, choice)| format!("; did you mean `{choice}`?"))
}

/// The one document of a file, if it has any.
pub fn document<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let mut documents = documents(path)?;
    if documents.len() > 1 {
        bail!("{} has {} documents; make them one", path.display(), documents.len());
    }
    Ok(documents.pop())
}
