//! A plan as its user sees it. Every secret value is masked on its way into a [`Change`].

use anyhow::Result;
use pintle_api::call::State;
use pintle_api::names;
use pintle_api::plugin::PluginSpec;
use pintle_broker::forecast::{Deed, Intent, mask};
use pintle_cluster::{Rehearsed, key_of};
use serde::Serialize;
use serde_json::{Value, json};

use super::world::Visit;
use crate::cluster::text;
use crate::diff::{self, Line, Mark};
use crate::output::{self, Format};

const FROM_CLAIMS: &str = "Azure was not read: this plan is made from claims. It does not show drift, a resource \
                           that exists unclaimed and would be adopted, or what Azure would refuse.";
/// It repeats the whole object, and with it the values of a Secret.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Serialize)]
pub struct Report {
    format: u32,
    /// No run was cut short by what a plan cannot know.
    complete: bool,
    steps: Vec<Step>,
    notes: Vec<String>,
}

/// The apply of one object, or one plugin's run of it.
#[derive(Default, Serialize)]
pub struct Step {
    object: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    plugin: Option<String>,
    state: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
    pub changes: Vec<Change>,
    #[serde(skip)]
    uses_azure: bool,
}

#[derive(Serialize)]
pub struct Change {
    system: &'static str,
    action: &'static str,
    target: String,
    before: Value,
    after: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

fn name_of(write: &Rehearsed) -> String {
    let object = if write.after.is_null() { &write.before } else { &write.after };
    let key = key_of(object["metadata"]["namespace"].as_str(), text(object, "/metadata/name"));
    format!("{} {key}", text(object, "/kind"))
}

/// An object without what the API server and the host keep in it for themselves.
fn essence(mut object: Value) -> Value {
    let Some(fields) = object.as_object_mut() else { return object };
    fields.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, value| {
            let Some(map) = value.as_object_mut() else { return key == "finalizers" };
            map.retain(|key, _| !names::is_bookkeeping(key) && key != LAST_APPLIED);
            !map.is_empty()
        });
    }
    fields.retain(|key, value| key != "metadata" || *value != json!({}));
    object
}

/// Anything in a Secret but these may hold a value, also a field with a mistyped name.
fn hide_values(before: &mut Value, after: &mut Value) {
    fn hide(value: &mut Value, old: Option<&Value>) {
        match value {
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, it)| hide(it, old.and_then(|old| old.get(key))))
            }
            _ => *value = mask(old, value),
        }
    }
    let old = before.clone();
    for (secret, old) in [(before, None), (after, Some(&old))] {
        let fields = secret.as_object_mut().into_iter().flatten();
        for (key, value) in
            fields.filter(|(key, _)| !["metadata", "type", "immutable"].contains(&key.as_str()))
        {
            hide(value, old.and_then(|old| old.get(key)));
        }
    }
}

impl Change {
    /// `None` if nothing would change.
    fn of_write(write: Rehearsed) -> Option<Self> {
        let (target, Rehearsed { before, after, unchecked }) = (name_of(&write), write);
        let is_secret = [&before, &after].iter().any(|it| it["kind"] == "Secret" && it["apiVersion"] == "v1");
        let (mut before, mut after) = (essence(before), essence(after));
        let action = match (&before, &after) {
            _ if before == after => return None,
            (Value::Null, _) => "create",
            (_, Value::Null) => "delete",
            _ => "change",
        };
        if is_secret {
            hide_values(&mut before, &mut after);
        }
        let note = unchecked.then(|| "not checked by the API server".to_owned());
        Some(Self { system: "kubernetes", action, target, before, after, note })
    }

    pub fn of_plugin(name: &str, before: &PluginSpec, after: &PluginSpec) -> Option<Self> {
        let [before, after] =
            [before, after].map(|spec| json!({"kind": "Plugin", "metadata": {"name": name}, "spec": spec}));
        Self::of_write(Rehearsed { before, after, unchecked: false })
    }

    /// `earlier` is the same call in a run of the object as it is.
    fn of_intent(intent: &Intent, earlier: Option<&Intent>) -> Option<Self> {
        let [before, after] = intent.bodies(earlier);
        let note = |words: &str| Some(words.to_owned());
        let (action, note) = match &intent.deed {
            Deed::Converge | Deed::Compare if intent.settled && before == after => return None,
            Deed::Create => ("create", None),
            Deed::Converge if earlier.is_some() => ("change", None),
            Deed::Converge => ("change", note("what Azure has is not known, so the whole body is shown")),
            Deed::Compare => {
                ("compare", note("it is adopted and is not written; if it differs, the object stalls"))
            }
            Deed::Act(name) => ("call", note(name)),
            Deed::Send(method) => ("call", note(method)),
            Deed::Delete => ("delete", None),
            Deed::Release(why) => ("release", Some(format!("it stays in Azure: {why}"))),
            Deed::Undo => ("change", note("what the update replaced is put back")),
        };
        let system = if matches!(intent.deed, Deed::Send(_)) { "http" } else { "azure" };
        Some(Self { system, action, target: intent.target.clone(), before, after, note })
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        let (mark, sign) = match self.action {
            "create" => (Mark::Added, '+'),
            "delete" => (Mark::Removed, '-'),
            _ => (Mark::Context, '~'),
        };
        let note = self.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        let title = Line { mark, text: format!("{sign} {} {}{note}", self.action, self.target) };
        let details = diff::lines(&self.before, &self.after).into_iter().map(|line| line.indented(4));
        [title.indented(2)].into_iter().chain(details)
    }
}

