//! Checks the JWT that a client sends in place of a secret.

use aws_lc_rs::{
    digest,
    signature::{self, UnparsedPublicKey, VerificationAlgorithm},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rustls::{
    pki_types::{CertificateDer, SubjectPublicKeyInfoDer, pem::PemObject},
    server::ParsedCertificate,
};
use serde_json::Value;

/// An AADSTS code and its description.
type Refusal = (u32, &'static str);

const UNREADABLE_KEY: Refusal =
    (700027, "The key or certificate registered for this client is not valid PEM.");
/// How far ahead a signer's clock may be, in seconds.
const CLOCK_SKEW: f64 = 300.0;

pub fn check_federated(jwt: &str, issuer: &str, subject: &str, public_key_pem: &str) -> Result<(), Refusal> {
    let jwt = Jwt::parse(jwt)?;
    require(
        jwt.claims["iss"] == issuer,
        (700211, "No federated credential matches the assertion's issuer."),
    )?;
    let key =
        SubjectPublicKeyInfoDer::from_pem_slice(public_key_pem.as_bytes()).map_err(|_| UNREADABLE_KEY)?;
    jwt.verify(&key)?;
    require(
        jwt.is_for("api://AzureADTokenExchange"),
        (700212, "The audience must be api://AzureADTokenExchange."),
    )?;
    require(
        jwt.claims["sub"] == subject,
        (700213, "No federated credential matches the assertion's subject."),
    )
}

pub fn check_certificate(jwt: &str, client_id: &str, token_url: &str, pem: &str) -> Result<(), Refusal> {
    let jwt = Jwt::parse(jwt)?;
    let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).map_err(|_| UNREADABLE_KEY)?;
    let names_it = |header: &str, algorithm| {
        let thumbprint = jwt.header[header].as_str().and_then(decode);
        thumbprint.is_some_and(|bytes| bytes == digest::digest(algorithm, &certificate).as_ref())
    };
    require(
        names_it("x5t", &digest::SHA1_FOR_LEGACY_USE_ONLY) || names_it("x5t#S256", &digest::SHA256),
        (700027, "The assertion's thumbprint is not that of the registered certificate."),
    )?;
    jwt.verify(
        &ParsedCertificate::try_from(&certificate).map_err(|_| UNREADABLE_KEY)?.subject_public_key_info(),
    )?;
    require(jwt.is_for(token_url), (700023, "The assertion's audience must be the token endpoint."))?;
    let is_client =
        |claim: &str| jwt.claims[claim].as_str().is_some_and(|id| id.eq_ignore_ascii_case(client_id));
    require(is_client("iss") && is_client("sub"), (700021, "The issuer and subject must be the client id."))
}

struct Jwt<'a> {
    header: Value,
    claims: Value,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> Jwt<'a> {
    fn parse(text: &'a str) -> Result<Self, Refusal> {
        let json = |part| serde_json::from_slice(&decode(part)?).ok();
        let parse = || {
            let (signed, signature) = text.trim().rsplit_once('.')?;
            let (header, claims) = signed.split_once('.')?;
            Some(Self { header: json(header)?, claims: json(claims)?, signed, signature: decode(signature)? })
        };
        parse().ok_or((50027, "The assertion is not a JWT."))
    }

    fn verify(&self, public_key: &[u8]) -> Result<(), Refusal> {
        let algorithm: &dyn VerificationAlgorithm = match self.header["alg"].as_str() {
            Some("RS256") => &signature::RSA_PKCS1_2048_8192_SHA256,
            Some("PS256") => &signature::RSA_PSS_2048_8192_SHA256,
            Some("ES256") => &signature::ECDSA_P256_SHA256_FIXED,
            _ => return Err((50027, "The assertion must be signed with RS256, PS256 or ES256.")),
        };
        let verdict =
            UnparsedPublicKey::new(algorithm, public_key).verify(self.signed.as_bytes(), &self.signature);
        require(verdict.is_ok(), (700027, "The assertion's signature is not valid."))?;

        let now = jiff::Timestamp::now().as_second() as f64;
        let current = self.claims["exp"].as_f64().is_some_and(|expiry| now < expiry)
            && self.claims["nbf"].as_f64().is_none_or(|start| start <= now + CLOCK_SKEW);
        require(current, (700024, "The assertion is not within its valid time range."))
    }

    fn is_for(&self, audience: &str) -> bool {
        match &self.claims["aud"] {
            Value::Array(audiences) => audiences.iter().any(|one| one == audience),
            one => one == audience,
        }
    }
}

/// Takes both alphabets, since azure_identity writes thumbprints in the standard one.
fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=').replace('+', "-").replace('/', "_")).ok()
}

fn require(holds: bool, refusal: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal) }
}
