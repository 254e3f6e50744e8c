//! What the replicas tell each other, in the annotations of the one Lease that they share.

use std::collections::BTreeSet;

use pintle_api::names;
use pintle_cluster::{Object, Target};
use serde_json::{Value, json};

use super::membership::renew_time;
use super::plan::Assignments;

const INTERRUPTED: &str = "pintle.dev/interrupted";
const LEAVING: &str = "pintle.dev/leaving";

#[derive(Clone, PartialEq)]
pub struct Board {
    pub assignments: Assignments,
    /// The plugins whose last holder may have left runs half done.
    pub interrupted: BTreeSet<String>,
    /// The replicas that are shutting down, which must not be given back what they hand over.
    pub leaving: BTreeSet<String>,
}

impl Board {
    pub fn read(lease: Option<&Object>) -> Self {
        Self {
            assignments: annotation(lease, names::ASSIGNMENTS),
            interrupted: annotation(lease, INTERRUPTED),
            leaving: annotation(lease, LEAVING),
        }
    }

    /// The Lease that replaces `stored`, and no other version.
    pub fn to_lease(&self, target: &Target, stored: Option<&Object>) -> Value {
        json!({
            "apiVersion": target.resource.api_version,
            "kind": target.resource.kind,
            "metadata": {
                "name": target.name(),
                "resourceVersion": stored.map(|stored| stored.meta().resource_version),
                "annotations": {
                    names::ASSIGNMENTS: json!(self.assignments).to_string(),
                    INTERRUPTED: json!(self.interrupted).to_string(),
                    LEAVING: json!(self.leaving).to_string(),
                },
            },
            // It makes every write a change, which voids any earlier one that is still under way.
            "spec": {"renewTime": renew_time()},
        })
    }
}

fn annotation<T: serde::de::DeserializeOwned + Default>(lease: Option<&Object>, key: &str) -> T {
    lease.and_then(|lease| serde_json::from_str(lease.meta().annotation(key)?).ok()).unwrap_or_default()
}
