//! A subscription has to register a resource provider before it can use its types.

use pintle_api::Error;
use pintle_api::azure::ArmId;
use reqwest::Method;

use crate::Client;

const API_VERSION: &str = "2021-04-01";
const CODES: [&str; 3] = [
    "MissingSubscriptionRegistration",
    "MissingRegistrationForResourceProvider",
    "SubscriptionNotRegistered",
];
const PREFACE: &str = " is not registered: ";

pub(crate) fn is_missing(code: &str) -> bool {
    CODES.contains(&code)
}

/// Starts the message of an error that names its provider, which need not be that of the resource.
pub(crate) fn preface(target: &str) -> Option<String> {
    is_namespace(target).then(|| format!("{target}{PREFACE}"))
}

fn is_namespace(text: &str) -> bool {
    text.contains('.') && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.')
}

/// The provider to register, as `/subscriptions/GUID/providers/NAMESPACE`, if a call about `id` failed for want of one.
pub fn unregistered_provider(error: &Error, id: &ArmId) -> Option<ArmId> {
    let subscription = id.subscription().filter(|_| is_missing(&error.reason))?;
    let named = error.message.split_once(PREFACE).map(|(name, _)| name).filter(|name| is_namespace(name));
    let namespace = named.or_else(|| id.resource_type().split('/').next())?;
    ArmId::parse(&format!("/subscriptions/{subscription}/providers/{namespace}")).ok()
}

impl Client {
    /// Starts the registration, which may take minutes. `fence` is asked just before the request leaves.
    pub async fn register(
        &self,
        provider: &ArmId,
        fence: &(dyn Fn() -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        let request = self.request(Method::POST, provider, Some("register"), API_VERSION)?;
        Ok(self.write(&request, fence).await.map(drop)?)
    }
}
