//! Taking what Azure shows after a write as the baseline, and finding what has left it since.

use pintle_api::azure::{Record, Repairs};
use serde_json::Value;

use crate::desired::{Field, hash_as_shown};
use crate::ensure::{Case, Mode, Step};
use crate::notice::{Notice, name_some};
use crate::{body, brake, origin};

impl Case<'_> {
    /// The spec is as it was when the resource came to rest.
    pub fn watch(&self, record: &Record, shown: &Value, notices: &mut Vec<Notice>) -> Step {
        let has_drifted =
            |field: &Field| match record.seen.get(&field.pointer).filter(|hash| !hash.is_empty()) {
                Some(hash) => field.wanted.is_some() && *hash != field.hash(self.key),
                None => field.is_contradicted(),
            };
        let drifted = pointers(self.desired.fields(self.id, shown).iter().filter(|field| has_drifted(field)));
        if drifted.is_empty() {
            let mut next = self.at_rest(record.origin, shown);
            next.repairs.take_if(|repairs| brake::has_held(repairs, self.now));
            return Step::Rest(Some(next).filter(|next| next != record));
        }
        match (
            self.write(record.origin, shown),
            brake::allow(self.id, record.repairs.as_ref(), &drifted, self.now),
        ) {
            (Step::Write(..), Err(stall)) => Step::Hold(None, stall),
            (Step::Write(next, body), Ok(repairs)) => {
                let message = format!("{} had changed at {}, which is set back", self.id, name_some(drifted));
                notices.push(Notice::warning("DriftCorrected", message));
                Step::Write(Record { repairs: Some(repairs), ..next }, body)
            }
            (other, _) => other,
        }
    }

    /// What Azure shows after our write is the baseline of drift. But someone may have changed it since, so a
    /// value that is not as desired counts as Azure's own only once it has outlasted a second write.
    pub fn settle(&self, record: &Record, shown: &Value, notices: &mut Vec<Notice>) -> Step {
        let (id, origin) = (self.id, record.origin);
        let repairs = record.repairs.clone().map(|repairs| Repairs { last: self.now, ..repairs });
        let birth = origin::birth_after_write(&record.birth, shown);
        let record = &Record { unfinished: false, yielded: self.yielded(), repairs, birth, ..record.clone() };
        let case = Case { record: Some(record), ..*self };
        let mut contradicted = self.desired.fields(id, shown);
        contradicted.retain(Field::is_contradicted);
        let kept = case.kept(record, shown);
        let again = if !contradicted.is_empty() && !self.operation().is_some_and(|write| write.sets_baseline)
        {
            Some(case.write(origin, shown))
        } else {
            (!kept.is_empty()).then(|| case.clear(record, shown)).flatten()
        };
        if let Some(mut again) = again {
            if let Step::Write(Record { operation: Some(write), .. }, _) = &mut again {
                write.sets_baseline = true;
            }
            return again;
        }
        let mut next = case.at_rest(origin, shown);
        // Azure once showed these exactly as wanted, so what it shows now is no respelling.
        let was_exact = |field: &&Field| {
            record.seen.get(&field.pointer).cloned()
                == field.wanted.as_ref().map(|it| hash_as_shown(it, self.key))
        };
        let stuck = pointers(contradicted.iter().filter(was_exact));
        if let (Some(repairs), false) = (record.repairs.as_ref().map(brake::engage), stuck.is_empty()) {
            next.seen.extend(stuck.iter().map(|pointer| (pointer.clone(), record.seen[pointer].clone())));
            let stall = brake::stall(id, &repairs, &stuck);
            return Step::Hold(Some(Record { repairs: Some(repairs), ..next }), stall);
        }
        if !contradicted.is_empty() {
            let paths = name_some(pointers(contradicted.iter()));
            notices.push(Notice::normal(
                "ValueOverridden",
                format!("Azure shows values of its own at {paths} of {id}"),
            ));
        }
        if !kept.is_empty() {
            let paths = name_some(kept);
            let message = format!(
                "the spec no longer sets {paths}, but {id} keeps the value; unless that is its default, set another"
            );
            notices.push(Notice::normal("ValueKept", message));
        }
        Step::Rest(Some(next))
    }

    /// The fields that left the spec and still show what they showed.
    fn kept(&self, record: &Record, shown: &Value) -> Vec<String> {
        let is_kept = |pointer: &&String| match body::at(shown, pointer) {
            Some(Value::Array(items)) => !items.is_empty(),
            value => value.is_some_and(|value| record.seen[*pointer] == hash_as_shown(value, self.key)),
        };
        if self.desired.mode == Mode::Whole {
            return self.dropped().filter(is_kept).cloned().collect();
        }
        let mut due = self.lists().due(&record.earlier);
        due.retain(|(pointer, earlier)| earlier.is_none() && body::at(shown, pointer).is_some());
        due.into_iter().map(|(pointer, _)| pointer.to_owned()).collect()
    }

    /// For a provider that keeps what is left out: the same write with empty values, if that is another.
    fn clear(&self, record: &Record, shown: &Value) -> Option<Step> {
        let clearing = Case { record: Some(&Record { cleared: true, ..record.clone() }), ..*self };
        match (self.write(record.origin, shown), clearing.write(record.origin, shown)) {
            (Step::Write(_, plain), Step::Write(next, body)) if plain != body => {
                Some(Step::Write(next, body))
            }
            _ => None,
        }
    }
}

fn pointers<'a>(fields: impl Iterator<Item = &'a Field>) -> Vec<String> {
    fields.map(|field| field.pointer.clone()).collect()
}
