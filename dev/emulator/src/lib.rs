//! An emulator of Azure Resource Manager and Microsoft Entra, served over TLS on a loopback port.
//!
//! ```text
//! server -+- /_emulator/*     control: the request log, the resources, faults
//!         +- /{tenant}/...    entra: clients and their tokens
//!         +- anything else    fault? -> token -> api-version -> budget -> arm
//! ```
//!
//! What sets one resource type apart from another is data, in `arm/types.yaml`.

mod arm;
mod control;
mod entra;
mod message;
mod server;

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::{net::TcpListener, task::JoinHandle};

pub use entra::Credential;
use message::{Call, Reply};

/// The subscription that examples use. Any other GUID works too.
pub const SUBSCRIPTION_ID: &str = "00000000-0000-0000-0000-000000000000";
/// The only tenant.
pub const TENANT_ID: &str = "11111111-1111-1111-1111-111111111111";

#[derive(Clone, Debug)]
pub struct Options {
    /// How long every long operation takes. Default: one second.
    pub operation_time: Duration,
    /// The `Retry-After` of a running operation, in whole seconds. Default: one second.
    pub retry_after: Duration,
    /// The most items on one page of a list. Default: 1,000.
    pub page_size: usize,
    /// Whether ARM's token buckets are enforced, which they never are for the admin token. Default: true.
    pub throttle: bool,
    /// Where to listen. Default: 127.0.0.1.
    pub address: Ipv4Addr,
}

impl Default for Options {
    fn default() -> Self {
        let second = Duration::from_secs(1);
        Self {
            operation_time: second,
            retry_after: second,
            page_size: 1000,
            throttle: true,
            address: Ipv4Addr::LOCALHOST,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the emulator cannot listen")]
    Listen(#[from] std::io::Error),
    #[error("the emulator cannot make its certificates")]
    Certificate(#[from] rcgen::Error),
    #[error("the emulator cannot set up TLS")]
    Tls(#[from] rustls::Error),
    #[error(
        "invalid fault: {0}; a fault has a status or an answer, and may have method, path, headers, body, times and carryOut"
    )]
    Fault(String),
    #[error("the emulator cannot change the resource: {0}")]
    Change(String),
}

/// A running emulator. It stops, and closes its connections, when dropped.
pub struct Emulator {
    url: String,
    ca_pem: String,
    admin_token: String,
    cloud: Arc<Mutex<Cloud>>,
    server: JoinHandle<()>,
}

impl Emulator {
    /// Starts an empty cloud on a free port.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let listener = TcpListener::bind((options.address, 0)).await?;
        let url = format!("https://{}", listener.local_addr()?);
        let (ca_pem, tls) = server::tls(options.address)?;
        let entra = entra::Entra::new(&url);
        let admin_token = entra.admin_token().to_owned();
        let arm = arm::Arm::new(&url, options);
        let cloud =
            Arc::new(Mutex::new(Cloud { entra, arm, stand_in: None, control: control::Control::default() }));
        let server = tokio::spawn(server::serve(listener, tls, cloud.clone()));
        Ok(Self { url, ca_pem, admin_token, cloud, server })
    }

    /// `https://ADDRESS:PORT`: both the ARM endpoint and the Entra authority.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The certificate that clients must trust.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// A bearer token that never expires and is never revoked or throttled.
    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    /// Adds a client or replaces its credential. Tokens that it already holds stay valid.
    pub fn set_client(&self, client_id: &str, credential: Credential) {
        self.cloud.lock().entra.set_client(client_id, credential);
    }

    /// Sets the lifetime of tokens issued from now on. Default: an hour.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.cloud.lock().entra.token_lifetime = lifetime;
    }

    /// Makes ARM refuse every token issued so far.
    pub fn revoke_tokens(&self) {
        self.cloud.lock().entra.revoke_tokens();
    }

    /// Every ARM call so far, as `{method, path, query, body, status}`.
    pub fn requests(&self) -> Vec<Value> {
        self.cloud.lock().control.requests.clone()
    }

    /// The resources by lower-cased id. One born with its parent is listed once it has been written to.
    pub fn resources(&self) -> Map<String, Value> {
        self.cloud.lock().arm.resources()
    }

    /// Answers matching ARM calls as told: `{method, path, status, headers, body, times, carryOut, answer}`.
    /// `answer` is `drop` or `hold`; with no `status`, the call is carried out first.
    pub fn add_fault(&self, fault: Value) -> Result<(), Error> {
        self.cloud.lock().control.add_fault(fault)
    }

    /// Merges a patch into a resource as Azure itself would: unchecked, at once, and not in the log.
    pub fn change(&self, id: &str, patch: Value) -> Result<(), Error> {
        self.cloud.lock().arm.impose(id, &patch).map_err(|refusal| Error::Change(refusal.body.to_string()))
    }

    /// Creates or replaces a resource as an admin's PUT would, and not in the log.
    pub fn put(&self, id: &str, api_version: &str, body: &Value) -> Result<(), Error> {
        let call = Call {
            method: http::Method::PUT,
            path: id.split('/').map(encode).collect::<Vec<_>>().join("/"),
            query: format!("api-version={}", encode(api_version)),
            headers: [(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"))]
                .into_iter()
                .collect(),
            body: Some(body.to_string().into()),
        };
        let reply = self.cloud.lock().arm.answer(&call, &entra::Caller::Admin);
        if reply.status.is_success() { Ok(()) } else { Err(Error::Change(reply.body.to_string())) }
    }

    /// Removes a resource and what it holds, as [`Emulator::change`] changes one.
    pub fn remove(&self, id: &str) -> Result<(), Error> {
        self.change(id, Value::Null)
    }

    /// Puts a function in ARM's place, behind the token check: `{method, path, query, body}` in, and
    /// `{status, headers, body}` out.
    pub fn stand_in(&self, answer: impl FnMut(&Value) -> Value + Send + 'static) {
        self.cloud.lock().stand_in = Some(Box::new(answer));
    }

    /// Also releases the answers that are being held.
    pub fn clear_faults(&self) {
        self.cloud.lock().control.clear_faults();
    }
}

fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

impl Drop for Emulator {
    fn drop(&mut self) {
        self.server.abort();
    }
}

struct Cloud {
    entra: entra::Entra,
    arm: arm::Arm,
    stand_in: Option<control::StandIn>,
    control: control::Control,
}

impl Cloud {
    fn answer(&mut self, call: &Call) -> Reply {
        if let Some(name) = call.path.strip_prefix("/_emulator/") {
            return self.control.answer(name, call, &mut self.arm);
        }
        if let Some(reply) = self.entra.answer(call) {
            return reply;
        }
        let reply = self.control.intercept(call, || match self.entra.caller(call) {
            Ok(caller) => match &mut self.stand_in {
                Some(stand_in) => control::ask(stand_in, call),
                None => self.arm.answer(call, &caller),
            },
            Err(refusal) => refusal,
        });
        self.control.record(call, &reply);
        reply.with_request_ids(call)
    }
}
