//! JSON as Kubernetes treats it: keys have no order, null is absent, and 1.0 is 1.

use aws_lc_rs::digest::{Context, SHA256};
use serde_json::Value;

use crate::Error;

/// The largest document that a plugin may hand to the host. The API server takes 3 MiB, and ARM 4.
pub const MAX_BYTES: usize = 4 << 20;

/// Reads a document that a plugin wrote. serde_json refuses nesting deeper than 128.
pub fn from_guest(what: &str, text: &str) -> Result<Value, Error> {
    if text.len() > MAX_BYTES {
        let message = format!("{what} has {} bytes, and the limit is {MAX_BYTES}; send less", text.len());
        return Err(Error::invalid("TooLarge", message));
    }
    serde_json::from_str(text)
        .map_err(|error| Error::invalid("InvalidJson", format!("{what} is not valid JSON: {error}")))
}

/// Removes null fields, and writes whole numbers as integers.
pub fn normalize(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(normalize);
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e18) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

/// A short hash that ignores the order of keys. It is stored in inventories, so it must not change.
pub fn fingerprint(value: &Value) -> String {
    fingerprint_as_sent(value, &Value::Null)
}

/// The [`fingerprint`] of only those fields of `stored` that `sent` has. Lists count whole.
pub fn fingerprint_as_sent(stored: &Value, sent: &Value) -> String {
    let mut bytes = Vec::with_capacity(512);
    write_canonical(stored, sent, &mut bytes);
    let mut hash = Context::new(&SHA256);
    hash.update(&bytes);
    hex::encode(&hash.finish().as_ref()[..8])
}

fn write_canonical(value: &Value, only: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Object(fields) => {
            let wanted = |key: &str| only.as_object().is_none_or(|only| only.contains_key(key));
            let mut fields: Vec<_> = fields.iter().filter(|(key, _)| wanted(key)).collect();
            fields.sort_unstable_by_key(|(key, _)| *key);
            out.push(b'{');
            for (key, field) in fields {
                write_text(key, out);
                write_canonical(field, &only[key], out);
            }
            out.push(b'}');
        }
        Value::Array(items) => {
            out.push(b'[');
            items.iter().for_each(|item| write_canonical(item, &Value::Null, out));
            out.push(b']');
        }
        Value::String(text) => write_text(text, out),
        scalar => {
            out.extend(scalar.to_string().as_bytes());
            out.push(b',');
        }
    }
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend((text.len() as u32).to_le_bytes());
    out.extend(text.as_bytes());
}

/// Cuts `text` to at most `bytes`, marking the cut.
pub fn shorten(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes.saturating_sub(3)));
        text.push_str("...");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fingerprint_ignores_key_order_and_nothing_else() {
        assert_eq!(fingerprint(&json!({"a": 1, "b": ["x"]})), fingerprint(&json!({"b": ["x"], "a": 1})));
        assert_ne!(fingerprint(&json!(["a", "b"])), fingerprint(&json!(["ab"])));
        assert_ne!(fingerprint(&json!({"a": "1"})), fingerprint(&json!({"a": 1})));
    }

    #[test]
    fn fields_that_others_added_are_not_drift() {
        let sent = json!({"spec": {"replicas": 1}});
        let seen = |stored| fingerprint_as_sent(&stored, &sent);
        assert_eq!(seen(json!({"spec": {"replicas": 1, "paused": true}, "status": {}})), fingerprint(&sent));
        assert_ne!(seen(json!({"spec": {"replicas": 2}})), fingerprint(&sent));
        assert_ne!(seen(json!({"spec": {}})), fingerprint(&sent));
    }

    #[test]
    fn documents_past_the_limits_are_refused() {
        assert_eq!(from_guest("it", &" ".repeat(MAX_BYTES + 1)).unwrap_err().reason, "TooLarge");
        assert!(from_guest("it", &"[".repeat(129)).unwrap_err().message.contains("recursion limit"));
    }
}
