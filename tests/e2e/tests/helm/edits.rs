//! A steady stream of changes. Each object is made, edited once and perhaps deleted, so that no later change can
//! make up for one that was lost.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use pintle_e2e::{eventually, object};
use serde_json::{Value, json};

use crate::release::Node;
use crate::support::text;

const PAUSE: Duration = Duration::from_millis(400);
const EDIT_AFTER: usize = 3;
const DELETE_AFTER: usize = 6;

fn name(number: usize) -> String {
    format!("stream-{number}")
}

fn objects(number: usize, state: &str) -> [Value; 2] {
    let luggage =
        json!({"spec": {"owner": "a", "temperament": "Loyal", "items": [{"name": state, "weightKg": 1}]}});
    let group = json!({"spec": {"location": "westeurope", "tags": {"state": state}}});
    [
        object("examples.pintle.dev/v1", "Luggage", &name(number), luggage),
        object("resources.azure.com/v1api20200601", "ResourceGroup", &name(number), group),
    ]
}

/// Names the version, since the API server otherwise overlooks a finalizer that arrives during the deletion.
async fn delete(node: &Node, object: &Value) {
    let target = node.target(object).await;
    eventually("a deletion", async || {
        let stored = node.admin.get(&target).await.unwrap().unwrap();
        node.admin.delete(&target, &stored, true).await.map(drop).map_err(|error| error.message)
    })
    .await;
}

/// Makes changes for as long as `upheaval` takes, and then waits until each has had its effect.
pub async fn none_is_lost_during(node: &Node, upheaval: impl Future<Output = ()>) {
    let (done, finished) = tokio::sync::oneshot::channel();
    let stream = async {
        let (mut wanted, mut finished) = (BTreeMap::new(), pin!(finished));
        for number in 0_usize.. {
            let edit = number.checked_sub(EDIT_AFTER).map(|number| (number, "edited"));
            for (number, state) in edit.into_iter().chain([(number, "new")]) {
                node.apply_all(objects(number, state)).await;
                wanted.insert(name(number), state.to_owned());
            }
            if let Some(number) = number.checked_sub(DELETE_AFTER).filter(|number| number % 2 == 0) {
                for object in objects(number, "") {
                    delete(node, &object).await;
                }
                wanted.remove(&name(number));
            }
            if finished.as_mut().now_or_never().is_some() {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        wanted
    };
    let (wanted, _) = tokio::join!(stream, upheaval.map(|()| done.send(())));
    assert!(wanted.len() > DELETE_AFTER, "{wanted:?}");

    eventually("every change carried out", async || {
        let resources = node.emulator().resources();
        let groups = resources.values().filter(|resource| text(resource, "/name").starts_with("stream-"));
        let groups = groups.map(|group| (text(group, "/name").into(), text(group, "/tags/state").into()));
        let lists = node.list("v1", "ConfigMap", "pintle.dev/plugin=luggage").await;
        let lists = lists.iter().map(|list| {
            let items = list["data"].as_object().unwrap().keys().cloned().collect();
            (text(list, "/metadata/name").replace("-packing-list", ""), items)
        });
        let seen: [BTreeMap<String, String>; 2] = [groups.collect(), lists.collect()];
        if seen.iter().all(|seen| *seen == wanted) {
            Ok(())
        } else {
            Err(format!("{seen:?}, not {wanted:?}"))
        }
    })
    .await;
    for group in node.list("resources.azure.com/v1api20200601", "ResourceGroup", "").await {
        match group["metadata"]["deletionTimestamp"].is_null() {
            true => drop(node.until_ready(&group).await),
            false => node.until_gone(&group).await,
        }
    }
}
