//! Finds an image's signatures: at cosign 2's tag, and among the artifacts that refer to the image.

use pintle_api::{Error, ErrorKind};
use reqwest::header::LINK;
use url::Url;

use crate::layout::{Descriptor, Document, MAX_MANIFEST_BYTES};
use crate::registry::Registry;
use crate::signature::Signature;
use crate::{digest, http};

const SIMPLE_SIGNING_LAYER: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";

const MAX_SIGNATURE_BYTES: usize = 64 << 10;
/// Of each format.
pub const MAX_SIGNATURES: usize = 100;
const MAX_PAGES: usize = 10;

pub async fn signatures(registry: &mut Registry, digest: &str) -> Result<Vec<Signature>, Error> {
    let mut found = Vec::new();
    let tagged = document(registry, &format!("{}.sig", digest::as_name(digest))).await?;
    // The newest is last.
    for layer in tagged.layers.iter().flatten().rev().take(MAX_SIGNATURES) {
        found.extend(read_layer(registry, layer).await?);
    }

    let mut referrers = referrers(registry, digest).await?;
    referrers.retain(|referrer| digest::is_valid(&referrer.digest));
    // An index can be wrong about types, so they only decide the order.
    referrers.sort_by_key(|referrer| {
        !referrer.artifact_type.as_ref().is_some_and(|kind| kind.starts_with(BUNDLE))
    });
    for referrer in referrers.iter().take(MAX_SIGNATURES) {
        if let Some(layer) = document(registry, &referrer.digest).await?.layers.iter().flatten().next() {
            found.extend(read_layer(registry, layer).await?);
        }
    }
    Ok(found)
}

async fn referrers(registry: &mut Registry, digest: &str) -> Result<Vec<Descriptor>, Error> {
    let mut referrers = Vec::new();
    let mut url = registry.url(&format!("referrers/{digest}"));
    for _ in 0..MAX_PAGES {
        let response = registry.get(url.clone()).await?;
        // Registries without this API refuse it in many ways. Signers then keep an index at a tag.
        if response.status().is_client_error() && http::outage(&response).is_none() {
            referrers
                .extend(document(registry, &digest::as_name(digest)).await?.manifests.unwrap_or_default());
            break;
        }
        let response = registry.expect_success(response, "the list of signatures").await?;
        let next = response.headers().get(LINK).and_then(|link| next_page(&url, link.to_str().ok()?));
        let page = http::body(response, "the list of signatures", MAX_MANIFEST_BYTES).await?;
        referrers.extend(
            serde_json::from_slice::<Document>(&page).unwrap_or_default().manifests.unwrap_or_default(),
        );
        let Some(next) = next else { break };
        url = next;
    }
    Ok(referrers)
}

fn next_page(current: &Url, link: &str) -> Option<Url> {
    let (address, _) = link.trim().strip_prefix('<')?.split_once('>')?;
    current.join(address).ok().filter(|next| next.origin() == current.origin())
}

async fn document(registry: &mut Registry, name: &str) -> Result<Document, Error> {
    let bytes = unless_unusable(registry.manifest(name).await)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
}

async fn read_layer(registry: &mut Registry, layer: &Descriptor) -> Result<Vec<Signature>, Error> {
    let annotation = layer.annotations.as_ref().and_then(|annotations| annotations.get(SIGNATURE_ANNOTATION));
    let annotation = annotation.filter(|_| layer.media_type == SIMPLE_SIGNING_LAYER);
    if annotation.is_none() && !layer.media_type.starts_with(BUNDLE) {
        return Ok(Vec::new());
    }
    Ok(match (unless_unusable(registry.blob(layer, MAX_SIGNATURE_BYTES).await)?, annotation) {
        (None, _) => Vec::new(),
        (Some(bytes), Some(annotation)) => {
            Signature::from_simple_signing(&bytes, annotation).into_iter().collect()
        }
        (Some(bytes), None) => Signature::from_bundle(&bytes),
    })
}

/// Something missing, huge or damaged beside a good signature must not hide it.
fn unless_unusable(fetched: Result<Vec<u8>, Error>) -> Result<Option<Vec<u8>>, Error> {
    match fetched {
        Err(error) if error.kind == ErrorKind::Unavailable || error.reason == "PullUnauthorized" => {
            Err(error)
        }
        other => Ok(other.ok()),
    }
}
