//! Values that Azure keeps out of a GET, and values that it shows although they are secret.

use pintle_api::azure::ArmId;
use pintle_api::{Error, ErrorKind};
use serde_json::Value;

use crate::answer::Resource;
use crate::body::{self, field, walk};
use crate::ensure::Desired;
use crate::notice::name_some;
use crate::operation::State;
use crate::{Action, Job, lists};

/// How the names of fields end in which a plain GET may give a secret away.
const SECRET_FIELDS: [&str; 19] = [
    "accesskey",
    "accountkey",
    "apikey",
    "authorizationkey",
    "connectionstring",
    "instrumentationkey",
    "masterkey",
    "passphrase",
    "password",
    "primarykey",
    "privatekey",
    "sasuri",
    "sasurl",
    "secondarykey",
    "secret",
    "securevalue",
    "servicekey",
    "sharedkey",
    "token",
];
/// The same for lists whose items keep it in `value`.
const SECRET_LISTS: [&str; 5] = ["appsettings", "connectionstrings", "keys", "passwords", "secrets"];

const HIDDEN_LISTS: [&str; 2] =
    ["/properties/siteConfig/appSettings", "/properties/siteConfig/connectionStrings"];

fn ends_with(step: &str, endings: &[&str]) -> bool {
    let step = step.to_ascii_lowercase();
    endings.iter().any(|ending| step.ends_with(ending))
}

/// `path` has an index for each item.
pub fn is_named_like_secret(path: &[String]) -> bool {
    let mut names = path.iter().rev().filter(|step| !step.bytes().all(|byte| byte.is_ascii_digit()));
    match names.next() {
        _ if path.first().is_some_and(|top| top == "tags") => false,
        Some(last) if last.eq_ignore_ascii_case("value") => names.any(|step| ends_with(step, &SECRET_LISTS)),
        Some(last) => ends_with(last, &SECRET_FIELDS),
        None => false,
    }
}

pub(crate) fn is_mask(path: &[String], value: &Value) -> bool {
    let is_mask = |text: &str| {
        text.len() > 2 && text.bytes().all(|byte| byte == b'*') || text.eq_ignore_ascii_case("<redacted>")
    };
    value.as_str().is_some_and(is_mask) && path.first().is_some_and(|top| top != "tags")
}

/// An item of a list of secrets that has nothing but its name.
fn lacks_value(path: &[String], item: &Value) -> bool {
    let is_label = |key: &String| key.eq_ignore_ascii_case("name") || key.eq_ignore_ascii_case("type");
    matches!(path, [.., list, index] if ends_with(list, &SECRET_LISTS) && index.parse::<usize>().is_ok())
        && field(item, "name").is_some()
        && item.as_object().is_some_and(|fields| fields.keys().all(is_label))
}

pub(crate) fn is_stand_in(path: &[String], value: &Value) -> bool {
    is_mask(path, value) || lacks_value(path, value)
}

/// Each stand-in for a withheld value, with its place.
fn stand_ins(document: &Value) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    walk(&mut document.clone(), &mut |path, value| {
        if is_mask(path, value) {
            found.push((format!("/{}", path.join("/")), value.clone()));
        } else if let (true, Some(name)) = (lacks_value(path, value), field(value, "name")) {
            let list = path[..path.len() - 1].join("/");
            found.push((format!("/{list}/name={}", name.as_str().unwrap_or_default()), name.clone()));
        }
        true
    });
    found
}

fn refusal(id: &ArmId, what: &str) -> Error {
    let message = format!(
        "Azure does not show {what} of {id}, so this write would erase it and is not sent; set readAction to the \
         action that lists it, give the values in the body, or update other fields with the method PATCH"
    );
    Error::invalid("WithheldValues", message)
}

/// Fails if `body` would send back what only stands for a value.
pub(crate) fn check(id: &ArmId, body: &Value, wanted: &Value) -> Result<(), Error> {
    let own = stand_ins(wanted);
    let mut carried = stand_ins(body);
    carried.retain(|(_, value)| !own.iter().any(|(_, own)| own == value));
    match carried.is_empty() {
        true => Ok(()),
        false => {
            Err(refusal(id, &format!("what is at {}", name_some(carried.iter().map(|(place, _)| place)))))
        }
    }
}

