//! The body of a write to a resource that exists: what is wanted, laid over what others own.

use pintle_api::azure::ArmId;
use serde_json::{Map, Value};

use crate::body::{self, Spot, at, at_mut, field, remove, satisfies, spelling};
use crate::ensure::Mode;
use crate::lists::{self, Lists};
use crate::withheld;

/// What a GET shows and a PUT must not send back.
const READ_ONLY: [&str; 8] = [
    "/id",
    "/name",
    "/type",
    "/etag",
    "/systemData",
    "/identity/principalId",
    "/identity/tenantId",
    "/properties/provisioningState",
];

/// A value that is Azure's to change, as the spec and as Azure have it.
pub(crate) struct Yielded<'a> {
    pub spot: &'a Spot,
    pub wanted: &'a Value,
    pub live: Option<&'a Value>,
    /// It is in an item that this write adds.
    pub is_new: bool,
}

impl Lists<'_> {
    /// What of `shown` can be sent back.
    pub fn writable(&self, shown: &Value) -> Value {
        let read_only = &self.desired.options.read_only;
        let mut body = body::without(shown, |path| read_only.iter().any(|place| place.matches(path)));
        // Sent back, a mask would replace the real value. An update refuses instead, since it knows less.
        if self.desired.mode == Mode::Whole {
            body::walk(&mut body, &mut |path, value| {
                if withheld::is_mask(path, value) {
                    *value = Value::Null;
                }
                true
            });
            pintle_api::json::normalize(&mut body);
        }
        READ_ONLY.iter().for_each(|pointer| remove(&mut body, pointer));
        if let Some(Value::Object(assigned)) = at_mut(&mut body, "/identity/userAssignedIdentities") {
            assigned.values_mut().for_each(|details| *details = Map::new().into());
        }
        body
    }

    /// The spec, with Azure's own values in place of those for which `sends` is false.
    pub fn carry(&self, live: &Value, sends: &mut dyn FnMut(Yielded<'_>) -> bool) -> Value {
        self.carry_at(&Spot::default(), &self.desired.body, Some(live), false, sends)
            .unwrap_or_else(|| Map::new().into())
    }

    fn carry_at(
        &self,
        spot: &Spot,
        wanted: &Value,
        live: Option<&Value>,
        is_new: bool,
        sends: &mut dyn FnMut(Yielded<'_>) -> bool,
    ) -> Option<Value> {
        match wanted {
            _ if self.desired.is_azures(&spot.path) => {
                if sends(Yielded { spot, wanted, live, is_new }) { Some(wanted) } else { live }.cloned()
            }
            Value::Object(fields) if !fields.is_empty() => {
                let unset = live.and_then(Value::as_object).into_iter().flatten().filter(|(key, _)| {
                    spelling(fields, key).is_none() && self.desired.is_azures(&spot.field(key).path)
                });
                let mut carried = Map::new();
                for (key, member) in fields {
                    let live = live.and_then(|live| field(live, key));
                    carried.extend(
                        self.carry_at(&spot.field(key), member, live, is_new, sends)
                            .map(|it| (key.clone(), it)),
                    );
                }
                carried.extend(unset.map(|(key, value)| (key.clone(), value.clone())));
                (!carried.is_empty()).then(|| carried.into())
            }
            Value::Array(items) => {
                let live = live.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
                let (steps, partners) = match self.steps(spot, items) {
                    Some(steps) => (steps.clone(), lists::partners(live, items, &steps)),
                    None => (0..items.len()).map(|index| (index.to_string(), Some(index))).unzip(),
                };
                let carry = |(index, item): (usize, &Value)| {
                    let live = partners[index].and_then(|partner| live.get(partner));
                    self.carry_at(
                        &spot.item(index, &steps[index]),
                        item,
                        live,
                        is_new || live.is_none(),
                        sends,
                    )
                };
                Some(items.iter().enumerate().filter_map(carry).collect())
            }
            _ => Some(wanted.clone()),
        }
    }

    /// Takes out what the spec no longer sets. `is_explicit` keeps an object that this leaves empty.
    pub fn drop_field(&self, body: &mut Value, pointer: &str, is_explicit: bool) {
        match body::first_missing_item(pointer, body, &self.desired.body) {
            Some(item) => remove(body, item),
            None => {
                let list =
                    pointer.strip_suffix("/*").filter(|list| at(body, list).is_some_and(Value::is_array));
                self.drop_value(body, list.unwrap_or(pointer), is_explicit);
            }
        }
    }

    pub fn drop_value(&self, body: &mut Value, pointer: &str, is_explicit: bool) {
        match at_mut(body, pointer) {
            Some(Value::Array(_)) if self.is_shared(&Spot::of(pointer)) => {}
            // Some providers keep a list that is left out.
            Some(Value::Array(items)) => items.retain(|item| self.child(item).is_some()),
            _ => remove(body, pointer),
        }
        // An empty object may lack its required fields, but it is how tags and labels are cleared.
        for parent in body::holders(pointer).rev().filter(|parent| !is_explicit && !body::is_map(parent)) {
            if at(body, parent).and_then(Value::as_object).is_some_and(Map::is_empty) {
                remove(body, parent);
            }
        }
    }

    pub fn overlay(&self, body: &mut Value, wanted: &Value) {
        // Azure derives the other fields of a SKU from its name, and refuses those of the old one.
        if at(wanted, if self.desired.mode == Mode::Whole { "/sku" } else { "/sku/name" }).is_some() {
            remove(body, "/sku");
        }
        self.overlay_at(&Spot::default(), body, wanted);
    }

    fn overlay_at(&self, spot: &Spot, base: &mut Value, wanted: &Value) {
        // The other fields of an object depend on its `type`.
        let retyped = match (field(base, "type"), field(wanted, "type")) {
            (Some(old), Some(new)) if spot.path.last().is_none_or(|key| key != "tags") => {
                !satisfies(Some(old), new, "type")
            }
            _ => false,
        };
        match (&mut *base, wanted) {
            (Value::Object(fields), Value::Object(wanted)) => {
                for (key, wanted) in wanted {
                    let mut member =
                        spelling(fields, key).and_then(|old| fields.shift_remove(&old)).unwrap_or_default();
                    self.overlay_at(&spot.field(key), &mut member, wanted);
                    fields.insert(key.clone(), member);
                }
                if retyped {
                    fields.retain(|key, value| wanted.contains_key(key) || !value.is_object());
                }
            }
            (Value::Array(live), Value::Array(items)) => *live = self.merge_list(spot, live, items),
            _ => *base = wanted.clone(),
        }
    }

    fn merge_list(&self, spot: &Spot, live: &[Value], items: &[Value]) -> Vec<Value> {
        let steps = self.steps(spot, items);
        let partners = match &steps {
            Some(steps) => lists::partners(live, items, steps),
            None => items
                .iter()
                .map(|item| live.iter().position(|live| satisfies(Some(live), item, "")))
                .collect(),
        };
        let merged = |index: usize| match (partners[index], &steps) {
            (Some(partner), Some(steps)) if self.opens(items) => {
                let mut item = live[partner].clone();
                self.overlay_at(&spot.item(index, &steps[index]), &mut item, &items[index]);
                item
            }
            _ => items[index].clone(),
        };
        let keeps_all = self.keeps_others(spot, steps.as_ref().map(|_| items));
        let stays = |index: &usize| {
            !partners.contains(&Some(*index)) && (keeps_all || self.child(&live[*index]).is_some())
        };
        if !(0..live.len()).any(|index| stays(&index)) {
            return (0..items.len()).map(merged).collect();
        }
        // The items of others keep their positions, and ours fill the rest in the order of the spec.
        let (paired, added): (Vec<_>, Vec<_>) =
            (0..items.len()).partition(|index| partners[*index].is_some());
        let mut paired = paired.into_iter();
        let mut list = Vec::new();
        for (index, item) in live.iter().enumerate() {
            if stays(&index) {
                list.push(item.clone());
            } else if partners.contains(&Some(index)) {
                list.extend(paired.next().map(merged));
            }
        }
        list.extend(paired.chain(added).map(merged));
        list
    }

    /// The children that `shown` embeds and that sending `body` would delete, each with the pointer of its list.
    pub fn lost_children(&self, shown: &Value, body: &Value) -> Vec<(ArmId, String, Value)> {
        let mut lost = Vec::new();
        for (pointer, list) in body::leaves(shown) {
            let (Some(items), Some(Value::Array(sent))) = (list.as_array(), at(body, &pointer)) else {
                continue;
            };
            for (child, item) in items.iter().filter_map(|item| Some((self.child(item)?, item))) {
                let is_same = |sent: &Value, key| {
                    field(item, key).is_some_and(|value| satisfies(field(sent, key), value, key))
                };
                if !sent.iter().any(|sent| is_same(sent, "id") || is_same(sent, "name")) {
                    lost.push((child, pointer.clone(), item.clone()));
                }
            }
        }
        lost
    }
}

/// The PATCH that brings about `merged` at `pointers`. It replaces tags and lists whole.
pub(crate) fn patch<'a>(merged: &Value, pointers: impl Iterator<Item = &'a str>) -> Value {
    let mut patch = Value::from(Map::new());
    for pointer in pointers {
        let is_whole = |holder: &&str| *holder == "/tags" || at(merged, holder).is_some_and(Value::is_array);
        let pointer = body::holders(pointer).find(is_whole).unwrap_or(pointer);
        body::set(&mut patch, pointer, at(merged, pointer).cloned().unwrap_or_default());
    }
    patch
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ensure::Desired;

    #[test]
    fn a_merged_body_keeps_what_others_own_and_drops_what_was_ours() {
        let shown = json!({
            "id": "x", "sku": {"name": "Standard", "capacity": 20},
            "tags": {"type": "a", "theirs": "1", "Ours": "1", "old": "1"},
            "properties": {
                "provisioningState": "Succeeded", "theirs": [1], "rules": [1], "key": "****", "domain": {"name": "a"},
                "backup": {"type": "Periodic", "periodic": {"hours": 4}},
            },
        });
        let wanted = json!({"sku": {"name": "S2"}, "tags": {"type": "b", "ours": "2"}, "properties": {"backup": {"type": "Continuous"}}});
        let dropped = ["/tags/old", "/properties/rules", "/properties/domain/name"].map(str::to_owned);
        let expected = json!({
            "sku": {"name": "S2"}, "tags": {"theirs": "1", "type": "b", "ours": "2"},
            "properties": {"theirs": [1], "rules": [], "backup": {"type": "Continuous"}},
        });
        let (id, desired) =
            (ArmId::parse("/providers/N.S/t/n").unwrap(), Desired { body: wanted, ..Desired::default() });
        let lists = Lists { id: &id, desired: &desired };
        let mut body = lists.writable(&shown);
        dropped.iter().for_each(|pointer| lists.drop_field(&mut body, pointer, false));
        lists.overlay(&mut body, &desired.body);
        assert_eq!(body, expected);
    }
}
