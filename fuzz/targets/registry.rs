//! What a registry or its user can send: signatures, manifests, references and Docker configurations.
#![no_main]

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use pintle_fuzz::{mutate, phrase};
use pintle_oci::signature::{Signature, Trust};
use pintle_oci::{Credentials, Reference, layout};
use serde_json::{Value, json};

const HEX: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";
const IN_TOTO: &str = "application/vnd.in-toto+json";
const PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

static SIGNER: LazyLock<(EcdsaKeyPair, Trust)> = LazyLock::new(|| {
    let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap();
    let public = BASE64_STANDARD.encode(key.public_key().as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PUBLIC KEY-----\n{public}\n-----END PUBLIC KEY-----");
    (key, Trust::parse(&[vec![pem]]).unwrap())
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = &mut Unstructured::new(data);
    let _ =
        input.choose(&[bundles, simple_signing, layouts, references, configs]).and_then(|check| check(input));
});

fn sign(message: &str) -> String {
    BASE64_STANDARD.encode(SIGNER.0.sign(&SystemRandom::new(), message.as_bytes()).unwrap())
}

fn verifies(signatures: &[Signature]) -> bool {
    SIGNER.1.verify(signatures, &format!("sha256:{HEX}")).is_ok()
}

fn bundles(input: &mut Unstructured) -> Result<()> {
    let words = ["subject", "digest", "sha256", "sig", "payload", HEX, PREDICATE];
    let mut statement = json!({"predicateType": PREDICATE, "subject": [{"digest": {"sha256": HEX}}]});
    mutate(&mut statement, &words, input)?;
    let payload = statement.to_string();
    let signature = sign(&format!("DSSEv1 {} {IN_TOTO} {} {payload}", IN_TOTO.len(), payload.len()));
    let payload = BASE64_STANDARD.encode(payload);
    let sound = json!({"dsseEnvelope": {"payload": payload, "payloadType": IN_TOTO, "signatures": [{"sig": signature}]}});
    let mut bundle = sound.clone();
    mutate(&mut bundle, &words, input)?;

    let mut subjects = statement["subject"].as_array().into_iter().flatten();
    let vouches =
        statement["predicateType"] == PREDICATE && subjects.any(|one| one["digest"]["sha256"] == HEX);
    let text = bundle.to_string();
    match verifies(&Signature::from_bundle(text.as_bytes())) {
        true => assert!(vouches && text.contains(&signature) && bundle["dsseEnvelope"]["payload"] == payload),
        false => assert!(!vouches || bundle != sound),
    }
    Ok(())
}

fn simple_signing(input: &mut Unstructured) -> Result<()> {
    let (purpose, digest) = ("cosign container image signature", format!("sha256:{HEX}"));
    let mut signed = json!({"critical": {"type": purpose, "image": {"docker-manifest-digest": digest}}});
    let words = ["critical", "optional", "image", "type", &digest];
    mutate(&mut signed, &words, input)?;
    let mut shown = signed.clone();
    mutate(&mut shown, &words, input)?;
    let critical = &signed["critical"];
    let vouches = critical["type"] == purpose && critical["image"]["docker-manifest-digest"] == digest;
    let (signed, shown) = (signed.to_string(), shown.to_string());
    let signature = Signature::from_simple_signing(shown.as_bytes(), &sign(&signed)).unwrap();
    assert_eq!(verifies(&[signature]), vouches && shown == signed);
    Ok(())
}

fn layouts(input: &mut Unstructured) -> Result<()> {
    let layer = json!({"mediaType": "application/wasm", "digest": format!("sha256:{HEX}"), "size": 8});
    let mut manifest = json!({"layers": [layer]});
    mutate(&mut manifest, &["manifests", "layers", "annotations", "sha256:../x", "size"], input)?;
    if let Ok(layer) = layout::plugin_layer(manifest.to_string().as_bytes()) {
        assert!(layer.size <= pintle_api::component::MAX_FILE_BYTES as u64);
        let hex = layer.digest.strip_prefix("sha256:").unwrap();
        assert!(hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
        assert!(manifest["manifests"].is_null());
    }
    Ok(())
}

fn references(input: &mut Unstructured) -> Result<()> {
    let words =
        ["example.com", "docker.io", "localhost", "[::1]", ":5000", "/", "/a", ".", ":", "@sha256:", HEX];
    let Ok(reference) = Reference::parse(&phrase(&words, 8, input)?) else { return Ok(()) };
    assert_eq!(Reference::parse(&reference.to_string()).as_ref(), Ok(&reference));
    let path = format!("/v2/{}/manifests/{}", reference.repository(), reference.tag());
    let url = url::Url::parse(&format!("https://{}{path}", reference.registry())).unwrap();
    assert_eq!((url.path(), url.username(), url.query()), (path.as_str(), "", None));
    Ok(())
}

fn configs(input: &mut Unstructured) -> Result<()> {
    const MARKER: &str = "f00dfeedc0ffee";
    let key = phrase(&["https://", "r", "*", ".", "example", ".com", ":5000", "/", "team", "/v2"], 8, input)?;
    let mut entry = json!({"username": "user", "password": MARKER});
    mutate(&mut entry, &["auth", "identitytoken", "registrytoken", MARKER, "dTpw"], input)?;
    let config: Value = json!({"auths": {&key: entry}});
    match Credentials::from_docker_config(config.to_string().as_bytes(), "r.example.com/team/a") {
        Err(error) => assert!(!error.message.contains(MARKER)),
        Ok(Credentials::Anonymous) => {}
        Ok(_) => {
            let host =
                key.split_once("://").map_or(key.as_str(), |(_, rest)| rest).split('/').next().unwrap();
            assert!(pintle_api::wildcard::matches_any_case(host, "r.example.com"), "{key}");
        }
    }
    Ok(())
}
