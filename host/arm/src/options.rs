//! The options of `ensure` and `update`: the ways of one resource type.

use std::collections::BTreeMap;

use pintle_api::{Error, Place};
use serde::Deserialize;
use serde_json::Value;

use crate::extras::unfit;
use crate::operation::State;

const MAX_PLACES: usize = 256;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Options {
    /// Fields that Azure takes and does not show. Those that hold a secret need not be listed.
    pub write_only: Vec<Place>,
    /// Fields that Azure shows and that a PUT must not send back.
    pub read_only: Vec<Place>,
    /// Fields that are sent at creation, and are Azure's from then on.
    pub create_only: Vec<Place>,
    /// Fields that are sent when the spec changes them, and are Azure's in between.
    pub ignore: Vec<Place>,
    /// For the list at a place, the fields that tell its items apart, joined by commas.
    pub list_keys: BTreeMap<String, String>,
    /// Lists to which others add items.
    pub shared_lists: Vec<Place>,
    /// The action that reads what a GET withholds.
    pub read_action: Option<String>,
    /// For a field that Azure respells, another field that shows it as it was sent.
    pub shown_at: BTreeMap<String, String>,
    /// Values of `provisioningState`, besides the usual, at which the resource is at rest.
    pub ready_states: Vec<String>,
    /// The resource comes and goes with its parent.
    pub born_with_parent: bool,
    /// How an update is sent.
    pub method: Option<UpdateMethod>,
    /// An update keeps the values that it replaces.
    pub restore: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum UpdateMethod {
    Patch,
    Put,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    /// The object answers for the whole resource.
    #[default]
    Whole,
    /// The object sets some fields of a resource that exists.
    Patch,
}

impl Options {
    pub(crate) fn state_of<'a>(&self, resource: &'a Value) -> State<'a> {
        match State::of(resource) {
            State::Running(state) | State::Failed(state)
                if self.ready_states.iter().any(|ready| ready.eq_ignore_ascii_case(state)) =>
            {
                State::Succeeded
            }
            state => state,
        }
    }

    pub fn check(&self, mode: Mode) -> Result<(), Error> {
        if mode == Mode::Whole && (self.method.is_some() || self.restore) {
            return Err(unfit("method and restore are options of update; remove them"));
        }
        let keyed: Vec<_> = self.list_keys.keys().cloned().map(Place).collect();
        let lists =
            [&self.write_only, &self.read_only, &self.create_only, &self.ignore, &self.shared_lists, &keyed];
        if lists.iter().any(|places| places.len() > MAX_PLACES) {
            return Err(unfit(format!("an option takes {MAX_PLACES} places; use * for several")));
        }
        lists.into_iter().flatten().try_for_each(Place::check).map_err(unfit)?;
        let is_name = |key: &str| !key.trim().is_empty() && !key.contains(['/', '=']);
        match self.list_keys.values().find(|keys| !keys.split(',').all(is_name)) {
            Some(keys) => {
                Err(unfit(format!("{keys:?} is no key of a list; write it like name or port,protocol")))
            }
            None => Ok(()),
        }
    }
}
