//! The values that an update replaced, and putting them back. They are stored as they are, so none may be secret.

use std::collections::BTreeMap;

use pintle_api::Error;
use pintle_api::azure::Origin;
use serde_json::Value;

use crate::body::{self, at};
use crate::ensure::Desired;
use crate::lists::Lists;
use crate::notice::Notice;
use crate::policy::Level;
use crate::withheld::{is_named_like_secret, is_stand_in};
use crate::{HashKey, Job};

const MAX_BYTES: usize = 128 << 10;

impl Lists<'_> {
    /// Adds what `shown` has at each of `pointers` that `earlier` does not cover yet.
    pub fn remember(
        &self,
        earlier: &mut BTreeMap<String, String>,
        pointers: impl Iterator<Item = String>,
        shown: &Value,
        key: &HashKey,
    ) -> Result<(), Error> {
        let refuse = |why: String| {
            Error::invalid(
                "CannotRestore",
                format!("{why}; turn restore off, or set that field in another update"),
            )
        };
        for pointer in pointers {
            let added = body::first_missing_item(&pointer, &self.desired.body, shown);
            let anchor = added.unwrap_or_else(|| pointer.trim_end_matches("/*"));
            if body::holders(anchor).chain([anchor]).any(|covered| earlier.contains_key(covered)) {
                continue;
            }
            if added.is_none() && self.may_be_secret(anchor, shown, key) {
                return Err(refuse(format!(
                    "the earlier value of {anchor} may be secret, and a claim holds no secret"
                )));
            }
            earlier.insert(anchor.to_owned(), at(shown, anchor).unwrap_or(&Value::Null).to_string());
        }
        match earlier.values().map(String::len).sum::<usize>() {
            ..=MAX_BYTES => Ok(()),
            _ => Err(refuse(format!("the earlier values take over {MAX_BYTES} bytes"))),
        }
    }

    fn may_be_secret(&self, pointer: &str, shown: &Value, key: &HashKey) -> bool {
        let desired = self.desired;
        if desired.options.read_action.is_some() {
            return at(shown, pointer).is_some();
        }
        let is_secret = |path: &[String], value: &Value| {
            let mut holders = (1..=path.len()).map(|length| &path[..length]);
            let is_declared = |path: &[String]| desired.secret_places.iter().any(|place| place.matches(path));
            holders.any(|holder| desired.is_hidden(holder) || is_declared(holder))
                || value.is_string() && is_named_like_secret(path)
                || is_stand_in(path, value)
                || !key.find(&desired.known_secrets, &value.to_string()).is_empty()
        };
        [&desired.body, shown].into_iter().any(|document| {
            let Some((start, value)) = body::locate(document, pointer) else { return false };
            let mut found = false;
            body::walk(&mut value.clone(), &mut |below, value| {
                found |= is_secret(&[&start[..], below].concat(), value);
                !found
            });
            found
        })
    }

    /// The earlier values at which the update sets nothing any more. A field that another object now sets stays.
    pub fn due<'a>(&self, earlier: &'a BTreeMap<String, String>) -> Vec<(&'a str, Option<Value>)> {
        let desired = self.desired;
        let is_due = |(pointer, _): &(&String, &String)| {
            desired.options.restore
                && at(&desired.body, pointer).is_none()
                && !desired.rivals.iter().any(|rival| rival.seen.contains_key(*pointer))
        };
        let parse = |text: &str| serde_json::from_str(text).ok().filter(|value: &Value| !value.is_null());
        earlier.iter().filter(is_due).map(|(pointer, text)| (&**pointer, parse(text))).collect()
    }

    /// Puts back what is due, and returns where that changed something.
    pub fn put_back<'a>(
        &self,
        body: &mut Value,
        earlier: &'a BTreeMap<String, String>,
        is_explicit: bool,
    ) -> Vec<&'a str> {
        let mut changed = Vec::new();
        for (pointer, value) in self.due(earlier) {
            match value {
                _ if at(body, pointer) == value.as_ref() => continue,
                Some(value) => body::set(body, pointer, value),
                None => self.drop_value(body, pointer, is_explicit),
            }
            changed.push(pointer);
        }
        changed
    }
}

impl Job<'_> {
    /// Puts back what an update replaced, and releases its record. `desired` is an update that sets nothing.
    pub async fn undo(&mut self, desired: &Desired) -> Result<(), Error> {
        let Some(record) = self.ledger.record() else { return Ok(()) };
        let (id, is_due) = (self.id, desired.policy.level(Origin::Created) == Some(Level::Manage));
        let outcome = match is_due && !record.earlier.is_empty() {
            false => format!("the fields that were set on {id} stay as they are"),
            true => match self.ensure(desired).await {
                Err(error) if error.reason == "AzureResourceNotFound" => {
                    format!("{id} is gone, with the fields that were set")
                }
                result => result.map(|_| format!("the fields that were set on {id} are set back"))?,
            },
        };
        self.release_with(Notice::normal("UpdateEnded", outcome)).await
    }
}
