//! Resource ids. This parser is independent of the host's, so that one mistake cannot hide in both.

use percent_encoding::percent_decode_str;

use super::catalog::{self, Model};
use crate::message::Reply;

pub const GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";

/// A resource, or with an empty name the collection of its type.
#[derive(Clone)]
pub struct Id {
    pub subscription: Option<String>,
    /// The group that holds it; `None` for a group itself.
    pub group: Option<String>,
    /// The resource that this is a child or an extension of, or its group.
    pub parent: Option<Box<Id>>,
    /// The namespace and the type segments.
    pub kind: String,
    pub name: String,
    /// Everything before the last type segment.
    prefix: String,
}

/// Splits a path after decoding it, as ARM does, so `%2F` is a separator too.
pub fn segments(path: &str) -> Result<Vec<String>, Reply> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let segments: Vec<_> = decoded.trim_matches('/').split('/').map(str::to_owned).collect();
    if segments.iter().any(|segment| matches!(segment.as_str(), "" | "." | "..")) {
        return Err(Reply::error(
            400,
            "InvalidRequestUri",
            format!("'{path}' has an empty or a dot segment."),
        ));
    }
    match subscription(&segments) {
        Some(id) if id.len() != 36 || uuid::Uuid::try_parse(id).is_err() => {
            Err(Reply::error(400, "InvalidSubscriptionId", format!("The subscription '{id}' is not a GUID.")))
        }
        _ => Ok(segments),
    }
}

pub fn subscription(segments: &[String]) -> Option<&str> {
    match segments {
        [keyword, id, ..] if keyword.eq_ignore_ascii_case("subscriptions") => Some(id),
        _ => None,
    }
}

impl Id {
    /// Parses an id as a body gives it, without percent-encoding.
    pub fn from_text(id: &str) -> Result<Self, Reply> {
        Self::parse(&id.trim_matches('/').split('/').map(str::to_owned).collect::<Vec<_>>())
    }

    pub fn parse(segments: &[String]) -> Result<Self, Reply> {
        let invalid = || {
            let message = format!("'/{}' names no resource or collection.", segments.join("/"));
            Reply::error(404, "InvalidResourceType", message)
        };
        // Azure's deepest types have six levels; the cap bounds the chain of parents.
        if segments.len() > 40 {
            return Err(invalid());
        }
        let subscription = subscription(segments).map(str::to_owned);
        let root = subscription.as_ref().map(|id| format!("/subscriptions/{id}")).unwrap_or_default();
        let mut pairs = segments[if subscription.is_some() { 2 } else { 0 }..].chunks(2);
        let mut last: Option<Self> = None;
        // Keys and values alternate, so a resource may be named `providers`.
        while let Some(mut pair) = pairs.next() {
            let mut prefix = last.as_ref().map_or_else(|| root.clone(), Self::path);
            let kind = match (&last, pair) {
                (_, [key, namespace]) if key.eq_ignore_ascii_case("providers") => {
                    pair = pairs.next().ok_or_else(invalid)?;
                    prefix = format!("{prefix}/providers/{}", catalog::spell_namespace(namespace));
                    format!("{namespace}/{}", pair[0])
                }
                (None, [key, ..]) if subscription.is_some() && key.eq_ignore_ascii_case("resourceGroups") => {
                    GROUP_TYPE.to_owned()
                }
                (Some(parent), [key, ..]) if !parent.is_group() => format!("{}/{key}", parent.kind),
                _ => return Err(invalid()),
            };
            let group = last.as_ref().and_then(|parent| match parent.is_group() {
                true => Some(parent.name.clone()),
                false => parent.group.clone(),
            });
            last = Some(Self {
                subscription: subscription.clone(),
                group,
                parent: last.map(Box::new),
                kind: catalog::spell_type(kind),
                name: pair.get(1).cloned().unwrap_or_default(),
                prefix,
            });
        }
        last.ok_or_else(invalid)
    }

    pub fn child(&self, segment: &str, name: &str) -> Self {
        Self {
            parent: Some(Box::new(self.clone())),
            kind: format!("{}/{segment}", self.kind),
            name: name.to_owned(),
            prefix: self.path(),
            ..self.clone()
        }
    }

    pub fn path(&self) -> String {
        format!("{}/{}/{}", self.prefix, self.kind.rsplit('/').next().unwrap_or_default(), self.name)
    }

    /// Ids compare without case.
    pub fn key(&self) -> String {
        self.path().to_lowercase()
    }

    /// The key of a resource whose name is unique in the whole cloud.
    pub fn global_name(&self) -> String {
        format!("{}/{}", self.kind, self.name).to_lowercase()
    }

    pub fn namespace(&self) -> &str {
        self.kind.split('/').next().unwrap_or_default()
    }

    pub fn is_collection(&self) -> bool {
        self.name.is_empty()
    }

    pub fn is_group(&self) -> bool {
        self.kind == GROUP_TYPE
    }

    /// Whether it lies directly in a group.
    pub fn is_top_level(&self) -> bool {
        self.parent.as_ref().is_some_and(|parent| parent.is_group())
    }

    /// Its parent, that one's parent, and so on up to the group.
    pub fn ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.parent.as_deref(), |id| id.parent.as_deref())
    }

    /// `server/database`, as the generic list names a child.
    pub fn full_name(&self) -> String {
        match &self.parent {
            Some(parent) if self.kind.matches('/').count() > 1 => {
                format!("{}/{}", parent.full_name(), self.name)
            }
            _ => self.name.clone(),
        }
    }

    pub fn model(&self) -> &'static Model {
        catalog::model(self)
    }
}
