//! Against real registries, oras and cosign. `front` adds what those registries lack.

mod cache;
mod credentials;
mod front;
mod layouts;
mod signatures;

use pintle_api::Error;
use pintle_oci::{Artifact, Cache, Credentials};

/// An empty component with a custom section, so that each name gives other bytes.
fn component(name: &str) -> Vec<u8> {
    [b"\0asm\x0d\0\x01\0\0", &[name.len() as u8 + 1, name.len() as u8][..], name.as_bytes()].concat()
}

/// Returns the reference with its digest.
async fn push(address: &str, name: &str) -> String {
    let image = format!("{address}/plugins/{name}:1");
    format!("{image}@{}", pintle_oci::push(&image, component(name), Credentials::Anonymous).await.unwrap())
}

fn digest_of(image: &str) -> &str {
    image.split_once('@').unwrap().1
}

async fn anonymous() -> Result<Credentials, Error> {
    Ok(Credentials::Anonymous)
}

/// With an empty cache.
async fn pull(image: &str, trust: &[Vec<String>], credentials: Credentials) -> Result<Artifact, Error> {
    let dir = tempfile::tempdir().unwrap();
    Cache::new(dir.path().into()).fetch(image, None, trust, async { Ok(credentials) }).await
}
