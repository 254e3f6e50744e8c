use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use pintle_api::ErrorKind;
use pintle_oci::{Cache, Credentials};
use pintle_stack::TestRegistry;

use crate::front::{ENTRA_TOKEN, Front};
use crate::{component, pull, push};

fn password(password: &str) -> Credentials {
    Credentials::Password { username: "user".into(), password: password.into() }
}

#[tokio::test]
async fn a_registry_that_wants_a_password_takes_only_the_right_one() {
    let registry = TestRegistry::with_password().await.unwrap();
    let image = format!("{}/plugins/a:1", registry.address());
    let login = |password| {
        Credentials::from_docker_config(registry.docker_config(password).as_bytes(), &image).unwrap()
    };
    let refused = pintle_oci::push(&image, component("a"), login("wrong")).await.unwrap_err();
    assert_eq!(refused.reason, "PushUnauthorized");
    pintle_oci::push(&image, component("a"), login(TestRegistry::PASSWORD)).await.unwrap();

    assert_eq!(pull(&image, &[], login(TestRegistry::PASSWORD)).await.unwrap().bytes, component("a"));
    for (credentials, advice) in [(Credentials::Anonymous, "no credentials"), (login("wrong"), "are current")]
    {
        let error = pull(&image, &[], credentials).await.unwrap_err();
        assert_eq!((error.kind, &*error.reason), (ErrorKind::Invalid, "PullUnauthorized"));
        assert!(error.message.contains(advice), "{error}");
    }
}

#[tokio::test]
async fn a_token_that_expires_between_two_calls_is_replaced() {
    let front = Front::start().await;
    let image = format!("{}/plugins/a:1", front.address);
    front.set().password = Some("secret");
    for (call_takes, tokens_per_pull) in [(1, 1), (6, 2)] {
        front.set().call_takes = Duration::from_secs(call_takes);
        pintle_oci::push(&image, component(&call_takes.to_string()), password("secret")).await.unwrap();
        front.set().issued.clear();
        assert_eq!(
            pull(&image, &[], password("secret")).await.unwrap().bytes,
            component(&call_takes.to_string())
        );
        assert_eq!(front.set().issued.len(), tokens_per_pull);
    }
}

#[tokio::test]
async fn each_fetch_stands_on_its_own_credentials() {
    let (front, dir) = (Front::start().await, tempfile::tempdir().unwrap());
    push(&front.address, "a").await;
    let (image, cache) = (format!("{}/plugins/a:1", front.address), Cache::new(dir.path().into()));
    for (current, given, works) in
        [("old", "old", true), ("new", "old", false), ("new", "new", true), ("new", "", false)]
    {
        front.set().password = Some(current);
        assert_eq!(cache.fetch(&image, None, &[], async { Ok(password(given)) }).await.is_ok(), works);
    }
}

#[tokio::test]
async fn a_refusal_is_retried_once() {
    let front = Front::start().await;
    let challenge =
        || (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"x\"")]).into_response();
    front.set().fault = Some(("/", Box::new(challenge)));
    let error = pull(&format!("{}/a:1", front.address), &[], password("secret")).await.unwrap_err();
    assert_eq!((&*error.reason, front.set().calls.len()), ("PullUnauthorized", 2));
}

#[tokio::test]
async fn an_entra_token_is_exchanged_for_a_pull() {
    let front = Front::start().await;
    let image = push(&front.address, "a").await;
    front.set().password = Some("unused");
    let credentials = Credentials::from_entra(&image, "tenant", ENTRA_TOKEN).await.unwrap();
    assert_eq!(pull(&image, &[], credentials).await.unwrap().bytes, component("a"));
    assert_eq!(
        Credentials::from_entra(&image, "tenant", "other").await.unwrap_err().reason,
        "PullUnauthorized"
    );
}

#[tokio::test]
async fn an_entra_token_follows_no_redirect() {
    let (front, elsewhere) = (Front::start().await, Front::start().await);
    let location = format!("http://{}/oauth2/exchange", elsewhere.address);
    front.set().fault = Some(("/", Box::new(move || Redirect::temporary(&location).into_response())));
    Credentials::from_entra(&format!("{}/a", front.address), "tenant", ENTRA_TOKEN).await.unwrap_err();
    assert_eq!((front.set().calls.len(), elsewhere.set().calls.len()), (1, 0));
}
