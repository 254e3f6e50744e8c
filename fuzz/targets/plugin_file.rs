//! Plugin files, their manifests and their CRDs.
#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use pintle_api::{Manifest, component, crd, names};
use pintle_fuzz::mutate;
use serde_json::{Value, json};

const HEADER: &[u8] = b"\0asm\x0d\0\x01\0";
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "type", "object", "array", "string", "integer", "number", "properties", "items", "additionalProperties",
    "x-kubernetes-preserve-unknown-fields", "default", "required", "status", "spec", "size", "conditions", "v2",
    "subresources", "labels", "annotations", "pintle.dev/plugin", "conversion", "strategy", "Webhook", "Cluster",
    "*", "", "resourceNames", "namespaces", "scopes", "public", "paths", "/a/*", "/**", "{namespace}", "unowned",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = &mut Unstructured::new(data);
    let _ = input.choose(&[files, manifests, definitions]).and_then(|check| check(input));
});

fn definition() -> Value {
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
    }});
    let schema = json!({"type": "object", "properties": {"spec": spec, "status": {"type": "object"}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "bags.example.com"},
        "spec": {
            "group": "example.com",
            "names": {"kind": "Bag", "plural": "bags"},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

fn manifest() -> Value {
    let existing = json!({"apiVersion": "v1", "kind": "Pod", "resource": "pods", "selector": "a=b"});
    json!({
        "name": "bags",
        "version": "1",
        "kinds": [{"crd": definition(), "secretRefs": ["/spec/secret"]}, {"existing": existing}],
        "requests": {
            "kubernetes": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "namespaces": ["*"]}],
            "azure": [{"actions": ["a/*"], "scopes": ["/subscriptions/*"], "public": ["/keys/*"]}],
            "http": [{"origins": ["https://example.com"], "methods": ["GET"], "paths": ["/a"]}],
        },
    })
}

fn files(input: &mut Unstructured) -> Result<()> {
    let file = [HEADER, input.bytes(input.len())?].concat();
    let manifest: Manifest = serde_json::from_value(manifest()).unwrap();
    let _ = component::read(&file);
    let Ok(embedded) = component::embed(&file, &manifest) else { return Ok(()) };
    let read = component::read(&embedded).unwrap();
    assert_eq!(read.manifest, manifest);
    assert_eq!(component::read(&read.code).unwrap_err(), component::FileError::NoManifest);
    assert_eq!(component::embed(&embedded, &manifest).unwrap(), embedded);
    Ok(())
}

fn manifests(input: &mut Unstructured) -> Result<()> {
    let mut document = manifest();
    mutate(&mut document, WORDS, input)?;
    let Ok(manifest) = serde_json::from_value::<Manifest>(document) else { return Ok(()) };
    let Ok(kinds) = manifest.check() else { return Ok(()) };
    assert_eq!(component::read(&component::embed(HEADER, &manifest).unwrap()).unwrap().kinds, kinds);
    // Granting all that a plugin asks for lets it start.
    let requests = manifest.all_requests();
    assert!(requests.missing_from(&requests).is_empty(), "{requests}");
    assert!(manifest.requests.missing_from(&requests).is_empty());
    Ok(())
}

fn definitions(input: &mut Unstructured) -> Result<()> {
    let mut old = definition();
    mutate(&mut old, WORDS, input)?;
    let mut new = old.clone();
    if let Some(version) = new.pointer_mut("/spec/versions/0") {
        mutate(version, WORDS, input)?;
    }
    let (Ok(kind), Ok(_)) = (crd::check(&old), crd::check(&new)) else { return Ok(()) };
    let (installed, prepared) = (crd::prepare(&old, "bags"), crd::prepare(&new, "bags"));
    assert_eq!(crd::check(&installed), Ok(kind));
    assert_eq!(installed["metadata"]["labels"][names::PLUGIN], "bags");
    assert!(installed["spec"]["conversion"]["webhook"].is_null());
    assert_eq!(crd::check_replacement(&installed, &installed), Ok(()));
    assert!(crd::check_replacement(&installed, &crd::prepare(&old, "other")).is_err());
    if crd::check_replacement(&installed, &prepared).is_ok() {
        let schema = |crd: &Value| crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
        assert_keeps_fields(&schema(&installed), &schema(&prepared));
    }
    Ok(())
}

fn assert_keeps_fields(old: &Value, new: &Value) {
    let more = &new["additionalProperties"];
    let open = new["x-kubernetes-preserve-unknown-fields"] == true || more == true || more.is_object();
    for (name, field) in old["properties"].as_object().into_iter().flatten() {
        match new["properties"].get(name) {
            Some(now) => assert_keeps_fields(field, now),
            None => assert!(open, "{name} is lost"),
        }
    }
}
