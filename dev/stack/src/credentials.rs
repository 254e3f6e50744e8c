//! The keys, certificates and kubeconfigs of one stack.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, PKCS_RSA_SHA256, RsaKeySize,
};
use serde_json::json;

use crate::node;

pub const CA: &str = "ca.crt";
pub const SERVING_CERTIFICATE: &str = "apiserver.crt";
pub const SERVING_KEY: &str = "apiserver.key";
pub const SIGNING_KEY: &str = "service-accounts.key";
pub const VERIFYING_KEY: &str = "service-accounts.pub";
pub const TOKENS: &str = "tokens.csv";

pub fn random_secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Writes the files that the API server needs into `dir`, and returns an admin's token.
pub fn generate(dir: &Path) -> Result<String> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Pintle local stack");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let serving_key = KeyPair::generate()?;
    let names =
        ["127.0.0.1".to_owned(), "localhost".to_owned(), node::ADDRESS.to_string(), node::NAME.to_owned()];
    let serving = CertificateParams::new(names)?.signed_by(&serving_key, &authority)?;
    // RSA, because Entra takes only RS256 tokens for workload identity.
    let signing_key = KeyPair::generate_rsa_for(&PKCS_RSA_SHA256, RsaKeySize::_2048)?;
    let admin_token = random_secret();

    for (name, content) in [
        (CA, authority.pem()),
        (SERVING_CERTIFICATE, serving.pem()),
        (SERVING_KEY, serving_key.serialize_pem()),
        (SIGNING_KEY, signing_key.serialize_pem()),
        (VERIFYING_KEY, signing_key.public_key_pem()),
        (TOKENS, format!("{admin_token},admin,admin,system:masters\n")),
    ] {
        fs::write(dir.join(name), content)?;
    }
    Ok(admin_token)
}

/// Writes a kubeconfig that trusts the CA in `dir`.
pub fn write_kubeconfig(file: &Path, dir: &Path, server: SocketAddr, token: &str) -> Result<()> {
    let cluster = json!({"server": format!("https://{server}"), "certificate-authority": dir.join(CA)});
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "pintle", "cluster": cluster}],
        "users": [{"name": "pintle", "user": {"token": token}}],
        "contexts": [{"name": "pintle", "context": {"cluster": "pintle", "user": "pintle"}}],
        "current-context": "pintle",
    });
    Ok(fs::write(file, format!("{kubeconfig:#}\n"))?)
}
