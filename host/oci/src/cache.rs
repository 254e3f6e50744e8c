//! Gets a plugin from the folder if it can, and from its registry if it must.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use pintle_api::Error;
use pintle_api::component::MAX_FILE_BYTES;
use tokio::time::{Instant, timeout_at};

use crate::referrers::{self, MAX_SIGNATURES};
use crate::registry::{Access, Registry};
use crate::signature::Trust;
use crate::store::Store;
use crate::{Credentials, Reference, digest, http, layout};

const DEFAULT_MAX_BYTES: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Artifact {
    /// Of the OCI manifest.
    pub digest: String,
    pub bytes: Vec<u8>,
}

impl fmt::Debug for Artifact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({} bytes)", self.digest, self.bytes.len())
    }
}

/// Manifests, layers and signatures by digest. Nothing in it is believed without being checked again.
#[derive(Clone, Debug)]
pub struct Cache {
    store: Store,
}

impl Cache {
    /// Keeps up to 1 GiB in `dir`, which is made when it is first needed.
    pub fn new(dir: PathBuf) -> Self {
        Self::with_limit(dir, DEFAULT_MAX_BYTES)
    }

    pub fn with_limit(dir: PathBuf, max_bytes: u64) -> Self {
        Self { store: Store { dir, max_bytes } }
    }

    /// `pinned` is a digest that overrides the image's tag. Each set in `trust` must hold a PEM key that
    /// signed the image. `credentials` is awaited only if the registry is needed.
    pub async fn fetch(
        &self,
        image: &str,
        pinned: Option<&str>,
        trust: &[Vec<String>],
        credentials: impl Future<Output = Result<Credentials, Error>> + Send,
    ) -> Result<Artifact, Error> {
        let image = Reference::parse(image)?;
        let image = pinned.into_iter().try_fold(image, Reference::pinned_to)?;
        let trust = Trust::parse(trust)?;
        let deadline = Instant::now() + PATIENCE;
        let mut remote = Remote { image: &image, credentials: Some(credentials), registry: None };

        let kept = match image.digest() {
            Some(digest) => self.store.blob(digest).await,
            None => None,
        };
        let manifest = match &kept {
            Some(manifest) => manifest.clone(),
            None => {
                let name = image.digest().unwrap_or(image.tag());
                by(deadline, async { remote.registry().await?.manifest(name).await }).await?
            }
        };
        let (digest, layer) = (digest::of(&manifest), layout::plugin_layer(&manifest)?);

        let known = self.store.signatures(&digest).await;
        if let Err(refusal) = trust.verify(&known, &digest) {
            let asked = async { referrers::signatures(remote.registry().await?, &digest).await };
            let mut signatures = match by(deadline, asked).await {
                Ok(signatures) => signatures,
                // Otherwise an outage would keep a plugin running whose key has been revoked.
                Err(failure) if kept.is_some() || !known.is_empty() => {
                    let message = format!("{refusal} (newer signatures could not be looked for: {failure})");
                    return Err(Error { message, ..refusal });
                }
                Err(failure) => return Err(failure),
            };
            let earlier: Vec<_> = known.into_iter().filter(|old| !signatures.contains(old)).collect();
            signatures.extend(earlier.into_iter().take(MAX_SIGNATURES));
            trust.verify(&signatures, &digest)?;
            self.store.keep_signatures(&digest, &signatures).await;
        }

        let bytes = match self.store.blob(&layer.digest).await {
            Some(bytes) => bytes,
            None => {
                let pull = async { remote.registry().await?.blob(&layer, MAX_FILE_BYTES).await };
                let bytes = by(deadline, pull).await?;
                self.store.keep_blob(&layer.digest, &bytes).await;
                bytes
            }
        };
        layout::check_header(&bytes)?;
        if kept.is_none() {
            self.store.keep_blob(&digest, &manifest).await;
        }
        Ok(Artifact { digest, bytes })
    }
}

async fn by<T>(deadline: Instant, step: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| http::unavailable(format!("the pull took more than {PATIENCE:?}"));
    timeout_at(deadline, step).await.map_err(late)?
}

/// The registry, once it is needed. No token outlives one fetch.
struct Remote<'a, F> {
    image: &'a Reference,
    credentials: Option<F>,
    registry: Option<Registry>,
}

impl<F: Future<Output = Result<Credentials, Error>>> Remote<'_, F> {
    async fn registry(&mut self) -> Result<&mut Registry, Error> {
        if let Some(credentials) = self.credentials.take() {
            self.registry = Some(Registry::new(self.image, Access::Pull, credentials.await?)?);
        }
        Ok(self.registry.as_mut().expect("a fetch ends at its first failure"))
    }
}
