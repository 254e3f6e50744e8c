use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use pintle_arm::Credential;
use pintle_emulator::{Credential as Registered, Emulator};
use rcgen::{CertificateParams, KeyPair, PublicKeyData};
use serde_json::json;

use crate::rig::{CLIENT, Memory, Rig, STORAGE, VERSION, client_of, desired, finish, id, storage};

#[tokio::test]
async fn a_revoked_or_short_lived_token_is_replaced() {
    let rig = Rig::start().await;
    rig.emulator.set_token_lifetime(Duration::from_secs(5));
    rig.emulator.revoke_tokens();
    assert!(rig.client.get(&id(""), VERSION).await.unwrap().is_some());
    assert_ne!(rig.client.token().await.unwrap(), rig.client.token().await.unwrap());

    let before = rig.emulator.requests().len();
    rig.fault(json!({"status": 401}));
    assert_eq!(rig.client.get(&id(""), VERSION).await.unwrap_err().reason, "Http401");
    assert_eq!(rig.emulator.requests().len(), before + 2);
}

#[tokio::test]
async fn a_wrong_secret_gives_entras_code_and_not_the_secret() {
    let rig = Rig::start().await;
    let error =
        client_of(&rig.emulator, Credential::ClientSecret("mistyped".into())).token().await.unwrap_err();
    assert!(error.message.contains("AADSTS7000215") && !error.message.contains("mistyped"), "{error}");
}

#[tokio::test]
async fn a_certificate_signs_in_wherever_it_stands_in_its_chain() {
    let rig = Rig::start().await;
    let [(own, key), (other, _)] =
        [&rcgen::PKCS_RSA_SHA256, &rcgen::PKCS_ECDSA_P256_SHA256].map(|algorithm| {
            let key = KeyPair::generate_for(algorithm).unwrap();
            (CertificateParams::default().self_signed(&key).unwrap().pem(), key.serialize_pem())
        });
    rig.emulator.set_client(CLIENT, Registered::Certificate { certificate_pem: own.clone() });
    let bundle = Credential::Certificate(format!("{other}{key}{own}").replace('\n', "\r\n"));
    assert!(client_of(&rig.emulator, bundle).get(&id(""), VERSION).await.unwrap().is_some());
    assert!(Credential::Certificate(format!("{other}{key}")).check().unwrap_err().contains("no certificate"));
}

