//! Uploads a plugin.

use std::time::Duration;

use bytes::Bytes;
use pintle_api::Error;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Method, RequestBuilder};
use url::Url;

use crate::registry::{Access, Registry};
use crate::{Credentials, Reference, digest, http, layout};

const PATIENCE: Duration = Duration::from_secs(900);

/// Returns the digest of the manifest, which is the same whenever the bytes are.
pub async fn push(image: &str, component: Vec<u8>, credentials: Credentials) -> Result<String, Error> {
    let image = Reference::parse(image)?;
    let (config, manifest) = layout::describe(&component);
    let digest = digest::of(&manifest);
    if image.digest().is_some_and(|given| given != digest) {
        let message = format!("this file has the digest {digest}; leave the digest out of {image}");
        return Err(Error::invalid("InvalidReference", message));
    }
    let mut registry = Registry::new(&image, Access::Push, credentials)?;
    let upload = async {
        for blob in [config, component] {
            upload_blob(&mut registry, &image, blob.into()).await?;
        }
        let url = registry.url(&format!("manifests/{}", image.tag()));
        put(&mut registry, url, layout::IMAGE_MANIFEST, manifest.into()).await
    };
    let late = |_| http::unavailable(format!("the push to {image} took more than {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, upload).await.map_err(late)??;
    Ok(digest)
}

async fn upload_blob(registry: &mut Registry, image: &Reference, blob: Bytes) -> Result<(), Error> {
    let digest = digest::of(&blob);
    let known =
        registry.send(Method::HEAD, registry.url(&format!("blobs/{digest}")), |request| request).await?;
    if known.status().is_success() {
        return Ok(());
    }
    let empty = |request: RequestBuilder| request.header(CONTENT_LENGTH, 0);
    let started = registry.send(Method::POST, registry.url("blobs/uploads/"), empty).await?;
    let started = registry.expect_success(started, "an upload").await?;
    let location = started.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    let location =
        location.ok_or_else(|| http::unavailable("the registry gave no address to upload to".into()))?;
    let mut url = http::follow(image.origin(), location)?;
    url.query_pairs_mut().append_pair("digest", &digest);
    put(registry, url, "application/octet-stream", blob).await
}

async fn put(registry: &mut Registry, url: Url, media_type: &str, body: Bytes) -> Result<(), Error> {
    let fill = |request: RequestBuilder| request.header(CONTENT_TYPE, media_type).body(body.clone());
    let response = registry.send(Method::PUT, url, fill).await?;
    registry.expect_success(response, "the upload").await.map(drop)
}
