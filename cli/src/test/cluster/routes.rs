//! Turns a request into a call of the store.

use std::future::ready;
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use http::request::Parts;
use percent_encoding::percent_decode_str;
use pintle_api::selector::Selector;
use pintle_cluster::{ApiError, Resource, Target};
use serde_json::{Value, json};

use super::store::{Store, invalid, refusal};

pub enum Answer {
    Whole(Value),
    Events(BoxStream<'static, Value>),
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn parameter(head: &Parts, name: &str) -> Option<String> {
    let mut pairs = head.uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| decode(value))
}

fn header<'a>(head: &'a Parts, name: &str) -> &'a str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn unknown() -> ApiError {
    refusal(404, "NotFound", "the server could not find the requested resource".into())
}

pub fn answer(store: &mut Store, head: &Parts, body: Value) -> Result<Answer, ApiError> {
    let segments: Vec<_> = head.uri.path().split('/').skip(1).map(decode).collect();
    let segments: Vec<_> = segments.iter().map(String::as_str).collect();
    let (api_version, rest) = match segments[..] {
        ["api", version, ref rest @ ..] => (version.to_owned(), rest),
        ["apis", group, version, ref rest @ ..] => (format!("{group}/{version}"), rest),
        ["apis", group] => {
            let served = store.resources().filter(|resource| resource.group() == group);
            let mut versions: Vec<_> = served.map(|it| json!({"groupVersion": it.api_version})).collect();
            versions.dedup();
            return Ok(Answer::Whole(json!({"versions": versions})));
        }
        _ => return Err(unknown()),
    };
    let served: Vec<_> = store.resources().filter(|it| it.api_version == api_version).cloned().collect();
    let (namespace, plural, rest) = match rest {
        [] => return Ok(Answer::Whole(json!({"resources": Vec::from_iter(served.iter().map(describe))}))),
        ["namespaces", namespace, plural, rest @ ..] if *plural != "status" => {
            (Some(*namespace), plural, rest)
        }
        [plural, rest @ ..] => (None, plural, rest),
    };
    let resource = served.into_iter().find(|resource| resource.plural == *plural).ok_or_else(unknown)?;
    let name = match rest.first() {
        Some(name) => (*name).to_owned(),
        None if head.method == "GET" => return list(store, head, resource, namespace),
        None => body["metadata"]["name"].as_str().unwrap_or_default().to_owned(),
    };
    let target = Target::new(resource, namespace, &name).map_err(|error| invalid(error.message))?;
    if head.method == "GET" {
        return store.get(&target).map(Answer::Whole);
    }
    let before = store.version();
    let (verb, answer) = write(store, head, &target, rest.get(1).copied(), body)?;
    // The host's own writes, such as claims, are not the plugin's doing.
    if head.headers.contains_key("impersonate-user") && store.version() != before {
        store.note_write(format!("{verb} {target}"));
    }
    Ok(Answer::Whole(answer))
}

fn describe(resource: &Arc<Resource>) -> Value {
    json!({"name": resource.plural, "kind": resource.kind, "namespaced": resource.namespaced, "verbs": ["create"]})
}

/// A list, or a watch.
fn list(
    store: &Store,
    head: &Parts,
    resource: Arc<Resource>,
    namespace: Option<&str>,
) -> Result<Answer, ApiError> {
    let selector = Selector::parse(&parameter(head, "labelSelector").unwrap_or_default()).map_err(invalid)?;
    let is_selected = move |item: &Value| selector.matches(|key| item["metadata"]["labels"][key].as_str());
    let metadata_only = header(head, "accept").contains("PartialObjectMetadata");
    let as_asked =
        move |item: &Value| if metadata_only { json!({"metadata": item["metadata"]}) } else { item.clone() };
    if parameter(head, "watch").is_none() {
        let items = store.list(&resource, namespace);
        let items = Vec::from_iter(items.iter().filter(|item| is_selected(item)).map(as_asked));
        return Ok(Answer::Whole(
            json!({"metadata": {"resourceVersion": store.version().to_string()}, "items": items}),
        ));
    }
    let since =
        parameter(head, "resourceVersion").and_then(|text| text.parse().ok()).unwrap_or(store.version());
    let namespace = namespace.map(str::to_owned);
    let changes =
        stream::unfold((store.history(), since.saturating_sub(1)), |(mut history, next)| async move {
            let change = history.wait_for(|all| all.len() > next).await.ok()?[next].clone();
            Some((change, (history, next + 1)))
        });
    let events = changes.filter(move |change| ready(change.is_in(&resource, namespace.as_deref()))).map(
        move |change| {
            let type_ =
                if change.is_removal || !is_selected(&change.object) { "DELETED" } else { "MODIFIED" };
            json!({"type": type_, "object": as_asked(&change.object)})
        },
    );
    Ok(Answer::Events(events.boxed()))
}

fn write(
    store: &mut Store,
    head: &Parts,
    target: &Target,
    subresource: Option<&str>,
    body: Value,
) -> Result<(&'static str, Value), ApiError> {
    // The host hands the fields of its creating manager to the one that applies.
    let manager = parameter(head, "fieldManager").unwrap_or_default();
    let applier = manager.strip_suffix(":create");
    let is_apply = header(head, "content-type").contains("apply");
    Ok(match (head.method.as_str(), subresource, store.get(target)) {
        ("POST", None, Ok(_)) => {
            return Err(refusal(409, "AlreadyExists", format!("{target} already exists")));
        }
        ("POST", None, _) => ("create", store.create(target, applier, body)?),
        ("PATCH", None, Err(_)) if is_apply => ("create", store.create(target, Some(&manager), body)?),
        (_, _, Err(missing)) => return Err(missing),
        ("PUT", None, _) => ("update", store.replace(target, body)?),
        ("PATCH", None, _) if is_apply => ("update", store.apply(target, &manager, body)?),
        ("PATCH", None | Some("status" | "scale"), Ok(mut object)) if body.is_object() => {
            let status = object["status"].clone();
            json_patch::merge(&mut object, &body);
            if subresource != Some("status") {
                object["status"] = status;
            }
            ("update", store.replace(target, object)?)
        }
        ("DELETE", None, _) => ("delete", store.delete(target, &body["preconditions"])?),
        (method, ..) => {
            let message =
                format!("`pintle test` cannot {method} {}; try it with `pintle dev`", head.uri.path());
            return Err(refusal(405, "MethodNotAllowed", message));
        }
    })
}
