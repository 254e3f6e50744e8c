//! The schemas of CRDs: what the API server would say of one, and of an object under one.

use pintle_api::json;
use serde_json::Value;

use crate::files::likely;

pub const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const KEYWORDS: &str = "additionalProperties allOf anyOf default description enum example exclusiveMaximum \
    exclusiveMinimum externalDocs format items maxItems maxLength maxProperties maximum minItems minLength \
    minProperties minimum multipleOf not nullable oneOf pattern properties required title type uniqueItems \
    x-kubernetes-embedded-resource x-kubernetes-int-or-string x-kubernetes-list-map-keys x-kubernetes-list-type \
    x-kubernetes-map-type x-kubernetes-preserve-unknown-fields x-kubernetes-validations";

pub fn keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.split_whitespace()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn likely_field(name: &str, schema: &Value) -> String {
    likely(name, members(&schema["properties"]).map(|(name, _)| name.as_str()))
}

fn describe(path: &str, problem: String) -> String {
    format!("{} {problem}", path.strip_prefix('.').unwrap_or("its root"))
}

/// Checks that a schema is structural, as every CRD's must be.
pub fn check(schema: &Value) -> Result<(), String> {
    check_at(schema, "")
}

fn check_at(schema: &Value, path: &str) -> Result<(), String> {
    check_node(schema).map_err(|problem| describe(path, problem))?;
    for (name, field) in members(&schema["properties"]) {
        check_at(field, &format!("{path}.{name}"))?;
    }
    let nested = [(&schema["items"], "[]"), (&schema["additionalProperties"], ".*")].into_iter();
    nested
        .filter(|(inner, _)| inner.is_object())
        .try_for_each(|(inner, step)| check_at(inner, &format!("{path}{step}")))
}

fn check_node(schema: &Value) -> Result<(), String> {
    if let Some((key, _)) = members(schema).find(|(key, _)| !keywords().any(|known| known == *key)) {
        return Err(format!(
            "has `{key}`, which a CRD cannot have{}",
            likely(key, KEYWORDS.split_whitespace())
        ));
    }
    let is_open = schema[KEEPS_UNKNOWN] == true;
    match schema["type"].as_str() {
        None if schema["type"].is_null() && (is_open || schema[INT_OR_STRING] == true) => {}
        None => return Err(format!("needs one `type`, or `{KEEPS_UNKNOWN}: true`")),
        Some("array") if !schema["items"].is_object() => {
            return Err("is an array, so it needs `items`".into());
        }
        Some(name) if TYPES.contains(&name) => {}
        Some(name) => return Err(format!("has the type {name:?}; choose from {}", TYPES.join(", "))),
    }
    if schema["uniqueItems"] == true {
        return Err("has `uniqueItems`; write `x-kubernetes-list-type: set` instead".into());
    }
    let others = &schema["additionalProperties"];
    if members(&schema["properties"]).next().is_some() && (others.is_object() || *others == false) {
        return Err("has both `properties` and `additionalProperties`; keep one".into());
    }
    let is_closed = !is_open && others.is_null() && schema[EMBEDDED] != true;
    match required(schema)
        .find(|name| is_closed && !is_envelope(name) && schema["properties"][name].is_null())
    {
        Some(name) => {
            Err(format!("requires `{name}`, which is not a property{}", likely_field(name, schema)))
        }
        None => Ok(()),
    }
}

fn is_envelope(field: &str) -> bool {
    ["apiVersion", "kind", "metadata"].contains(&field)
}

/// Fills in defaults, and refuses unknown fields and wrong values. Patterns, formats and CEL are not checked.
pub fn admit(schema: &Value, object: &mut Value) -> Result<(), String> {
    admit_at(schema, object, "")
}

