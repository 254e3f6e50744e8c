//! Handing resources from one object to another of its namespace.
//!
//! The old object offers its claims by naming the heirs in them, and an heir takes a claim when it ensures that id.
//! Until then the claim stays with the old object, so a mistyped name loses nothing.

use pintle_api::azure::Claimant;
use pintle_api::{Error, ErrorKind, names};
use serde_json::json;

use super::claims::Claim;
use super::{Azure, tenancy};
use crate::run::Run;

const MAX_HEIRS: usize = 16;

/// `KIND.GROUP/NAME`, in lower case.
fn name_of(claimant: &Claimant) -> String {
    let Claimant { kind, group, name, .. } = claimant;
    format!("{}/{name}", format!("{kind}.{group}").trim_end_matches('.')).to_ascii_lowercase()
}

pub(super) fn is_heir(claim: &Claim, claimant: &Claimant) -> bool {
    claim.spec.claimant.namespace == claimant.namespace && claim.spec.heirs.contains(&name_of(claimant))
}

fn parse(text: &str, own: &Claimant) -> Result<Vec<String>, Error> {
    let heirs: Vec<_> = text.split(',').map(|heir| heir.trim().to_ascii_lowercase()).collect();
    let is_other_object = |heir: &String| {
        *heir != name_of(own)
            && heir
                .split_once('/')
                .is_some_and(|(kind, name)| [kind, name].into_iter().all(names::is_dns_name))
    };
    if heirs.len() <= MAX_HEIRS && heirs.iter().all(is_other_object) {
        return Ok(heirs);
    }
    let message = format!(
        "{} is {text:.200?}; name up to {MAX_HEIRS} other objects of this namespace, each as KIND.GROUP/NAME, with \
         commas between them. Until then Azure is left alone",
        names::HAND_OVER_TO
    );
    Err(Error::invalid("InvalidHandOver", message))
}

/// Fails for an object that is handing over, which from then on does nothing in Azure but leave.
pub(super) async fn offer(azure: &Azure, run: &mut Run) -> Result<(), Error> {
    let object = run.subject.object.clone();
    let meta = object.meta();
    let Some(text) = meta.annotation(names::HAND_OVER_TO) else { return Ok(()) };
    let claimant = tenancy::claimant(run);
    let heirs = parse(text, &claimant)?;
    run.effects.external = true;
    run.pace().await;
    let mut claims = azure.claims.held_by(run).await?;
    claims.retain(Claim::reserves);
    for claim in &claims {
        run.effects
            .dependencies
            .push(azure.claims.released.subscribe(claim.id.key().to_owned(), &run.subject.waker));
        if claim.spec.heirs != heirs {
            azure.claims.amend(run, claim, "heirs", json!(heirs)).await?;
            run.audit_write(format_args!("offered {} to {text}", claim.id), None);
        }
    }
    let annotation = names::HAND_OVER_TO;
    match claims.first() {
        Some(Claim { id, .. }) => {
            let message = format!(
                "{id} is offered to {text}; create that object with the same id, or correct or remove {annotation}"
            );
            Err(Error::new(ErrorKind::Pending, "HandingOver", message))
        }
        None if meta.is_deleting() => Ok(()),
        None => {
            let message =
                format!("this object has {annotation} and manages nothing in Azure any more; delete it");
            Err(Error::invalid("HandedOver", message))
        }
    }
}