impl Step {
    pub fn applied(object: String, writes: Vec<Rehearsed>, refusal: Option<&anyhow::Error>) -> Self {
        Self {
            object,
            state: if refusal.is_some() { "refused" } else { "applied" },
            message: refusal.map(ToString::to_string).unwrap_or_default(),
            changes: writes.into_iter().filter_map(Change::of_write).collect(),
            ..Self::default()
        }
    }

    pub fn paused(object: String, plugin: &str) -> Self {
        Self { object, plugin: Some(plugin.to_owned()), state: "paused", ..Self::default() }
    }

    /// `baseline` is a run of the object as it is, with the same guesses at Azure's answers.
    pub fn ran(object: String, plugin: &str, visit: Visit, baseline: Option<Visit>) -> Self {
        let is_ready = visit.is_ready();
        let (old_writes, old_intents) = baseline.map(|it| (it.writes, it.intents)).unwrap_or_default();
        let of_intent = |intent: &Intent| {
            let is_same = |old: &&Intent| old.settled && old.target.eq_ignore_ascii_case(&intent.target);
            Change::of_intent(intent, old_intents.iter().find(is_same).filter(|_| intent.settled))
        };
        // What both runs would change comes from the guesses.
        let of_write = |mut write: Rehearsed| {
            let old = old_writes.iter().find(|old| name_of(old) == name_of(&write) && !old.before.is_null());
            if let Some(old) = old.filter(|old| !old.after.is_null() || write.after.is_null()) {
                write.before = old.after.clone();
            }
            Change::of_write(write)
        };
        let in_azure = visit.intents.iter().filter_map(of_intent);
        let changes = in_azure.chain(visit.writes.into_iter().filter_map(of_write)).collect();

        let (state, reason, mut message) = match visit.result {
            _ if !visit.gaps.is_empty() => ("incomplete", String::new(), visit.gaps[0].clone()),
            Ok(outcome) => (state_word(outcome.state), outcome.reason, outcome.message),
            Err(error) => (state_word(error.kind.state()), error.reason, error.message),
        };
        if visit.guessed && !is_ready && visit.gaps.is_empty() {
            message += " (after a guess at Azure's answers)";
        }
        let uses_azure = visit.guessed || !visit.intents.is_empty();
        Self { object, plugin: Some(plugin.to_owned()), state, reason, message, changes, uses_azure }
    }

    pub fn is_refused(&self) -> bool {
        self.state == "refused"
    }

    fn lines(&self) -> Vec<Line> {
        let is_fine = ["applied", "ready"].contains(&self.state);
        if is_fine && self.changes.is_empty() {
            return Vec::new();
        }
        let by = self.plugin.as_ref().map(|plugin| format!(", run by {plugin}")).unwrap_or_default();
        let mut lines = vec![Line::heading(format!("{}{by}: {}", self.object, self.state))];
        let why = [&*self.reason, &*self.message].into_iter().filter(|part| !is_fine && !part.is_empty());
        let why = why.collect::<Vec<_>>().join(": ");
        lines.extend((!why.is_empty()).then(|| Line::plain(why).indented(2)));
        lines.extend(self.changes.iter().flat_map(Change::lines));
        lines.push(Line::plain(""));
        lines
    }
}

fn state_word(state: State) -> &'static str {
    match state {
        State::Ready => "ready",
        State::Waiting => "waiting",
        State::Failed => "failed",
        State::Stalled => "stalled",
    }
}

impl Report {
    pub fn new(steps: Vec<Step>, mut notes: Vec<String>) -> Self {
        let complete = notes.is_empty() && steps.iter().all(|step| step.state != "incomplete");
        notes.extend(steps.iter().any(|step| step.uses_azure).then(|| FROM_CLAIMS.to_owned()));
        Self { format: 1, complete, steps, notes }
    }

    pub fn print(&self, format: Format) -> Result<()> {
        if format == Format::Json {
            return output::print_json(&json!(self));
        }
        let changes: Vec<_> = self.steps.iter().flat_map(|step| &step.changes).collect();
        let [create, change, delete, call] = ["create", "change", "delete", "call"]
            .map(|action| changes.iter().filter(|it| it.action == action).count());
        let calls = if call > 0 { format!(", {call} to call") } else { String::new() };
        let runs = self.steps.iter().filter(|step| step.plugin.is_some()).count();
        let gaps = if self.complete { "" } else { " The plan is incomplete." };
        let summary = format!(
            "{create} to create, {change} to change, {delete} to delete{calls}. Runs: {runs}. Nothing was written.{gaps}"
        );
        let lines = self.steps.iter().flat_map(Step::lines).chain(self.notes.iter().map(Line::plain));
        diff::print(&lines.chain([Line::heading(summary)]).collect::<Vec<_>>())
    }
}
