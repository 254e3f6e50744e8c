//! Building ARM ids. The host parses them again, strictly; this catches what would make the id of something else.

use crate::kube::{self, ObjectRef};
use crate::{Error, Result, Value, azure};

/// The type of a resource group.
pub const GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";
const SUBSCRIPTION_TYPE: &str = "Microsoft.Resources/subscriptions";

/// The id of the identity's subscription.
pub fn subscription() -> Result<String> {
    Ok(format!("/subscriptions/{}", azure::identity()?.subscription_id))
}

/// Such as `Microsoft.Sql/servers/databases`. None if `id` is not made of pairs of a type and a name.
pub fn type_of(id: &str) -> Option<String> {
    let segments: Vec<_> = id.strip_prefix('/')?.split('/').collect();
    let found = segments.chunks(2).try_fold(String::new(), |so_far, pair| {
        let is = |word: &str| pair[0].eq_ignore_ascii_case(word);
        match *pair {
            [_, namespace] if is("providers") => Some(namespace.to_owned()),
            [_, _] if so_far.is_empty() => is("subscriptions").then(|| SUBSCRIPTION_TYPE.to_owned()),
            [_, _] if so_far == SUBSCRIPTION_TYPE && is("resourceGroups") => Some(GROUP_TYPE.to_owned()),
            [key, _] => Some(format!("{so_far}/{key}")),
            _ => None,
        }
    })?;
    Some(if found.contains('/') { found } else { "Microsoft.Resources/providers".to_owned() })
}

/// Whether `id` is that of a resource of this type.
pub fn has_type(id: &str, resource_type: &str) -> bool {
    type_of(id).is_some_and(|found| found.eq_ignore_ascii_case(resource_type))
}

/// Whether two ids differ at most in case.
pub fn same(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}

/// Whether `id` is `holder`, or lies below it.
pub fn is_within(id: &str, holder: &str) -> bool {
    format!("{id}/").to_lowercase().starts_with(&format!("{holder}/").to_lowercase())
}

/// The resources of a type in `parent`: a scope (`/` is the tenant), their parent, or what they extend.
pub fn collection(parent: &str, resource_type: &str) -> Result<String> {
    let (outer, last) = resource_type.rsplit_once('/').unwrap_or_default();
    let is = |other: &str| resource_type.eq_ignore_ascii_case(other);
    let needed = match outer.contains('/') {
        true => outer,
        false if is(GROUP_TYPE) => SUBSCRIPTION_TYPE,
        false if parent != "/" && type_of(parent).is_none() => {
            let message = format!("the parent {parent:?} is not an ARM id; correct it");
            return Err(Error::invalid("InvalidParent", message));
        }
        false if is("Microsoft.Resources/resources") => return Ok(format!("{parent}/resources")),
        false => return Ok(format!("{}/providers/{resource_type}", parent.trim_end_matches('/'))),
    };
    if !has_type(parent, needed) {
        let message =
            format!("a {resource_type} belongs in a {needed}, and {parent:?} is none; name another");
        return Err(Error::invalid("InvalidParent", message));
    }
    Ok(format!("{parent}/{last}"))
}

/// The id of the resource `name` in that [`collection`].
pub fn child(parent: &str, resource_type: &str, name: &str) -> Result<String> {
    check_name(name)?;
    Ok(format!("{}/{name}", collection(parent, resource_type)?))
}

/// Refuses a name that is not one segment of an id.
pub fn check_name(name: &str) -> Result<()> {
    let is_forbidden = |letter: char| letter.is_control() || "/\\?#%".contains(letter);
    if name.is_empty() || name.contains(is_forbidden) || name.ends_with('.') || name.trim() != name {
        let message = format!(
            "{name:?} cannot name an Azure resource; set azureName to a name that is not empty, has none of \
             / \\ ? # %, does not end in a dot, and has no space at either end"
        );
        return Err(Error::invalid("InvalidName", message));
    }
    Ok(())
}

/// The `status.id` of another object, or an error that waits for it with `reason`. One that is being deleted
/// counts only if it is `in_use` already.
pub fn of_object(object: &ObjectRef, reason: &str, in_use: bool) -> Result<String> {
    let wait = |why: &str| Error::pending(reason, format!("{} {} {why}", object.kind, object.name));
    let found: Value =
        kube::get(object)?.ok_or_else(|| wait("does not exist; create it, or name another"))?;
    if !in_use && found["metadata"]["deletionTimestamp"].is_string() {
        return Err(wait("is being deleted"));
    }
    Ok(found["status"]["id"].as_str().ok_or_else(|| wait("is not in Azure yet"))?.to_owned())
}

/// Stalls if one of `claimed` is not among `ids`. Following a new name or parent would mean either deleting the
/// old resource or forgetting it.
pub fn refuse_change(claimed: &[azure::Claimed], ids: &[&str]) -> Result<()> {
    let Some(other) = claimed.iter().find(|claimed| !ids.iter().any(|id| same(id, &claimed.id))) else {
        return Ok(());
    };
    let message = format!(
        "this object manages {}, and its name, parent or identity now lead to {}. Nothing was changed; undo the \
         edit, and make a new object for the new resource",
        other.id,
        ids.first().unwrap_or(&"nothing"),
    );
    Err(Error::invalid("IdChanged", message))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUP: &str = "/subscriptions/s/resourcegroups/providers";

    #[test]
    fn a_type_is_read_from_an_id() {
        let type_of = |rest: &str| type_of(&format!("{GROUP}{rest}"));
        assert_eq!(type_of("").as_deref(), Some(GROUP_TYPE));
        assert_eq!(type_of("/providers/Microsoft.Sql/servers/a").as_deref(), Some("Microsoft.Sql/servers"));
        assert_eq!(type_of("/providers/A.B/c/d/providers/E.F/g/h/i/j").as_deref(), Some("E.F/g/i"));
        assert_eq!(type_of("/providers/Microsoft.Sql/servers"), None);
    }

    #[test]
    fn an_id_is_built_at_any_scope() {
        let server = format!("{GROUP}/providers/Microsoft.Sql/servers/a");
        for (parent, resource_type, between) in [
            ("/subscriptions/s", GROUP_TYPE, "/resourceGroups"),
            ("/subscriptions/s", "A.B/c", "/providers/A.B/c"),
            ("/", "Microsoft.Management/managementGroups", "providers/Microsoft.Management/managementGroups"),
            (&server, "microsoft.sql/SERVERS/databases", "/databases"),
            (&server, "Microsoft.Authorization/locks", "/providers/Microsoft.Authorization/locks"),
        ] {
            assert_eq!(child(parent, resource_type, "n").unwrap(), format!("{parent}{between}/n"));
        }
        for (parent, resource_type) in
            [(GROUP, "A.B/c/d"), (GROUP, GROUP_TYPE), ("", "A.B/c"), ("g", "A.B/c")]
        {
            assert_eq!(child(parent, resource_type, "n").unwrap_err().reason, "InvalidParent");
        }
    }

    #[test]
    fn a_name_is_one_segment() {
        for name in ["", "a/b/c", "..", "a?b", "a%2Fb", "a ", "a\n"] {
            assert_eq!(child(GROUP, "A.B/c", name).unwrap_err().reason, "InvalidName", "{name:?}");
        }
        assert!(is_within("/a/B/c/d", "/a/b") && is_within("/a/b", "/a/b") && !is_within("/a/bc", "/a/b"));
    }
}
