//! SHA-256 digests, written `sha256:HEX`.

use aws_lc_rs::digest::{SHA256, digest};
use pintle_api::Error;

pub fn of(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(digest(&SHA256, bytes)))
}

/// Only a digest that passes may go into a URL or a file name.
pub fn is_valid(text: &str) -> bool {
    let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(is_hex))
}

pub fn check(bytes: &[u8], expected: &str) -> Result<(), Error> {
    let actual = of(bytes);
    if actual == expected {
        return Ok(());
    }
    let message = format!("the registry sent {actual} in place of {expected}; push the plugin again");
    Err(Error::invalid("DigestMismatch", message))
}

/// A digest as a tag or a file name.
pub fn as_name(digest: &str) -> String {
    digest.replace(':', "-")
}
