//! The write to a resource that exists.

use std::collections::{BTreeMap, HashSet};

use pintle_api::Error;
use pintle_api::azure::{Origin, Record};
use serde_json::Value;

use crate::body::{self, Spot, at};
use crate::desired::hash_as_shown;
use crate::ensure::{Case, Mode, Step, UpdateMethod};
use crate::merge::{self, Yielded};
use crate::withheld;

impl Case<'_> {
    pub fn write(&self, origin: Origin, shown: &Value) -> Step {
        // A write of empty values that was cut short is repeated as it was.
        let clears = self.record.is_some_and(|record| record.cleared && record.operation.is_some());
        let step = self.writing(origin).and_then(|record| {
            let mut record = Record { confirmed: true, ..record };
            Ok(match self.desired.mode {
                Mode::Whole => Step::Write(record, self.whole(shown, clears)?),
                Mode::Patch => match self.update(&mut record.earlier, shown, clears)? {
                    Some(body) => Step::Write(record, body),
                    None => Step::Rest(Some(self.at_rest(origin, shown))),
                },
            })
        });
        step.unwrap_or_else(|error| Step::Hold(None, error))
    }

    /// `clears` sends an empty object where it would otherwise be left out.
    fn whole(&self, shown: &Value, clears: bool) -> Result<Value, Error> {
        let lists = self.lists();
        let mut body = lists.writable(shown);
        let wanted = lists.carry(&body, &mut |yielded| self.sends(&yielded));
        self.dropped().for_each(|pointer| lists.drop_field(&mut body, pointer, clears));
        lists.overlay(&mut body, &wanted);
        withheld::check(self.id, &body, &self.desired.body).map(|()| body)
    }

    /// None if there is nothing to send.
    fn update(
        &self,
        earlier: &mut BTreeMap<String, String>,
        shown: &Value,
        clears: bool,
    ) -> Result<Option<Value>, Error> {
        let (lists, options) = (self.lists(), &self.desired.options);
        let fields = self.desired.fields(self.id, shown);
        lists.yield_to_rivals(&fields, shown, self.key)?;
        let mut body = lists.writable(shown);
        if options.restore {
            let pointers = fields.into_iter().map(|field| field.pointer).chain(self.yielded().into_keys());
            lists.remember(earlier, pointers, shown, self.key)?;
        }
        let wanted = lists.carry(&body, &mut |yielded| self.sends(&yielded));
        let (restored, set) = (lists.put_back(&mut body, earlier, clears), body::leaves(&wanted));
        if restored.is_empty() && set.is_empty() {
            return Ok(None);
        }
        lists.overlay(&mut body, &wanted);
        let is_put = options.method == Some(UpdateMethod::Put);
        if options.read_action.is_none() {
            withheld::check_hidden(self.id, shown, &wanted, is_put)?;
        }
        if !is_put {
            body = merge::patch(&body, restored.into_iter().chain(set.iter().map(|(pointer, _)| &**pointer)));
        }
        withheld::check(self.id, &body, &self.desired.body).map(|()| Some(body))
    }

    /// The fields that were ours, and that the spec has neither kept nor left to Azure.
    pub fn dropped(&self) -> impl Iterator<Item = &String> {
        let kept: HashSet<_> =
            self.desired.fields(self.id, &Value::Null).into_iter().map(|field| field.pointer).collect();
        let is_dropped = move |pointer: &&String| {
            let is_azures = |holder: &str| self.desired.is_azures(&Spot::of(holder).path);
            !kept.contains(*pointer)
                && at(&self.desired.body, pointer.trim_end_matches("/*")).is_none()
                && !body::holders(pointer).chain([&***pointer]).any(is_azures)
        };
        self.record.into_iter().flat_map(|record| record.seen.keys()).filter(is_dropped)
    }

    /// The hash of each value of the spec that is Azure's to change.
    pub fn yielded(&self) -> BTreeMap<String, String> {
        let mut hashes = BTreeMap::new();
        self.lists().carry(&Value::Null, &mut |yielded| {
            hashes.insert(yielded.spot.pointer.clone(), self.key.hash(yielded.wanted));
            true
        });
        hashes
    }

    /// Whether the spec's value goes out, and not Azure's.
    fn sends(&self, yielded: &Yielded<'_>) -> bool {
        let (desired, pointer) = (self.desired, &yielded.spot.pointer);
        let is_create_only = desired.is_create_only(&yielded.spot.path);
        let Some(record) = self.record else { return yielded.is_new || self.is_first_write() };
        let was_watched =
            || record.seen.keys().any(|seen| body::holders(seen).any(|holder| holder == pointer));
        match (record.yielded.get(pointer), record.seen.get(pointer)) {
            _ if yielded.is_new || record.unfinished => true,
            (None, _) if is_create_only => yielded.live.is_none(),
            _ if is_create_only || record.key_id != self.key.id() => false,
            (Some(hash), _) => *hash != self.key.hash(yielded.wanted),
            (None, Some(hash)) => *hash != hash_as_shown(yielded.wanted, self.key),
            (None, None) => !was_watched(),
        }
    }
}
