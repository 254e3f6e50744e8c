//! Azure Resource Manager: the gateway's checks, and the routing of a call to its handler.

mod budget;
mod catalog;
mod deleted;
mod embed;
mod guards;
mod id;
mod list;
mod locations;
mod operation;
mod shape;
mod store;
mod template;
mod write;

use std::{collections::HashSet, sync::LazyLock};

use http::Method;
use regex::Regex;
use serde_json::{Map, Value, json};

use crate::{
    Options, TENANT_ID,
    entra::Caller,
    message::{Answer, Call, Reply},
};
use id::Id;

pub struct Arm {
    url: String,
    options: Options,
    store: store::Store,
    operations: operation::Operations,
    budgets: budget::Budgets,
    /// Pairs of subscription and namespace, lower-cased. Every provider starts out registered.
    unregistered: HashSet<(String, String)>,
}

impl Arm {
    pub fn new(url: &str, options: Options) -> Self {
        Self {
            url: url.to_owned(),
            operations: operation::Operations::new(url, &options),
            options,
            store: store::Store::default(),
            budgets: budget::Budgets::default(),
            unregistered: HashSet::new(),
        }
    }

    pub fn resources(&mut self) -> Map<String, Value> {
        self.operations.finish_due(&mut self.store);
        let written = self.store.within("").filter(|resource| !resource.untouched);
        written.map(|resource| (resource.id.key(), resource.body.clone())).collect()
    }

    /// Merges a patch into a resource with none of a write's checks, or with a null patch removes it.
    pub fn impose(&mut self, id: &str, patch: &Value) -> Result<(), Reply> {
        self.operations.finish_due(&mut self.store);
        let id = Id::from_text(id)?;
        let mut resource = self.store.get(&id).map_or_else(|| self.store.find(&id), Ok)?.clone();
        if patch.is_null() {
            self.store.remove(&id);
            return Ok(());
        }
        shape::check_envelope(patch)?;
        template::merge(&mut resource.spec, patch);
        template::remove(&mut resource.spec, "/properties/provisioningState");
        template::merge(&mut resource.imposed, patch);
        resource.untouched = false;
        self.store.scatter(&mut resource, false)?;
        match resource.operation {
            Some(_) => self.store.insert(resource),
            None => _ = self.store.settle(resource),
        }
        Ok(())
    }

    pub fn answer(&mut self, call: &Call, caller: &Caller) -> Reply {
        self.operations.finish_due(&mut self.store);
        let answer = id::segments(&call.path).and_then(|segments| {
            let payer = match caller {
                Caller::Client(id) if self.options.throttle => Some(id.as_str()),
                _ => None,
            };
            let receipt = self.budgets.charge(payer, id::subscription(&segments), &call.method)?;
            Ok(receipt.stamp(self.route(call, &segments).unwrap_or_else(|refusal| refusal)))
        });
        answer.unwrap_or_else(|refusal| refusal)
    }

