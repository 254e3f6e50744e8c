use std::fs;

use pintle_api::ErrorKind;
use pintle_oci::Credentials::{self, Anonymous};
use pintle_oci::{Cache, check_public_key};
use pintle_stack::CosignVersion::{Three, Two};
use pintle_stack::{Cosign, KeyPair, TestRegistry};

use crate::front::Front;
use crate::{anonymous, component, digest_of, pull, push};

fn set(keys: &[&KeyPair]) -> Vec<String> {
    keys.iter().map(|key| key.public_key().unwrap()).collect()
}

async fn verdict(image: &str, trust: &[Vec<String>]) -> String {
    pull(image, trust, Anonymous).await.map_or_else(|error| error.reason, |_| "trusted".into())
}

#[tokio::test]
async fn both_formats_verify_with_and_without_the_referrers_api() {
    for version in [Two, Three] {
        let cosign = Cosign::install(version).await.unwrap();
        let (key, stranger) = (cosign.generate_key().await.unwrap(), cosign.generate_key().await.unwrap());
        for referrers_api in [false, true] {
            let front = Front::start().await;
            front.set().referrers_api = referrers_api;
            let image = push(&front.address, "a").await;
            assert_eq!(verdict(&image, &[set(&[&key])]).await, "SignatureMissing");
            cosign.attest(&key, &image).await.unwrap();
            assert_eq!(verdict(&image, &[set(&[&key])]).await, "SignatureMissing", "an attestation passed");

            front.set().calls.clear();
            cosign.sign(&key, &image).await.unwrap();
            assert_eq!(verdict(&image, &[set(&[&key])]).await, "trusted", "{version:?} {referrers_api}");
            assert_eq!(verdict(&image, &[set(&[&stranger])]).await, "SignatureInvalid");
            let index_tag = format!("/manifests/{}", digest_of(&image).replace(':', "-"));
            assert_eq!(front.set().calls.iter().any(|(path, _)| path.ends_with(&index_tag)), !referrers_api);
        }
    }
}

#[tokio::test]
async fn the_old_format_is_found_as_a_referrer_too() {
    let (front, cosign) = (Front::start().await, Cosign::install(Two).await.unwrap());
    front.set().referrers_api = true;
    let (image, key) = (push(&front.address, "a").await, cosign.generate_key().await.unwrap());
    cosign.with_key(&key, &["sign", "--registry-referrers-mode=oci-1-1", &image]).await.unwrap();
    assert_eq!(verdict(&image, &[set(&[&key])]).await, "trusted");
}

#[tokio::test]
async fn a_signature_of_another_digest_is_refused() {
    for (version, suffix) in [(Two, ".sig"), (Three, "")] {
        let (registry, cosign) =
            (TestRegistry::open().await.unwrap(), Cosign::install(version).await.unwrap());
        let (signed, key) = (push(registry.address(), "a").await, cosign.generate_key().await.unwrap());
        cosign.sign(&key, &signed).await.unwrap();
        let other = format!("{}/plugins/a:2", registry.address());
        let other_digest = pintle_oci::push(&other, component("other"), Anonymous).await.unwrap();

        let url = |digest: &str| {
            format!(
                "http://{}/v2/plugins/a/manifests/{}{suffix}",
                registry.address(),
                digest.replace(':', "-")
            )
        };
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let original = client.get(url(digest_of(&signed))).send().await.unwrap().error_for_status().unwrap();
        let copy = client.put(url(&other_digest)).header("content-type", &original.headers()["content-type"]);
        copy.body(original.bytes().await.unwrap()).send().await.unwrap().error_for_status().unwrap();

        let error = pull(&other, &[set(&[&key])], Anonymous).await.unwrap_err();
        assert!(error.reason == "SignatureInvalid" && error.message.contains("of something else"), "{error}");
    }
}

