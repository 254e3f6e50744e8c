//! The example behaves alike in every language.

use pintle_api::call::{KubeCall, State};
use pintle_api::{Call, ErrorKind, Reply};
use pintle_sandbox::Entry;
use serde_json::{Value, json};

use crate::support::{Fake, Language, run, status};

pub async fn luggage_lists_and_refuses_the_same(language: Language) {
    let suffix = if language == Language::Rust { String::new() } else { format!("-{}", language.name()) };
    let plugin = language.load(&format!("plugins/luggage{suffix}")).await;
    let pack = async |capacity: Option<f64>, items: &[(&str, f64)]| {
        let items: Vec<_> =
            items.iter().map(|(name, weight)| json!({"name": name, "weightKg": weight})).collect();
        let mut object = json!({"metadata": {"name": "trunk"}});
        if !items.is_empty() {
            object["spec"]["items"] = items.into();
        }
        if let Some(capacity) = capacity {
            object["spec"]["capacityKg"] = capacity.into();
        }
        let broker = Fake::always(Reply::Json("{}".into()));
        let report = run(&plugin, Entry::Reconcile, &object, broker.clone()).await;
        let applied = match &broker.calls.lock()[..] {
            [] => Value::Null,
            [Call::Kube(KubeCall::Apply(text))] => serde_json::from_str(text).unwrap(),
            calls => panic!("{calls:?}"),
        };
        (report, applied)
    };
    let totals = |report| {
        let status = status(&report);
        (status["itemCount"].as_u64().unwrap(), status["totalWeightKg"].as_f64().unwrap())
    };

    let items = [("pen", 0.1), ("hat", 0.2), ("__proto__", 100.0), (".dust", 1.5e-7)];
    let (report, applied) = pack(Some(100.3), &items).await;
    assert_eq!(report.result.as_ref().map(|outcome| outcome.state), Ok(State::Ready));
    assert_eq!(totals(report), (4, 100.3));
    let data = json!({"pen": "0.1", "hat": "0.2", "__proto__": "100", ".dust": "0.00000015"});
    let metadata = json!({"name": "trunk-packing-list"});
    assert_eq!(applied, json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));

    let (report, applied) = pack(None, &[]).await;
    assert_eq!((totals(report), &applied["data"]), ((0, 0.0), &json!({})));

    let (report, applied) = pack(Some(0.0), &[("anvil", 1.001)]).await;
    let outcome = report.result.clone().unwrap();
    assert_eq!((outcome.state, &*outcome.reason, applied), (State::Stalled, "Overweight", Value::Null));
    assert_eq!(outcome.message, "the items weigh 1.001 kg and the capacity is 0 kg; take some out");
    assert_eq!(totals(report), (1, 1.001));

    for name in ["hat", "wool hat", "..x", ".", "", "é", "x\n", &"x".repeat(254)] {
        let (report, applied) = pack(None, &[("hat", 1.0), (name, 1.0)]).await;
        let error = report.result.unwrap_err();
        let reason = if name == "hat" { "DuplicateItem" } else { "InvalidItem" };
        assert_eq!(
            (error.kind, &*error.reason, applied),
            (ErrorKind::Invalid, reason, Value::Null),
            "{name}"
        );
        assert!(error.message.contains(name.trim()), "{error}");
    }

    let cleaned = run(&plugin, Entry::Finalize, &json!({}), Fake::silent()).await;
    assert_eq!(cleaned.result.unwrap().state, State::Ready);
}
