//! The options that every call takes.

use std::collections::BTreeMap;

use pintle_api::azure::ArmId;
use pintle_api::{Error, wildcard};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, IF_MATCH, IF_NONE_MATCH};
use serde::Deserialize;
use serde_json::Value;

const MAX_ENTRIES: usize = 32;
const MAX_VALUE_BYTES: usize = 2048;
/// Headers that say who calls, what is called, or how the message is framed. Matched without punctuation.
const HOST_HEADERS: [&str; 30] = [
    "*apiversion*",
    "*auth*",
    "*batch*",
    "*connection*",
    "*cookie*",
    "*encoding*",
    "*forward*",
    "*host*",
    "*identity*",
    "*method*",
    "*objectid*",
    "*original*",
    "*override*",
    "*path*",
    "*principal*",
    "*proxy*",
    "*subscription*",
    "*tenant*",
    "*token*",
    "*uri*",
    "*url*",
    "content*",
    "expect",
    "keepalive",
    "range",
    "te",
    "trailer",
    "transfer*",
    "upgrade",
    "xmsarm*",
];
/// The same for the query. Resource Graph answers late, and in the shape of another API version.
const HOST_PARAMETERS: [&str; 6] =
    ["*apiversion*", "*authorization*", "*method*", "*resourcegraph*", "*tenant*", "accesstoken"];
/// Switches that make a call take other resources along. They may only be turned off.
const CASCADES: [&str; 4] = ["*cascade*", "*recursive*", "delete*", "unmanage*"];
/// What `$expand` may name. Other values can inline linked resources, which may be another tenant's.
const OWN_EXPANSIONS: [&str; 4] = ["changedTime", "createdTime", "instanceView", "provisioningState"];

/// What is added to the requests for a call's own id, and never to polls or to looks at what it holds.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    /// Ids that no other write may be under way on.
    pub locks: Vec<ArmId>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    query: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
    locks: Vec<String>,
}

/// The error for options that a call cannot take.
pub fn unfit(why: impl std::fmt::Display) -> Error {
    Error::invalid("InvalidOptions", format!("the options do not fit this call: {why}"))
}

fn is_any(patterns: &[&str], name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    patterns.iter().any(|pattern| wildcard::matches_any_case(pattern, &letters))
}

impl Extras {
    /// Takes `query`, `headers` and `locks` out of a call's options.
    pub fn take(options: &mut Value) -> Result<Self, Error> {
        let fields = options.as_object_mut().ok_or_else(|| unfit("write them as a JSON object"))?;
        let given =
            ["query", "headers", "locks"].into_iter().filter_map(|key| fields.shift_remove_entry(key));
        let Given { query, headers, locks } = serde_json::from_value(given.collect()).map_err(unfit)?;
        if query.len().max(headers.len()).max(locks.len()) > MAX_ENTRIES
            || query.iter().chain(&headers).any(|(name, value)| name.len() + value.len() > MAX_VALUE_BYTES)
        {
            return Err(unfit(format!(
                "query, headers and locks each take {MAX_ENTRIES} entries of {MAX_VALUE_BYTES} bytes; send less"
            )));
        }
        query.iter().try_for_each(|(name, value)| check_parameter(name, value))?;
        Ok(Self {
            query,
            headers: headers.iter().map(|(name, value)| header(name, value)).collect::<Result<_, _>>()?,
            locks: locks.iter().map(|id| ArmId::parse(id)).collect::<Result<_, _>>()?,
        })
    }

    /// Whether a request is the same with them as without.
    pub fn is_plain(&self) -> bool {
        self.query.is_empty() && self.headers.is_empty()
    }

    /// For a call that decides by what it reads.
    pub fn refuse_partial_reads(&self) -> Result<(), Error> {
        match self.query.keys().find(|name| is_any(&["select", "fields"], name)) {
            Some(name) => Err(unfit(format!("{name} would hide fields that a write has to keep; remove it"))),
            None => Ok(()),
        }
    }

    /// The headers for one request. A caller's conditions are for writes on which the host sets none.
    pub(crate) fn headers_for(&self, takes_conditions: bool) -> HeaderMap {
        let mut headers = self.headers.clone();
        if !takes_conditions {
            headers.remove(IF_MATCH);
            headers.remove(IF_NONE_MATCH);
        }
        headers
    }
}

fn check_parameter(name: &str, value: &str) -> Result<(), Error> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"$-_.".contains(&byte);
    if name.is_empty() || !name.bytes().all(plain) {
        return Err(unfit(format!(
            "{name:?} is no name for a query parameter; use letters, digits and $-_."
        )));
    }
    if is_any(&HOST_PARAMETERS, name) {
        return Err(unfit(format!("the query parameter {name} could change what is called; remove it")));
    }
    if is_any(&CASCADES, name) && !value.eq_ignore_ascii_case("false") {
        return Err(unfit(format!(
            "the query parameter {name} reaches other resources; it can only be false"
        )));
    }
    if is_any(&["*expand*"], name) && !value.split(',').all(|part| is_any(&OWN_EXPANSIONS, part)) {
        return Err(unfit(format!(
            "{name} could show other resources; read those by their ids, and expand only {}",
            OWN_EXPANSIONS.join(", ")
        )));
    }
    Ok(())
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    if is_any(&HOST_HEADERS, name) {
        return Err(unfit(format!(
            "the header {name:?} could change who calls or what is called; remove it"
        )));
    }
    let header = name.parse().ok().zip(value.parse().ok().filter(|_| value.is_ascii()));
    header.ok_or_else(|| unfit(format!("the header {name:?} needs a plain name and one line of ASCII")))
}

#[cfg(test)]
mod tests {
    use super::check_parameter;

    #[test]
    fn only_a_resources_own_details_can_be_expanded() {
        assert!(check_parameter("$expand", "createdTime,instanceView").is_ok());
        assert!(check_parameter("$Expand", "instanceView,subnets/networkSecurityGroup").is_err());
    }
}
