//! What to do next so that a resource looks as desired.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pintle_api::azure::{ArmId, Operation, Origin, Progress, Record, Verb};
use pintle_api::{Error, ErrorKind};
use serde_json::Value;

use crate::answer::{LOOK_AGAIN, Resource};
pub use crate::desired::Desired;
use crate::lists::Lists;
use crate::notice::{Notice, name_some};
use crate::operation::{State, begin, pending};
pub use crate::options::{Mode, Options, UpdateMethod};
use crate::policy::{IF_EXISTS, Level};
pub use crate::rivals::Rival;
use crate::{HashKey, body, brake, origin};

/// A state that lasts this long may be final, and no longer holds up an edit.
const LONG_STATE: SignedDuration = SignedDuration::from_mins(10);
/// Of the pointers and hashes in a claim, which etcd limits to 1.5 MiB.
const MAX_SEEN_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The resource is as desired, once the record (if any) is saved.
    Rest(Option<Record>),
    /// Save the record, then send the body.
    Write(Record, Value),
    /// Save the record (if any), and fail.
    Hold(Option<Record>, Error),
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
    step_with_notices(id, desired, record, observed, key, now).0
}

/// The same, and what to tell once the step is taken.
pub(crate) fn step_with_notices(
    id: &ArmId,
    desired: &Desired,
    record: Option<&Record>,
    observed: Option<&Resource>,
    key: &HashKey,
    now: Timestamp,
) -> (Step, Vec<Notice>) {
    let (sent, mut notices) = (desired.hash(key), Vec::new());
    let case = Case { id, desired, record, key, now, sent: &sent };
    let step = match observed {
        Some(resource) => case.present(&resource.body, &mut notices),
        None => case.absent(&mut notices),
    };
    (step, notices)
}

#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub id: &'a ArmId,
    pub desired: &'a Desired,
    pub record: Option<&'a Record>,
    pub key: &'a HashKey,
    pub now: Timestamp,
    pub sent: &'a str,
}