/// Fails if an update would replace settings that a GET leaves out altogether.
pub(crate) fn check_hidden(id: &ArmId, shown: &Value, wanted: &Value, is_put: bool) -> Result<(), Error> {
    let has_properties =
        |resource| field(resource, "properties").and_then(Value::as_object).is_some_and(|it| !it.is_empty());
    if is_put && has_properties(wanted) && !has_properties(shown) {
        return Err(refusal(id, "what is in the properties"));
    }
    let is_hidden =
        |pointer: &&str| body::at(wanted, pointer).is_some() && body::at(shown, pointer).is_none();
    HIDDEN_LISTS.into_iter().find(is_hidden).map_or(Ok(()), |list| {
        let message = format!("Azure does not show {list} of {id}, so this write would erase its other items; update the site's config resource, with the readAction list");
        Err(Error::invalid("WithheldValues", message))
    })
}

/// Adds the answer of a read action: a resource's `properties`, or a list of named secrets.
fn fill(shown: &mut Value, answer: &Value) -> bool {
    if let Some(Value::Object(properties)) = field(answer, "properties") {
        for (key, value) in properties {
            shown["properties"][key] = value.clone();
        }
        return true;
    }
    let Some(Value::Array(listed)) = field(answer, "value") else { return false };
    walk(shown, &mut |path, item| {
        let name = field(item, "name").and_then(Value::as_str).filter(|_| lacks_value(path, item));
        if let Some(index) =
            name.and_then(|name| lists::find(listed, &format!("name={}", name.to_lowercase())))
        {
            *item = listed[index].clone();
            return false;
        }
        true
    });
    true
}

impl Job<'_> {
    /// The resource with what its `readAction` adds, if it has one. The values are added to `secrets`.
    pub(crate) async fn reveal(
        &self,
        desired: &Desired,
        observed: Option<&Resource>,
        secrets: &mut Vec<String>,
    ) -> Result<Option<Resource>, Error> {
        let (Some(name), Some(resource)) = (desired.options.read_action.as_deref(), observed) else {
            return Ok(None);
        };
        if desired.policy.is_skip() || matches!(desired.options.state_of(&resource.body), State::Running(_)) {
            return Ok(None);
        }
        let mut answer = self.ask(&Action::from(name), None, &|| Ok(())).await?;
        let mut revealed = resource.clone();
        if !fill(&mut revealed.body, &answer) {
            let message = format!(
                "{name} on {} answers with neither properties nor a list; name another readAction",
                self.id
            );
            return Err(Error::new(ErrorKind::Invalid, "UnreadableAnswer", message));
        }
        walk(&mut answer, &mut |path, value| {
            let is_shown = || body::at(&resource.body, &format!("/{}", path.join("/"))) == Some(&*value);
            if !matches!(path, [top, _, name] if top == "value" && name == "name") && !is_shown() {
                secrets.extend(value.as_str().map(str::to_owned));
            }
            true
        });
        Ok(Some(revealed))
    }

    /// Azure may repeat in an error the values that a write carried.
    pub(crate) fn mask(&self, error: Error, secrets: &[String]) -> Error {
        if error.kind == ErrorKind::Pending {
            return error;
        }
        let prints: Vec<_> = secrets.iter().flat_map(|secret| self.key.prints(secret)).collect();
        let [reason, message] = [&error.reason, &error.message].map(|text| self.key.mask(&prints, text));
        Error { reason, message, ..error }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_a_get_returns_are_known_by_name() {
        let secret =
            |place: &str| is_named_like_secret(&place.split('/').map(str::to_owned).collect::<Vec<_>>());
        assert!(secret("properties/InstrumentationKey"));
        assert!(secret("properties/siteConfig/appSettings/0/value"));
        assert!(!secret("properties/siteConfig/appSettings/0/name"));
        assert!(!secret("properties/keyCreationTime/key1"));
        assert!(!secret("tags/secret"));
    }
}
