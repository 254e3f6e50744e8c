//! Plugins that were built for a released WIT keep working. `tests/released` has each release's WIT, and a
//! component that imports all of it. Neither may be edited.

use std::collections::BTreeMap;

use pintle_api::component;
use serde_json::json;
use wit_parser::{Function, Resolve, Type, TypeDefKind, WorldItem};

use crate::support::{Desk, assert_has, shop};

const CURRENT: &str = include_str!("../../../wit/plugin.wit");
const RELEASES: [(&str, &[u8]); 1] =
    [(include_str!("../released/0.1.0.wit"), include_bytes!("../released/0.1.0.wasm"))];

/// A type by its structure, which is all that linking compares.
fn shape(resolve: &Resolve, type_: &Type) -> String {
    let Type::Id(id) = type_ else { return format!("{type_:?}") };
    let of = |type_: &Type| shape(resolve, type_);
    let maybe = |type_: &Option<Type>| type_.as_ref().map(of).unwrap_or_default();
    let kind = &resolve.types[*id].kind;
    let parts: Vec<_> = match kind {
        TypeDefKind::Type(alias) => return of(alias),
        TypeDefKind::Record(it) => {
            it.fields.iter().map(|it| format!("{}: {}", it.name, of(&it.ty))).collect()
        }
        TypeDefKind::Variant(it) => {
            it.cases.iter().map(|it| format!("{}: {}", it.name, maybe(&it.ty))).collect()
        }
        TypeDefKind::Enum(it) => it.cases.iter().map(|case| case.name.clone()).collect(),
        TypeDefKind::Tuple(it) => it.types.iter().map(of).collect(),
        TypeDefKind::Result(it) => vec![maybe(&it.ok), maybe(&it.err)],
        TypeDefKind::Option(inner) | TypeDefKind::List(inner) => vec![of(inner)],
        other => panic!("teach this test the shape of {other:?}"),
    };
    format!("{}<{}>", kind.as_str(), parts.join(", "))
}

fn signature(resolve: &Resolve, function: &Function) -> String {
    let parameters = function.params.iter().map(|it| format!("{}: {}", it.name, shape(resolve, &it.ty)));
    let result = function.result.map(|result| shape(resolve, &result));
    format!("{:?} {:?} -> {result:?}", function.kind, Vec::from_iter(parameters))
}

/// Each function and named type of the world, by its full name.
fn items(wit: &str) -> BTreeMap<String, String> {
    let mut resolve = Resolve::default();
    let package = resolve.push_source("plugin.wit", wit).unwrap();
    let world = &resolve.worlds[resolve.packages[package].worlds["plugin"]];
    let mut items = BTreeMap::new();
    for (side, listed) in [("import", &world.imports), ("export", &world.exports)] {
        for item in listed.values() {
            let WorldItem::Interface { id, .. } = item else { panic!("teach this test about {item:?}") };
            let (interface, prefix) = (&resolve.interfaces[*id], resolve.id_of(*id).unwrap());
            for (name, function) in &interface.functions {
                items.insert(format!("{side} {prefix} {name}"), signature(&resolve, function));
            }
            for (name, id) in &interface.types {
                items.insert(format!("type {prefix} {name}"), shape(&resolve, &Type::Id(*id)));
            }
        }
    }
    items
}

/// What is gone or different, and exports that an old plugin lacks.
fn breaks(released: &str, current: &str) -> Vec<String> {
    let (old, new) = (items(released), items(current));
    let changed = old.keys().filter(|name| old.get(*name) != new.get(*name));
    changed
        .chain(new.keys().filter(|name| name.starts_with("export") && !old.contains_key(*name)))
        .cloned()
        .collect()
}

#[test]
fn the_wit_breaks_no_release() {
    for (released, _) in RELEASES {
        assert_eq!(breaks(released, CURRENT), [""; 0], "add a function or a key in JSON instead");
    }
}

#[test]
fn every_sort_of_break_is_noticed_and_an_addition_is_not_one() {
    let released = RELEASES[0].0;
    for (old, new, broken) in [
        ("        other,\n", "        other,\n        gone,\n", Some("error-kind")),
        ("denied,\n        not-found,", "not-found,\n        denied,", Some("error-kind")),
        ("status: u16,", "status: u16, version: u8,", Some("send")),
        ("secret(handle),", "secret(handle), bytes(list<u8>),", Some("compose")),
        ("type handle = u32", "type handle = u64", Some("open")),
        ("length: u32", "size: u32", Some("generate")),
        ("retain: func", "keep: func", Some("retain")),
        ("    import http;\n", "", Some("send")),
        ("@0.1.0", "@0.2.0", Some("reconcile")),
        ("    finalize: func", "    validate: func();\n    finalize: func", Some("validate")),
        ("    retain: func", "    touch: func();\n    retain: func", None),
        ("interface kube {", "/// Reworded.\ninterface kube {", None),
    ] {
        assert!(released.contains(old), "{old}");
        let found = breaks(released, &released.replace(old, new));
        match broken {
            Some(name) => assert!(found.iter().any(|item| item.ends_with(name)), "{new}: {found:?}"),
            None => assert_eq!(found, [""; 0]),
        }
    }
}

#[tokio::test]
async fn a_component_of_each_release_loads_and_one_with_another_enum_case_does_not() {
    let manifest = serde_json::from_value(shop("1", json!({}))).unwrap();
    let desk = Desk::new();
    // All that these components do is trap, which shows that they were called.
    let object = json!({"apiVersion": "shop.example.com/v1", "kind": "Basket", "metadata": {"name": "a"}});
    let expect = json!({"outcome": {"error": "other", "reason": "Trapped"}});
    desk.write("tests/a.yaml", json!({"object": object, "expect": expect}).to_string());
    for (_, code) in RELEASES {
        desk.write("old.wasm", component::embed(code, &manifest).unwrap());
        desk.run("test --plugin old.wasm").await.ok();

        let mut other = code.to_vec();
        while let Some(at) = other.windows(8).position(|name| name == b"conflict") {
            other[at..at + 8].copy_from_slice(b"new-case");
        }
        desk.write("other.wasm", component::embed(&other, &manifest).unwrap());
        assert_has(&desk.run("test --plugin other.wasm").await.error(), &["does not offer", "new-case"]);
    }
}
