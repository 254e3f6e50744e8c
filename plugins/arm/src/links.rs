//! What an object names, and finding those that name it without listing the namespace.
//!
//! An object notes itself in an annotation of each one that it names, before it does anything in Azure. The notes only
//! say where to look: the specs decide.

use std::collections::BTreeMap;

use pintle_sdk::{Error, ErrorKind, Object, Result, Value, json, kube};
use serde::Deserialize;

use crate::address::{Named, Reference, spec};
use crate::{ACTION, API_VERSION, GROUP, QUERY, RESOURCE, UPDATE};

const KINDS: [&str; 4] = [RESOURCE, UPDATE, ACTION, QUERY];
/// Followed by a UID. The value is `KIND/NAME`.
const NEEDED_BY: &str = "needed-by.arm.pintle.dev/";
/// An object with this many notes takes no more, so others may name it too.
const MAX_NOTES: usize = 16;
/// Past this many objects, one list is cheaper than reading each.
const MAX_FOLLOWED: usize = 64;
/// The label of an object that has work to do on deletion, on a resource whose ArmResource it does not name.
const ON_DELETE: &str = "arm.pintle.dev/on-delete";

/// The part of a spec that bears on order.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Links {
    parent: Option<Reference>,
    target: Option<Reference>,
    pub depends_on: Vec<Named>,
    body_from: Vec<Input>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    status_ref: Option<Named>,
}

impl Links {
    pub fn named(&self) -> impl Iterator<Item = &Named> {
        let references = self.parent.iter().chain(&self.target).filter_map(|it| it.object.as_ref());
        let inputs = self.body_from.iter().filter_map(|input| input.status_ref.as_ref());
        references.chain(inputs).chain(&self.depends_on)
    }
}

#[derive(Deserialize)]
pub struct Listed {
    pub metadata: ListedMetadata,
    #[serde(default)]
    pub spec: Links,
    #[serde(default)]
    pub status: ListedStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedMetadata {
    name: String,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
    pub deletion_timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedStatus {
    pub id: Option<String>,
    pub named_as: Option<String>,
}

impl Listed {
    fn notes(&self) -> Vec<Named> {
        let notes = self.metadata.annotations.iter().filter(|(key, _)| key.starts_with(NEEDED_BY));
        notes
            .filter_map(|(_, note)| note.split_once('/'))
            .map(|(kind, name)| Named::own(kind, name))
            .collect()
    }
}

/// None also for a name that no object of these kinds could have.
fn get(name: &Named) -> Result<Option<Listed>> {
    if name.group != GROUP || !KINDS.contains(&&*name.kind) {
        return Ok(None);
    }
    match kube::get(&name.to_ref()) {
        Err(Error { kind: ErrorKind::NotFound | ErrorKind::Invalid, .. }) => Ok(None),
        found => found,
    }
}

fn list(kinds: &[&str], selector: &str) -> Result<BTreeMap<Named, Listed>> {
    let mut all = BTreeMap::new();
    for kind in kinds {
        let listed = match kube::list::<Listed>(API_VERSION, kind, None, selector) {
            // Its CRD has been removed.
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            listed => listed?,
        };
        all.extend(listed.into_iter().map(|it| (Named::own(kind, &it.metadata.name), it)));
    }
    Ok(all)
}

fn is_resource(reference: &Option<Reference>) -> bool {
    let object = reference.as_ref().and_then(|it| it.object.as_ref());
    object.is_some_and(|it| it.group == GROUP && it.kind == RESOURCE)
}

/// Makes `object` one that [`around`] finds.
pub fn announce(object: &Object) -> Result<()> {
    let (me, mut links) = (Named::own(&object.kind, &object.metadata.name), spec::<Links>(object)?);
    let set = |on: &Named, metadata: Value| kube::patch(&on.to_ref(), None, &json!({"metadata": metadata}));
    let has_last_work = object.spec["restoreOnDelete"] == true || object.spec["when"] == "Delete";
    if has_last_work && !is_resource(&links.target) && !object.metadata.labels.contains_key(ON_DELETE) {
        set(&me, json!({"labels": {ON_DELETE: "true"}}))?;
    }
    // The host holds a resource for those inside it.
    if me.kind == RESOURCE && is_resource(&links.parent) {
        links.parent = None;
    }
    for needed in links.named().filter(|needed| **needed != me) {
        if get(needed)?
            .map(|it| it.notes())
            .is_some_and(|notes| notes.len() < MAX_NOTES && !notes.contains(&me))
        {
            let key = format!("{NEEDED_BY}{}", object.metadata.uid);
            set(needed, json!({"annotations": {key: format!("{}/{}", me.kind, me.name)}}))?;
        }
    }
    Ok(())
}

/// `object`, and at least all those that may have to go before it.
pub fn around(object: &Object) -> Result<BTreeMap<Named, Listed>> {
    let mut found = BTreeMap::new();
    let mut open = vec![(Named::own(&object.kind, &object.metadata.name), object.whole::<Listed>()?)];
    let mut followed = vec![open[0].0.clone()];
    while let Some((name, listed)) = open.pop() {
        let notes = listed.notes();
        if notes.len() >= MAX_NOTES || followed.len() > MAX_FOLLOWED {
            return list(&KINDS, "");
        }
        for note in notes {
            if !followed.contains(&note) {
                followed.push(note.clone());
                open.extend(get(&note)?.map(|it| (note, it)));
            }
        }
        found.insert(name, listed);
    }
    if object.kind == RESOURCE {
        found.extend(list(&[UPDATE, ACTION], &format!("{ON_DELETE}=true"))?);
    }
    Ok(found)
}
