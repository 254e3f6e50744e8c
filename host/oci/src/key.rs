//! The public keys that cosign signs with.

use aws_lc_rs::signature::{self, ParsedPublicKey, VerificationAlgorithm};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pintle_api::Error;

const BEGIN: &str = "-----BEGIN PUBLIC KEY-----";
const END: &str = "-----END PUBLIC KEY-----";

/// A larger curve appears twice, because cosign hashes with SHA-256 or by the key's size, depending on
/// its version.
static ALGORITHMS: [&dyn VerificationAlgorithm; 6] = [
    &signature::ECDSA_P256_SHA256_ASN1,
    &signature::ECDSA_P384_SHA256_ASN1,
    &signature::ECDSA_P384_SHA384_ASN1,
    &signature::ECDSA_P521_SHA256_ASN1,
    &signature::ECDSA_P521_SHA512_ASN1,
    &signature::RSA_PKCS1_2048_8192_SHA256,
];

/// Keys of which any one will do.
pub struct KeySet(Vec<ParsedPublicKey>);

impl KeySet {
    pub fn parse(pems: &[String]) -> Result<Self, Error> {
        let keys = pems.iter().map(|pem| parse(pem)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self(keys.into_iter().flatten().collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        self.0.iter().any(|key| key.verify_sig(message, signature).is_ok())
    }
}

/// Checks that `pem` holds one or more ECDSA or RSA public keys, and no private key.
pub fn check_public_key(pem: &str) -> Result<(), Error> {
    parse(pem).map(drop)
}

fn parse(pem: &str) -> Result<Vec<ParsedPublicKey>, Error> {
    let refuse = |why: &str| {
        let message = format!("a key {why}; use the cosign.pub that `cosign generate-key-pair` writes");
        Error::invalid("InvalidKey", message)
    };
    if pem.contains("PRIVATE KEY") {
        return Err(refuse("is a private key"));
    }
    if !pem.contains(BEGIN) {
        return Err(refuse(&format!("has no line {BEGIN}")));
    }
    let mut keys = Vec::new();
    for block in pem.split(BEGIN).skip(1) {
        let encoded = block.split_once(END).map(|(body, _)| body.split_whitespace().collect::<String>());
        let der = encoded.and_then(|encoded| STANDARD.decode(encoded).ok());
        let der = der.ok_or_else(|| refuse("is cut short or damaged"))?;
        let before = keys.len();
        keys.extend(ALGORITHMS.iter().filter_map(|&algorithm| ParsedPublicKey::new(algorithm, &der).ok()));
        if keys.len() == before {
            return Err(refuse("is neither ECDSA (P-256, P-384, P-521) nor RSA"));
        }
    }
    Ok(keys)
}