fn admit_at(schema: &Value, value: &mut Value, path: &str) -> Result<(), String> {
    if let Value::Object(fields) = value {
        for (name, field) in members(&schema["properties"]).filter(|(_, field)| !field["default"].is_null()) {
            json::normalize(fields.entry(name).or_insert_with(|| field["default"].clone()));
        }
    }
    check_value(schema, value).map_err(|problem| describe(path, problem))?;
    match value {
        Value::Object(fields) => {
            let is_resource = path.is_empty() || schema[EMBEDDED] == true;
            for (name, field) in fields.iter_mut().filter(|(name, _)| !(is_resource && is_envelope(name))) {
                let path = format!("{path}.{name}");
                match schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]) {
                    inner @ Value::Object(_) => admit_at(inner, field, &path)?,
                    others if *others == true || schema[KEEPS_UNKNOWN] == true => {}
                    _ => {
                        return Err(describe(
                            &path,
                            format!("is not in the CRD{}", likely_field(name, schema)),
                        ));
                    }
                }
            }
            if let Some(name) = required(schema).find(|name| !fields.contains_key(*name)) {
                return Err(describe(&format!("{path}.{name}"), "is required".into()));
            }
        }
        Value::Array(items) if schema["items"].is_object() => {
            for (index, item) in items.iter_mut().enumerate() {
                admit_at(&schema["items"], item, &format!("{path}[{index}]"))?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn check_value(schema: &Value, value: &Value) -> Result<(), String> {
    let (type_, size) = match value {
        Value::Null if schema["nullable"] == true => return Ok(()),
        Value::Null => ("null", None),
        Value::Bool(_) => ("boolean", None),
        Value::Number(number) => {
            (if number.is_f64() { "number" } else { "integer" }, number.as_f64().map(|size| ("imum", size)))
        }
        Value::String(text) => ("string", Some(("Length", text.chars().count() as f64))),
        Value::Array(items) => ("array", Some(("Items", items.len() as f64))),
        Value::Object(fields) => ("object", Some(("Properties", fields.len() as f64))),
    };
    if let Some(wanted) =
        schema["type"].as_str().filter(|&it| it != type_ && (it, type_) != ("number", "integer"))
    {
        return Err(format!("must be of type {wanted}, not {type_}"));
    }
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return Err(format!("must be one of {}", schema["enum"]));
    }
    let Some((measure, size)) = size else { return Ok(()) };
    for (end, beyond) in [("min", f64::lt as fn(&f64, &f64) -> bool), ("max", f64::gt)] {
        let keyword = format!("{end}{measure}");
        if schema[&keyword].as_f64().is_some_and(|limit| beyond(&size, &limit)) {
            return Err(format!("breaks `{keyword}: {}`", schema[&keyword]));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_spec(spec: Value) -> Value {
        json!({"type": "object", "properties": {"spec": spec}})
    }

    #[test]
    fn a_schema_that_the_api_server_would_refuse_is_refused_with_its_place() {
        for (spec, expected) in [
            (json!({"properties": {}}), "spec needs one `type`"),
            (json!({"type": "int"}), "spec has the type \"int\""),
            (json!({"type": "array"}), "spec is an array, so it needs `items`"),
            (json!({"type": "array", "items": {"$ref": "#/a"}}), "spec[] has `$ref`"),
            (json!({"type": "object", "requried": []}), "did you mean `required`?"),
            (
                json!({"type": "object", "required": ["sise"], "properties": {"size": {"type": "string"}}}),
                "`size`?",
            ),
        ] {
            let error = check(&with_spec(spec)).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
        assert_eq!(check(&with_spec(json!({INT_OR_STRING: true, "anyOf": [{"type": "integer"}]}))), Ok(()));
    }

    #[test]
    fn an_object_gets_its_defaults_and_is_held_to_its_schema() {
        let sizes = json!({"type": "array", "maxItems": 2, "items": {"type": "number", "minimum": 0}});
        let fields = json!({"sizes": sizes, "tier": {"type": "string", "enum": ["a", "b"], "default": "a"}});
        let schema = with_spec(json!({"type": "object", "required": ["sizes"], "properties": fields}));
        let admitted = |spec| {
            let mut object = json!({"kind": "Box", "spec": spec});
            admit(&schema, &mut object).map(|()| object["spec"].take())
        };
        assert_eq!(admitted(json!({"sizes": [0, 1.5]})), Ok(json!({"sizes": [0, 1.5], "tier": "a"})));
        for (spec, expected) in [
            (json!({}), "spec.sizes is required"),
            (json!({"size": []}), "spec.size is not in the CRD; did you mean `sizes`?"),
            (json!({"sizes": ["1"]}), "spec.sizes[0] must be of type number, not string"),
            (json!({"sizes": [-1]}), "spec.sizes[0] breaks `minimum: 0`"),
            (json!({"sizes": [1, 2, 3]}), "spec.sizes breaks `maxItems: 2`"),
            (json!({"sizes": [], "tier": "c"}), r#"spec.tier must be one of ["a","b"]"#),
        ] {
            assert_eq!(admitted(spec), Err(expected.into()));
        }
    }
}
