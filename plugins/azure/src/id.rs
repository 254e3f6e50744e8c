//! The ARM id of an object.

use pintle_sdk::kube::{self, ObjectRef};
use pintle_sdk::{Error, Object, Result, Value, azure};

use crate::kind::{Kind, Owner};

const GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";

/// `exists` says that the object already has a resource.
pub fn of(object: &Object, kind: &Kind, exists: bool) -> Result<String> {
    let name = object.spec["azureName"].as_str().unwrap_or(&object.metadata.name);
    // The host checks the rest, but to it a slash would only make the id of something else.
    if name.contains('/') {
        return Err(Error::invalid("InvalidName", format!("azureName is {name:?}; remove the slash")));
    }
    let Some(owner) = &kind.owner else {
        return Ok(format!("/subscriptions/{}/resourceGroups/{name}", azure::identity()?.subscription_id));
    };
    let parent = match (object.spec["owner"]["armId"].as_str(), object.spec["owner"]["name"].as_str()) {
        (Some(id), None) => id.to_owned(),
        (None, Some(name)) => id_of_owner(owner, name, exists)?,
        _ => return Err(Error::invalid("InvalidOwner", "give spec.owner either a name or an armId")),
    };
    if !type_of(&parent).is_some_and(|found| found.eq_ignore_ascii_case(&owner.arm_type)) {
        let message =
            format!("the owner {parent:?} is not of the type {}; correct spec.owner", owner.arm_type);
        return Err(Error::invalid("InvalidOwner", message));
    }
    Ok(match kind.arm_type.strip_prefix(&owner.arm_type).filter(|below| below.starts_with('/')) {
        Some(below) => format!("{parent}{below}/{name}"),
        None => format!("{parent}/providers/{}/{name}", kind.arm_type),
    })
}

fn id_of_owner(owner: &Owner, name: &str, exists: bool) -> Result<String> {
    let found: Option<Value> = kube::get(&ObjectRef::new(format!("{}/*", owner.group), &owner.kind, name))?;
    let wait =
        |why: &str| Error::pending("WaitingForOwner", format!("the owner, {} {name}, {why}", owner.kind));
    let found = found.ok_or_else(|| wait("does not exist; create it, or use owner.armId"))?;
    if !exists && found["metadata"]["deletionTimestamp"].is_string() {
        return Err(wait("is being deleted"));
    }
    Ok(found["status"]["id"].as_str().ok_or_else(|| wait("is not in Azure yet"))?.to_owned())
}

fn type_of(id: &str) -> Option<String> {
    let segments: Vec<_> = id.strip_prefix('/')?.split('/').collect();
    segments.chunks(2).try_fold(String::new(), |so_far, pair| match *pair {
        [key, namespace] if key.eq_ignore_ascii_case("providers") => Some(namespace.to_owned()),
        [key, _] if so_far == "/subscriptions" && key.eq_ignore_ascii_case("resourceGroups") => {
            Some(GROUP_TYPE.to_owned())
        }
        [key, _] => Some(format!("{so_far}/{}", key.to_ascii_lowercase())),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owners_type_is_read_from_its_id() {
        let type_of = |rest: &str| type_of(&format!("/subscriptions/s/resourcegroups/providers{rest}"));
        assert_eq!(type_of("").as_deref(), Some(GROUP_TYPE));
        assert_eq!(type_of("/providers/Microsoft.Sql/servers/a").as_deref(), Some("Microsoft.Sql/servers"));
        assert_eq!(type_of("/providers/Microsoft.Sql/servers"), None);
    }
}
