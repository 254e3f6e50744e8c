//! The JWT with which a certificate's holder signs in.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

const VALID_SECONDS: i64 = 600;

#[derive(Debug)]
pub struct Signer {
    key: RsaKeyPair,
    thumbprint: String,
    client_id: String,
    token_url: String,
}

impl Signer {
    pub fn new(pem: &str, client_id: &str, token_url: &str) -> Result<Self, String> {
        let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        let key = key.ok_or("it has no RSA key of 2048 bits or more; store one as unencrypted PEM")?;
        // A chain may come in any order.
        let public = key.public_key().as_ref();
        let certificate = CertificateDer::pem_slice_iter(pem.as_bytes())
            .flatten()
            .find(|certificate| certificate.windows(public.len()).any(|window| window == public))
            .ok_or("it has no certificate for its key; store both as PEM")?;
        let thumbprint = BASE64.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &certificate));
        Ok(Self { key, thumbprint, client_id: client_id.to_owned(), token_url: token_url.to_owned() })
    }

    pub fn assertion(&self) -> Result<String, String> {
        let now = jiff::Timestamp::now().as_second();
        let header = json!({"alg": "RS256", "typ": "JWT", "x5t": self.thumbprint});
        let claims = json!({
            "aud": self.token_url,
            "iss": self.client_id,
            "sub": self.client_id,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now,
            "exp": now + VALID_SECONDS,
        });
        let signed = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| "the certificate's key cannot sign")?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }
}
