//! Holds the emulator to Microsoft's recordings of real ARM traffic, for the types that it models closely.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Duration,
};

use pintle_emulator::Options;
use serde_json::{Value, json};

use crate::client::*;

const MODELLED: [&str; 8] = [
    "resourcegroups",
    "microsoft.storage/storageaccounts",
    "microsoft.storage/storageaccounts/blobservices",
    "microsoft.storage/storageaccounts/blobservices/containers",
    "microsoft.documentdb/databaseaccounts",
    "microsoft.sql/servers",
    "microsoft.sql/servers/databases",
    "microsoft.search/searchservices",
];
const ACTIONS: [&str; 3] = ["listkeys", "listadminkeys", "listquerykeys"];

/// Recorded writes that a replay cannot reproduce: file, method, recorded status.
const NOT_REPRODUCED: [(&str, &str, u64); 7] = [
    // These raced an operation, and the replay waits for each one.
    ("cosmos-listkeys", "POST", 404),
    ("resourcegroup-already-exists", "DELETE", 202),
    ("storage-2021-04-01", "DELETE", 404),
    ("storage-2023-01-01-children", "DELETE", 404),
    ("storage-listkeys-while-creating", "POST", 409),
    // The lock came from a template deployment.
    ("resourcegroup-delete-locked", "DELETE", 409),
    // The database had been renamed by the `move` action.
    ("sql-database-update-rename", "DELETE", 202),
];

/// Fields that Azure adds with a value of the moment, so only their presence is compared.
const VOLATILE: [&str; 11] = [
    "Time",
    "/createdAt",
    "/creationDate",
    "/keyCreationTime/key1",
    "/keyCreationTime/key2",
    "/etag",
    "/principalId",
    "/clientId",
    "/tenantId",
    "/instanceId",
    "/databaseId",
];

/// Fields that are random, or depend on the API version, the year or the region: file prefix, field.
const UNMODELLED: [(&str, &str); 13] = [
    ("cosmos-patch", "/createMode"),
    ("eventgrid-operation-failed", "/allowBlobPublicAccess"),
    ("sql-", "/defaultSecondaryLocation"),
    ("sql-database-update-rename", "/earliestRestoreDate"),
    ("sql-database-update-rename", "/maxLogSizeBytes"),
    ("sql-database-update-rename", "/readReplicaCount"),
    ("sql-operation-failed", "/administratorLogin"),
    ("sql-operation-failed", "/availabilityZone"),
    ("sql-operation-failed", "/externalGovernanceStatus"),
    ("sql-operation-failed", "/retentionDays"),
    ("sql-server-database", "/administratorLogin"),
    ("sql-server-gateway-timeout", "/minimalTlsVersion"),
    ("storage-2023-01-01-children", "/ipv6Rules"),
];

struct Exchange {
    method: String,
    /// The path and the query.
    target: String,
    /// The resource's id, lower-cased and without an action.
    id: String,
    kind: String,
    request: Value,
    response: Value,
}

impl Exchange {
    /// `None` unless it concerns a resource of a modelled type.
    fn parse(recorded: &Value) -> Option<Self> {
        let method = recorded["request"]["method"].as_str()?.to_owned();
        let target =
            recorded["request"]["url"].as_str()?.strip_prefix("https://management.azure.com")?.to_owned();
        let mut id = target.split('?').next()?.to_lowercase();
        if method == "POST" {
            id = id.rsplit_once('/').filter(|(_, action)| ACTIONS.contains(action))?.0.to_owned();
        }
        let segments: Vec<_> = id.split('/').skip(1).collect();
        let kind = match segments.as_slice() {
            ["subscriptions", _, "resourcegroups", _] => "resourcegroups".to_owned(),
            ["subscriptions", _, "resourcegroups", _, "providers", namespace, rest @ ..]
                if rest.len() % 2 == 0 =>
            {
                std::iter::once(namespace)
                    .chain(rest.iter().step_by(2))
                    .copied()
                    .collect::<Vec<_>>()
                    .join("/")
            }
            _ => return None,
        };
        let (request, response) = (recorded["request"]["body"].clone(), recorded["response"].clone());
        MODELLED.contains(&kind.as_str()).then_some(Self { method, target, id, kind, request, response })
    }

    fn status(&self) -> u64 {
        self.response["status"].as_u64().unwrap()
    }

    fn is_write(&self) -> bool {
        !matches!(self.method.as_str(), "GET" | "HEAD")
    }

    fn is_settled_read(&self) -> bool {
        let state = self.response["body"]["properties"]["provisioningState"].as_str();
        self.method == "GET"
            && self.status() == 200
            && state.is_none_or(|state| state.eq_ignore_ascii_case("succeeded"))
    }

    /// Sends it, and says how the status, the error code or the operation's style differs.
    async fn replay(&self, cloud: &Cloud) -> Result<Answer, String> {
        let answer = cloud.call(&self.method, &self.target, self.request.clone()).await;
        let style = ["azure-asyncoperation", "location"];
        let code = self.response["body"]["error"]["code"].as_str().unwrap_or_default();
        let recorded =
            ((self.status() as u16, code), style.map(|name| self.response["headers"].get(name).is_some()));
        let emulated = (answer.error(), style.map(|name| answer.headers.contains_key(name)));
        if recorded != emulated {
            return Err(format!(
                "{} {}: recorded {recorded:?}, emulated {emulated:?}",
                self.method, self.kind
            ));
        }
        Ok(answer)
    }
}

