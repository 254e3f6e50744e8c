//! The list-and-watch protocol.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::ACCEPT;
use http::{Request, Version};
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::client::in_time;
use crate::error::UNREADABLE;
use crate::object::Fields;
use crate::resource::escape;
use crate::{ApiError, Client, Collection, Object};

/// The server ends a watch after this long, and checks its rights anew with the next.
const WATCH_SECONDS: std::ops::Range<u64> = 300..600;
/// A server that sends bookmarks at all sends one a minute.
const SILENCE: Duration = Duration::from_secs(75);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RECONNECT: Duration = Duration::from_secs(3);
const SLOWEST_AFTER_REFUSAL: Duration = Duration::from_secs(15);
const WATCH_FAILED: &str = "WatchFailed";

pub(crate) enum Event {
    /// A list begins. Any change since the last event may have been missed.
    Restart,
    Listed(Object),
    /// The list is complete, at this version.
    Synced(u64),
    Put(Object),
    Deleted(Object),
    /// The right to watch is gone, or the kind is.
    Refused,
}

/// `None` until the first attempt to list has ended.
type Health = Option<Result<(), ApiError>>;

/// A running watch, which ends on drop.
pub(crate) struct Feed {
    health: watch::Receiver<Health>,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    /// Without `with_items`, there are no `Listed` events.
    pub fn start(
        client: Client,
        collection: Collection,
        with_items: bool,
        sink: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let (sender, health) = watch::channel(None);
        let watcher = Watcher { client, collection, with_items, sink: Arc::new(sink), health: sender };
        Self { health, _task: AbortOnDropHandle::new(tokio::spawn(watcher.run())) }
    }

    /// Waits for the first attempt to list, and says whether the events so far give the whole picture.
    pub async fn synced(&self) -> Result<(), ApiError> {
        if let Some(health) = self.health.borrow().clone() {
            return health;
        }
        let mut health = self.health.clone();
        let health = health.wait_for(Option::is_some).await.map_err(|ended| ApiError::unreachable(&ended))?;
        health.clone().unwrap_or(Ok(()))
    }

    pub fn is_synced(&self) -> bool {
        matches!(*self.health.borrow(), Some(Ok(())))
    }
}

struct Watcher {
    client: Client,
    collection: Collection,
    with_items: bool,
    sink: Arc<dyn Fn(Event) + Send + Sync>,
    health: watch::Sender<Health>,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    type_: &'a str,
    #[serde(borrow)]
    object: Fields<'a>,
}

/// Whether a watch from the same version may fail the same way for ever.
fn cannot_resume(error: &ApiError) -> bool {
    error.code == 410
        || error.message.contains("Too large resource version")
        || error.reason == UNREADABLE
        || (error.reason == WATCH_FAILED && error.code != 429)
}

impl Watcher {
    async fn run(self) {
        let mut position = None;
        let mut delay = FIRST_RETRY;
        loop {
            let started = Instant::now();
            let outcome = match &mut position {
                Some(version) => self.watch(version).await,
                None => match self.list().await {
                    Ok(version) => {
                        position = Some(version);
                        continue;
                    }
                    Err(error) => Err(error),
                },
            };
            let (mut slowest, mut asked) = (SLOWEST_RECONNECT, Duration::ZERO);
            if let Err(error) = outcome {
                tracing::debug!(resource = self.collection.resource.plural, %error, "watch interrupted");
                asked = error.retry_after.unwrap_or_default().min(SLOWEST_AFTER_REFUSAL);
                if matches!(error.code, 400 | 403..=406) {
                    (position, slowest) = (None, SLOWEST_AFTER_REFUSAL);
                    if self.health.send_replace(Some(Err(error.clone()))) != Some(Err(error)) {
                        (self.sink)(Event::Refused);
                    }
                } else if position.is_some() && cannot_resume(&error) {
                    position = None;
                } else if !matches!(*self.health.borrow(), Some(Ok(()))) {
                    self.health.send_replace(Some(Err(error)));
                }
            }
            if started.elapsed() > SLOWEST_AFTER_REFUSAL {
                delay = FIRST_RETRY;
            }
            delay = delay.min(slowest);
            tokio::time::sleep(asked + delay.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            delay *= 2;
        }
    }

    async fn list(&self) -> Result<String, ApiError> {
        (self.sink)(Event::Restart);
        let each = |object| {
            (self.sink)(Event::Listed(object));
            Ok(())
        };
        let version = match self.with_items {
            true => self.client.list_each(&self.collection, each).await?,
            false => self.client.current_version(&self.collection).await?,
        };
        (self.sink)(Event::Synced(version.parse().unwrap_or(0)));
        self.health.send_replace(Some(Ok(())));
        Ok(version)
    }

    /// Follows one watch to its end, keeping `version` at the last event.
    async fn watch(&self, version: &mut String) -> Result<(), ApiError> {
        let seconds = fastrand::u64(WATCH_SECONDS);
        let query = format!(
            "watch=1&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}",
            escape(version)
        );
        let request = Request::get(self.collection.url(&query)).header(ACCEPT, self.collection.accept(true));
        let (response, _lane) = in_time(self.client.open(request, Bytes::new())).await?;
        // Pings find a dead HTTP/2 connection, and a quiet kind may never get a bookmark.
        let mut patience = match response.version() {
            Version::HTTP_2 => Duration::from_secs(seconds) + SILENCE,
            _ => SILENCE,
        };
        let mut body = response.into_body();
        let mut unfinished = Vec::new();
        loop {
            let frame = tokio::time::timeout(patience, body.frame()).await;
            let Some(frame) = frame.map_err(|silence| ApiError::unreachable(&silence))? else {
                return Ok(());
            };
            let Ok(data) = frame.map_err(|error| ApiError::unreachable(&error))?.into_data() else {
                continue;
            };
            for piece in data.split_inclusive(|&byte| byte == b'\n') {
                if !piece.ends_with(b"\n") {
                    unfinished.extend(piece);
                    continue;
                }
                let mut joined = std::mem::take(&mut unfinished);
                let line = if joined.is_empty() {
                    piece
                } else {
                    joined.extend(piece);
                    &joined
                };
                if self.take_line(line, version)? {
                    patience = SILENCE;
                }
            }
        }
    }

    /// Returns whether the line was a bookmark.
    fn take_line(&self, line: &[u8], version: &mut String) -> Result<bool, ApiError> {
        if line.trim_ascii().is_empty() {
            return Ok(false);
        }
        let Line { type_, object: fields } = serde_json::from_slice(line).map_err(ApiError::unreadable)?;
        if type_ == "ERROR" {
            let code = fields.get("code").and_then(|code| code.parse().ok()).unwrap_or(500);
            let message = fields.get("message").and_then(|text| serde_json::from_str(text).ok());
            return Err(ApiError::new(code, WATCH_FAILED, message.unwrap_or_default()));
        }
        let object = Object::compact(&self.collection.resource, &fields)?;
        match object.version {
            // A watch from no version would start at the present, and miss deletions.
            0 if object.meta().resource_version.is_empty() => {}
            0 => *version = object.meta().resource_version.to_owned(),
            number => *version = number.to_string(),
        }
        match type_ {
            "ADDED" | "MODIFIED" => (self.sink)(Event::Put(object)),
            "DELETED" => (self.sink)(Event::Deleted(object)),
            _ => return Ok(true),
        }
        Ok(false)
    }
}