    fn route(&mut self, call: &Call, segments: &[String]) -> Answer {
        let version = api_version(call)?;
        let lower: Vec<_> = segments.iter().map(|segment| segment.to_lowercase()).collect();
        let lower: Vec<_> = lower.iter().map(String::as_str).collect();
        match (&call.method, lower.as_slice()) {
            (&Method::GET, ["subscriptions", id]) => {
                let id_path = format!("/subscriptions/{id}");
                let body =
                    json!({"id": id_path, "subscriptionId": id, "tenantId": TENANT_ID, "state": "Enabled"});
                Ok(Reply::new(200, body))
            }
            (&Method::GET, ["subscriptions", _, "providers", _]) => Ok(self.provider(segments)),
            (
                &Method::POST,
                ["subscriptions", id, "providers", namespace, verb @ ("register" | "unregister")],
            ) => {
                let provider = (id.to_string(), namespace.to_string());
                match *verb {
                    "register" => self.unregistered.remove(&provider),
                    _ => self.unregistered.insert(provider),
                };
                Ok(self.provider(segments))
            }
            (&Method::GET, [.., "locations", _, "operationstatuses", id]) => self.operations.status(id),
            (
                &Method::GET,
                [.., "locations", _, "operationresults", id] | ["subscriptions", _, "operationresults", id],
            ) => self.operations.result(id),
            (
                &Method::GET,
                ["subscriptions", _, "resources"] | ["subscriptions", _, "resourcegroups", _, "resources"],
            ) => self.list_any(call, &segments[..segments.len() - 1]),
            (&Method::GET, ["subscriptions", subscription, "providers", _, collection])
                if catalog::holds_deleted(collection) =>
            {
                Ok(self.list_deleted(subscription, collection))
            }
            (_, ["subscriptions", _, "providers", _, "locations", _, collection, _, rest @ ..])
                if catalog::holds_deleted(collection) =>
            {
                self.answer_for_deleted(call, &lower[..8].join("/"), rest)
            }
            (&Method::POST, [_, .., action]) => {
                let id = self.address(&segments[..segments.len() - 1], &version)?;
                self.act(call, &id, action)
            }
            (method, _) => {
                let id = self.address(segments, &version)?;
                match (method, id.is_collection()) {
                    (&Method::GET, true) => self.list_type(call, &id),
                    (&Method::GET, false) => Ok(self.store.find(&id)?.reply(200)),
                    (&Method::HEAD, false) => self.store.find(&id).map(|_| Reply::empty(204)),
                    (&Method::PUT, false) => self.put(call, &id),
                    (&Method::PATCH, false) => self.patch(call, &id),
                    (&Method::DELETE, false) => self.delete(call, &id),
                    _ => Err(Reply::error(405, "MethodNotAllowed", format!("{method} is not allowed here."))),
                }
            }
        }
    }

    /// Parses an id, and checks that its type has this API version and that what holds it exists.
    fn address(&self, segments: &[String], version: &str) -> Result<Id, Reply> {
        let id = Id::parse(segments)?;
        let (date, since) = (&version[..10], id.model().since.as_str());
        if date < since || *date > *jiff::Timestamp::now().strftime("%F").to_string() {
            let message = format!(
                "No registered resource provider found for API version '{version}' and type '{}'. \
                 Its versions run from {since} to today.",
                id.kind
            );
            return Err(Reply::error(400, "NoRegisteredProviderFound", message));
        }
        self.store.check_ancestors(&id)?;
        Ok(id)
    }

    fn is_registered(&self, subscription: &str, namespace: &str) -> bool {
        !self.unregistered.contains(&(subscription.to_lowercase(), namespace.to_lowercase()))
    }

    fn provider(&self, segments: &[String]) -> Reply {
        let (subscription, namespace) = (&segments[1], &segments[3]);
        let state = if self.is_registered(subscription, namespace) { "Registered" } else { "Unregistered" };
        let id = format!("/subscriptions/{subscription}/providers/{namespace}");
        Reply::new(200, json!({"id": id, "namespace": namespace, "registrationState": state}))
    }
}

fn api_version(call: &Call) -> Result<String, Reply> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^[0-9]{4}-[0-9]{2}-[0-9]{2}(?i-u:-(preview|alpha|beta|rc|privatepreview))?$")
            .expect("a regex")
    });
    let Some(version) = call.parameter("api-version").filter(|version| !version.is_empty()) else {
        let message = "Every request needs the query parameter api-version.";
        return Err(Reply::error(400, "MissingApiVersionParameter", message));
    };
    if !FORM.is_match(&version) || version[..10].parse::<jiff::civil::Date>().is_err() {
        let message =
            format!("The api-version '{version}' is invalid. Write YYYY-MM-DD or YYYY-MM-DD-preview.");
        return Err(Reply::error(400, "InvalidApiVersionParameter", message));
    }
    Ok(version)
}

fn now() -> String {
    format!("{:.7}", jiff::Timestamp::now())
}
