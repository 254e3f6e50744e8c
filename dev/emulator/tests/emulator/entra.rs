use std::{sync::Arc, time::Duration};

use aws_lc_rs::{digest, rand::SystemRandom, signature};
use azure_core::{
    cloud::{CloudConfiguration, CustomConfiguration},
    credentials::TokenCredential,
    http::{ClientOptions, Transport},
};
use azure_identity::{ClientSecretCredential, ClientSecretCredentialOptions};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use pintle_emulator::{Credential, TENANT_ID};
use rcgen::{CertificateParams, KeyPair, PKCS_RSA_SHA256, SigningKey};
use serde_json::{Value, json};

use crate::client::*;

const ARM_SCOPE: &str = "https://management.azure.com/.default";

fn token_url(cloud: &Cloud) -> String {
    format!("{}/{TENANT_ID}/oauth2/v2.0/token", cloud.emulator.url())
}

async fn ask(cloud: &Cloud, client_id: &str, scope: &str, proof: &[(&str, &str)]) -> Answer {
    let form =
        [&[("grant_type", "client_credentials"), ("client_id", client_id), ("scope", scope)], proof].concat();
    Answer::of(cloud.http.post(token_url(cloud)).form(&form)).await
}

async fn token(cloud: &Cloud, client_id: &str) -> String {
    cloud.emulator.set_client(client_id, Credential::Secret("right".into()));
    let answer = ask(cloud, client_id, ARM_SCOPE, &[("client_secret", "right")]).await;
    answer.body["access_token"].as_str().unwrap().to_owned()
}

async fn read_group(cloud: &Cloud, token: &str) -> Answer {
    Answer::of(cloud.anonymous("GET", GROUP).bearer_auth(token)).await
}

/// The AADSTS code, or `None` if a token was issued.
async fn refusal_of(cloud: &Cloud, jwt: &str) -> Option<u64> {
    let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
    let answer =
        ask(cloud, "app", ARM_SCOPE, &[("client_assertion_type", kind), ("client_assertion", jwt)]).await;
    (answer.status != 200).then(|| answer.body["error_codes"][0].as_u64().unwrap())
}

fn jwt(key: &KeyPair, header: &Value, claims: &Value) -> String {
    let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = if key.algorithm() == &PKCS_RSA_SHA256 {
        key.sign(signed.as_bytes()).unwrap()
    } else {
        // A JWT holds an ECDSA signature in fixed form, and rcgen would give ASN.1.
        let algorithm = &signature::ECDSA_P256_SHA256_FIXED_SIGNING;
        let key = signature::EcdsaKeyPair::from_pkcs8(algorithm, &key.serialize_der()).unwrap();
        key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap().as_ref().to_vec()
    };
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}

fn with(claims: &Value, name: &str, value: Value) -> Value {
    let mut claims = claims.clone();
    claims[name] = value;
    claims
}

#[tokio::test]
async fn azure_identity_gets_a_token_that_arm_accepts() {
    let cloud = Cloud::instant().await;
    cloud.emulator.set_client("app", Credential::Secret("a&b=c d".into()));
    let credential = |secret: &'static str| {
        let mut authority = CustomConfiguration::default();
        authority.authority_host = cloud.emulator.url().to_owned();
        let client_options = ClientOptions {
            cloud: Some(Arc::new(CloudConfiguration::Custom(authority))),
            transport: Some(Transport::new(Arc::new(cloud.http.clone()))),
            ..Default::default()
        };
        let options = Some(ClientSecretCredentialOptions { client_options });
        ClientSecretCredential::new(TENANT_ID, "app".into(), secret.into(), options).unwrap()
    };
    let own_scope = format!("{}/.default", cloud.emulator.url());
    for scope in [&own_scope, ARM_SCOPE, "https://management.core.windows.net//.default"] {
        let token = credential("a&b=c d").get_token(&[scope], None).await.unwrap();
        assert_eq!(read_group(&cloud, token.token.secret()).await.status, 200);
    }
    let error = credential("wrong").get_token(&[ARM_SCOPE], None).await.unwrap_err();
    assert!(error.to_string().contains("AADSTS7000215"), "{error}");
    assert!(cloud.emulator.requests().iter().all(|request| request["path"] == GROUP));
}

#[tokio::test]
async fn no_token_is_issued_for_another_client_scope_or_tenant() {
    let cloud = Cloud::instant().await;
    cloud.emulator.set_client("app", Credential::Secret("right".into()));
    let secret = [("client_secret", "right")];
    assert_eq!(ask(&cloud, "other", ARM_SCOPE, &secret).await.body["error"], "unauthorized_client");
    assert_eq!(ask(&cloud, "app", "api://other/.default", &secret).await.body["error"], "invalid_resource");
    assert_eq!(ask(&cloud, "app", ARM_SCOPE, &[]).await.body["error"], "invalid_client");
    let elsewhere = Answer::of(cloud.anonymous("POST", "/other/oauth2/v2.0/token")).await;
    assert_eq!(elsewhere.body["error_codes"], json!([90002]));
}

