//! The status of an object whose kind the plugin defines.

use pintle_api::status::{self, Condition, HOST_FIELDS, HostStatus};
use pintle_api::{Error, json};
use pintle_cluster::{ApiError, Client, Object, Pairs, Patch, Target};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

const HOST_CONDITIONS: [&str; 5] =
    [status::READY, status::RECONCILING, status::STALLED, status::PAUSED, status::DENIED];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub host: HostStatus,
    #[serde(flatten)]
    pub plugin: Map<String, Value>,
}

#[derive(Deserialize)]
struct HasStatus<T> {
    status: T,
}

pub fn observed_generation(object: &Object) -> i64 {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Observed {
        observed_generation: i64,
    }
    object.parse::<HasStatus<Observed>>().map_or(-1, |object| object.status.observed_generation)
}

/// Replaces the whole status of the object with this UID, and of no later one with its name.
pub async fn replace_status(
    client: &Client,
    target: &Target,
    uid: &str,
    status: &impl Serialize,
) -> Result<Object, ApiError> {
    #[derive(Serialize)]
    struct Step<T> {
        op: &'static str,
        path: &'static str,
        value: T,
    }
    let patch = (
        Step { op: "test", path: "/metadata/uid", value: uid },
        Step { op: "add", path: "/status", value: status },
    );
    client.patch_status(target, Patch::Json, &patch).await
}

/// A field that someone has spoiled counts as absent.
fn or_absent<'a, T: Deserialize<'a> + Default>(field: impl Deserializer<'a>) -> T {
    T::deserialize(field).unwrap_or_default()
}

impl Status {
    pub fn of(object: &Object) -> Self {
        let fields = serde_json::from_str::<HasStatus<Pairs<String, &RawValue>>>(&object.json);
        let mut status = Self::default();
        for (key, value) in fields.map(|object| object.status).unwrap_or_default() {
            match key.as_str() {
                "observedGeneration" => status.host.observed_generation = or_absent(value),
                "conditions" => status.host.conditions = or_absent(value),
                "inventory" => status.host.inventory = or_absent(value),
                "waitingFor" => status.host.waiting_for = or_absent(value),
                _ => drop(status.plugin.insert(key, or_absent(value))),
            }
        }
        status
    }

    /// Reads what a plugin returned. It may have conditions of types that are not the host's.
    pub fn from_plugin(text: &str) -> Result<Self, Error> {
        let mut fields = json::from_guest("the plugin's status", text)?;
        json::normalize(&mut fields);
        let Value::Object(mut plugin) = fields else {
            return Err(Error::invalid("InvalidStatus", "the plugin's status is not a JSON object"));
        };
        let conditions = plugin.shift_remove("conditions").map(or_absent).unwrap_or_default();
        let host = HostStatus { conditions, ..HostStatus::default() };
        plugin.retain(|key, _| !HOST_FIELDS.contains(&key.as_str()));
        Ok(Self { host, plugin })
    }

    /// The plugin's part of this status, under the host's.
    pub fn under(&self, mut host: HostStatus, stored: &Self) -> Self {
        let others = self
            .host
            .conditions
            .iter()
            .filter(|condition| !HOST_CONDITIONS.contains(&condition.type_.as_str()));
        host.conditions.extend(others.cloned());
        status::stamp(&mut host.conditions, &stored.host.conditions, host.observed_generation);
        Self { host, plugin: self.plugin.clone() }
    }

    pub fn paused(&self, generation: i64) -> Self {
        let message = format!(
            "remove the annotation {} to go on; until then a deletion waits too",
            pintle_api::names::PAUSED
        );
        let mut paused = [Condition::new(status::PAUSED, true, "Paused", &message)];
        status::stamp(&mut paused, &self.host.conditions, generation);
        let mut status = self.clone();
        status.host.conditions.retain(|condition| condition.type_ != status::PAUSED);
        status.host.conditions.extend(paused);
        status
    }
}
