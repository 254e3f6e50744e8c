//! Whether a resource is the one that its claim was made for.
//!
//! Someone may delete it and make another with the same id. So the record keeps the GUID or the time that Azure
//! gave it at its creation, for the types that show one.
//!
//! A PUT that got no answer, or a server error, may have had no effect, and someone else may then take the id. So
//! until Azure has shown the resource, the record keeps a hash of each plain value that was sent.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use pintle_api::azure::{Origin, Progress, Record, Verb};
use serde_json::Value;

use crate::operation::State;
use crate::{HashKey, body};

const GUIDS: [&str; 7] = [
    "/properties/customerId",
    "/properties/databaseId",
    "/properties/instanceId",
    "/properties/resourceGuid",
    "/properties/resourceUID",
    "/properties/uniqueId",
    "/properties/vmId",
];
/// In other types this is a reference.
const GUID_OF_IDENTITY: &str = "/properties/principalId";
const TIMES: [&str; 6] = [
    "/properties/createdAt",
    "/properties/createdTime",
    "/properties/creationDate",
    "/properties/creationTime",
    "/properties/timeCreated",
    "/systemData/createdAt",
];

type Birth = BTreeMap<String, String>;

fn time(text: &str) -> Option<Timestamp> {
    // Some providers leave out the zone, and some show the year 1 until they know better.
    text.parse().or_else(|_| format!("{text}Z").parse()).ok().filter(|time| *time > Timestamp::UNIX_EPOCH)
}

/// Allows for a time that was first shown with fewer digits.
fn is_later(new: &str, old: &str) -> Option<bool> {
    let (new, old) = (time(new)?, time(old)?);
    let precision = if old.subsec_nanosecond() == 0 { 1000 } else { 10 };
    Some(new.duration_since(old) > SignedDuration::from_millis(precision))
}

/// `old`, and what more `shown` tells.
pub(crate) fn birth(old: &Birth, shown: &Value) -> Birth {
    let text = |pointer: &str| Some((pointer.to_owned(), body::at(shown, pointer)?.as_str()?.to_owned()));
    let is_identity =
        text("/type").is_some_and(|(_, kind)| kind.to_lowercase().ends_with("/userassignedidentities"));
    let is_guid = |text: &str| {
        (24..=36).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
            && text.bytes().any(|byte| !b"0-".contains(&byte))
    };
    let guids = GUIDS.into_iter().chain(is_identity.then_some(GUID_OF_IDENTITY)).filter_map(text);
    let times = TIMES.into_iter().filter_map(text).filter(|(_, text)| time(text).is_some());
    guids.filter(|(_, text)| is_guid(text)).chain(times).chain(old.clone()).collect()
}

/// A time that our own write moved tells nothing from then on.
pub(crate) fn birth_after_write(old: &Birth, shown: &Value) -> Birth {
    let mut birth = birth(old, shown);
    for (pointer, now) in self::birth(&Birth::new(), shown) {
        if is_later(&now, &birth[&pointer]) == Some(true) {
            birth.insert(pointer, String::new());
        }
    }
    birth
}

/// A GUID decides. Without one, every time has to be later.
fn is_remade(record: &Record, shown: &Value) -> bool {
    let now = birth(&Birth::new(), shown);
    let pairs = now.iter().filter_map(|(pointer, new)| Some((pointer, new, record.birth.get(pointer)?)));
    let (times, guids): (Vec<_>, Vec<_>) = pairs.partition(|(pointer, ..)| TIMES.contains(&pointer.as_str()));
    if !guids.is_empty() {
        return guids.iter().all(|(_, new, old)| !new.eq_ignore_ascii_case(old));
    }
    let is_writing = record.operation.as_ref().is_some_and(|operation| operation.verb == Verb::Write);
    let later: Vec<_> = times.iter().filter_map(|(_, new, old)| is_later(new, old)).collect();
    !is_writing && !later.is_empty() && !later.contains(&false)
}

/// For [`Record::seen`]. A list, and a field that Azure respells, tell nothing.
pub(crate) fn marks(
    sent: &Value,
    is_respelled: impl Fn(&str) -> bool,
    key: &HashKey,
) -> BTreeMap<String, String> {
    let mark = |(pointer, value): (String, &Value)| {
        let telling = !value.is_array() && !value.is_object() && !is_respelled(&pointer);
        telling.then(|| (pointer, hash(value, key)))
    };
    body::leaves(sent).into_iter().filter_map(mark).collect()
}

/// Azure changes the case of names, and the spaces in those of regions.
fn hash(value: &Value, key: &HashKey) -> String {
    key.hash(&value.to_string().to_lowercase().replace(' ', "").into())
}

pub(crate) fn is_stranger(record: &Record, shown: &Value, key: &HashKey) -> bool {
    let mut operation = record.operation.iter();
    let in_doubt = operation.any(|write| write.verb == Verb::Write && write.progress == Progress::Unknown);
    let unfinished = matches!(State::of(shown), State::Running(_));
    let differs = |(pointer, mark): (&String, &String)| {
        !mark.is_empty() && body::at(shown, pointer).map_or(!unfinished, |value| hash(value, key) != *mark)
    };
    is_remade(record, shown)
        || in_doubt
            && record.origin == Origin::Created
            && !record.confirmed
            && record.seen.iter().any(differs)
}
