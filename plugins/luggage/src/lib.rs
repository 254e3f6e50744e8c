//! Keeps a packing list for each `Luggage`.

use std::collections::BTreeMap;

use pintle_sdk::{Context, Error, Object, Outcome, Result, json, kube};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    capacity_kg: Option<f64>,
    #[serde(default)]
    items: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    name: String,
    weight_kg: f64,
}

pintle_sdk::export!(reconcile);

fn reconcile(luggage: Object<Spec>, _: Context) -> Result<Outcome> {
    let Spec { capacity_kg, items } = &luggage.spec;
    let list = packing_list(items)?;
    // Summed in whole milligrams, so that 0.1 and 0.2 fit into 0.3.
    let total = items.iter().fold(0.0, |sum, item| sum + (item.weight_kg * 1e6).round()) / 1e6;
    let status = json!({"itemCount": items.len(), "totalWeightKg": total});
    if let Some(capacity) = capacity_kg.filter(|&capacity| total > capacity) {
        let message = format!("the items weigh {total} kg and the capacity is {capacity} kg; take some out");
        return Ok(Outcome::stalled("Overweight", message).status(status));
    }
    kube::apply(&json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": format!("{}-packing-list", luggage.metadata.name)},
        "data": list,
    }))?;
    Ok(Outcome::ready().status(status))
}

fn packing_list(items: &[Item]) -> Result<BTreeMap<&str, String>> {
    let mut list = BTreeMap::new();
    for Item { name, weight_kg } in items {
        let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
        if !plain || !(1..=253).contains(&name.len()) || name == "." || name.starts_with("..") {
            let advice = "use 1 to 253 ASCII letters, digits, '-', '_' and '.', and start with a letter";
            return Err(Error::invalid("InvalidItem", format!("{name:?} cannot name an item; {advice}")));
        }
        if list.insert(name.as_str(), weight_kg.to_string()).is_some() {
            return Err(Error::invalid("DuplicateItem", format!("two items are named {name:?}; rename one")));
        }
    }
    Ok(list)
}
