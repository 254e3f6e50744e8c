//! What to do next so that a resource looks as desired.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use pintle_api::azure::{ArmId, Operation, Origin, Progress, Record, Verb};
use pintle_api::{Error, ErrorKind};
use serde_json::Value;

use crate::answer::{LOOK_AGAIN, Resource};
use crate::operation::{State, begin, pending};
pub use crate::options::{Mode, Options, UpdateMethod};
use crate::policy::{IF_EXISTS, Level};
use crate::{HashKey, Policy, body, origin};

#[derive(Default)]
pub struct Desired {
    /// With secrets filled in, and no nulls.
    pub body: Value,
    /// The path and the value of each secret in `body`.
    pub secrets: Vec<(Vec<String>, String)>,
    pub options: Options,
    pub policy: Policy,
    pub mode: Mode,
    /// The resource is born with a parent that Pintle created, and so counts as created too.
    pub inherited: bool,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The resource is as desired, once the record (if any) is saved.
    Rest(Option<Record>),
    /// Save the record, then send the body.
    Write(Record, Value),
    /// Save the record (if any), and fail.
    Hold(Option<Record>, Error),
}

impl Desired {
    /// The fields that Azure will show.
    fn visible(&self) -> Value {
        body::without(&self.body, |path| {
            self.options.write_only.iter().any(|place| place.matches(path))
                || self.secrets.iter().any(|(secret, _)| secret == path)
        })
    }

    /// The fields in which a resource that Pintle has not written is not as desired.
    pub(crate) fn differences(&self, shown: &Value) -> Vec<String> {
        let visible = self.visible();
        let differs = |(pointer, wanted): &(String, &Value)| {
            let mut places = std::iter::once(pointer).chain(self.options.shown_at.get(pointer));
            !places.any(|place| body::satisfies(body::at(shown, place), wanted, pointer))
        };
        body::leaves(&visible).into_iter().filter(differs).map(|(pointer, _)| pointer).collect()
    }
}

/// The next step. Any operation in `record` has been polled to its end, or has nothing to poll.
pub fn step(
    id: &ArmId,
    desired: &Desired,
    record: Option<&Record>,
    observed: Option<&Resource>,
    key: &HashKey,
    now: Timestamp,
) -> Step {
    let case = Case { id, desired, record, key, now, sent: key.hash(&desired.body) };
    match observed {
        Some(resource) => case.present(&resource.body),
        None => case.absent(),
    }
}

struct Case<'a> {
    id: &'a ArmId,
    desired: &'a Desired,
    record: Option<&'a Record>,
    key: &'a HashKey,
    now: Timestamp,
    sent: String,
}

