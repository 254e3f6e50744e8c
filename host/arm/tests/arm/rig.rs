//! An emulator, a client, and records kept in memory.

use std::sync::Arc;
use std::time::Duration;

use pintle_api::azure::{ArmId, AzureIdentitySpec, Record};
use pintle_api::{Error, ErrorKind};
use pintle_arm::ensure::{Desired, Mode};
use pintle_arm::{Client, Credential, HashKey, Job, Ledger, Notice, Policy, delete};
use pintle_emulator::{Emulator, Options, SUBSCRIPTION_ID, TENANT_ID};
use serde_json::{Value, json};

pub const CLIENT: &str = "00000000-0000-0000-0000-0000000000c1";
pub const VERSION: &str = "2022-10-01";
pub const STORAGE: &str = "/providers/Microsoft.Storage/storageAccounts/files";
pub const NETWORK: &str = "/providers/Microsoft.Network/virtualNetworks/net";
pub const CLUSTER: &str = "/providers/Microsoft.ContainerService/managedClusters/aks";
/// Of a type that keeps whatever it is sent, at once.
pub const PLAIN: &str = "/providers/Microsoft.Insights/autoscaleSettings/plain";
pub const SERVER: &str = "/providers/Microsoft.Sql/servers/sql";

#[derive(Default)]
pub struct Memory {
    pub record: Option<Record>,
    pub saves: usize,
    /// The save with this number fails, as if the host had died just before it.
    pub dies_at: Option<usize>,
    pub fenced: bool,
    pub inherited: bool,
    pub claims_below: Vec<String>,
    pub notices: Vec<Notice>,
}

impl Memory {
    /// The messages of the notices with this reason.
    pub fn told(&self, reason: &str) -> Vec<&str> {
        self.notices.iter().filter(|notice| notice.reason == reason).map(|notice| &*notice.message).collect()
    }
}

#[async_trait::async_trait]
impl Ledger for Memory {
    fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }

    async fn save(&mut self, record: Record) -> Result<(), Error> {
        self.saves += 1;
        if self.dies_at == Some(self.saves) {
            return Err(Error::new(ErrorKind::Conflict, "Died", ""));
        }
        (self.record, self.inherited) = (Some(record), false);
        Ok(())
    }

    async fn release(&mut self) -> Result<(), Error> {
        self.record = None;
        Ok(())
    }

    fn may_write(&self) -> Result<(), Error> {
        if self.fenced { Err(Error::new(ErrorKind::Unavailable, "LeaseLost", "")) } else { Ok(()) }
    }

    async fn claims_below(&self) -> Result<Vec<String>, Error> {
        Ok(self.claims_below.clone())
    }

    async fn is_claimed(&self, child: &ArmId) -> Result<bool, Error> {
        let start = format!("{} ", child.key());
        Ok(self.claims_below.iter().any(|claim| claim.to_lowercase().starts_with(&start)))
    }

    fn is_inherited(&self) -> bool {
        self.inherited
    }
}

pub struct Rig {
    pub emulator: Emulator,
    pub client: Client,
    pub key: HashKey,
}

