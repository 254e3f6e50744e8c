//! The logic of first-party plugins, as built with the SDK.

use pintle_api::call::{KubeCall, SecretCall, SecretRef, State};
use pintle_api::plugin::Limits;
use pintle_api::{Call, Error, ErrorKind, Outcome, Reply};
use pintle_sandbox::Entry;
use serde_json::{Value, json};

use crate::support::{Fake, code, input, load, status};

pub async fn a_plugin_imports_only_what_it_uses() {
    let code = code("luggage");
    let names = |name: &str| code.windows(name.len()).any(|bytes| bytes == name.as_bytes());
    let found = ["kube", "azure", "http", "secrets"].map(|name| names(&format!("pintle:plugin/{name}@")));
    assert_eq!(found, [true, false, false, false]);
}

/// The result, and what was applied.
async fn pack(capacity: f64, items: &[(&str, f64)]) -> (Result<Outcome, Error>, Option<Value>) {
    let items: Vec<_> =
        items.iter().map(|(name, weight)| json!({"name": name, "weightKg": weight})).collect();
    let object = json!({"metadata": {"name": "trunk"}, "spec": {"capacityKg": capacity, "items": items}});
    let broker = Fake::new(|_| Ok(Reply::Json("{}".into())));
    let input = input(Entry::Reconcile, &object);
    let report = load("luggage").await.run(input, &Limits::default(), broker.clone()).await;
    let applied = match &broker.calls.lock()[..] {
        [] => None,
        [Call::Kube(KubeCall::Apply(text))] => Some(serde_json::from_str(text).unwrap()),
        calls => panic!("{calls:?}"),
    };
    (report.result, applied)
}

pub async fn luggage_lists_its_items_and_adds_fractions_exactly() {
    let (outcome, applied) = pack(3.3, &[("pen", 0.1), ("hat", 0.2), ("boots", 3.0)]).await;
    let (outcome, applied) = (outcome.unwrap(), applied.unwrap());
    assert_eq!(
        (outcome.state, status(&outcome)),
        (State::Ready, json!({"itemCount": 3, "totalWeightKg": 3.3}))
    );
    assert_eq!(applied["metadata"]["name"], "trunk-packing-list");
    assert_eq!(applied["data"], json!({"pen": "0.1", "hat": "0.2", "boots": "3"}));
    assert_eq!(pack(0.3, &[("pen", 0.1), ("hat", 0.2)]).await.0.unwrap().state, State::Ready);
}

pub async fn luggage_that_is_overweight_or_badly_named_changes_nothing() {
    let (outcome, applied) = pack(1.0, &[("anvil", 1.001)]).await;
    let outcome = outcome.unwrap();
    assert_eq!((outcome.state, &*outcome.reason, applied), (State::Stalled, "Overweight", None));
    for (name, reason) in [("hat", "DuplicateItem"), ("wool hat", "InvalidItem"), ("..x", "InvalidItem")] {
        let (result, applied) = pack(9.0, &[("hat", 1.0), (name, 1.0)]).await;
        let error = result.unwrap_err();
        assert_eq!((error.kind, &*error.reason, applied), (ErrorKind::Invalid, reason, None));
        assert!(error.message.contains(name));
    }
}

fn namespace(name: &str) -> Result<Option<String>, Error> {
    let accepts = match name {
        "absent" => return Ok(None),
        "unreadable" => return Err(Error::new(ErrorKind::Unavailable, "Down", "try later")),
        "closed" => "homestead",
        "open" => "*",
        _ => "other, home",
    };
    let deleted = (name == "leaving").then_some("2030-01-01T00:00:00Z");
    let annotations = json!({"replicator.pintle.dev/accept-from": accepts});
    Ok(Some(
        json!({"metadata": {"name": name, "annotations": annotations, "deletionTimestamp": deleted}})
            .to_string(),
    ))
}

/// The result, and the writes: `+NAMESPACE` for a copy, and `-NAMESPACE` for a deletion.
async fn replicate(
    entry: Entry,
    to: &str,
    selector: &str,
    owned: &[&str],
) -> (Result<Outcome, Error>, String) {
    let copy = |namespace: &&str| SecretRef { namespace: Some((*namespace).into()), name: "login".into() };
    let owned: Vec<_> = owned.iter().map(copy).collect();
    let broker = Fake::new(move |call| match call {
        Call::Kube(KubeCall::Get(target)) => Ok(namespace(&target.name)?.map_or(Reply::Nothing, Reply::Json)),
        Call::Kube(KubeCall::List { selector, .. }) if selector == "(" => {
            Err(Error::invalid("Selector", "bad"))
        }
        Call::Kube(KubeCall::List { .. }) => Ok(Reply::List(
            ["home", "open", "closed", "leaving"].map(|name| namespace(name).unwrap().unwrap()).into(),
        )),
        Call::Secrets(SecretCall::Owned) => Ok(Reply::Secrets(owned.clone())),
        Call::Secrets(SecretCall::Copy { target, .. }) if target.namespace.as_deref() == Some("foreign") => {
            Err(Error::denied("it is someone else's"))
        }
        _ => Ok(Reply::Nothing),
    });
    let annotations = json!({"replicator.pintle.dev/to": to, "replicator.pintle.dev/to-selector": selector});
    let source = json!({"metadata": {"namespace": "home", "name": "login", "annotations": annotations}});
    let report =
        load("secret-replicator").await.run(input(entry, &source), &Limits::default(), broker.clone()).await;
    let write = |call: &Call| match call {
        Call::Secrets(SecretCall::Copy { target, .. }) => Some(format!("+{}", target.namespace.as_ref()?)),
        Call::Secrets(SecretCall::Delete(target)) => Some(format!("-{}", target.namespace.as_ref()?)),
        _ => None,
    };
    let writes: Vec<_> = broker.calls.lock().iter().filter_map(write).collect();
    (report.result, writes.join(" "))
}

pub async fn the_replicator_copies_only_to_namespaces_that_accept_the_source() {
    let (result, writes) =
        replicate(Entry::Reconcile, "shop,\r\nleaving home", "a=b", &["old", "shop"]).await;
    assert_eq!((result.unwrap().state, &*writes), (State::Ready, "-old +open +shop"));
    let (result, writes) = replicate(Entry::Reconcile, "closed", "", &["closed"]).await;
    assert_eq!((&*result.unwrap_err().reason, &*writes), ("NotAccepted", "-closed"));
    let (result, writes) = replicate(Entry::Reconcile, "", " ", &["shop"]).await;
    assert_eq!((&*result.unwrap_err().reason, &*writes), ("NoTargets", "-shop"));
}

pub async fn the_replicator_gets_past_a_failing_target_and_deletes_nothing_in_doubt() {
    let (result, writes) =
        replicate(Entry::Reconcile, "absent,foreign,shop,unreadable", "", &["unreadable"]).await;
    let error = result.unwrap_err();
    assert_eq!((error.kind, &*writes), (ErrorKind::Unavailable, "+foreign +shop"));
    assert!(["absent", "foreign", "unreadable"].iter().all(|name| error.message.contains(name)), "{error}");
    let (result, writes) = replicate(Entry::Reconcile, "", "(", &["shop"]).await;
    assert_eq!((&*result.unwrap_err().reason, &*writes), ("Selector", ""));
}

pub async fn the_replicator_removes_every_copy_when_it_finalizes() {
    let (result, writes) = replicate(Entry::Finalize, "shop", "", &["old", "shop"]).await;
    assert_eq!((result.unwrap().state, &*writes), (State::Ready, "-old -shop"));
}
