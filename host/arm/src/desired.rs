//! What an object asks for, and how that compares with what Azure shows.

use pintle_api::Place;
use pintle_api::azure::{ArmId, SecretPrint};
use serde_json::{Value, json};

use crate::body::{self, Spot};
use crate::lists::{self, Lists};
use crate::options::{Mode, Options};
use crate::rivals::Rival;
use crate::{HashKey, Policy};

#[derive(Clone, Default)]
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
    /// For an update: the other objects that set fields of the resource.
    pub rivals: Vec<Rival>,
    /// For an update that restores: where this type holds secrets, and those that were sent near it.
    pub secret_places: Vec<Place>,
    pub known_secrets: Vec<SecretPrint>,
}

/// One value that the spec sets and keeps set. A last step `*` stands for a list having no other items.
pub(crate) struct Field {
    pub pointer: String,
    /// None if Azure does not show it.
    pub wanted: Option<Value>,
    /// What Azure shows there, and at the field's `shownAt` if it has one.
    pub shown: Vec<Option<Value>>,
    /// Azure shows its list, but not its item.
    pub lacks_item: bool,
}

impl Field {
    pub fn differs(&self) -> bool {
        let satisfied =
            |wanted| self.shown.iter().any(|shown| body::satisfies(shown.as_ref(), wanted, &self.pointer));
        self.wanted.as_ref().is_some_and(|wanted| !satisfied(wanted))
    }

    /// It differs, and not only because Azure never shows it.
    pub fn is_contradicted(&self) -> bool {
        self.differs() && (self.shown[0].is_some() || self.lacks_item || self.pointer.starts_with("/tags/"))
    }

    /// Of what Azure shows. Empty for a field that is not compared.
    pub fn hash(&self, key: &HashKey) -> String {
        let hash = |wanted| {
            key.hash(&self.shown.iter().map(|shown| body::project(shown.as_ref(), &[wanted])).collect())
        };
        self.wanted.as_ref().map(hash).unwrap_or_default()
    }
}

/// What [`Field::hash`] gives while Azure shows exactly `value`.
pub(crate) fn hash_as_shown(value: &Value, key: &HashKey) -> String {
    key.hash(&json!([body::project(Some(value), &[value])]))
}

fn is_at(places: &[Place], path: &[String]) -> bool {
    places.iter().any(|place| place.matches(path))
}

/// Of the resource or of an item in a list. A body that was copied from a GET has them, and they are stale.
fn is_etag(path: &[String]) -> bool {
    match path {
        [last] => last == "etag",
        [.., item, last] => last == "etag" && item.parse::<usize>().is_ok(),
        [] => false,
    }
}

impl Desired {
    pub(crate) fn is_secret(&self, value: &Value) -> bool {
        self.secrets.iter().any(|(_, secret)| value == secret)
    }

    pub(crate) fn is_hidden(&self, path: &[String]) -> bool {
        is_at(&self.options.write_only, path) || self.secrets.iter().any(|(secret, _)| secret == path)
    }

    pub(crate) fn is_create_only(&self, path: &[String]) -> bool {
        is_at(&self.options.create_only, path)
    }

    /// Whether the value is Azure's to change. The count of an autoscaled pool always is.
    pub(crate) fn is_azures(&self, path: &[String]) -> bool {
        let is_autoscaled = |pool: &[String]| {
            let pool = pool.iter().try_fold(&self.body, |value, step| body::member(value, step));
            pool.and_then(|pool| body::field(pool, "enableAutoScaling")) == Some(&Value::Bool(true))
        };
        self.is_create_only(path)
            || is_at(&self.options.ignore, path)
            || path.split_last().is_some_and(|(last, pool)| last == "count" && is_autoscaled(pool))
    }

    /// The part of the body that a GET will show and that is kept set.
    pub(crate) fn visible(&self) -> Value {
        body::without(&self.body, |path| self.is_hidden(path) || self.is_azures(path))
    }

    /// The part of the body whose change calls for a write.
    pub(crate) fn hash(&self, key: &HashKey) -> String {
        let mut body = self.body.clone();
        body::walk(&mut body, &mut |path, value| {
            if self.is_create_only(path) {
                *value = Value::Null;
            }
            true
        });
        pintle_api::json::normalize(&mut body);
        key.hash(&body)
    }