fn folder() -> Option<PathBuf> {
    let data = std::env::var_os("PINTLE_TEST_DATA");
    if data.is_none() {
        println!("skipped: PINTLE_TEST_DATA does not name the folder that holds arm-recordings");
    }
    Some(Path::new(&data?).join("arm-recordings"))
}

fn read(file: &Path) -> Vec<Exchange> {
    let recording: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    recording["exchanges"].as_array().unwrap().iter().filter_map(Exchange::parse).collect()
}

/// Every scalar and empty container, by JSON pointer. Azure's ids have no case, so they are lower-cased.
fn leaves(value: &Value) -> BTreeMap<String, Value> {
    let fold =
        |text: &str| if text.starts_with("/subscriptions/") { text.to_lowercase() } else { text.to_owned() };
    let children: Vec<_> = match value {
        Value::Null => vec![],
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(key, value)| (fold(key), value)).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().enumerate().map(|(i, item)| (i.to_string(), item)).collect()
        }
        Value::String(text) => return [(String::new(), json!(fold(text)))].into(),
        other => return [(String::new(), other.clone())].into(),
    };
    let nested = |(key, child): (String, _)| {
        leaves(child).into_iter().map(move |(path, leaf)| (format!("/{key}{path}"), leaf))
    };
    children.into_iter().flat_map(nested).collect()
}

/// Compares what was sent (kept, respelled or dropped) and what Azure added.
fn differences(file: &str, sent: &Value, recorded: &Value, emulated: &Value) -> Vec<String> {
    let (sent, recorded, emulated) = (leaves(sent), leaves(recorded), leaves(emulated));
    let differs = |path: &&String| {
        let added = !sent.contains_key(*path);
        if UNMODELLED.iter().any(|(prefix, field)| file.starts_with(prefix) && path.ends_with(field)) {
            false
        } else if added && VOLATILE.iter().any(|field| path.ends_with(field)) {
            !emulated.contains_key(*path)
        } else {
            recorded.get(*path) != emulated.get(*path)
        }
    };
    let paths: BTreeSet<_> = sent.keys().chain(recorded.keys()).filter(differs).collect();
    let show = |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
    let describe = |path| {
        format!("{path}: recorded {}, emulated {}", show(recorded.get(path)), show(emulated.get(path)))
    };
    paths.into_iter().map(describe).collect()
}

/// Makes the groups that a recording uses and does not begin by creating.
async fn add_groups(cloud: &Cloud, exchanges: &[Exchange]) {
    let mut seen = BTreeSet::new();
    for exchange in exchanges.iter().filter(|exchange| exchange.is_write()) {
        let group = exchange.id.split('/').take(5).collect::<Vec<_>>().join("/");
        if seen.insert(group.clone())
            && !(exchange.id == group && exchange.method == "PUT" && exchange.status() != 200)
        {
            let location = exchange.request["location"].as_str().unwrap_or("westus");
            assert_eq!(cloud.put(&group, json!({"location": location})).await.status, 201);
        }
    }
}

#[tokio::test]
async fn recorded_writes_get_the_recorded_answers_and_leave_the_recorded_resources() {
    let Some(folder) = folder() else { return };
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut faults = BTreeSet::new();
    let (mut writes, mut compared) = (0, BTreeMap::<String, usize>::new());
    let (mut recorded_fields, mut emulated_fields) = (BTreeSet::new(), BTreeSet::new());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let exchanges = read(&file);
        let cloud = Cloud::empty(Options { operation_time: Duration::ZERO, ..Options::default() }).await;
        add_groups(&cloud, &exchanges).await;

        for (index, write) in exchanges.iter().enumerate().filter(|(_, exchange)| exchange.is_write()) {
            let answer = match write.replay(&cloud).await {
                Ok(answer) => answer,
                Err(_) if NOT_REPRODUCED.contains(&(name, &write.method, write.status())) => continue,
                Err(fault) => {
                    faults.insert(format!("{name}: {fault}"));
                    continue;
                }
            };
            writes += 1;
            if write.status() >= 300 || write.method == "DELETE" {
                continue;
            }
            if write.method == "POST" {
                assert!(
                    leaves(&answer.body).keys().eq(leaves(&write.response["body"]).keys()),
                    "{name}: {answer:?}"
                );
                continue;
            }
            let later =
                exchanges[index + 1..].iter().filter(|next| next.id == write.id && next.method != "POST");
            if let Some(read) = later.take_while(|next| !next.is_write()).find(|next| next.is_settled_read())
            {
                let emulated = cloud.get(&read.target).await.body;
                let found = differences(name, &write.request, &read.response["body"], &emulated);
                faults.extend(found.into_iter().map(|fault| format!("{name}: {} {fault}", write.kind)));
                let fields = |body| leaves(body).into_keys().map(|path| format!("{} {path}", write.kind));
                recorded_fields.extend(fields(&read.response["body"]));
                emulated_fields.extend(fields(&emulated));
                *compared.entry(write.kind.clone()).or_default() += 1;
            }
        }
    }
    faults.extend(emulated_fields.difference(&recorded_fields).map(|field| format!("invented: {field}")));
    println!("{writes} writes agreed; settled reads compared: {compared:?}");
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    assert_eq!(compared.len(), MODELLED.len());
}

#[tokio::test]
async fn an_account_that_is_being_created_answers_as_recorded() {
    let Some(folder) = folder() else { return };
    let exchanges = read(&folder.join("storage-listkeys-while-creating.json"));
    let refusal = exchanges.iter().position(|exchange| exchange.status() == 409).unwrap();
    let cloud = Cloud::frozen().await;
    for write in exchanges[..=refusal].iter().filter(|exchange| exchange.is_write()) {
        write.replay(&cloud).await.unwrap();
    }
}
