//! The ARM ids that a body names. Azure acts on them with the identity's full rights.

use pintle_api::Error;
use pintle_api::azure::ArmId;
use pintle_arm::Extras;
use serde_json::Value;

const MAX_IDS: usize = 500;
/// Definitions that Azure publishes to everyone, and that so lie in nobody's scope.
const CATALOGUES: [&str; 5] = [
    "Microsoft.Authorization/policyDefinitions",
    "Microsoft.Authorization/policySetDefinitions",
    "Microsoft.Authorization/roleDefinitions",
    "Microsoft.Maintenance/publicMaintenanceConfigurations",
    "Microsoft.Web/locations/managedApis",
];

/// The ids in the keys and strings of `body`, also those inside longer text. One that does not parse is an error.
pub(super) fn in_body(body: &Value) -> Result<Vec<ArmId>, Error> {
    fn collect(value: &Value, ids: &mut Vec<ArmId>) -> Result<(), Error> {
        match value {
            Value::String(text) => in_text(text, ids),
            Value::Array(items) => items.iter().try_for_each(|item| collect(item, ids)),
            Value::Object(fields) => fields
                .iter()
                .try_for_each(|(key, field)| in_text(key, ids).and_then(|()| collect(field, ids))),
            _ => Ok(()),
        }
    }
    let mut ids = Vec::new();
    collect(body, &mut ids)?;
    Ok(ids)
}

/// The ids that a call locks, or names in its query or headers.
pub(super) fn in_extras(extras: &Extras) -> Result<Vec<ArmId>, Error> {
    let mut ids = extras.locks.clone();
    let headers = extras.headers.values().flat_map(|value| value.to_str());
    extras.query.values().map(String::as_str).chain(headers).try_for_each(|text| in_text(text, &mut ids))?;
    Ok(ids)
}

pub(super) fn in_text(text: &str, ids: &mut Vec<ArmId>) -> Result<(), Error> {
    if !text.contains(['/', '\\', '%']) {
        return Ok(());
    }
    // As the most lenient provider might read it.
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let segments = decoded.trim().split(['/', '\\']).filter(|segment| !segment.is_empty());
    let text: String = segments.flat_map(|segment| ["/", segment]).collect();
    let lower = text.to_ascii_lowercase();

    let mut add = |candidate: &str| {
        let id = ArmId::parse_either(&format!("/{}", candidate.trim_matches('/')))?;
        let is_listed = CATALOGUES.iter().any(|listed| listed.eq_ignore_ascii_case(id.resource_type()));
        if !(ids.contains(&id) || is_listed && id.group().is_none()) {
            ids.push(id);
        }
        match ids.len() {
            ..=MAX_IDS => Ok(()),
            _ => Err(Error::invalid("TooLarge", format!("the body names over {MAX_IDS} ARM ids; split it"))),
        }
    };
    if lower.starts_with("/providers/microsoft.") {
        add(&text)?;
    }
    for (start, word) in lower.match_indices("subscriptions/") {
        let subscription = lower[start + word.len()..].bytes().take(72).take_while(|byte| *byte != b'/');
        if subscription.filter(u8::is_ascii_hexdigit).count() < 32 {
            continue;
        }
        let rest = &text[start..];
        if start == 1 {
            add(rest)?;
        }
        let ends = |letter: char| letter.is_whitespace() || "\"'`?#&,;|<>[]{}".contains(letter);
        add(rest.split(ends).next().unwrap_or(rest))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g";

    #[test]
    fn an_id_is_found_however_it_is_written() {
        for body in [
            json!({"a": [{"id": GROUP}]}),
            json!({"identities": {GROUP: {}}}),
            json!(format!(" {}/ ", GROUP[1..].to_uppercase())),
            json!(GROUP.replace('/', "%2F")),
            json!(GROUP.replace('/', "//")),
            json!(format!("https://arm.test{GROUP}?api-version=1")),
            json!(json!({"id": GROUP}).to_string().replace('/', "\\/")),
        ] {
            assert_eq!(in_body(&body).unwrap(), [ArmId::parse(GROUP).unwrap()], "{body}");
        }
    }

    #[test]
    fn an_id_that_could_lead_elsewhere_is_refused() {
        for id in [format!("{GROUP}/../other"), format!("{GROUP},/../other"), GROUP.replace('-', "")] {
            assert!(in_body(&json!(id)).is_err(), "{id}");
        }
    }

    #[test]
    fn other_text_and_built_in_roles_name_nothing() {
        let role = GROUP.replace("resourceGroups", "providers/Microsoft.Authorization/roleDefinitions");
        assert_eq!(in_body(&json!(["/subscriptions/*", "/providers/list", "50%", role])).unwrap(), []);
    }
}
