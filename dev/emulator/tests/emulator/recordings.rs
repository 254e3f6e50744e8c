//! Holds the emulator to Microsoft's recordings of real ARM traffic, for the types that it models.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    time::Duration,
};

use pintle_emulator::Options;
use serde_json::{Value, json};

use crate::client::*;
use crate::recorded::{self, Recording, error_code};

/// These show every field that Azure does.
const WHOLE: [&str; 8] = [
    "resourcegroups",
    "microsoft.storage/storageaccounts",
    "microsoft.storage/storageaccounts/blobservices",
    "microsoft.storage/storageaccounts/blobservices/containers",
    "microsoft.documentdb/databaseaccounts",
    "microsoft.sql/servers",
    "microsoft.sql/servers/databases",
    "microsoft.search/searchservices",
];
/// These may leave out fields that Azure adds.
const PARTIAL: [&str; 25] = [
    "microsoft.app/containerapps",
    "microsoft.authorization/roleassignments",
    "microsoft.containerservice/managedclusters",
    "microsoft.containerservice/managedclusters/agentpools",
    "microsoft.dbforpostgresql/flexibleservers",
    "microsoft.documentdb/databaseaccounts/mongodbdatabases",
    "microsoft.documentdb/databaseaccounts/mongodbdatabases/collections",
    "microsoft.documentdb/databaseaccounts/mongodbdatabases/collections/throughputsettings",
    "microsoft.documentdb/databaseaccounts/mongodbdatabases/throughputsettings",
    "microsoft.documentdb/databaseaccounts/sqldatabases",
    "microsoft.documentdb/databaseaccounts/sqldatabases/containers",
    "microsoft.documentdb/databaseaccounts/sqldatabases/containers/throughputsettings",
    "microsoft.documentdb/databaseaccounts/sqldatabases/throughputsettings",
    "microsoft.insights/autoscalesettings",
    "microsoft.keyvault/vaults",
    "microsoft.managedidentity/userassignedidentities",
    "microsoft.managedidentity/userassignedidentities/federatedidentitycredentials",
    "microsoft.network/networksecuritygroups",
    "microsoft.network/networksecuritygroups/securityrules",
    "microsoft.network/routetables",
    "microsoft.network/routetables/routes",
    "microsoft.network/virtualnetworks",
    "microsoft.network/virtualnetworks/subnets",
    "microsoft.web/serverfarms",
    "microsoft.web/sites",
];
/// Replayed for their effect; they have no body to compare.
const TOMBSTONES: &str = "microsoft.keyvault/locations/deletedvaults";
const ACTIONS: [&str; 6] = [
    "listkeys",
    "listadminkeys",
    "listquerykeys",
    "listclusteradmincredential",
    "listclusterusercredential",
    "purge",
];

/// Recorded writes that a replay cannot reproduce: file, method, recorded status.
const NOT_REPRODUCED: [(&str, &str, u64); 12] = [
    // These raced an operation, and the replay waits for each one.
    ("cosmos-listkeys", "POST", 404),
    ("cosmos-mongo-2021-05-15", "DELETE", 404),
    ("cosmos-sql-2021-05-15", "DELETE", 404),
    ("network-nsg", "DELETE", 404),
    ("resourcegroup-already-exists", "DELETE", 202),
    ("storage-2021-04-01", "DELETE", 404),
    ("storage-2023-01-01-children", "DELETE", 404),
    ("storage-listkeys-while-creating", "POST", 409),
    // The recording begins with a cluster that exists, or with a vault that was deleted.
    ("aks-2024-09-01", "PUT", 200),
    ("aks-2023-02-02-preview", "POST", 202),
    // The lock came from a template deployment.
    ("resourcegroup-delete-locked", "DELETE", 409),
    // The database had been renamed by the `move` action.
    ("sql-database-update-rename", "DELETE", 202),
];

/// Refusals that passed when the write was repeated. They need a race, or a resource that is not modelled.
const PASSING: [&str; 6] =
    ["429", "Conflict", "EtagMismatch", "InUseSubnetCannotBeDeleted", "PrincipalNotFound", "RetryableError"];

/// Fields that Azure adds with a value of the moment, so only their presence is compared.
const VOLATILE: [&str; 19] = [
    "TimeUtc",
    "/createdOn",
    "/updatedOn",
    "/resourceGuid",
    "/resourceUID",
    "/fqdn",
    "/kubernetesVersion",
    "/availabilityZone",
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
const UNMODELLED: [(&str, &str); 15] = [
    ("vnet-list-changedtime", "/privateEndpointNetworkPolicies"),
    ("vnet-l", "/dhcpOptions"),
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

/// An exchange about a resource of a modelled type.
struct Exchange<'a> {
    recorded: &'a recorded::Exchange,
    /// The resource's id, lower-cased and without an action.
    id: &'a str,
    kind: String,
}

impl Deref for Exchange<'_> {
    type Target = recorded::Exchange;

    fn deref(&self) -> &Self::Target {
        self.recorded
    }
}

impl<'a> Exchange<'a> {
    fn parse(recorded: &'a recorded::Exchange) -> Option<Self> {
        let mut id = recorded.path.as_str();
        if recorded.method == "POST" {
            id = id.rsplit_once('/').filter(|(_, action)| ACTIONS.contains(action))?.0;
        }
        let segments: Vec<_> = id.rsplit("/providers/").next()?.split('/').collect();
        let kind = match segments.as_slice() {
            ["", "subscriptions", _, "resourcegroups", _] => "resourcegroups".to_owned(),
            [namespace, rest @ ..] if rest.len() % 2 == 0 => std::iter::once(namespace)
                .chain(rest.iter().step_by(2))
                .copied()
                .collect::<Vec<_>>()
                .join("/"),
            _ => return None,
        };
        let modelled = WHOLE.iter().chain(&PARTIAL).chain([&TOMBSTONES]).any(|known| *known == kind);
        modelled.then_some(Self { recorded, id, kind })
    }