    /// The fields that are watched for drift. A `readAction` lets secrets be among them.
    pub(crate) fn fields(&self, id: &ArmId, shown: &Value) -> Vec<Field> {
        Survey::of(Lists { id, desired: self }, shown, self.options.read_action.is_some())
    }

    /// The fields in which a resource that Pintle has not written is not as desired. Secrets are left out, or
    /// the answer would confirm a guess.
    pub(crate) fn differences(&self, id: &ArmId, shown: &Value) -> Vec<String> {
        let fields = Survey::of(Lists { id, desired: self }, shown, false);
        fields.into_iter().filter(Field::differs).map(|field| field.pointer).collect()
    }
}

struct Survey<'a> {
    lists: Lists<'a>,
    resource: &'a Value,
    sees_secrets: bool,
    fields: Vec<Field>,
}

impl<'a> Survey<'a> {
    fn of(lists: Lists<'a>, resource: &'a Value, sees_secrets: bool) -> Vec<Field> {
        let mut survey = Self { lists, resource, sees_secrets, fields: Vec::new() };
        survey.enter(&Spot::default(), &lists.desired.body, Some(resource), false);
        survey.fields
    }

    fn enter(&mut self, spot: &Spot, wanted: &Value, shown: Option<&Value>, lacks_item: bool) {
        let steps = wanted.as_array().and_then(|items| self.lists.steps(spot, items));
        match (wanted, steps) {
            _ if self.lists.desired.is_azures(&spot.path) => {}
            // An empty `tags` or `properties` asks for nothing.
            (Value::Object(fields), _) if !fields.is_empty() || spot.path.len() < 2 => {
                for (key, member) in fields {
                    self.enter(
                        &spot.field(key),
                        member,
                        shown.and_then(|shown| body::field(shown, key)),
                        lacks_item,
                    );
                }
            }
            (Value::Array(items), Some(steps)) => self.enter_list(spot, items, &steps, shown, lacks_item),
            _ => self.add(spot, wanted, shown, lacks_item),
        }
    }

    fn enter_list(
        &mut self,
        spot: &Spot,
        items: &[Value],
        steps: &[String],
        shown: Option<&Value>,
        lacks_item: bool,
    ) {
        let live = shown.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let partners = lists::partners(live, items, steps);
        for (index, (item, partner)) in items.iter().zip(&partners).enumerate() {
            let (spot, partner) = (spot.item(index, &steps[index]), partner.map(|partner| &live[partner]));
            let lacks_item = lacks_item || shown.is_some() && partner.is_none();
            match self.lists.opens(items) {
                true => self.enter(&spot, item, partner, lacks_item),
                false => self.add(&spot, item, partner, lacks_item),
            }
        }
        if !self.lists.keeps_others(spot, Some(items)) {
            let is_extra = |(index, item): &(usize, &Value)| {
                !partners.contains(&Some(*index)) && self.lists.child(item).is_none()
            };
            let extras: Value =
                live.iter().enumerate().filter(is_extra).map(|(_, item)| item.clone()).collect();
            self.add(&spot.field("*"), &json!([]), Some(&extras), false);
        }
    }

    fn add(&mut self, spot: &Spot, wanted: &Value, shown: Option<&Value>, lacks_item: bool) {
        let desired = self.lists.desired;
        let is_unseen = |path: &[String]| {
            !self.sees_secrets && desired.is_hidden(path) || desired.is_azures(path) || is_etag(path)
        };
        let wanted = match (1..=spot.path.len()).any(|length| is_unseen(&spot.path[..length])) {
            true => None,
            false => {
                let rest = body::without(&json!({"": wanted}), |below| {
                    is_unseen(&[&spot.path[..], &below[1..]].concat())
                });
                rest.get("").cloned()
            }
        };
        let elsewhere =
            desired.options.shown_at.get(&spot.pointer).map(|place| body::at(self.resource, place));
        let shown = std::iter::once(shown).chain(elsewhere).map(|shown| shown.cloned()).collect();
        self.fields.push(Field { pointer: spot.pointer.clone(), wanted, shown, lacks_item });
    }
}
