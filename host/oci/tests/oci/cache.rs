use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use pintle_api::{Error, ErrorKind};
use pintle_oci::Cache;
use pintle_oci::Credentials::{self, Anonymous};
use pintle_stack::TestRegistry;
use serde_json::json;

use crate::front::Front;
use crate::{anonymous, component, digest_of, pull, push};

async fn never_needed() -> Result<Credentials, Error> {
    panic!("credentials were asked for")
}

#[tokio::test]
async fn a_known_digest_starts_during_an_outage_and_a_tag_does_not() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    let (tag, folder) = (format!("{}/plugins/a:1", registry.address()), dir.path().join("new/cache"));
    let missing = pull(&tag, &[], Anonymous).await.unwrap_err();
    assert_eq!((missing.kind, &*missing.reason), (ErrorKind::NotFound, "ImageNotFound"));

    let image = push(registry.address(), "a").await;
    let fetch = async move { Cache::new(folder).fetch(&tag, None, &[], anonymous()).await.map(|_| tag) };
    let tag = tokio::spawn(fetch).await.unwrap().unwrap();
    assert_eq!(fs::metadata(dir.path().join("new/cache")).unwrap().permissions().mode() & 0o077, 0);
    registry.stop();

    let cache = Cache::new(dir.path().join("new/cache"));
    let artifact = cache.fetch(&tag, Some(digest_of(&image)), &[], never_needed()).await.unwrap();
    assert_eq!(artifact.bytes, component("a"));
    let outage = cache.fetch(&tag, None, &[], anonymous()).await.unwrap_err();
    assert_eq!((outage.kind, &*outage.reason), (ErrorKind::Unavailable, "RegistryUnavailable"));
}

#[tokio::test]
async fn a_pin_holds_when_the_tag_moves() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    let (image, tag) = (push(registry.address(), "a").await, format!("{}/plugins/a:1", registry.address()));
    pintle_oci::push(&tag, component("newer"), Anonymous).await.unwrap();
    let cache = Cache::new(dir.path().into());
    assert_eq!(
        cache.fetch(&tag, Some(digest_of(&image)), &[], anonymous()).await.unwrap().bytes,
        component("a")
    );
    assert_eq!(cache.fetch(&tag, None, &[], anonymous()).await.unwrap().bytes, component("newer"));
}

#[tokio::test]
async fn a_damaged_file_is_pulled_again_and_never_served() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    let (image, cache) = (push(registry.address(), "a").await, Cache::new(dir.path().into()));
    cache.fetch(&image, None, &[], anonymous()).await.unwrap();
    let files: Vec<_> = fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 2);
    for file in &files {
        fs::write(file, component("b")).unwrap();
        assert_eq!(cache.fetch(&image, None, &[], anonymous()).await.unwrap().bytes, component("a"));
    }
    registry.stop();
    fs::write(&files[0], component("b")).unwrap();
    assert_eq!(cache.fetch(&image, None, &[], anonymous()).await.unwrap_err().kind, ErrorKind::Unavailable);
}

