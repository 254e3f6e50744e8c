//! A private folder of bounded size. What was used longest ago goes first.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pintle_api::component::MAX_FILE_BYTES;
use tokio::task::spawn_blocking;

use crate::digest;
use crate::signature::Signature;

/// Nothing else in the folder is ever removed.
const PREFIX: &str = "sha256-";

#[derive(Clone, Debug)]
pub struct Store {
    pub dir: PathBuf,
    pub max_bytes: u64,
}

impl Store {
    /// A file that no longer has its digest counts as missing.
    pub async fn blob(&self, digest: &str) -> Option<Vec<u8>> {
        let (path, digest) = (self.dir.join(digest::as_name(digest)), digest.to_owned());
        spawn_blocking(move || read(&path).ok().filter(|bytes| digest::of(bytes) == digest)).await.ok()?
    }

    pub async fn keep_blob(&self, digest: &str, bytes: &[u8]) {
        self.keep(digest::as_name(digest), bytes.to_vec()).await;
    }

    pub async fn signatures(&self, digest: &str) -> Vec<Signature> {
        let path = self.dir.join(signatures_name(digest));
        let signatures = spawn_blocking(move || serde_json::from_slice(&read(&path).ok()?).ok()).await;
        signatures.ok().flatten().unwrap_or_default()
    }

    pub async fn keep_signatures(&self, digest: &str, signatures: &[Signature]) {
        self.keep(signatures_name(digest), serde_json::json!(signatures).to_string().into_bytes()).await;
    }

    /// A full disk costs a later download, which is no reason to refuse a good plugin now.
    async fn keep(&self, name: String, bytes: Vec<u8>) {
        let store = self.clone();
        if let Ok(Err(error)) = spawn_blocking(move || store.write(&name, &bytes)).await {
            tracing::warn!(dir = %self.dir.display(), %error, "cannot keep a pulled image");
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let Some(room) = self.max_bytes.checked_sub(bytes.len() as u64) else { return Ok(()) };
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
        self.shrink_to(room)?;
        let mut file = tempfile::Builder::new().prefix(PREFIX).suffix(".part").tempfile_in(&self.dir)?;
        file.write_all(bytes)?;
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(self.dir.join(name))?;
        Ok(())
    }

    fn shrink_to(&self, limit: u64) -> io::Result<()> {
        let entries = fs::read_dir(&self.dir)?.flatten();
        let ours =
            entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut files: Vec<_> = ours.filter_map(describe).collect();
        files.sort();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size;
            if total > limit {
                // Another pull may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn signatures_name(digest: &str) -> String {
    format!("{}.signatures", digest::as_name(digest))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    // A read-only folder still serves what it has.
    let _ = file.set_modified(SystemTime::now());
    let mut bytes = Vec::with_capacity((file.metadata()?.len() as usize).min(MAX_FILE_BYTES));
    file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