#[tokio::test]
async fn every_set_needs_a_signer_and_an_empty_one_trusts_nothing() {
    let (two, three) = (Cosign::install(Two).await.unwrap(), Cosign::install(Three).await.unwrap());
    let registry = TestRegistry::open().await.unwrap();
    let (author, operator) = (two.generate_key().await.unwrap(), two.generate_key().await.unwrap());
    let image = push(registry.address(), "a").await;
    two.sign(&author, &image).await.unwrap();
    let both = [set(&[&author]), set(&[&operator])];
    assert_eq!(verdict(&image, &[set(&[&operator, &author])]).await, "trusted");
    assert_eq!(
        verdict(&image, &[vec![set(&[&operator, &author]).concat().replace('\n', "\r\n")]]).await,
        "trusted"
    );
    assert_eq!(verdict(&image, &both).await, "SignatureInvalid");
    assert_eq!(verdict(&image, &[set(&[&author]), Vec::new()]).await, "SignatureInvalid");
    assert_eq!(verdict(&image, &[vec!["no key".into()]]).await, "InvalidKey");
    three.sign(&operator, &image).await.unwrap();
    assert_eq!(verdict(&image, &both).await, "trusted");
}

#[tokio::test]
async fn during_an_outage_a_kept_signature_holds_and_a_revoked_key_is_noticed() {
    let (registry, dir) = (TestRegistry::with_password().await.unwrap(), tempfile::tempdir().unwrap());
    let (cosign, config) =
        (Cosign::install(Three).await.unwrap(), registry.docker_config(TestRegistry::PASSWORD));
    cosign.log_in(&config).unwrap();
    let (key, next) = (cosign.generate_key().await.unwrap(), cosign.generate_key().await.unwrap());
    let tag = format!("{}/plugins/a:1", registry.address());
    let login = || async { Credentials::from_docker_config(config.as_bytes(), &tag) };
    let image =
        format!("{tag}@{}", pintle_oci::push(&tag, component("a"), login().await.unwrap()).await.unwrap());
    cosign.sign(&key, &image).await.unwrap();
    let cache = Cache::new(dir.path().into());
    cache.fetch(&image, None, &[set(&[&key])], login()).await.unwrap();

    registry.stop();
    cache.fetch(&image, None, &[set(&[&key])], anonymous()).await.unwrap();
    let revoked = cache.fetch(&image, None, &[set(&[&next])], anonymous()).await.unwrap_err();
    assert_eq!((revoked.kind, &*revoked.reason), (ErrorKind::Invalid, "SignatureInvalid"));

    let kept = dir.path().join(format!("{}.signatures", digest_of(&image).replace(':', "-")));
    fs::write(&kept, fs::read_to_string(&kept).unwrap().replace("in-toto", "in-tota")).unwrap();
    assert_eq!(
        cache.fetch(&image, None, &[set(&[&key])], anonymous()).await.unwrap_err().reason,
        "SignatureInvalid"
    );
}

#[tokio::test]
async fn larger_curves_and_rsa_verify() {
    let registry = TestRegistry::open().await.unwrap();
    for version in [Two, Three] {
        let cosign = Cosign::install(version).await.unwrap();
        let image = push(registry.address(), &format!("{version:?}").to_lowercase()).await;
        for algorithm in
            [&rcgen::PKCS_ECDSA_P384_SHA384, &rcgen::PKCS_ECDSA_P521_SHA512, &rcgen::PKCS_RSA_SHA256]
        {
            let key = cosign
                .import_key(&rcgen::KeyPair::generate_for(algorithm).unwrap().serialize_pem())
                .await
                .unwrap();
            cosign.sign(&key, &image).await.unwrap();
            assert_eq!(verdict(&image, &[set(&[&key])]).await, "trusted", "{version:?} {algorithm:?}");
        }
    }
}

#[test]
fn what_is_no_usable_public_key_is_refused_without_being_quoted() {
    let (key, other) =
        (rcgen::KeyPair::generate().unwrap(), rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap());
    let public = key.public_key_pem();
    check_public_key(&format!("\u{feff}# ours\n{public}")).unwrap();
    for (pem, why) in [
        (key.serialize_pem(), "private key"),
        (public[..100].to_owned(), "cut short"),
        (other.public_key_pem(), "neither ECDSA"),
        (String::new(), "has no line"),
    ] {
        let error = check_public_key(&pem).unwrap_err();
        assert!(error.reason == "InvalidKey" && error.message.contains(why), "{error}");
        assert!(pem.lines().skip(1).all(|line| !error.message.contains(line)));
    }
}