impl Case<'_> {
    pub fn lists(&self) -> Lists<'_> {
        Lists { id: self.id, desired: self.desired }
    }

    /// The first write to a resource that exists stands for its creation, unless the resource is adopted.
    pub fn is_first_write(&self) -> bool {
        self.record.is_none() && (self.desired.inherited || self.desired.mode == Mode::Patch)
    }

    pub fn operation(&self) -> Option<&Operation> {
        self.record?.operation.as_ref()
    }

    fn accepted_write(&self) -> Option<&Operation> {
        self.operation().filter(|ours| ours.verb == Verb::Write && ours.progress == Progress::Accepted)
    }

    fn absent(&self, notices: &mut Vec<Notice>) -> Step {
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
                let record = self.record.cloned().unwrap_or_default();
                let so_far = record.repairs.as_ref().filter(|_| record.sent == self.sent);
                match brake::allow_repeat(id, so_far, self.now) {
                    Ok(repairs) => Step::Hold(
                        Some(Record { operation: Some(doubted), repairs: Some(repairs), ..record }),
                        wait,
                    ),
                    Err(stall) => Step::Hold(None, stall),
                }
            }
            _ => {
                if self.record.is_some_and(|record| record.confirmed && !record.unfinished) {
                    notices.push(Notice::warning(
                        "Recreated",
                        format!("{id} was deleted by someone else, and is made anew"),
                    ));
                }
                self.create().unwrap_or_else(|error| Step::Hold(None, error))
            }
        }
    }

    fn create(&self) -> Result<Step, Error> {
        let desired = self.desired;
        let Record { secrets, repairs, .. } = self.record.cloned().unwrap_or_default();
        let blank = Record { secrets, repairs, unfinished: true, ..Record::default() };
        let mut record = Case { record: Some(&blank), ..*self }.writing(Origin::Created)?;
        let is_respelled = |pointer: &str| desired.options.shown_at.contains_key(pointer);
        record.seen.extend(origin::marks(&desired.visible(), is_respelled, self.key));
        Ok(Step::Write(record, desired.body.clone()))
    }

    fn present(&self, shown: &Value, notices: &mut Vec<Notice>) -> Step {
        let desired = self.desired;
        let found = if desired.inherited { Origin::Created } else { Origin::Adopted };
        let origin = self.record.map_or(found, |record| record.origin);
        let level = desired.policy.level(if desired.mode == Mode::Patch { Origin::Created } else { origin });
        let writes = level > Some(Level::Skip);
        match desired.options.state_of(shown) {
            State::Succeeded => {}
            State::Running(_) if writes && self.has_waited_to_edit() => return self.write(origin, shown),
            State::Running(state) => return self.wait_for(state),
            State::Failed(state) if !writes || self.accepted_write().is_some() => {
                return self.failed(state, shown);
            }
            State::Failed(_) if desired.mode == Mode::Whole => return self.write(origin, shown),
            State::Failed(_) => {}
        }
        let Some(level) = level else { return self.adopt(shown) };
        match self.record {
            _ if level == Level::Skip => Step::Rest(None),
            None => {
                // Adoption overlooks write-only fields, and so must not stand in for a write of them.
                let may_assume = !self.is_first_write() || desired.visible() == desired.body;
                match may_assume && desired.differences(self.id, shown).is_empty() {
                    true => Step::Rest(Some(self.at_rest(origin, shown))),
                    false => self.write(origin, shown),
                }
            }
            Some(record) if record.sent != self.sent => self.write(origin, shown),
            Some(record) if self.accepted_write().is_some() => self.settle(record, shown, notices),
            Some(record) if record.operation.is_none() => self.watch(record, shown, notices),
            Some(_) => self.write(origin, shown),
        }
    }

    fn waiting_since(&self) -> Option<Timestamp> {
        self.operation().map(|operation| operation.started).or(self.record?.waiting_since)
    }

    fn has_waited_to_edit(&self) -> bool {
        self.record.is_some_and(|record| record.sent != self.sent)
            && self.waiting_since().is_some_and(|since| self.now.duration_since(since) > LONG_STATE)
    }

    fn wait_for(&self, state: &str) -> Step {
        let since = self.waiting_since();
        let age = since.map_or(SignedDuration::ZERO, |since| self.now.duration_since(since));
        let soonest = if self.operation().is_some() { Duration::from_secs(1) } else { LOOK_AGAIN };
        let wait = (age / 4).unsigned_abs().clamp(soonest, LONG_STATE.unsigned_abs());
        let advice = if age > LONG_STATE { "; if that state is final, add it to readyStates" } else { "" };
        let message = format!("the provisioningState of {} is {state}{advice}", self.id);
        let record = self.record.filter(|_| since.is_none());
        let record = record.map(|record| Record { waiting_since: Some(self.now), ..record.clone() });
        Step::Hold(record, Error::new(ErrorKind::Pending, "Provisioning", message).retry_after(wait))
    }

    fn failed(&self, state: &str, shown: &Value) -> Step {
        let message =
            format!("the provisioningState of {} is {state}; see its activity log in Azure", self.id);
        let error = Error::new(ErrorKind::Other, "ProvisioningFailed", message).retry_after(LOOK_AGAIN * 3);
        let ours = self.record.filter(|_| self.accepted_write().is_some());
        Step::Hold(ours.map(|record| after_failure_showing(record, shown)), error)
    }

    /// A resource that was there before is never written, so it has to match.
    fn adopt(&self, shown: &Value) -> Step {
        let mut paths = self.desired.differences(self.id, shown);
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
            name_some(paths)
        );
        Step::Hold(None, Error::invalid("ExistingResourceDiffers", message))
    }

    /// Until a write is seen through, the fields of both it and the last one are ours.
    pub fn writing(&self, origin: Origin) -> Result<Record, Error> {
        let mut record = self.with_sent(origin);
        for field in self.desired.fields(self.id, &Value::Null) {
            record.seen.entry(field.pointer).or_default();
        }
        if record.seen.keys().map(|pointer| pointer.len() + 24).sum::<usize>() > MAX_SEEN_BYTES {
            let message = format!(
                "the body of {} has more fields than a claim can follow; move some to child resources",
                self.id
            );
            return Err(Error::invalid("TooLarge", message));
        }
        if self.record.is_none_or(|old| old.key_id != record.key_id) {
            record.yielded = self.yielded();
        }
        if self.record.is_some_and(|old| !old.sent.is_empty() && old.sent != self.sent) {
            (record.repairs, record.cleared) = (None, false);
        }
        record.unfinished |= self.is_first_write();
        Ok(Record { operation: Some(begin(Verb::Write, self.now)), ..record })
    }

    pub fn at_rest(&self, origin: Origin, shown: &Value) -> Record {
        let mut record = self.with_sent(origin);
        let fields = self.desired.fields(self.id, shown);
        record.seen = fields.iter().map(|field| (field.pointer.clone(), field.hash(self.key))).collect();
        record.earlier.retain(|pointer, _| {
            self.desired.options.restore && body::at(&self.desired.body, pointer).is_some()
        });
        record.birth = origin::birth(&record.birth, shown);
        Record {
            confirmed: true,
            yielded: self.yielded(),
            unfinished: false,
            cleared: false,
            operation: None,
            ..record
        }
    }

    fn with_sent(&self, origin: Origin) -> Record {
        let old = self.record.cloned().unwrap_or_default();
        let secrets =
            self.key.remember(self.desired.secrets.iter().map(|(_, secret)| &**secret), &old.secrets);
        let (key_id, sent) = (self.key.id().to_owned(), self.sent.to_owned());
        Record { origin, key_id, sent, secrets, waiting_since: None, ..old }
    }
}

/// A record that asks for another write, even if the resource looks right.
pub(crate) fn after_failure(record: &Record) -> Record {
    Record { sent: String::new(), operation: None, ..record.clone() }
}

/// The same for a failed write that left the resource as `shown`.
pub(crate) fn after_failure_showing(record: &Record, shown: &Value) -> Record {
    Record {
        confirmed: true,
        birth: origin::birth_after_write(&record.birth, shown),
        ..after_failure(record)
    }
}
