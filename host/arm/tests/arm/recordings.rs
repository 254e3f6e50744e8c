//! Drives the client through Microsoft's recordings of real ARM traffic, one operation at a time.

mod actor;
mod episode;
#[path = "../../../../dev/emulator/tests/emulator/recorded.rs"]
mod recorded;
mod stage;

use std::collections::{BTreeMap, BTreeSet};

use pintle_api::Place;
use pintle_arm::ensure::Desired;
use serde_json::{Value, json};

use crate::rig::Memory;
use actor::{Actor, asked_for, normalized};
use episode::{Episode, Outcome, monitors};
use recorded::{Exchange, Recording, error_code};
use stage::{Script, Stage, responses};

/// What a plugin would declare: a part of a type's name, and a field that Azure takes and does not show.
const WRITE_ONLY: [(&str, &str); 9] = [
    ("", "/properties/administratorLoginPassword"),
    ("", "/properties/osProfile/adminPassword"),
    ("", "/properties/createMode"),
    ("databaseaccounts/", "/location"),
    ("databaseaccounts/", "/properties/options/**"),
    ("/collections", "/properties/resource/indexes/*/options/**"),
    ("kubernetesconfiguration/extensions", "/identity/type"),
    ("sql/servers/databases", "/properties/licenseType"),
    ("virtualmachinescalesets", "/properties/virtualMachineProfile/osProfile/adminPassword"),
];

/// Where Azure holds another value than the one that was sent, so that adoption must stop: recording, field.
const OVERRIDDEN: [(&str, &str); 10] = [
    ("aks-2023-02-02-preview", "/properties/allowPublicAccessWhenBehindVnet"),
    ("aks-2023-02-02-preview", "/properties/enableSoftDelete"),
    ("aks-2023-02-02-preview", "/sku/name"),
    ("containerapp", "/properties/workloadProfiles"),
    ("cosmos-sql-2021-05-15", "/properties/resource/indexingPolicy/excludedPaths"),
    ("loganalytics-workspace", "/properties/sku/name"),
    ("redis", "/properties/redisConfiguration/maxmemory-delta"),
    ("redis", "/properties/redisVersion"),
    ("servicebus", "/properties/zoneRedundant"),
    ("sql-database-update-rename", "/properties/readReplicaCount"),
];

#[derive(Default)]
struct Tally {
    counts: BTreeMap<&'static str, usize>,
    faults: BTreeSet<String>,
}

impl Tally {
    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    fn fault(&mut self, name: &str, exchange: &Exchange, fault: String) {
        let resource = exchange.path.rsplit("/providers/").next().unwrap();
        self.faults.insert(format!("{name}: {} {resource}: {fault}", exchange.method));
    }
}

async fn replay(stage: &Stage, Recording { name, exchanges }: &Recording, tally: &mut Tally) {
    let polled: BTreeSet<_> = exchanges.iter().flat_map(monitors).collect();
    for (index, exchange) in exchanges.iter().enumerate() {
        if polled.contains(&exchange.path) || exchange.target.contains("skiptoken") {
            tally.count("polls and further pages");
            continue;
        }
        if exchange.method == "HEAD" {
            tally.count("HEADs, which the client never sends");
            continue;
        }
        let result = match Actor::new(stage, exchange) {
            Ok(actor) if exchange.is_write() => write(stage, actor, name, &exchanges[index..], tally).await,
            Ok(actor) => read(stage, actor, &exchanges[index..]).await.map(|()| tally.count("reads")),
            Err(error) => Err(error.message),
        };
        if let Err(fault) = result {
            tally.fault(name, exchange, fault);
        }
    }
}

async fn read(stage: &Stage, actor: Actor<'_>, exchanges: &[Exchange]) -> Result<(), String> {
    let first = &exchanges[0];
    let further = exchanges[1..].iter().take_while(|next| next.target.contains("skiptoken"));
    let pages: Vec<_> = std::iter::once(first).chain(further).collect();
    stage.play(Script::reading(&actor.id, responses(&pages)));
    let (recorded, found) = if actor.id.is_collection() {
        let members = pages.iter().flat_map(|page| page.body()["value"].as_array().unwrap().clone());
        (members.collect(), actor.client.list(&actor.id, actor.version).await.map(Value::from))
    } else {
        let found = actor.client.get(&actor.id, actor.version).await;
        (first.body().clone(), found.map(|found| found.map_or(json!("absent"), |found| found.body)))
    };
    let expected = match first.status() {
        200 => Ok(normalized(&recorded)),
        404 => Ok(json!("absent")),
        _ => Err(error_code(&recorded)),
    };
    let found = found.map_err(|error| error.reason);
    match found == expected && stage.heard().reads == pages.len() {
        true => Ok(()),
        false => Err(format!("recorded {expected:?}, found {found:?}")),
    }
}

