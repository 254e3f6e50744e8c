//! Compiled code on disk. It is native code, so an entry is used only if this user wrote it and it is intact.
//!
//! An entry is named `KEY.CHECKSUM`, appears by a rename, and is never written again.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aws_lc_rs::digest::{Context, SHA256};
use rustix::mm::{Advice, madvise};
use tempfile::NamedTempFile;
use wasmtime::Engine;
use wasmtime::component::Component;

/// Past this, the entries that were loaded longest ago are removed.
const MAX_BYTES: u64 = 1 << 30;

pub struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

/// A file that the compile child wrote, and that has not changed since.
pub struct Verified(PathBuf);

impl Verified {
    pub fn map(&self, engine: &Engine) -> wasmtime::Result<Component> {
        #[allow(unsafe_code, reason = "the file is our compiler's output, checksummed in a private folder")]
        unsafe {
            Component::deserialize_file(engine, &self.0)
        }
    }
}

/// For a component from [`Verified::map`].
pub fn unmap_pages(component: &Component) {
    let image = component.image_range();
    #[allow(unsafe_code, reason = "the range maps a file and is never written, so the same bytes come back")]
    let outcome = unsafe {
        madvise(image.start.cast_mut().cast(), image.end.addr() - image.start.addr(), Advice::LinuxDontNeed)
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "cannot give back the pages of idle code");
    }
}

impl Cache {
    /// It keeps to a folder of its own, so that `parent` may be shared, or be a volume that root owns.
    pub fn open(parent: &Path) -> io::Result<Self> {
        let cache = Self { folder: parent.join("compiled"), max_bytes: MAX_BYTES };
        cache.make_private()?;
        Ok(cache)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Comes before every use, since the folder may have been removed or opened up in the meantime.
    fn make_private(&self) -> io::Result<()> {
        let create = || DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        create()?;
        let found = fs::symlink_metadata(&self.folder)?;
        if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it is a link, or belongs to another user"));
        }
        if found.mode() & 0o077 != 0 {
            // Anyone could have put an entry there.
            for entry in self.entries()? {
                fs::remove_file(entry)?;
            }
            fs::remove_dir(&self.folder)?;
            create()?;
        }
        Ok(())
    }

    fn entries(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path())).collect()
    }

    /// The name that `file` must have if it is the entry for `key`.
    fn name_for(&self, key: &str, file: &Path) -> io::Result<PathBuf> {
        let mut hash = Context::new(&SHA256);
        hash.update(key.as_bytes());
        let (mut file, mut buffer) = (File::open(file)?, vec![0; 64 << 10]);
        while let count @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
        Ok(self.folder.join(format!("{key}.{}", hex::encode(hash.finish()))))
    }

    /// Removes any damaged entry for `key` on the way.
    pub fn find(&self, key: &str) -> io::Result<Option<Verified>> {
        self.make_private()?;
        for entry in self.entries()?.into_iter().filter(|entry| entry.file_stem() == Some(key.as_ref())) {
            if self.name_for(key, &entry).is_ok_and(|name| name == entry) {
                File::open(&entry)?.set_modified(SystemTime::now())?;
                return Ok(Some(Verified(entry)));
            }
            tracing::warn!(entry = %entry.display(), "compiled code is damaged, so it is compiled again");
            // Another process may have been quicker.
            let _ = fs::remove_file(entry);
        }
        Ok(None)
    }

    /// A file for the compile child to write.
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        self.make_private()?;
        NamedTempFile::new_in(&self.folder)
    }

    pub fn keep(&self, key: &str, draft: NamedTempFile) -> io::Result<Verified> {
        let entry = self.name_for(key, draft.path())?;
        let size = draft.persist(&entry)?.metadata()?.len();
        self.shrink(&entry, size)?;
        Ok(Verified(entry))
    }

    /// Removing a file does no harm to a program that has it mapped.
    fn shrink(&self, newest: &Path, mut total: u64) -> io::Result<()> {
        let others = self.entries()?.into_iter().filter(|entry| entry != newest);
        let mut others: Vec<_> =
            others.filter_map(|entry| Some((fs::metadata(&entry).ok()?, entry))).collect();
        others.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        for (metadata, entry) in others {
            total += metadata.len();
            if total > self.max_bytes {
                let _ = fs::remove_file(entry);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::time::Duration;

    use super::*;

    fn put(cache: &Cache, key: &str, age: u64) -> PathBuf {
        let mut draft = cache.draft().unwrap();
        draft.write_all(&[7; 100]).unwrap();
        draft.as_file().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        cache.keep(key, draft).unwrap().0
    }

    fn has(cache: &Cache, key: &str) -> bool {
        cache.find(key).unwrap().is_some()
    }

    #[test]
    fn a_full_cache_drops_what_was_loaded_longest_ago() {
        let parent = tempfile::tempdir().unwrap();
        let cache = Cache { max_bytes: 250, ..Cache::open(parent.path()).unwrap() };
        put(&cache, "a", 30);
        put(&cache, "b", 20);
        assert!(has(&cache, "a"));
        put(&cache, "c", 0);
        assert_eq!(["a", "b", "c"].map(|key| has(&cache, key)), [true, false, true]);
    }

    #[test]
    fn an_entry_does_not_pass_for_another_key() {
        let parent = tempfile::tempdir().unwrap();
        let cache = Cache::open(parent.path()).unwrap();
        let entry = put(&cache, "a", 0);
        fs::copy(&entry, entry.with_file_name("b").with_extension(entry.extension().unwrap())).unwrap();
        assert!(has(&cache, "a") && !has(&cache, "b"));
    }

    #[test]
    fn a_folder_that_others_could_write_is_emptied_and_closed() {
        let parent = tempfile::tempdir().unwrap();
        let cache = Cache::open(parent.path()).unwrap();
        put(&cache, "a", 0);
        fs::set_permissions(cache.folder(), fs::Permissions::from_mode(0o777)).unwrap();
        assert!(!has(&cache, "a"));
        assert_eq!(fs::metadata(cache.folder()).unwrap().mode() & 0o777, 0o700);
    }

    #[test]
    fn a_link_in_place_of_the_folder_is_refused() {
        let (parent, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        symlink(elsewhere.path(), parent.path().join("compiled")).unwrap();
        assert!(Cache::open(parent.path()).is_err());
    }
}
