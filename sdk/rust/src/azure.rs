//! Azure Resource Manager, called as the `AzureIdentity` that admits the run's object.
//!
//! A long operation fails as [`Pending`](crate::ErrorKind::Pending). Pass that on with `?`, and the same call
//! carries on in a later run. `options` is anything that serialises as a JSON object, or `&()` for none.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bindings::pintle::plugin::azure as host;
use crate::codec::{self, encode, many, one, optional};
use crate::{Error, Result, Value};

/// Who the run's calls are made as.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Of the `AzureIdentity`.
    pub name: String,
    /// The subscription that its resources go into.
    pub subscription_id: String,
    /// Its Entra tenant.
    pub tenant_id: String,
}

/// A resource that the run's object has claimed.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claimed {
    /// Its ARM id.
    pub id: String,
    /// The version that it was last written with.
    pub api_version: String,
    /// [`delete`] would delete it: it was not merely adopted, and no policy keeps it.
    #[serde(default)]
    pub deletable: bool,
}

/// Describes the identity.
pub fn identity() -> Result<Identity> {
    one(host::identity())
}

/// Claims a resource, makes it look like `body`, and returns it as Azure has it.
pub fn ensure(id: &str, api_version: &str, body: &impl Serialize, options: &impl Serialize) -> Result<Value> {
    one(host::ensure(id, api_version, &encode(body)?, &codec::options(options)?))
}

/// Reads one resource. None means that it does not exist.
pub fn get<T: DeserializeOwned>(id: &str, api_version: &str, options: &impl Serialize) -> Result<Option<T>> {
    optional(host::get(id, api_version, &codec::options(options)?))
}

/// Reads every page of a collection.
pub fn list<T: DeserializeOwned>(
    collection: &str,
    api_version: &str,
    options: &impl Serialize,
) -> Result<Vec<T>> {
    many(host::list(collection, api_version, &codec::options(options)?))
}

/// Sets some fields of an existing resource, and returns it.
pub fn update(id: &str, api_version: &str, body: &impl Serialize, options: &impl Serialize) -> Result<Value> {
    one(host::update(id, api_version, &encode(body)?, &codec::options(options)?))
}

/// Posts an action such as `listKeys`. Each string in the answer is a [`Handle`](crate::Handle), unless the
/// manifest declares its place public.
pub fn action<T: DeserializeOwned>(
    id: &str,
    api_version: &str,
    action: &str,
    body: Option<&Value>,
    options: &impl Serialize,
) -> Result<T> {
    let body = body.map(encode).transpose()?;
    one(host::action(id, api_version, action, body.as_deref(), &codec::options(options)?))
}

/// Deletes a resource that the run's object created, and gives up the claim.
pub fn delete(id: &str, api_version: &str, options: &impl Serialize) -> Result<()> {
    host::delete(id, api_version, &codec::options(options)?).map_err(Error::from_host)
}

/// Lists what the run's object has claimed.
pub fn claimed() -> Result<Vec<Claimed>> {
    many(host::claimed())
}
