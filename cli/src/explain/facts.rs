//! What an object, or its plugin, says about why it is not ready. Nothing here does I/O.

use kube::ResourceExt;
use pintle_api::manifest::KindInfo;
use pintle_api::selector::Selector;
use pintle_api::status::{self, Child, Condition, READY, RUNNING, STALLED};
use pintle_api::{Plugin, names};
use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{items, text};

/// Conditions by which kinds without `Ready` say that they are done, or never will be.
const DONE: [&str; 4] = [READY, "Available", "Complete", "Established"];
const FAILED: [&str; 2] = [STALLED, "Failed"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Ready,
    /// It has no way to say more.
    Exists,
    NotReady,
    Stalled,
    Deleting,
}

impl Verdict {
    pub fn of(object: &Value) -> Self {
        let conditions = conditions(object);
        let find = |types: &[&str]| types.iter().find_map(|type_| status::find(&conditions, type_));
        let phase = text(object, "/status/phase");
        match find(&DONE) {
            _ if object["metadata"]["deletionTimestamp"].is_string() => Self::Deleting,
            _ if stale(object).is_some() => Self::NotReady,
            _ if find(&FAILED).is_some_and(Condition::holds) => Self::Stalled,
            Some(done) if done.holds() => Self::Ready,
            Some(_) => Self::NotReady,
            None if ["Pending", "Lost", "Failed"].contains(&phase) => Self::NotReady,
            None => Self::Exists,
        }
    }

    pub fn is_fine(self) -> bool {
        matches!(self, Self::Ready | Self::Exists)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Exists => "exists",
            Self::NotReady => "not ready",
            Self::Stalled => "stalled",
            Self::Deleting => "being deleted",
        }
    }
}

fn conditions(object: &Value) -> Vec<Condition> {
    let read = |condition: &Value| Condition {
        type_: text(condition, "/type").into(),
        status: text(condition, "/status").into(),
        reason: text(condition, "/reason").into(),
        message: text(condition, "/message").into(),
        ..Condition::default()
    };
    items(object, "/status/conditions").iter().map(read).collect()
}

fn stale(object: &Value) -> Option<String> {
    let (generation, observed) =
        (object["metadata"]["generation"].as_i64()?, object["status"]["observedGeneration"].as_i64()?);
    match observed {
        ..0 => Some("it has never been reconciled".into()),
        _ if observed < generation => {
            Some(format!("its status is about generation {observed}, and the spec is at {generation}"))
        }
        _ => None,
    }
}

pub fn own(object: &Value) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(since) = object["metadata"]["deletionTimestamp"].as_str() {
        facts.push(format!("its deletion began at {since}"));
        for finalizer in items(object, "/metadata/finalizers").iter().filter_map(Value::as_str) {
            facts.push(match finalizer.strip_prefix(&names::finalizer("")) {
                Some(plugin) => {
                    format!("it waits for the plugin {plugin} to clean up; `pintle release` skips that")
                }
                None => format!("it waits for the finalizer {finalizer}, which is not Pintle's"),
            });
        }
    }
    if object["metadata"]["annotations"][names::PAUSED] == "true" {
        facts.push(format!("it is paused; remove the annotation {}", names::PAUSED));
    }
    facts.extend(stale(object));
    facts.extend(object["status"]["phase"].as_str().map(|phase| format!("its phase is {phase}")));
    let mut said = Vec::new();
    for Condition { type_, status, reason, message, .. } in conditions(object) {
        let mut fact = format!("{type_}={status}");
        if !reason.is_empty() && reason != type_ {
            fact += &format!(" ({reason})");
        }
        if !message.is_empty() && !said.contains(&message) {
            fact += &format!(": {message}");
            said.push(message);
        }
        facts.push(fact);
    }
    facts
}

/// The plugins whose finalizer or inventory the object has.
pub fn holders(object: &Value) -> Vec<&str> {
    let finalizers = items(object, "/metadata/finalizers").iter().filter_map(Value::as_str);
    let labels = object["metadata"]["labels"].as_object().into_iter().flat_map(|labels| labels.keys());
    let by_finalizer = finalizers.filter_map(|name| name.strip_prefix(&names::finalizer("")));
    by_finalizer.chain(labels.filter_map(|name| name.strip_prefix(&names::held_label("")))).collect()
}

pub fn children(object: &Value) -> Vec<Child> {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let noted = annotations.filter(|(key, _)| key.starts_with(&names::inventory_annotation("")));
    let noted = noted.filter_map(|(_, list)| serde_json::from_str::<Vec<Child>>(list.as_str()?).ok());
    let in_status =
        items(object, "/status/inventory").iter().filter_map(|child| Child::deserialize(child).ok());
    in_status.chain(noted.flatten()).collect()
}

/// What keeps `plugin` from running this object. `kind` is the object's, if the plugin has it.
pub fn obstacles(plugin: &Plugin, kind: Option<&KindInfo>, object: &Value) -> Vec<String> {
    let name = plugin.name_any();
    let conditions = plugin.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let holds = |type_| status::find(conditions, type_).is_some_and(Condition::holds);
    let why = status::find(conditions, READY).map(|ready| format!("{}: {}", ready.reason, ready.message));
    let why = why.unwrap_or("no host has looked at it".into());
    let mut obstacles = Vec::new();
    match (holds(READY), holds(RUNNING)) {
        (false, false) => obstacles.push(format!("the plugin {name} is not running ({why})")),
        _ if kind.is_none() => {
            obstacles.push(format!("the running version of {name} does not reconcile this kind"))
        }
        (false, true) => obstacles.push(format!("the plugin {name} runs an older version ({why})")),
        (true, _) => {}
    }
    let (namespace, served) = (object["metadata"]["namespace"].as_str(), plugin.spec.served_namespaces());
    if let Some((namespace, _)) =
        namespace.zip(served).filter(|(own, served)| !served.iter().any(|one| one == own))
    {
        obstacles
            .push(format!("the plugin {name} does not serve {namespace}; see `pintle install --namespaces`"));
    }
    obstacles
}

pub fn is_selected(kind: &KindInfo, object: &Value) -> bool {
    let label = |key: &str| object["metadata"]["labels"][key].as_str();
    Selector::parse(&kind.selector).is_ok_and(|selector| selector.matches(label))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn readiness_is_read_from_any_kind_s_status() {
        let verdict = |status| Verdict::of(&json!({"metadata": {"generation": 2}, "status": status}));
        let with = |type_: &str, status: &str| json!([{"type": type_, "status": status, "lastTransitionTime": null}]);
        assert_eq!(verdict(json!(null)), Verdict::Exists);
        assert_eq!(
            verdict(json!({"observedGeneration": 2, "conditions": with("Ready", "True")})),
            Verdict::Ready
        );
        assert_eq!(
            verdict(json!({"observedGeneration": 1, "conditions": with("Ready", "True")})),
            Verdict::NotReady
        );
        assert_eq!(verdict(json!({"conditions": with("Available", "False")})), Verdict::NotReady);
        assert_eq!(verdict(json!({"conditions": with("Failed", "True")})), Verdict::Stalled);
        assert_eq!(verdict(json!({"phase": "Pending"})), Verdict::NotReady);
    }
}
