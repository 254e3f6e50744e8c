//! Two objects that set one field. The resource's own object wins, and of two updates the one that was first.

use std::collections::BTreeMap;

use pintle_api::Error;
use serde_json::Value;

use crate::desired::Field;
use crate::lists::Lists;
use crate::notice::name_some;
use crate::{HashKey, body};

/// Another object that sets fields of the resource.
#[derive(Clone)]
pub struct Rival {
    pub name: String,
    /// It claims the resource, and does not only update it.
    pub owns: bool,
    pub seen: BTreeMap<String, String>,
}

impl Lists<'_> {
    /// Fails if writing would change a field that another object would then change back.
    pub fn yield_to_rivals(&self, fields: &[Field], shown: &Value, key: &HashKey) -> Result<(), Error> {
        for rival in &self.desired.rivals {
            let contested =
                fields.iter().filter(|field| field.differs() && self.contests(rival, field, shown, key));
            let contested: Vec<_> = contested.map(|field| &field.pointer).collect();
            if !contested.is_empty() {
                let message = format!(
                    "{} keeps {} of {} at another value, so the update is not sent; remove that from one of the \
                     two, or have the other ignore it",
                    rival.name,
                    name_some(contested),
                    self.id
                );
                return Err(Error::invalid("FieldConflict", message));
            }
        }
        Ok(())
    }

    fn contests(&self, rival: &Rival, field: &Field, shown: &Value, key: &HashKey) -> bool {
        let own = field.pointer.trim_end_matches("/*").to_lowercase();
        let is_below =
            |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        let adds_to = |list: &str| {
            let added = body::first_missing_item(&field.pointer, &self.desired.body, shown);
            let mut items = body::at(shown, list).and_then(Value::as_array).into_iter().flatten();
            added
                .and_then(|item| item.rsplit_once('/'))
                .is_some_and(|(holder, _)| holder.eq_ignore_ascii_case(list))
                && !items.any(|item| self.child(item).is_some())
        };
        let is_plain = field.wanted.as_ref().is_some_and(|wanted| !wanted.is_array());
        rival.seen.iter().filter(|(_, hash)| !hash.is_empty()).any(|(pointer, hash)| {
            let theirs = pointer.to_lowercase();
            match pointer.strip_suffix("/*") {
                Some(list) => adds_to(list),
                // Two updates that agree must not both wait for the other to correct drift.
                None if theirs == own => rival.owns || !is_plain || *hash == field.hash(key),
                None => is_below(&own, &theirs) || is_below(&theirs, &own),
            }
        })
    }
}