async fn write(
    stage: &Stage,
    mut actor: Actor<'_>,
    name: &str,
    exchanges: &[Exchange],
    tally: &mut Tally,
) -> Result<(), String> {
    let episode = Episode::cut(exchanges);
    let reached = actor.perform(&episode, Script::of(&episode, &actor.id)).await;
    if reached != episode.outcome() {
        return Err(format!("recorded {:?}, reached {reached:?}", episode.outcome()));
    }
    let heard = stage.heard();
    actor.misconduct(&episode, &heard).map_or(Ok(()), Err)?;
    tally.count(match reached {
        Outcome::Done => "writes done",
        Outcome::Running => "writes left running",
        Outcome::Refused(_) => "writes refused",
        Outcome::Failed(_) => "writes failed",
    });
    let shown = episode.settled_bodies();
    let is_pair = reached == Outcome::Done && episode.write.method == "PUT" && !shown.is_empty();
    match heard.writes.len() {
        1 => {}
        // The engine confirms with a second write that a value which is not as sent is Azure's own.
        2 if is_pair => tally.count("pairs written twice"),
        count => return Err(format!("it was sent {count} times")),
    }
    if is_pair { pair(actor, name, episode.write, &shown, tally).await } else { Ok(()) }
}

/// A PUT, and what GETs showed after it.
async fn pair(
    mut actor: Actor<'_>,
    name: &str,
    put: &Exchange,
    shown: &[&Value],
    tally: &mut Tally,
) -> Result<(), String> {
    let mut desired = asked_for(put);
    for body in shown {
        actor.rests(&desired, body).await.map_err(|why| format!("false drift: {why}"))?;
    }
    tally.count("pairs at rest");
    if let Some((field, changed)) = tampered(&desired, shown[0]) {
        actor.rests(&desired, &changed).await.err().ok_or(format!("a change of {field} went unnoticed"))?;
        tally.count("pairs whose change is noticed");
    }

    actor.ledger = Memory::default();
    let kind = actor.id.resource_type().to_lowercase();
    let hidden = WRITE_ONLY.iter().filter(|(part, _)| kind.contains(part));
    desired.options.write_only = hidden.map(|(_, field)| Place(field.to_string())).collect();
    if kind == "microsoft.sql/servers/databases" {
        desired.options.shown_at.insert("/sku/name".into(), "/properties/currentServiceObjectiveName".into());
    }
    let Err(refusal) = actor.rests(&desired, shown[0]).await else {
        tally.count("pairs adopted");
        return Ok(());
    };
    let overridden =
        OVERRIDDEN.iter().filter(|(recording, field)| name.starts_with(recording) && refusal.contains(field));
    desired.options.write_only.extend(overridden.map(|(_, field)| Place(format!("{field}/**"))));
    actor.ledger = Memory::default();
    actor.rests(&desired, shown[0]).await.map_err(|why| format!("not adopted: {why}"))?;
    tally.count("pairs not adopted, as Azure overrode a value");
    Ok(())
}

/// `shown`, with another value in the first text that came back as it was sent.
fn tampered(desired: &Desired, shown: &Value) -> Option<(String, Value)> {
    let mut field = None;
    pintle_arm::walk(&mut desired.body.clone(), &mut |path, value| {
        let pointer = format!("/{}", path.join("/"));
        let is_setting = path.len() > 1 && value.is_string() && !pointer.ends_with("/provisioningState");
        if is_setting && shown.pointer(&pointer) == Some(value) {
            field.get_or_insert(pointer);
        }
        true
    });
    let mut changed = shown.clone();
    *changed.pointer_mut(field.as_ref()?)? = json!("tampered");
    Some((field?, changed))
}

#[tokio::test]
async fn every_recorded_operation_ends_as_recorded_and_leaves_no_false_drift() {
    let Some(recordings) = recorded::load() else { return };
    let (stage, mut tally) = (Stage::start().await, Tally::default());
    for recording in &recordings {
        replay(&stage, recording, &mut tally).await;
        tally.count("recordings");
    }
    println!("{:#?}", tally.counts);
    assert!(tally.faults.is_empty(), "{}", Vec::from_iter(tally.faults).join("\n"));
    let expected = [
        ("recordings", 80),
        ("writes done", 667),
        ("writes refused", 88),
        ("writes failed", 17),
        ("writes left running", 20),
        ("reads", 802),
        ("polls and further pages", 701),
        ("HEADs, which the client never sends", 2),
        ("pairs at rest", 354),
        ("pairs written twice", 13),
        ("pairs whose change is noticed", 306),
        ("pairs adopted", 337),
        ("pairs not adopted, as Azure overrode a value", 17),
    ];
    assert_eq!(tally.counts, expected.into());
}

#[tokio::test]
async fn the_replay_tells_when_an_operation_ends_otherwise() {
    let Some(recordings) = recorded::load() else { return };
    let exchanges = &recordings.iter().find(|recording| recording.name == "vnet-subnet").unwrap().exchanges;
    let start =
        exchanges.iter().position(|exchange| exchange.header("azure-asyncoperation").is_some()).unwrap();
    let (stage, episode) = (Stage::start().await, Episode::cut(&exchanges[start..]));
    assert_eq!(episode.outcome(), Outcome::Done);
    for (status, outcome) in [("Failed", Outcome::Failed("Planted".into())), ("InProgress", Outcome::Running)]
    {
        let mut actor = Actor::new(&stage, episode.write).unwrap();
        let mut script = Script::of(&episode, &actor.id);
        script.polls.last_mut().unwrap()["body"] = json!({"status": status, "error": {"code": "Planted"}});
        assert_eq!(actor.perform(&episode, script).await, outcome);
    }
}
