//! Key-based cosign signatures in both formats. Transparency logs and certificates play no part.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pintle_api::Error;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::key::KeySet;

const SIMPLE_SIGNING: &str = "cosign container image signature";
const IN_TOTO: &str = "application/vnd.in-toto+json";
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_SIGNATURES_IN_BUNDLE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Format {
    /// cosign 2: the payload is signed as it is.
    SimpleSigning,
    /// cosign 3: the payload is an in-toto statement in a DSSE envelope.
    Dsse,
}

/// A signature that has been read and not yet believed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    format: Format,
    payload: String,
    /// In base64.
    signature: String,
}

impl Signature {
    /// From a layer of a `.sig` manifest and the annotation on that layer.
    pub fn from_simple_signing(layer: &[u8], annotation: &str) -> Option<Self> {
        let payload = String::from_utf8(layer.to_vec()).ok()?;
        Some(Self { format: Format::SimpleSigning, payload, signature: annotation.to_owned() })
    }

    /// The signatures of an image that a Sigstore bundle holds. An attestation holds none.
    pub fn from_bundle(bundle: &[u8]) -> Vec<Self> {
        let bundle: Value = serde_json::from_slice(bundle).unwrap_or_default();
        let envelope = &bundle["dsseEnvelope"];
        let payload = envelope["payload"].as_str().filter(|_| envelope["payloadType"] == IN_TOTO);
        let payload = payload.and_then(|payload| String::from_utf8(STANDARD.decode(payload).ok()?).ok());
        let Some(payload) = payload else { return Vec::new() };
        let entries = envelope["signatures"].as_array().into_iter().flatten().take(MAX_SIGNATURES_IN_BUNDLE);
        let read = |entry: &Value| {
            let signature = entry["sig"].as_str()?.to_owned();
            Some(Self { format: Format::Dsse, payload: payload.clone(), signature })
        };
        entries.filter_map(read).filter(|signature| !signature.subjects().is_empty()).collect()
    }

    /// The digests that the payload vouches for.
    fn subjects(&self) -> Vec<String> {
        let payload: Value = serde_json::from_str(&self.payload).unwrap_or_default();
        match self.format {
            Format::SimpleSigning if payload["critical"]["type"] == SIMPLE_SIGNING => {
                let image = &payload["critical"]["image"];
                let spellings = ["docker-manifest-digest", "Docker-manifest-digest"];
                spellings.iter().find_map(|key| image[key].as_str()).map(Into::into).into_iter().collect()
            }
            Format::Dsse if payload["predicateType"] == SIGN_PREDICATE => {
                let subjects = payload["subject"].as_array().into_iter().flatten();
                let hashes = subjects.filter_map(|subject| subject["digest"]["sha256"].as_str());
                hashes.map(|hex| format!("sha256:{hex}")).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_by(&self, keys: &KeySet) -> bool {
        let payload = &self.payload;
        let message = match self.format {
            Format::SimpleSigning => payload.clone(),
            Format::Dsse => format!("DSSEv1 {} {IN_TOTO} {} {payload}", IN_TOTO.len(), payload.len()),
        };
        STANDARD.decode(&self.signature).is_ok_and(|signature| keys.signed(message.as_bytes(), &signature))
    }
}

/// Sets of keys, each of which must hold one that signed.
pub struct Trust(Vec<KeySet>);

impl Trust {
    pub fn parse(sets: &[Vec<String>]) -> Result<Self, Error> {
        sets.iter().map(|pems| KeySet::parse(pems)).collect::<Result<_, _>>().map(Self)
    }

    /// Checks that `signatures` vouch for the manifest with this digest.
    pub fn verify(&self, signatures: &[Signature], digest: &str) -> Result<(), Error> {
        self.0.iter().try_for_each(|keys| verify(keys, signatures, digest))
    }
}

fn verify(keys: &KeySet, signatures: &[Signature], digest: &str) -> Result<(), Error> {
    let trusted: Vec<_> = signatures.iter().filter(|signature| signature.is_by(keys)).collect();
    if trusted.iter().any(|signature| signature.subjects().iter().any(|subject| subject == digest)) {
        return Ok(());
    }
    if keys.is_empty() {
        let message =
            "the list of trusted keys is empty, so no image is trusted; add the signer's public key";
        return Err(Error::invalid("SignatureInvalid", message));
    }
    let (reason, why) = match (signatures, &trusted[..]) {
        ([], _) => ("SignatureMissing", "has no signature"),
        (_, []) => ("SignatureInvalid", "is not signed by a trusted key"),
        _ => ("SignatureInvalid", "has a trusted key's signature, but of something else"),
    };
    let message = format!("the image {digest} {why}; sign it with `cosign sign --key KEY REF@DIGEST`");
    Err(Error::invalid(reason, message))
}