#[tokio::test]
async fn arm_refuses_missing_revoked_and_expired_tokens() {
    let cloud = Cloud::instant().await;
    assert_eq!(Answer::of(cloud.anonymous("GET", GROUP)).await.error(), (401, "AuthenticationFailed"));
    let revoked = token(&cloud, "app").await;
    assert_eq!(read_group(&cloud, &revoked).await.status, 200);
    cloud.emulator.revoke_tokens();
    assert_eq!(read_group(&cloud, &revoked).await.error(), (401, "InvalidAuthenticationToken"));
    cloud.emulator.set_token_lifetime(Duration::ZERO);
    assert_eq!(
        read_group(&cloud, &token(&cloud, "app").await).await.error(),
        (401, "ExpiredAuthenticationToken")
    );
    assert_eq!(cloud.get(GROUP).await.status, 200);
}

#[tokio::test]
async fn a_service_account_token_must_match_the_federated_credential() {
    let cloud = Cloud::instant().await;
    let now = jiff::Timestamp::now().as_second();
    let claims =
        json!({"iss": "cluster", "sub": "host", "aud": ["api://AzureADTokenExchange"], "exp": now + 600});
    for (name, algorithm) in [("RS256", &PKCS_RSA_SHA256), ("ES256", &rcgen::PKCS_ECDSA_P256_SHA256)] {
        let [key, other] = [(); 2].map(|()| KeyPair::generate_for(algorithm).unwrap());
        let public_key_pem = key.public_key_pem();
        let credential =
            Credential::Federated { issuer: "cluster".into(), subject: "host".into(), public_key_pem };
        cloud.emulator.set_client("app", credential);
        let header = json!({"alg": name});
        let cases = [
            (jwt(&key, &header, &claims), None),
            (jwt(&other, &header, &claims), Some(700027)),
            (jwt(&key, &json!({"alg": "none"}), &claims), Some(50027)),
            (jwt(&key, &header, &with(&claims, "iss", json!("other"))), Some(700211)),
            (jwt(&key, &header, &with(&claims, "aud", json!("other"))), Some(700212)),
            (jwt(&key, &header, &with(&claims, "sub", json!("other"))), Some(700213)),
            (jwt(&key, &header, &with(&claims, "exp", json!(now - 1))), Some(700024)),
            ("not a token".to_owned(), Some(50027)),
        ];
        for (jwt, expected) in cases {
            assert_eq!(refusal_of(&cloud, &jwt).await, expected, "{name} {jwt}");
        }
    }
}

#[tokio::test]
async fn a_certificate_assertion_must_be_signed_by_the_registered_certificate() {
    let cloud = Cloud::instant().await;
    let [key, other] = [(); 2].map(|()| KeyPair::generate_for(&PKCS_RSA_SHA256).unwrap());
    let certificate = CertificateParams::default().self_signed(&key).unwrap();
    cloud.emulator.set_client("app", Credential::Certificate { certificate_pem: certificate.pem() });
    let thumbprint = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, certificate.der());
    let header = json!({"alg": "RS256", "x5t": STANDARD.encode(thumbprint)});
    let expiry = jiff::Timestamp::now().as_second() + 600;
    let claims = json!({"iss": "app", "sub": "app", "aud": token_url(&cloud), "exp": expiry});
    let cases = [
        (jwt(&key, &header, &claims), None),
        (jwt(&key, &with(&header, "x5t", json!(URL_SAFE_NO_PAD.encode(thumbprint))), &claims), None),
        (jwt(&key, &with(&header, "x5t", json!("AAAA")), &claims), Some(700027)),
        (jwt(&other, &header, &claims), Some(700027)),
        (jwt(&key, &header, &with(&claims, "aud", json!("other"))), Some(700023)),
        (jwt(&key, &header, &with(&claims, "sub", json!("other"))), Some(700021)),
    ];
    for (jwt, expected) in cases {
        assert_eq!(refusal_of(&cloud, &jwt).await, expected, "{jwt}");
    }
}

#[tokio::test]
async fn a_client_that_empties_its_bucket_is_throttled_alone() {
    let cloud = Cloud::instant().await;
    let (busy, idle) = (token(&cloud, "busy").await, token(&cloud, "idle").await);
    let absent = in_group("Example/things/absent");
    let delete = async |token: &str| Answer::of(cloud.anonymous("DELETE", &absent).bearer_auth(token)).await;
    let remaining = "x-ms-ratelimit-remaining-subscription-deletes";

    let mut accepted = 0;
    let refusal = loop {
        match delete(&busy).await {
            answer if answer.status == 204 && accepted < 5000 => accepted += 1,
            answer => break answer,
        }
    };
    assert!(accepted >= 200, "{accepted}");
    assert_eq!(refusal.error(), (429, "SubscriptionRequestsThrottled"));
    assert_eq!((refusal.header("retry-after"), refusal.header(remaining)), ("1", "0"));
    assert_eq!(delete(&idle).await.header(remaining), "199");
    assert_eq!(read_group(&cloud, &busy).await.header("x-ms-ratelimit-remaining-subscription-reads"), "249");
}
