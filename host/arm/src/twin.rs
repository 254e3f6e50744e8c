//! A role assignment that exists under another name. Azure allows one for each scope, principal and role.

use pintle_api::Error;
use pintle_api::azure::{ArmId, Origin, Record};
use serde_json::Value;

use crate::body::at;
use crate::ensure::Desired;
use crate::notice::Notice;
use crate::{Job, inherit};

pub(crate) const EXISTS: &str = "RoleAssignmentExists";

/// The id of `shown`, if it grants the same role to the same principal on the same scope.
fn twin_id(id: &ArmId, wanted: &Value, shown: &Value) -> Option<ArmId> {
    // A role's id is spelled with or without a subscription.
    let last_segment =
        |document, pointer| Some(at(document, pointer)?.as_str()?.rsplit('/').next()?.to_lowercase());
    let agrees = |pointer| {
        last_segment(wanted, pointer).is_some_and(|ours| Some(ours) == last_segment(shown, pointer))
    };
    let twin = ArmId::parse(shown["id"].as_str()?).ok()?;
    let is_sibling =
        twin.parent() == id.parent() && twin.resource_type().eq_ignore_ascii_case(id.resource_type());
    (is_sibling && agrees("/properties/principalId") && agrees("/properties/roleDefinitionId"))
        .then_some(twin)
}

impl Job<'_> {
    /// After Azure has refused a creation with [`EXISTS`]. The twin is never written or deleted.
    pub(crate) async fn adopt_twin(&mut self, desired: &Desired, refusal: Error) -> Result<Value, Error> {
        let (collection, _) = self.id.as_str().rsplit_once('/').unwrap_or_default();
        let siblings = self.client.list(&ArmId::parse_collection(collection)?, self.api_version).await?;
        let mut twins =
            siblings.into_iter().filter_map(|shown| Some((twin_id(self.id, &desired.body, &shown)?, shown)));
        let (twin, shown) = twins.next().ok_or(refusal)?;
        refuse_other_condition(&twin, &desired.body, &shown)?;
        let record = Record {
            origin: Origin::Adopted,
            confirmed: true,
            twin: Some(twin.to_string()),
            ..Record::default()
        };
        self.save(Some(record)).await?;
        let message =
            format!("{twin} already grants that role, so it is used, and is never changed or deleted");
        self.notices.push(Notice::normal("Adopted", message));
        Ok(shown)
    }

    /// Fails if an heir wants another assignment than the recorded twin, while that exists.
    pub(crate) async fn check_inherited_twin(&self, twin: &str, desired: &Desired) -> Result<(), Error> {
        let twin = ArmId::parse(twin)?;
        match self.client.get(&twin, self.api_version).await? {
            Some(shown) if twin_id(self.id, &desired.body, &shown.body).is_none() => {
                Err(inherit::differs(&twin, ["/properties/principalId or /properties/roleDefinitionId"]))
            }
            Some(shown) => refuse_other_condition(&twin, &desired.body, &shown.body),
            None => Ok(()),
        }
    }

    /// The recorded twin, for as long as it exists and is one.
    pub(crate) async fn follow_twin(&mut self, desired: &Desired) -> Result<Option<Value>, Error> {
        let Some(twin) = self.ledger.record().and_then(|record| record.twin.as_deref()) else {
            return Ok(None);
        };
        let twin = ArmId::parse(twin)?;
        match self.client.get(&twin, self.api_version).await? {
            Some(shown) if twin_id(self.id, &desired.body, &shown.body).is_some() => {
                refuse_other_condition(&twin, &desired.body, &shown.body).map(|()| Some(shown.body))
            }
            _ => self.ledger.release().await.map(|()| None),
        }
    }
}

fn refuse_other_condition(twin: &ArmId, wanted: &Value, shown: &Value) -> Result<(), Error> {
    if at(wanted, "/properties/condition") == at(shown, "/properties/condition") {
        return Ok(());
    }
    let message = format!(
        "{twin} already grants that role and differs from the spec at /properties/condition, so it is left alone; \
         make the spec match, or delete it"
    );
    Err(Error::invalid("ExistingResourceDiffers", message))
}