#[tokio::test]
async fn a_full_folder_drops_what_was_used_longest_ago_and_only_its_own() {
    let (registry, dir) = (TestRegistry::open().await.unwrap(), tempfile::tempdir().unwrap());
    let (a, b, c) = (
        push(registry.address(), "a").await,
        push(registry.address(), "b").await,
        push(registry.address(), "c").await,
    );
    let size = || {
        fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum::<u64>()
    };
    Cache::new(dir.path().into()).fetch(&a, None, &[], anonymous()).await.unwrap();
    let limit = 2 * size();
    fs::write(dir.path().join("theirs"), "").unwrap();
    let cache = Cache::with_limit(dir.path().into(), limit);
    for image in [&b, &a, &c] {
        cache.fetch(image, None, &[], anonymous()).await.unwrap();
    }
    assert!(size() <= limit && dir.path().join("theirs").exists());
    registry.stop();
    for (image, is_kept) in [(&a, true), (&b, false), (&c, true)] {
        assert_eq!(cache.fetch(image, None, &[], anonymous()).await.is_ok(), is_kept, "{image}");
    }
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_does_not_stop_a_pull() {
    let (registry, file) = (TestRegistry::open().await.unwrap(), tempfile::NamedTempFile::new().unwrap());
    let image = push(registry.address(), "a").await;
    let artifact = Cache::new(file.path().into()).fetch(&image, None, &[], anonymous()).await.unwrap();
    assert_eq!(artifact.bytes, component("a"));
}

#[tokio::test]
async fn wrong_or_oversized_answers_are_refused() {
    let front = Front::start().await;
    let (image, tag) = (push(&front.address, "a").await, format!("{}/plugins/a:1", front.address));
    let manifest = |digest: &str, size: u64| {
        json!({"layers": [{"mediaType": "application/wasm", "digest": digest, "size": size}]})
            .to_string()
            .into_bytes()
    };
    for (image, path, body, reason) in [
        (&image, "/blobs/", component("b"), "DigestMismatch"),
        (&image, "/blobs/", component("longer"), "TooLarge"),
        (&image, "/manifests/", manifest(digest_of(&image), 1), "DigestMismatch"),
        (&tag, "/manifests/", manifest(digest_of(&image), 1 << 40), "TooLarge"),
        (&tag, "/manifests/", manifest("sha256:../../x", 1), "NotAPlugin"),
        (&tag, "/manifests/", br#"{"manifests": []}"#.into(), "NotAPlugin"),
        (&tag, "/manifests/", b"<html>".into(), "NotAPlugin"),
    ] {
        front.set().fault = Some((path, Box::new(move || body.clone().into_response())));
        assert_eq!(pull(image, &[], Anonymous).await.unwrap_err().reason, reason);
    }
}

#[tokio::test]
async fn an_endless_answer_is_cut_off() {
    let front = Front::start().await;
    let image = push(&front.address, "a").await;
    for path in ["/manifests/", "/blobs/"] {
        let endless = || futures::stream::repeat(Ok::<_, std::convert::Infallible>(vec![b' '; 4096]));
        front.set().fault =
            Some((path, Box::new(move || axum::body::Body::from_stream(endless()).into_response())));
        assert_eq!(pull(&image, &[], Anonymous).await.unwrap_err().reason, "TooLarge");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_registry_is_an_outage() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let error = pull(&format!("{}/a:1", listener.local_addr().unwrap()), &[], Anonymous).await.unwrap_err();
    assert_eq!(error.reason, "RegistryUnavailable");
}

#[tokio::test]
async fn throttling_is_an_outage_with_the_registry_s_delay() {
    let front = Front::start().await;
    front.set().fault =
        Some(("/", Box::new(|| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")]).into_response())));
    let error = pull(&format!("{}/a:1", front.address), &[], Anonymous).await.unwrap_err();
    assert_eq!((error.kind, error.retry_after), (ErrorKind::Unavailable, Some(Duration::from_secs(7))));
}

#[tokio::test]
async fn a_redirect_to_a_store_is_followed_without_the_token() {
    let (front, store) = (Front::start().await, Front::start().await);
    let image = push(&front.address, "a").await;
    store.set().fault = Some(("/layer", Box::new(|| component("a").into_response())));
    let location = format!("http://{}/layer", store.address);
    front.set().fault = Some(("/blobs/", Box::new(move || Redirect::temporary(&location).into_response())));
    front.set().password = Some("secret");
    let credentials = Credentials::Password { username: "user".into(), password: "secret".into() };
    assert_eq!(pull(&image, &[], credentials).await.unwrap().bytes, component("a"));
    assert!(front.set().calls.last().unwrap().1.is_some());
    assert_eq!(store.set().calls, [("/layer".to_owned(), None)]);
}
