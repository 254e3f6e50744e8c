//! A cluster as it would be after some writes, none of which is made.
//!
//! A client that rehearses has the API server judge each write as a dry run, keeps the result here, and lays
//! it over its later reads. [`permits`] stands before its connection, so that nothing else can leave.

mod fields;
mod write;

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{Method, Request};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use pintle_api::selector::Selector;
use serde_json::Value;

pub use self::fields::merge;
use crate::{ApiError, Client, Target};

const DRY_RUN: &str = "dryRun=All";

#[derive(Default)]
pub struct Rehearsal(Mutex<State>);

#[derive(Default)]
struct State {
    /// Null for one that is deleted.
    objects: BTreeMap<Address, Value>,
    statuses: BTreeMap<Address, Value>,
    journal: Vec<(Address, Rehearsed)>,
}

/// What writes would do to one object. Null is absent. A Secret has its values.
#[derive(Clone, Debug)]
pub struct Rehearsed {
    pub before: Value,
    pub after: Value,
    /// The API server could not be asked, so `after` lacks its defaults and it may yet refuse.
    pub unchecked: bool,
}

/// An object, or with no name a collection, in any version of its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Address {
    group: String,
    plural: String,
    namespace: Option<String>,
    name: String,
}

/// A deletion is never sent: the API server ignores its query if it has a body.
pub(crate) fn permits<T>(request: &Request<T>) -> Result<(), ApiError> {
    let is_dry = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == DRY_RUN));
    match *request.method() {
        Method::GET => Ok(()),
        Method::POST | Method::PUT | Method::PATCH if is_dry => Ok(()),
        _ => Err(ApiError::new(405, "ReadOnly", "a plan cannot write".to_owned())),
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Address {
    /// Also returns whether the URL goes on to a subresource. `None` is for discovery.
    fn parse(url: &str) -> Option<(Self, bool)> {
        let steps: Vec<_> = url.split('?').next()?.split('/').skip(1).collect();
        let (group, rest) = match &steps[..] {
            ["api", _, rest @ ..] => ("", rest),
            ["apis", group, _, rest @ ..] => (*group, rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => (None, rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(decode(namespace)), rest),
            _ => (None, rest),
        };
        let (plural, name) = (decode(rest.first()?), decode(rest.get(1).unwrap_or(&"")));
        Some((Self { group: group.into(), plural, namespace, name }, rest.len() > 2))
    }

    fn member(&self, object: &Value) -> Self {
        let text = |field: &str| object["metadata"][field].as_str().map(str::to_owned);
        let namespace = self.namespace.clone().or_else(|| text("namespace"));
        Self { namespace, name: text("name").unwrap_or_default(), ..self.clone() }
    }

    fn holds(&self, other: &Self) -> bool {
        (&self.group, &self.plural) == (&other.group, &other.plural)
            && (self.namespace.is_none() || self.namespace == other.namespace)
    }

    fn not_found(&self) -> ApiError {
        ApiError::new(404, "NotFound", format!("{} {:?} not found", self.plural, self.name))
    }
}

impl State {
    fn with_status(&self, address: &Address, mut object: Value) -> Value {
        if let Some(status) = self.statuses.get(address) {
            object["status"] = status.clone();
        }
        object
    }

    fn lay_over_page(&self, collection: &Address, selector: &Selector, page: &mut Value) {
        let Value::Array(mut items) = page["items"].take() else { return };
        items.retain(|item| !self.objects.contains_key(&collection.member(item)));
        if page["metadata"]["continue"].as_str().is_none_or(str::is_empty) {
            let own = self.objects.iter().filter(|(address, object)| {
                collection.holds(address)
                    && !object.is_null()
                    && selector.matches(|key| object["metadata"]["labels"][key].as_str())
            });
            items.extend(own.map(|(_, object)| object.clone()));
        }
        page["items"] =
            items.into_iter().map(|item| self.with_status(&collection.member(&item), item)).collect();
    }
}

impl Rehearsal {
    /// What the writes since the last call would do, in their order.
    pub fn take_journal(&self) -> Vec<Rehearsed> {
        let journal = std::mem::take(&mut self.0.lock().journal);
        journal.into_iter().map(|(_, entry)| entry).collect()
    }

    /// Has later reads show this status. It is no entry of the journal.
    pub fn assume_status(&self, target: &Target, status: Value) {
        self.0.lock().statuses.extend(Address::parse(&target.path()).map(|(address, _)| (address, status)));
    }

    fn keep(&self, address: Address, entry: Rehearsed) {
        let state = &mut *self.0.lock();
        state.objects.insert(address.clone(), entry.after.clone());
        match state.journal.iter_mut().find(|(known, _)| *known == address) {
            Some((_, first)) => *first = Rehearsed { before: first.before.take(), ..entry },
            None => state.journal.push((address, entry)),
        }
    }

    pub(crate) async fn read(
        &self,
        client: &Client,
        url: &str,
        accept: &'static str,
    ) -> Result<Bytes, ApiError> {
        let Some((address, _)) = Address::parse(url) else { return client.fetch(url, accept).await };
        let own = self.0.lock().objects.get(&address).cloned();
        let mut answer = match own {
            Some(Value::Null) => return Err(address.not_found()),
            Some(object) => object,
            None => {
                serde_json::from_slice(&client.fetch(url, accept).await?).map_err(ApiError::unreadable)?
            }
        };
        let state = self.0.lock();
        if address.name.is_empty() {
            let selector = url.split(['?', '&']).find_map(|pair| pair.strip_prefix("labelSelector="));
            let selector = Selector::parse(&decode(selector.unwrap_or_default())).unwrap_or_default();
            state.lay_over_page(&address, &selector, &mut answer);
        }
        Ok(state.with_status(&address, answer).to_string().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reads_and_dry_runs_can_leave() {
        let leaves = |method: &str, query: &str| {
            permits(&Request::builder().method(method).uri(format!("/a?{query}")).body(()).unwrap()).is_ok()
        };
        assert!(leaves("GET", "") && leaves("PATCH", "force=true&dryRun=All"));
        for method in ["POST", "PUT", "PATCH", "DELETE"] {
            assert!(!leaves(method, "") && !leaves(method, "fieldManager=dryRun=All"), "{method}");
        }
        assert!(!leaves("DELETE", "dryRun=All"));
    }
}