    /// Sends it, and says how the status, the error code or the operation's style differs.
    async fn replay(&self, cloud: &Cloud) -> Result<Answer, String> {
        let answer = cloud.call(&self.method, &self.target, self.request.clone()).await;
        let style = ["azure-asyncoperation", "location"];
        let recorded =
            (self.status(), error_code(self.body()), style.map(|name| self.header(name).is_some()));
        let emulated = (
            answer.status.into(),
            error_code(&answer.body),
            style.map(|name| answer.headers.contains_key(name)),
        );
        if recorded != emulated {
            return Err(format!(
                "{} {}: recorded {recorded:?}, emulated {emulated:?}",
                self.method, self.kind
            ));
        }
        Ok(answer)
    }
}

fn modelled(recording: &Recording) -> Vec<Exchange<'_>> {
    recording.exchanges.iter().filter_map(Exchange::parse).collect()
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
        Value::Number(number) => return [(String::new(), json!(number.as_f64()))].into(),
        other => return [(String::new(), other.clone())].into(),
    };
    let nested = |(key, child): (String, _)| {
        leaves(child).into_iter().map(move |(path, leaf)| (format!("/{key}{path}"), leaf))
    };
    children.into_iter().flat_map(nested).collect()
}

/// Compares what was sent (kept, respelled or dropped) and what Azure added.
fn differences(file: &str, write: &Exchange, recorded: &Value, emulated: &Value) -> Vec<String> {
    let is_partial = PARTIAL.contains(&&*write.kind);
    let (sent, recorded, emulated) = (leaves(&write.request), leaves(recorded), leaves(emulated));
    let differs = |path: &&String| {
        let added = !sent.contains_key(*path);
        let is_echo = path.ends_with("/etag") || path.ends_with("/resourceGuid");
        let is_offer_name = *path == "/name" && write.kind.ends_with("/throughputsettings");
        if is_offer_name
            || UNMODELLED.iter().any(|(prefix, field)| file.starts_with(prefix) && path.ends_with(field))
            || (is_partial && added && !emulated.contains_key(*path))
        {
            false
        } else if (added || is_echo) && VOLATILE.iter().any(|field| path.ends_with(field)) {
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
async fn add_groups(cloud: &Cloud, exchanges: &[Exchange<'_>]) {
    let mut seen = BTreeSet::new();
    for exchange in
        exchanges.iter().filter(|exchange| exchange.is_write() && exchange.id.contains("/resourcegroups/"))
    {
        let group = exchange.id.split('/').take(5).collect::<Vec<_>>().join("/");
        if seen.insert(group.clone())
            && !(exchange.id == group && exchange.method == "PUT" && exchange.status() != 200)
        {
            let location = exchange.request["location"].as_str().unwrap_or("westus");
            assert_eq!(cloud.put(&group, json!({"location": location})).await.status, 201);
        }
    }
}

/// The recordings that recover a vault begin after it was deleted.
async fn add_deleted_vault(cloud: &Cloud, write: &Exchange<'_>) {
    if write.request["properties"]["createMode"] == "recover" {
        let mut body = write.request.clone();
        body["properties"]["createMode"] = json!("default");
        cloud.put(&write.target, body).await;
        cloud.delete(&write.target).await;
    }
}

#[tokio::test]
async fn recorded_writes_get_the_recorded_answers_and_leave_the_recorded_resources() {
    let Some(recordings) = recorded::load() else { return };
    let mut faults = BTreeSet::new();
    let (mut writes, mut compared) = (0, BTreeMap::<String, usize>::new());
    let (mut recorded_fields, mut emulated_fields) = (BTreeSet::new(), BTreeSet::new());
    for recording in &recordings {
        let (name, exchanges) = (recording.name.as_str(), modelled(recording));
        let cloud = Cloud::empty(Options { operation_time: Duration::ZERO, ..Options::default() }).await;
        add_groups(&cloud, &exchanges).await;

        for (index, write) in exchanges.iter().enumerate().filter(|(_, exchange)| exchange.is_write()) {
            if PASSING.contains(&&*error_code(write.body())) {
                continue;
            }
            add_deleted_vault(&cloud, write).await;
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
                let found = differences(name, write, &read.response["body"], &emulated);
                faults.extend(found.into_iter().map(|fault| format!("{name}: {} {fault}", write.kind)));
                let fields = |body| leaves(body).into_keys().map(|path| format!("{} {path}", write.kind));
                recorded_fields.extend(fields(&read.response["body"]));
                emulated_fields.extend(fields(&emulated));
                // What was sent has been compared already.
                recorded_fields.extend(fields(&write.request));
                *compared.entry(write.kind.clone()).or_default() += 1;
            }
        }
    }
    faults.extend(emulated_fields.difference(&recorded_fields).map(|field| format!("invented: {field}")));
    println!("{writes} writes agreed; settled reads compared: {compared:?}");
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    assert_eq!((writes, compared.values().sum::<usize>()), (393, 201));
    assert_eq!(compared.len(), WHOLE.len() + PARTIAL.len());
}

#[tokio::test]
async fn an_account_that_is_being_created_answers_as_recorded() {
    let Some(recordings) = recorded::load() else { return };
    let exchanges =
        modelled(recordings.iter().find(|one| one.name == "storage-listkeys-while-creating").unwrap());
    let refusal = exchanges.iter().position(|exchange| exchange.status() == 409).unwrap();
    let cloud = Cloud::frozen().await;
    for write in exchanges[..=refusal].iter().filter(|exchange| exchange.is_write()) {
        write.replay(&cloud).await.unwrap();
    }
}
