//! Kubernetes events.

use pintle_api::{json::shorten, status};
use pintle_cluster::{Client, Resource, Target};
use serde_json::json;

const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    warning: bool,
    reason: String,
    message: String,
}

impl Event {
    pub fn new(warning: bool, reason: &str, message: &str) -> Self {
        let mut message = message.to_owned();
        shorten(&mut message, MAX_MESSAGE_BYTES);
        Self { warning, reason: status::reason_word(reason), message }
    }

    /// Returns whether it was stored. A failure is only logged: nothing may depend on an event.
    pub async fn send(&self, client: &Client, about: &Target, uid: &str, component: &str) -> bool {
        let now = jiff::Timestamp::now();
        let name = format!("{}.{:x}", about.resource.plural, now.as_nanosecond());
        let namespace = about.namespace().unwrap_or("default");
        let Ok(target) = Target::new(Resource::new("v1", "Event", "events", true), Some(namespace), &name)
        else {
            return false;
        };
        let mut involved = json!(about.to_ref());
        involved["uid"] = uid.into();
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name},
            "involvedObject": involved,
            "type": if self.warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "message": self.message,
            "source": {"component": component},
            "count": 1,
            "firstTimestamp": status::timestamp(now),
            "lastTimestamp": status::timestamp(now),
        });
        let result = client.create(&target, &event).await;
        if let Err(error) = &result {
            tracing::debug!(object = about.to_string(), error = error.message, "cannot record an event");
        }
        result.is_ok()
    }
}