/// Something in the test's group.
pub fn id(rest: &str) -> ArmId {
    ArmId::parse_either(&format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/shop{rest}")).unwrap()
}

pub fn desired(body: Value) -> Desired {
    Desired { body, ..Desired::default() }
}

pub fn with(body: Value, options: Value) -> Desired {
    Desired { options: serde_json::from_value(options).unwrap(), ..desired(body) }
}

pub fn update(body: Value, options: Value) -> Desired {
    Desired { mode: Mode::Patch, ..with(body, options) }
}

pub fn located(properties: Value) -> Value {
    json!({"location": "westus", "properties": properties})
}

pub fn storage() -> Desired {
    desired(
        json!({"location": "West US", "kind": "storagev2", "sku": {"name": "Standard_LRS"}, "tags": {"a": "1"}}),
    )
}

pub fn server(password: &str) -> Desired {
    let properties = json!({"administratorLogin": "boss", "administratorLoginPassword": password});
    let path = vec!["properties".to_owned(), "administratorLoginPassword".to_owned()];
    Desired {
        secrets: vec![(path, password.to_owned())],
        ..desired(json!({"location": "westus", "properties": properties}))
    }
}

pub fn policy(annotation: &str, value: &str) -> Policy {
    let own = [(format!("serviceoperator.azure.com/{annotation}"), value.to_owned())];
    Policy::new(&own.into(), &Default::default()).unwrap()
}

pub fn client_of(emulator: &Emulator, credential: Credential) -> Client {
    let url = emulator.url();
    let identity: AzureIdentitySpec = serde_json::from_value(json!({
        "subscriptionId": SUBSCRIPTION_ID, "tenantId": TENANT_ID, "clientId": CLIENT, "auth": {"workloadIdentity": {}},
        "endpoints": {"resourceManager": url, "authority": url, "audience": url, "caBundle": emulator.ca_pem()},
    }))
    .unwrap();
    Client::new(&identity, credential, Arc::default()).unwrap()
}

/// Calls again while the error is one that passes, as the controller would.
pub async fn finish<T>(mut call: impl AsyncFnMut() -> Result<T, Error>) -> Result<T, Error> {
    for _ in 0..1000 {
        match call().await {
            Err(error) if error.reason == "WaitingForContents" => return Err(error),
            Err(error) if matches!(error.kind, ErrorKind::Pending | ErrorKind::Conflict) => {}
            result => return result,
        }
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
    call().await
}

impl Rig {
    /// With the group in place.
    pub async fn start() -> Self {
        let options =
            Options { operation_time: Duration::from_millis(100), page_size: 2, ..Options::default() };
        let emulator = Emulator::start(options).await.unwrap();
        emulator.set_client(CLIENT, pintle_emulator::Credential::Secret("secret".into()));
        let client = client_of(&emulator, Credential::ClientSecret("secret".into()));
        let rig = Self { emulator, client, key: HashKey::new(b"key") };
        rig.create("", &desired(json!({"location": "westus"}))).await;
        rig
    }

    pub fn job<'a>(&'a self, id: &'a ArmId, ledger: &'a mut Memory) -> Job<'a> {
        Job::new(&self.client, &self.key, id, VERSION, ledger)
    }

    pub async fn ensure(&self, rest: &str, ledger: &mut Memory, desired: &Desired) -> Result<Value, Error> {
        self.run(rest, ledger, async |job| job.ensure(desired).await).await
    }

    /// Sees a call through, and keeps its notices.
    pub async fn run<T>(
        &self,
        rest: &str,
        ledger: &mut Memory,
        call: impl AsyncFn(&mut Job<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        finish(async || {
            let id = id(rest);
            let mut job = self.job(&id, ledger);
            let (result, notices) = (call(&mut job).await, job.notices);
            ledger.notices.extend(notices);
            result
        })
        .await
    }

    /// Fails if one more pass writes to Azure or is not ready.
    pub async fn rests(&self, rest: &str, ledger: &mut Memory, desired: &Desired) {
        let before = self.writes();
        self.job(&id(rest), ledger).ensure(desired).await.unwrap();
        assert_eq!(self.writes(), before);
    }

    pub fn writes(&self) -> usize {
        ["PUT", "PATCH", "DELETE"].into_iter().map(|method| self.sent(method, "").len()).sum()
    }

    /// A change made by Azure itself.
    pub fn change(&self, rest: &str, patch: Value) {
        self.emulator.change(id(rest).as_str(), patch).unwrap();
    }

    pub async fn create(&self, rest: &str, desired: &Desired) -> Memory {
        let mut ledger = Memory::default();
        self.ensure(rest, &mut ledger, desired).await.unwrap();
        ledger
    }

    /// A change made by someone else.
    pub async fn meddle(&self, rest: &str, patch: Value) {
        self.create(rest, &update(patch, json!({}))).await;
    }

    pub async fn delete(
        &self,
        rest: &str,
        ledger: &mut Memory,
        options: &delete::Options,
    ) -> Result<(), Error> {
        self.run(rest, ledger, async |job| job.delete(options, false).await).await
    }

    pub fn shown(&self, rest: &str) -> Option<Value> {
        self.emulator.resources().get(id(rest).key()).cloned()
    }

    /// The bodies of the requests whose path ends this way.
    pub fn sent(&self, method: &str, ending: &str) -> Vec<Value> {
        let fits = |request: &Value| {
            request["method"] == method && request["path"].as_str().unwrap().ends_with(ending)
        };
        self.emulator.requests().into_iter().filter(fits).map(|request| request["body"].clone()).collect()
    }

    pub fn fault(&self, fault: Value) {
        self.emulator.add_fault(fault).unwrap();
    }
}
