//! Spans as OTLP's JSON spells them.

use std::time::SystemTime;

use serde_json::{Value, json};

const KIND_INTERNAL: u8 = 1;
const KIND_CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

/// A span that has ended.
pub struct Record {
    pub trace: u128,
    pub id: u64,
    pub parent: Option<u64>,
    pub name: &'static str,
    pub start: SystemTime,
    pub end: SystemTime,
    pub attributes: Vec<(&'static str, String)>,
    pub error: Option<&'static str>,
}

pub fn request(resource: &[(String, String)], spans: &[Record]) -> Value {
    let spans: Value = spans.iter().map(span).collect();
    json!({"resourceSpans": [{
        "resource": {"attributes": attributes(resource)},
        "scopeSpans": [{"scope": {"name": "pintle"}, "spans": spans}],
    }]})
}

fn span(record: &Record) -> Value {
    let nanoseconds = |time: SystemTime| {
        time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos().to_string()
    };
    let kind = if record.parent.is_some() { KIND_CLIENT } else { KIND_INTERNAL };
    let status =
        record.error.map_or_else(|| json!({}), |error| json!({"code": STATUS_ERROR, "message": error}));
    json!({
        "traceId": format!("{:032x}", record.trace),
        "spanId": format!("{:016x}", record.id),
        "parentSpanId": record.parent.map(|parent| format!("{parent:016x}")).unwrap_or_default(),
        "name": record.name,
        "kind": kind,
        "startTimeUnixNano": nanoseconds(record.start),
        "endTimeUnixNano": nanoseconds(record.end),
        "attributes": attributes(&record.attributes),
        "status": status,
    })
}

fn attributes(pairs: &[(impl AsRef<str>, String)]) -> Value {
    pairs.iter().map(|(key, value)| json!({"key": key.as_ref(), "value": {"stringValue": value}})).collect()
}
