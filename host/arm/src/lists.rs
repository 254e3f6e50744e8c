//! Telling the items of a list apart, and whose they are.
//!
//! In a pointer, an item is a step such as `name=web`, `port=80,protocol=tcp`, or `=10.0.0.4` for a plain value.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use pintle_api::Place;
use pintle_api::azure::ArmId;
use serde_json::Value;

use crate::body::{self, Spot};
use crate::ensure::{Desired, Mode};

/// The items of a longer list are compared and replaced whole, which keeps its claim small.
const MAX_OPENED_ITEMS: usize = 100;

/// The pools of a cluster are resources of their own, which nothing in this list shows.
const CHILDREN_WITHOUT_IDS: &str = "/properties/agentPoolProfiles";

#[derive(Clone, Copy)]
pub(crate) struct Lists<'a> {
    pub id: &'a ArmId,
    pub desired: &'a Desired,
}

impl Lists<'_> {
    /// The step of each item, if they can all be told apart.
    pub fn steps(&self, list: &Spot, items: &[Value]) -> Option<Vec<String>> {
        let by = |keys_of: &dyn Fn(&Value) -> Vec<String>| {
            let step = |item: &Value| {
                // A step is stored in the claim.
                let is_secret =
                    |key: &String| key_value(item, key).is_some_and(|value| self.desired.is_secret(value));
                let keys = keys_of(item);
                step_of(item, &keys).filter(|_| !keys.iter().any(is_secret))
            };
            let steps: Vec<_> = items.iter().map(step).collect::<Option<_>>()?;
            (steps.iter().collect::<HashSet<_>>().len() == steps.len()).then_some(steps)
        };
        let by_names = |names: &str| by(&|_| names.split(',').map(|name| name.trim().to_owned()).collect());
        let mut declared = self.desired.options.list_keys.iter();
        let declared = declared.find(|(place, _)| Place((*place).clone()).matches(&list.path));
        (declared.and_then(|(_, names)| by_names(names)))
            .or_else(|| by_names("name"))
            .or_else(|| by_names("id"))
            .or_else(|| self.is_shared(list).then(|| by(&plain_fields)).flatten())
    }

    /// Whether the fields of an item are compared and merged one by one.
    pub fn opens(&self, items: &[Value]) -> bool {
        items.len() <= MAX_OPENED_ITEMS || self.desired.mode == Mode::Patch
    }

    pub fn is_shared(&self, list: &Spot) -> bool {
        list.pointer.eq_ignore_ascii_case(CHILDREN_WITHOUT_IDS)
            || self.desired.options.shared_lists.iter().any(|place| place.matches(&list.path))
    }

    /// Whether all items that the spec does not name stay. `keyed` is the spec's items, if they have steps.
    pub fn keeps_others(&self, list: &Spot, keyed: Option<&[Value]>) -> bool {
        self.is_shared(list)
            || self.desired.mode == Mode::Patch && keyed.is_some_and(|items| !items.is_empty())
    }

    /// The id of an item that is a resource of its own.
    pub fn child(&self, item: &Value) -> Option<ArmId> {
        ArmId::parse(body::field(item, "id")?.as_str()?).ok().filter(|child| self.id.holds(child))
    }
}

/// With nothing better, an item is known by its plain fields, or by those one level down.
fn plain_fields(item: &Value) -> Vec<String> {
    let Some(fields) = item.as_object() else { return vec![String::new()] };
    let usable = || fields.iter().filter(|(key, _)| !key.contains([',', '=']));
    let plain: Vec<_> = usable().filter(|(_, value)| is_plain(value)).map(|(key, _)| key.clone()).collect();
    let nested = usable().filter(|(_, value)| value.is_object());
    let nested = nested
        .flat_map(|(key, value)| plain_fields(value).into_iter().map(move |inner| format!("{key}.{inner}")));
    let mut keys = if plain.is_empty() { nested.collect() } else { plain };
    keys.sort();
    keys
}

fn is_plain(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}

/// A key may be a path with dots, or empty for the item itself.
fn key_value<'a>(item: &'a Value, key: &str) -> Option<&'a Value> {
    let nested = || key.split('.').try_fold(item, body::field);
    if key.is_empty() { Some(item) } else { body::field(item, key).or_else(nested) }
        .filter(|value| is_plain(value))
}

fn step_of(item: &Value, keys: &[impl AsRef<str>]) -> Option<String> {
    let part = |key: &str| {
        let value = key_value(item, key)?;
        let text = value.as_str().map_or_else(|| value.to_string(), |text| body::fold(text, key));
        Some(format!("{key}={}", text.replace('%', "%25").replace(',', "%2C")))
    };
    let parts: Vec<_> = keys.iter().map(|key| part(key.as_ref())).collect::<Option<_>>()?;
    (!parts.is_empty()).then(|| parts.join(","))
}

fn keys_in(step: &str) -> Vec<&str> {
    step.split(',').filter_map(|part| Some(part.split_once('=')?.0)).collect()
}

/// The item that a step names, or that has this index.
pub(crate) fn find(items: &[Value], step: &str) -> Option<usize> {
    let keys = keys_in(step);
    let index = step.parse().ok().filter(|index| *index < items.len());
    index.or_else(|| items.iter().position(|item| step_of(item, &keys).as_deref() == Some(step)))
}

/// The item of `shown` for each of `items`, which have `steps`. None is paired twice.
pub(crate) fn partners(shown: &[Value], items: &[Value], steps: &[String]) -> Vec<Option<usize>> {
    let mut by_keys: HashMap<Vec<&str>, HashMap<String, Vec<usize>>> = HashMap::new();
    let (mut partners, mut taken) = (vec![None; steps.len()], HashSet::<usize>::new());
    // A step with more keys fits fewer items, and so chooses first.
    let mut order: Vec<_> = (0..steps.len()).collect();
    order.sort_by_key(|index| Reverse(keys_in(&steps[*index]).len()));
    for index in order {
        let by_step = by_keys.entry(keys_in(&steps[index])).or_insert_with_key(|keys| {
            let mut by_step: HashMap<_, Vec<_>> = HashMap::new();
            for (step, index) in
                shown.iter().enumerate().filter_map(|(index, item)| Some((step_of(item, keys)?, index)))
            {
                by_step.entry(step).or_default().push(index);
            }
            by_step
        });
        let free =
            by_step.get(&steps[index]).into_iter().flatten().copied().filter(|live| !taken.contains(live));
        // Among items with one key, the choice must not depend on Azure's order.
        let rank = |live: &usize| {
            let (live, item) = (Some(&shown[*live]), &items[index]);
            (!body::satisfies(live, item, ""), body::canonical(&body::project(live, &[item])))
        };
        partners[index] = free.min_by(|left, right| rank(left).cmp(&rank(right)));
        taken.extend(partners[index]);
    }
    partners
}
