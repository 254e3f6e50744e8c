//! Which resource an object is about.

use pintle_sdk::kube::ObjectRef;
use pintle_sdk::{Error, Object, Result, arm_id};
use serde::Deserialize;

use crate::{API_VERSION, GROUP, RESOURCE};

/// The spec of `object` as an `S`. Each module reads the fields that concern it.
pub fn spec<S: serde::de::DeserializeOwned>(object: &Object) -> Result<S> {
    Ok(object.typed::<S>()?.spec)
}

/// `NAMESPACE/TYPE@VERSION`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Type {
    pub name: String,
    pub version: String,
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphanumeric())
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        match text.split_once('@') {
            Some((name, version))
                if name.contains('/') && name.split('/').all(is_word) && is_word(version) =>
            {
                Ok(Self { name: name.to_owned(), version: version.to_owned() })
            }
            _ => Err(format!("{text:?} is not a type; write it like Microsoft.Sql/servers@2021-11-01")),
        }
    }
}

/// An object in the same namespace, by default an ArmResource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Named {
    #[serde(default = "own_group")]
    pub group: String,
    #[serde(default = "resource_kind")]
    pub kind: String,
    pub name: String,
}

fn own_group() -> String {
    GROUP.to_owned()
}

fn resource_kind() -> String {
    RESOURCE.to_owned()
}

impl Named {
    pub fn own(kind: &str, name: &str) -> Self {
        Self { group: own_group(), kind: kind.to_owned(), name: name.to_owned() }
    }

    pub fn to_ref(&self) -> ObjectRef {
        let api_version = match &*self.group {
            GROUP => API_VERSION.to_owned(),
            "" => "v1".to_owned(),
            group => format!("{group}/*"),
        };
        ObjectRef::new(api_version, &self.kind, &self.name)
    }
}

impl std::fmt::Display for Named {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.kind, self.name)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    #[serde(flatten)]
    pub object: Option<Named>,
    pub arm_id: Option<String>,
    #[serde(default)]
    subscription: bool,
}

impl Reference {
    fn id(&self, field: &str, reason: &str, in_use: bool) -> Result<String> {
        match (&self.object, &self.arm_id, self.subscription) {
            (Some(object), None, false) => arm_id::of_object(&object.to_ref(), reason, in_use),
            (None, Some(id), false) => Ok(id.clone()),
            (None, None, true) => arm_id::subscription(),
            _ => Err(invalid(format!("give spec.{field} one of name, armId and subscription: true"))),
        }
    }

    fn describe(&self) -> String {
        let object = self.object.as_ref().map(|it| format!("{}.{}/{}", it.kind, it.group, it.name));
        object.or_else(|| self.arm_id.clone()).unwrap_or_else(|| "the subscription".to_owned())
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("InvalidSpec", message)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    #[serde(rename = "type")]
    pub arm_type: Type,
    target: Option<Reference>,
    parent: Option<Reference>,
    azure_name: Option<String>,
}

impl Address {
    pub fn version(&self) -> &str {
        &self.arm_type.version
    }

    /// The id of an ArmResource. `in_use` says that it has a resource already.
    pub fn own_id(&self, object: &Object, in_use: bool) -> Result<String> {
        self.child(self.azure_name.as_deref().unwrap_or(&object.metadata.name), in_use)
    }

    /// The id of a resource that something else made.
    pub fn target_id(&self, in_use: bool) -> Result<String> {
        let id = match (&self.target, &self.parent, &self.azure_name) {
            (Some(target), None, None) => target.id("target", "WaitingForTarget", in_use)?,
            (None, _, Some(name)) => return self.child(name, in_use),
            _ => return Err(invalid("give the spec either a target, or a parent and an azureName")),
        };
        if !arm_id::has_type(&id, &self.arm_type.name) {
            let message =
                format!("the target {id:?} is not a {}; correct one of the two", self.arm_type.name);
            return Err(Error::invalid("InvalidTarget", message));
        }
        Ok(id)
    }

    /// The collection, if the spec names no one resource.
    pub fn collection(&self) -> Result<Option<String>> {
        let is_list = self.target.is_none() && self.azure_name.is_none();
        is_list.then(|| arm_id::collection(&self.parent_id(true)?, &self.arm_type.name)).transpose()
    }

    /// The same text for as long as the spec names the same thing, whether or not that still exists.
    pub fn describe(&self) -> String {
        let references = self.target.iter().chain(&self.parent).map(Reference::describe);
        let parts = references.chain([self.arm_type.name.clone()]).chain(self.azure_name.clone());
        parts.collect::<Vec<_>>().join(" ")
    }

    fn child(&self, name: &str, in_use: bool) -> Result<String> {
        // A bad name is told at once, not when the parent is there.
        arm_id::check_name(name)?;
        arm_id::child(&self.parent_id(in_use)?, &self.arm_type.name, name)
    }

    /// Only a group has a default, or a role assignment with a forgotten parent would cover the subscription.
    fn parent_id(&self, in_use: bool) -> Result<String> {
        match &self.parent {
            Some(parent) => parent.id("parent", "WaitingForParent", in_use),
            None if self.arm_type.name.eq_ignore_ascii_case(arm_id::GROUP_TYPE) => arm_id::subscription(),
            None => Err(invalid(
                "spec.parent is missing; write {name: AN_ARMRESOURCE}, {group, kind, name}, {armId: ID} or \
                 {subscription: true}",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use pintle_sdk::json;
    use pintle_sdk::serde_json::from_value;

    use super::*;

    #[test]
    fn a_type_needs_a_namespace_and_a_version() {
        assert_eq!(Type::try_from("A.B/c/d@2020-01-01-preview".to_owned()).unwrap().name, "A.B/c/d");
        for text in ["A.B/c", "A.B@1", "A.B/c@", "A.B//c@1", "A.B/../c@1", "A.B/c@1&x=2", "A.B/c?@1"] {
            assert!(Type::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_target_is_named_in_one_way_and_has_the_type() {
        let (group, id) =
            ("/subscriptions/s/resourceGroups/g", "/subscriptions/s/resourceGroups/g/providers/A.B/c/n");
        let target = |mut spec: pintle_sdk::Value| {
            spec["type"] = "A.B/c@1".into();
            from_value::<Address>(spec).unwrap().target_id(false).unwrap_or_else(|error| error.reason)
        };
        assert_eq!(target(json!({"target": {"armId": id}})), id);
        assert_eq!(target(json!({"parent": {"armId": group}, "azureName": "n"})), id);
        assert_eq!(target(json!({"target": {"armId": group}})), "InvalidTarget");
        assert_eq!(target(json!({"target": {"armId": id, "name": "n"}})), "InvalidSpec");
        assert_eq!(target(json!({"target": {"armId": id}, "azureName": "n"})), "InvalidSpec");
        assert_eq!(target(json!({"azureName": "n"})), "InvalidSpec");
    }
}
