//! Compacting an object as text gives what editing it as a tree would.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use pintle_cluster::{Object, Resource};
use serde_json::{Value, json};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const WORDS: &[&str] = &[
    "metadata",
    "annotations",
    "managedFields",
    "kind",
    "data",
    LAST_APPLIED,
    "{",
    "\"",
    "\\",
    "metadata\"",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(object) = Object::from_answer(&Resource::secrets(), data) {
        let _ = object.meta();
    }
    let _ = check(&mut Unstructured::new(data));
});

fn check(input: &mut Unstructured) -> Result<()> {
    let secret = input.arbitrary()?;
    let resource = if secret { Resource::secrets() } else { Resource::new("a.b/v1", "Bag", "bags", true) };
    let annotations = json!({LAST_APPLIED: "{}", "note": pintle_fuzz::word(WORDS, input)?});
    let metadata =
        json!({"name": "a", "resourceVersion": "7", "managedFields": [], "annotations": annotations});
    let mut answer = json!({"data": {"key": "value"}, "metadata": metadata, "kind": "List"});
    pintle_fuzz::mutate(&mut answer, WORDS, input)?;
    if !answer["metadata"]["annotations"].is_object() {
        return Ok(());
    }
    // A custom resource can have any key before its metadata.
    if input.arbitrary()? {
        answer.sort_all_objects();
    }
    let text = if input.arbitrary()? { format!("{answer:#}") } else { answer.to_string() };
    let object = Object::from_answer(&resource, text.as_bytes()).unwrap();

    let mut expected = if secret { json!({"metadata": answer["metadata"]}) } else { answer.clone() };
    (expected["apiVersion"], expected["kind"]) = (json!(resource.api_version), json!(resource.kind));
    expected["metadata"].as_object_mut().unwrap().remove("managedFields");
    expected["metadata"]["annotations"].as_object_mut().unwrap().remove(LAST_APPLIED);
    assert_eq!(object.parse::<Value>().unwrap(), expected);
    assert_eq!(Object::from_answer(&resource, object.json.as_bytes()).unwrap(), object);
    if answer["metadata"] == metadata {
        assert_eq!((object.version, object.meta().annotation("note")), (7, annotations["note"].as_str()));
    }
    Ok(())
}
