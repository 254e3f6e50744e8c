//! Registers the resource provider that a call lacked, where the plugin and its identity may.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pintle_api::azure::ArmId;
use pintle_api::{Error, ErrorKind, Need};

use super::Azure;
use crate::run::Run;

/// A registration that has not taken effect by then is asked for again.
const PATIENCE: Duration = Duration::from_secs(300);

/// When each provider was asked to register. Objects that fail together ask once.
#[derive(Default)]
pub(super) struct Registrations(Mutex<HashMap<String, Instant>>);

/// What to tell the plugin instead of `error`, the failure of a call about `id`.
pub(super) async fn remedy(azure: &Azure, run: &mut Run, id: &ArmId, error: Error) -> Error {
    let Some(provider) = pintle_arm::unregistered_provider(&error, id) else { return error };
    let (namespace, subscription) = (provider.name(), provider.subscription().unwrap_or_default());
    match register(azure, run, &provider).await {
        Ok(()) => {
            let message = format!("Azure is registering the provider {namespace} in this subscription");
            Error::new(ErrorKind::Pending, "RegisteringProvider", message)
        }
        Err(throttled) if throttled.kind == ErrorKind::Pending => throttled,
        Err(cause) => {
            let message = format!(
                "run `az provider register --namespace {namespace} --subscription {subscription}`, since Pintle \
                 cannot: {cause}\n{error}"
            );
            Error { message, ..error }
        }
    }
}

async fn register(azure: &Azure, run: &mut Run, provider: &ArmId) -> Result<(), Error> {
    run.authorize(&Need::Azure { action: &provider.action_permission("register")?, id: provider.as_str() })?;
    let home = azure.identities.home_of(run, false).await?;
    let identity = azure.identities.choose(run, &home, None).await?;
    if !identity.spec.covers(run.home(), provider) {
        return Err(Error::denied(format!(
            "{provider} is outside the scopes of the AzureIdentity {}",
            identity.name
        )));
    }
    let client = azure.identities.client(&identity).await?;
    {
        let mut asked = azure.registrations.0.lock();
        asked.retain(|_, at| at.elapsed() < PATIENCE);
        if asked.contains_key(provider.key()) {
            return Ok(());
        }
        asked.insert(provider.key().to_owned(), Instant::now());
    }
    let fence = run.principal.fence.clone();
    let result = client.register(provider, &|| Ok(fence.check()?)).await;
    if result.is_err() {
        azure.registrations.0.lock().remove(provider.key());
    }
    run.audit_write(format_args!("register {provider}"), result.as_ref().err().map(|error| error as _));
    result
}
