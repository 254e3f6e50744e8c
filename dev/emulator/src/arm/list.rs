//! Lists: of one type with whole bodies, or of every tracked resource without `properties`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Arm, catalog::text, id::Id, locations, store::Resource, template::remove};
use crate::message::{Answer, Call, Reply};

const INDEXED_FIELDS: [&str; 9] =
    ["id", "type", "sku", "kind", "managedBy", "identity", "zones", "tags", "systemData"];

impl Arm {
    pub(super) fn list_type(&self, call: &Call, collection: &Id) -> Answer {
        // At a subscription, the list gathers the type from every group.
        let scope = match (&collection.parent, &collection.subscription) {
            (None, Some(subscription)) => format!("/subscriptions/{subscription}").to_lowercase(),
            _ => collection.key().trim_end_matches('/').to_owned(),
        };
        let members =
            self.store.within(&scope).filter(|member| member.id.kind.eq_ignore_ascii_case(&collection.kind));
        self.page(call, members, |member| {
            let mut entry = member.body.clone();
            collection.model().unlisted.iter().for_each(|path| remove(&mut entry, path));
            entry
        })
    }

    pub(super) fn list_any(&self, call: &Call, scope: &[String]) -> Answer {
        if scope.len() > 2 {
            self.store.find(&Id::parse(scope)?)?;
        }
        let filter = Filter::parse(call.parameter("$filter"))?;
        let expand = call.parameter("$expand").unwrap_or_default();
        let tracked = |member: &&Resource| member.id.group.is_some() && member.body.get("location").is_some();
        let members = self.store.within(&format!("/{}", scope.join("/")).to_lowercase());
        self.page(call, members.filter(tracked).filter(|member| filter.admits(member)), |member| {
            let location = locations::short(member.location().unwrap_or_default());
            let mut entry = json!({"name": member.id.full_name(), "location": location});
            // With a tag filter Azure leaves out the tags and whatever was to be expanded.
            let by_tag = filter.is_by_tag();
            for field in INDEXED_FIELDS.into_iter().filter(|field| !(by_tag && *field == "tags")) {
                if let Some(value) = member.body.get(field) {
                    entry[field] = value.clone();
                }
            }
            let state = member.body["properties"]["provisioningState"].as_str().unwrap_or("Succeeded");
            let extras = [
                ("createdTime", &*member.created),
                ("changedTime", &*member.changed),
                ("provisioningState", state),
            ];
            for (field, value) in extras.into_iter().filter(|(field, _)| !by_tag && expand.contains(field)) {
                entry[field] = json!(value);
            }
            entry
        })
    }

    /// The token is the last key served, so a write between pages neither repeats nor hides another member.
    fn page<'a>(
        &self,
        call: &Call,
        members: impl Iterator<Item = &'a Resource>,
        show: impl Fn(&Resource) -> Value,
    ) -> Answer {
        let top = match call.parameter("$top").map(|top| top.parse()) {
            None => usize::MAX,
            Some(Ok(top @ 1..)) => top,
            Some(_) => {
                return Err(Reply::error(400, "InvalidTopParameter", "$top must be a positive integer."));
            }
        };
        let after = call.parameter("$skiptoken").unwrap_or_default();
        let mut members = members.skip_while(|member| member.id.key() <= after);
        let page: Vec<_> = members.by_ref().take(top.min(self.options.page_size.max(1))).collect();
        let mut body = json!({"value": page.iter().map(|member| show(member)).collect::<Value>()});
        if let (Some(last), Some(_)) = (page.last(), members.next()) {
            let kept = url::form_urlencoded::parse(call.query.as_bytes())
                .filter(|(key, _)| !key.eq_ignore_ascii_case("$skiptoken"));
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(kept).append_pair("$skiptoken", &last.id.key());
            body["nextLink"] = json!(format!("{}{}?{}", self.url, call.path, query.finish()));
        }
        Ok(Reply::new(200, body))
    }
}

/// Terms of the form `field eq 'value'`, joined by `and`. Field names are lower-cased.
struct Filter(Vec<(String, String)>);

impl Filter {
    fn parse(filter: Option<String>) -> Result<Self, Reply> {
        static TERM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?i)^(resourceType|name|location|tagName|tagValue) eq '((?:[^']|'')*)'(?: and |$)")
                .expect("a regex")
        });
        let mut terms = Vec::new();
        let mut rest = filter.as_deref().unwrap_or_default().trim();
        while !rest.is_empty() {
            let term = TERM.captures(rest).ok_or_else(|| {
                let message = "$filter takes resourceType, name, location, tagName or tagValue \
                    eq 'value', joined by and.";
                Reply::error(400, "InvalidFilterInQueryString", message)
            })?;
            terms.push((term[1].to_lowercase(), term[2].replace("''", "'")));
            rest = &rest[term[0].len()..];
        }
        Ok(Self(terms))
    }

    fn value(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == field).map(|(_, value)| value.as_str())
    }

    fn is_by_tag(&self) -> bool {
        self.value("tagname").or(self.value("tagvalue")).is_some()
    }

    fn admits(&self, member: &Resource) -> bool {
        let is =
            |field, actual: &str| self.value(field).is_none_or(|wanted| wanted.eq_ignore_ascii_case(actual));
        let mut tags = member.body["tags"].as_object().into_iter().flatten();
        is("resourcetype", &member.id.kind)
            && is("name", &member.id.full_name())
            && is("location", &locations::short(member.location().unwrap_or_default()))
            && (!self.is_by_tag()
                || tags.any(|(name, value)| is("tagname", name) && is("tagvalue", &text(Some(value)))))
    }
}