#[tokio::test]
async fn the_federated_token_is_read_anew_for_each_sign_in() {
    let rig = Rig::start().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let client = client_of(&rig.emulator, Credential::TokenFile(file.path().into()));
    for subject in ["first", "second"] {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let public_key_pem = format!(
            "-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n",
            base64::prelude::BASE64_STANDARD.encode(key.subject_public_key_info())
        );
        rig.emulator.set_client(
            CLIENT,
            Registered::Federated { issuer: "cluster".into(), subject: subject.into(), public_key_pem },
        );
        let claims =
            json!({"iss": "cluster", "sub": subject, "aud": "api://AzureADTokenExchange", "exp": u32::MAX});
        let signed = [json!({"alg": "ES256"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signer =
            EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key.serialize_der()).unwrap();
        let signature = BASE64.encode(signer.sign(&SystemRandom::new(), signed.as_bytes()).unwrap());
        std::fs::write(&file, format!("{signed}.{signature}\n")).unwrap();

        rig.emulator.revoke_tokens();
        assert!(client.get(&id(""), VERSION).await.unwrap().is_some());
    }
}

#[tokio::test]
async fn a_list_has_every_page() {
    let rig = Rig::start().await;
    for name in ["a", "b c", "é+", "d", "e"] {
        rig.create(&format!("/providers/Microsoft.Authorization/things/{name}"), &desired(json!({}))).await;
    }
    assert_eq!(
        rig.client.list(&id("/providers/Microsoft.Authorization/things"), VERSION).await.unwrap().len(),
        5
    );
}

#[tokio::test]
async fn no_redirect_next_page_or_poll_leaves_arms_origin() {
    let rig = Rig::start().await;
    let elsewhere = Emulator::start(Default::default()).await.unwrap();
    let url = format!("{}/x", elsewhere.url());
    rig.fault(json!({"status": 307, "times": 1, "headers": {"location": url}}));
    assert_eq!(rig.client.get(&id(""), VERSION).await.unwrap_err().reason, "Http307");
    rig.fault(json!({"status": 200, "times": 1, "body": {"value": [], "nextLink": url}}));
    assert!(rig.client.list(&id("/resources"), VERSION).await.unwrap_err().message.contains("not on ARM"));

    rig.fault(json!({"method": "PUT", "status": 202, "times": 1, "headers": {"azure-asyncoperation": url, "location": url}}));
    let mut ledger = Memory::default();
    rig.job(&id(STORAGE), &mut ledger).ensure(&storage()).await.unwrap_err();
    assert_eq!(ledger.record.clone().unwrap().operation.unwrap().monitor, None);
    rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap();
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn arms_throttling_pauses_one_subscription_and_a_providers_does_not() {
    let rig = Rig::start().await;
    let get = async || rig.client.get(&id(""), VERSION).await;
    for code in ["RetryableError", "SubscriptionRequestsThrottled"] {
        assert!(get().await.is_ok());
        rig.fault(json!({"status": 429, "times": 1, "headers": {"retry-after": "303"}, "body": {"error": {"code": code}}}));
        assert_eq!(get().await.unwrap_err().retry_after, Some(Duration::from_secs(303)));
    }
    let paused = get().await.unwrap_err();
    assert!(
        paused.reason == "Throttled" && paused.retry_after > Some(Duration::from_secs(200)),
        "{paused:?}"
    );
    let other = pintle_api::azure::ArmId::parse(&id("").as_str().replace('0', "1")).unwrap();
    assert!(rig.client.get(&other, VERSION).await.unwrap().is_none());
}

#[tokio::test]
async fn a_creation_reads_twice_and_not_at_all_while_writes_are_used_up() {
    let rig = Rig::start().await;
    rig.create(STORAGE, &storage()).await;
    assert_eq!(rig.sent("GET", STORAGE).len(), 1);

    let spent = json!({"x-ms-ratelimit-remaining-subscription-writes": "0"});
    rig.fault(json!({"method": "PUT", "status": 400, "times": 1, "headers": spent}));
    let (other, mut ledger) = (id(&format!("{STORAGE}2")), Memory::default());
    rig.job(&other, &mut ledger).ensure(&storage()).await.unwrap_err();
    // A token comes back every tenth of a second, so not each of these is put off.
    for _ in 0..100 {
        let before = rig.emulator.requests().len();
        rig.fault(json!({"method": "PUT", "status": 400, "times": 1, "headers": spent}));
        if rig.job(&other, &mut ledger).ensure(&storage()).await.unwrap_err().reason == "Throttled" {
            return assert_eq!(rig.emulator.requests().len(), before);
        }
    }
    panic!("no call was put off");
}

#[tokio::test]
async fn a_management_group_that_answers_403_is_created_but_never_taken_for_deleted() {
    let rig = Rig::start().await;
    let group =
        pintle_api::azure::ArmId::parse("/providers/Microsoft.Management/managementGroups/m").unwrap();
    let refuse = || {
        rig.fault(json!({"method": "GET", "status": 403, "times": 1, "body": {"error": {"code": "AuthorizationFailed"}}}))
    };
    let mut ledger = Memory::default();
    refuse();
    finish(async || rig.job(&group, &mut ledger).ensure(&desired(json!({}))).await).await.unwrap();
    refuse();
    let error = rig.job(&group, &mut ledger).delete(&Default::default(), false).await.unwrap_err();
    assert!(error.reason == "AuthorizationFailed" && ledger.record.is_some(), "{error}");
    refuse();
    assert!(rig.client.get(&id(STORAGE), VERSION).await.is_err());
}
