//! What to do next so that a resource goes, and what it must not take with it.

use jiff::{SignedDuration, Timestamp};
use pintle_api::azure::{ArmId, Progress, Record, Verb};
use pintle_api::{Error, Place};
use serde::Deserialize;
use serde_json::Value;

use crate::answer::{Answer, Resource};
use crate::operation::{State, begin, pending};
use crate::options::UpdateMethod;
use crate::policy::Level;
use crate::{Client, Extras, Policy};

/// Some resources are invisible while they are created, so a PUT that got no answer is given time to show.
const TIME_TO_APPEAR: SignedDuration = SignedDuration::from_secs(30);
const GROUP_API_VERSION: &str = "2021-04-01";

/// The ways of one resource type.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Options {
    /// The collections below the resource that must be empty, such as `databases`. By default, the children
    /// that its group lists.
    pub contents: Option<Vec<String>>,
    /// Members of those that come and go with the resource, such as `databases/master`.
    pub born_with: Vec<String>,
    /// The resource itself comes and goes with its parent.
    pub born_with_parent: bool,
    /// Nothing is deleted: the values that the object's update replaced are put back.
    pub undo_update: bool,
    /// How they are sent.
    pub method: Option<UpdateMethod>,
    /// As for the update.
    pub read_action: Option<String>,
    pub read_only: Vec<Place>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The resource is gone.
    Release,
    Wait(Error),
    /// If the resource holds nothing, save the record and delete it.
    Delete(Box<Record>),
}

/// Whether the resource is Pintle's to delete. If not, its claim is given up without a call to Azure.
pub fn is_ours(record: &Record, policy: Policy, options: &Options) -> bool {
    reason_to_stay(record, policy, options).is_none()
}

/// Why a resource is not Pintle's to delete.
pub fn reason_to_stay(record: &Record, policy: Policy, options: &Options) -> Option<&'static str> {
    match policy.level(record.origin) {
        None => Some("Pintle did not create it"),
        _ if record.twin.is_some() => Some("Pintle did not create it"),
        Some(Level::Skip) => Some("the reconcile-policy is skip"),
        Some(Level::DetachOnDelete) => Some("the reconcile-policy is detach-on-delete"),
        Some(Level::Manage) => options.born_with_parent.then_some("it goes with its parent"),
    }
}

/// The next step for a resource that [`is_ours`]. Any operation in `record` has been polled to its end, or has
/// nothing to poll.
pub fn step(id: &ArmId, record: &Record, observed: Option<&Resource>, now: Timestamp) -> Step {
    let deletion = begin(Verb::Delete, now);
    let unseen_write = record.operation.as_ref().filter(|operation| operation.verb == Verb::Write);
    match (observed.map(|resource| State::of(&resource.body)), unseen_write) {
        (None, None) => Step::Release,
        (None, Some(write))
            if write.progress == Progress::Unknown && now.duration_since(write.started) < TIME_TO_APPEAR =>
        {
            Step::Wait(pending(write, id, None))
        }
        (Some(State::Running(state)), _) if state.eq_ignore_ascii_case("deleting") => {
            let since = record.operation.as_ref().filter(|operation| operation.verb == Verb::Delete);
            Step::Wait(pending(since.unwrap_or(&deletion), id, None))
        }
        _ => Step::Delete(Box::new(Record { operation: Some(deletion), ..record.clone() })),
    }
}

impl Options {
    /// The collections that `contents` names.
    pub fn collections(&self, id: &ArmId) -> Result<Vec<ArmId>, Error> {
        self.contents
            .iter()
            .flatten()
            .map(|below| ArmId::parse_collection(&format!("{id}/{below}")))
            .collect()
    }
}

/// An account of one kind refuses to list the contents of another. No other refusal shows that it is empty.
fn is_other_kind(answer: &Answer) -> bool {
    answer.status == 400
        && (answer.code() == "FeatureNotSupportedForAccount"
            || answer.error("").message.contains("not supported for this account"))
}

impl Client {
    /// The ids of what would go with a resource.
    pub(crate) async fn contents(
        &self,
        id: &ArmId,
        api_version: &str,
        options: &Options,
    ) -> Result<Vec<String>, Error> {
        let mut members = Vec::new();
        for collection in options.collections(id)? {
            members.extend(self.pages(&collection, api_version, &Extras::default(), is_other_kind).await?);
        }
        if let Some(group) = id.group().filter(|_| id.is_group() || options.contents.is_none()) {
            let everything = ArmId::parse_collection(&format!("{group}/resources"))?;
            let below = format!("{}/", id.as_str().to_lowercase());
            let is_child = |member: &Value| {
                let manager = member["managedBy"].as_str().unwrap_or_default();
                member["id"].as_str().is_some_and(|member| member.to_lowercase().starts_with(&below))
                    && !manager.eq_ignore_ascii_case(id.as_str())
            };
            let listed = self.list(&everything, GROUP_API_VERSION).await?;
            members.extend(listed.into_iter().filter(|member| id.is_group() || is_child(member)));
        }
        let is_born = |member: &String| {
            !id.is_group()
                && options.born_with.iter().any(|born| member.eq_ignore_ascii_case(&format!("{id}/{born}")))
        };
        let ids =
            members.iter().map(|member| member["id"].as_str().unwrap_or("a resource with no id").to_owned());
        Ok(ids.filter(|member| !is_born(member)).collect())
    }
}