impl Case<'_> {
    fn operation(&self) -> Option<&Operation> {
        self.record?.operation.as_ref()
    }

    fn accepted_write(&self) -> Option<&Operation> {
        self.operation().filter(|ours| ours.verb == Verb::Write && ours.progress == Progress::Accepted)
    }

    fn absent(&self) -> Step {
        let (id, desired) = (self.id, self.desired);
        let origin = self.record.map_or(Origin::Created, |record| record.origin);
        let missing = |why: &str| {
            let error =
                Error::new(ErrorKind::NotFound, "AzureResourceNotFound", format!("{id} does not exist{why}"));
            Step::Hold(None, error.retry_after(LOOK_AGAIN))
        };
        match (desired.mode, desired.policy.level(origin), self.accepted_write()) {
            (Mode::Patch, ..) => missing(", so it cannot be updated"),
            (_, Some(Level::Skip), _) => missing(", and the reconcile-policy is skip"),
            (_, None, _) => {
                missing(&format!(" any more. It was adopted; to create it anew, set {IF_EXISTS}: manage"))
            }
            // A GET may lag behind a write. If the next one finds nothing either, the write is repeated.
            (_, _, Some(accepted)) => {
                let doubted = Operation { progress: Progress::Unknown, ..accepted.clone() };
                let wait = pending(&doubted, id, Some(Duration::from_secs(5)));
                Step::Hold(
                    self.record.map(|record| Record { operation: Some(doubted), ..record.clone() }),
                    wait,
                )
            }
            _ => {
                let is_respelled = |pointer: &str| desired.options.shown_at.contains_key(pointer);
                let seen = origin::marks(&desired.visible(), is_respelled, self.key);
                Step::Write(
                    Record { confirmed: false, seen, ..self.writing(Origin::Created) },
                    desired.body.clone(),
                )
            }
        }
    }

    fn present(&self, shown: &Value) -> Step {
        let desired = self.desired;
        let found = if desired.inherited { Origin::Created } else { Origin::Adopted };
        let origin = self.record.map_or(found, |record| record.origin);
        let level = desired.policy.level(if desired.mode == Mode::Patch { Origin::Created } else { origin });
        let writes = level > Some(Level::Skip);
        match State::of(shown) {
            State::Succeeded => {}
            State::Running(state) | State::Failed(state)
                if desired.options.ready_states.iter().any(|ready| ready.eq_ignore_ascii_case(state)) => {}
            State::Running(state) => return self.wait_for(state),
            State::Failed(state) if !writes || self.accepted_write().is_some() => return self.failed(state),
            State::Failed(_) if desired.mode == Mode::Whole => return self.write(origin, shown),
            State::Failed(_) => {}
        }
        let Some(level) = level else { return self.adopt(shown) };
        match self.record {
            _ if level == Level::Skip => Step::Rest(None),
            None => {
                // Adoption overlooks write-only fields, and so must not stand in for a write of them.
                let may_assume =
                    desired.mode == Mode::Whole && !desired.inherited || desired.visible() == desired.body;
                match may_assume && desired.differences(shown).is_empty() {
                    true if desired.mode == Mode::Patch => Step::Rest(None),
                    true => Step::Rest(Some(self.at_rest(origin, shown))),
                    false => self.write(origin, shown),
                }
            }
            Some(record) if record.sent != self.sent => self.write(origin, shown),
            Some(_) if self.accepted_write().is_some() => self.settle(origin, shown),
            Some(record) if record.operation.is_none() && record.seen == self.seen(shown) => Step::Rest(None),
            Some(_) => self.write(origin, shown),
        }
    }

    /// What Azure shows after our write is the baseline of drift. But someone may have changed it since, so a
    /// value that is not as desired counts as Azure's own only once it has outlasted a second write.
    fn settle(&self, origin: Origin, shown: &Value) -> Step {
        let is_suspect =
            |pointer: &String| pointer.starts_with("/tags/") || body::at(shown, pointer).is_some();
        if self.operation().is_some_and(|write| write.sets_baseline)
            || !self.desired.differences(shown).iter().any(is_suspect)
        {
            return Step::Rest(Some(self.at_rest(origin, shown)));
        }
        let mut again = self.write(origin, shown);
        if let Step::Write(Record { operation: Some(write), .. }, _) = &mut again {
            write.sets_baseline = true;
        }
        again
    }

    fn wait_for(&self, state: &str) -> Step {
        let wait = self.operation().map_or(LOOK_AGAIN, |operation| crate::patience(operation.started));
        let message = format!("the provisioningState of {} is {state}", self.id);
        Step::Hold(None, Error::new(ErrorKind::Pending, "Provisioning", message).retry_after(wait))
    }

    fn failed(&self, state: &str) -> Step {
        let message =
            format!("the provisioningState of {} is {state}; see its activity log in Azure", self.id);
        let error = Error::new(ErrorKind::Other, "ProvisioningFailed", message).retry_after(LOOK_AGAIN * 3);
        let ours = self.record.filter(|_| self.accepted_write().is_some());
        Step::Hold(ours.map(|record| Record { confirmed: true, ..after_failure(record) }), error)
    }

    /// A resource that was there before is never written, so it has to match.
    fn adopt(&self, shown: &Value) -> Step {
        let mut paths = self.desired.differences(shown);
        if let Some(record) = self.record.filter(|record| record.key_id == self.key.id()) {
            let is_new =
                |secret: &str| self.key.prints(secret).iter().any(|print| !record.secrets.contains(print));
            let changed = self.desired.secrets.iter().filter(|(_, secret)| is_new(secret));
            paths.extend(changed.map(|(path, _)| format!("/{}", path.join("/"))));
        }
        if paths.is_empty() {
            return Step::Rest(Some(self.at_rest(Origin::Adopted, shown)));
        }
        let message = format!(
            "{} was not created by Pintle and differs from the spec at {}, so it is left alone; make the spec \
             match, or set {IF_EXISTS}: manage to let this object change and delete it",
            self.id,
            paths.join(", ")
        );
        Step::Hold(None, Error::invalid("ExistingResourceDiffers", message))
    }

    fn write(&self, origin: Origin, shown: &Value) -> Step {
        let desired = self.desired;
        let record = Record { confirmed: true, ..self.writing(origin) };
        if desired.mode == Mode::Patch {
            let mut patch = desired.body.clone();
            // A PATCH replaces all tags.
            if let Some(wanted) = desired.body.get("tags") {
                patch["tags"] = shown["tags"].clone();
                body::overlay_tags(&mut patch["tags"], wanted);
            }
            return Step::Write(record, patch);
        }
        let kept =
            body::without(shown, |path| desired.options.read_only.iter().any(|place| place.matches(path)));
        let dropped = record.seen.keys().filter(|pointer| body::at(&desired.body, pointer).is_none());
        let merged = body::merge(&kept, &desired.body, dropped);
        Step::Write(record, merged)
    }

    /// Until a write is seen through, the fields of both it and the last one are ours.
    fn writing(&self, origin: Origin) -> Record {
        let mut record = self.with_sent(origin);
        for (pointer, _) in body::leaves(&self.desired.visible()) {
            record.seen.entry(pointer).or_default();
        }
        Record { operation: Some(begin(Verb::Write, self.now)), ..record }
    }

    fn at_rest(&self, origin: Origin, shown: &Value) -> Record {
        Record { confirmed: true, seen: self.seen(shown), operation: None, ..self.with_sent(origin) }
    }

    fn with_sent(&self, origin: Origin) -> Record {
        let old = self.record.cloned().unwrap_or_default();
        let secrets =
            self.key.remember(self.desired.secrets.iter().map(|(_, secret)| &**secret), &old.secrets);
        Record { origin, key_id: self.key.id().to_owned(), sent: self.sent.clone(), secrets, ..old }
    }

    fn seen(&self, shown: &Value) -> BTreeMap<String, String> {
        let hash = |(pointer, sent): (String, &Value)| {
            let places = std::iter::once(&pointer).chain(self.desired.options.shown_at.get(&pointer));
            let hash =
                self.key.hash(&places.map(|place| body::project(body::at(shown, place), &[sent])).collect());
            (pointer, hash)
        };
        body::leaves(&self.desired.visible()).into_iter().map(hash).collect()
    }
}

/// A record that asks for another write, even if the resource looks right.
pub(crate) fn after_failure(record: &Record) -> Record {
    Record { sent: String::new(), operation: None, ..record.clone() }
}
