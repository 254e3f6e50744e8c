//! A call, parsed, and the rights that it needs.

use pintle_api::azure::ArmId;
use pintle_api::call::AzureCall;
use pintle_api::{Error, Need, Place, json, wildcard};
use pintle_arm::{delete, ensure, walk};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::claims::is_unclaimable;
use super::references;
use crate::Principal;
use crate::run::Run;
use crate::vault::as_handle;

const MAX_SECRETS: usize = 256;
/// Types and actions that carry out other calls, or move what a claim stands for, out of the gate's sight.
const TUNNEL_TYPES: [&str; 11] = [
    "Microsoft.Blueprint/blueprintAssignments",
    "Microsoft.CustomProviders/*",
    "Microsoft.Migrate/moveCollections",
    "Microsoft.PolicyInsights/remediations",
    "Microsoft.ResourceGraph*",
    "Microsoft.Resources*/batch*",
    "Microsoft.Resources*/bulk*",
    "Microsoft.Resources*/deployment*",
    "Microsoft.Resources*/mobobrokers",
    "Microsoft.Resources*/snapshots",
    "Microsoft.Solutions/applications",
];
const TUNNEL_ACTIONS: [&str; 6] =
    ["batch", "bulk*", "exportTemplate", "move", "moveResources", "validateMoveResources"];
/// Azure shows these to anyone who may list resources, or copies them into logs and bills.
const PUBLIC_TOP_FIELDS: [&str; 8] =
    ["extendedLocation", "identity", "kind", "managedBy", "plan", "sku", "type", "zones"];
const PUBLIC_FIELDS: [&str; 5] = ["description", "displayName", "id", "location", "name"];

/// A call that has been parsed and has yet to be authorized.
pub(crate) struct Request {
    pub(super) what: What,
    /// Azure's action strings, each with its id.
    permissions: Vec<(String, ArmId)>,
}

pub(super) enum What {
    Identity,
    Claimed,
    Get(Address),
    List(Address),
    Ensure(Address, Value, ensure::Options),
    Update(Address, Value, ensure::Options),
    Action(Address, Action),
    Delete(Address, delete::Options),
}

pub(super) struct Address {
    pub id: ArmId,
    pub api_version: String,
}

pub(super) struct Action {
    pub name: String,
    pub permission: String,
    pub body: Option<Value>,
    pub run_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoOptions {}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ActionOptions {
    run_id: Option<String>,
}

/// Parses a call. It sends nothing and reveals nothing, since the gate has not judged it yet.
pub(crate) fn prepare(_run: &Run, call: AzureCall) -> Result<Request, Error> {
    let what = match call {
        AzureCall::Identity => What::Identity,
        AzureCall::Claimed => What::Claimed,
        AzureCall::Get { id, api_version, options } => {
            parse_options::<NoOptions>(&options)?;
            What::Get(address(ArmId::parse(&id)?, api_version)?)
        }
        AzureCall::List { collection, api_version, options } => {
            parse_options::<NoOptions>(&options)?;
            What::List(address(ArmId::parse_collection(&collection)?, api_version)?)
        }
        AzureCall::Ensure { id, api_version, body, options } => {
            What::Ensure(resource(&id, api_version)?, parse_body(&body)?, parse_options(&options)?)
        }
        AzureCall::Update { id, api_version, body, options } => {
            What::Update(resource(&id, api_version)?, parse_body(&body)?, parse_options(&options)?)
        }
        AzureCall::Delete { id, api_version, options } => {
            What::Delete(resource(&id, api_version)?, parse_options(&options)?)
        }
        AzureCall::Action { id, api_version, action: name, body, options } => {
            let address = address(ArmId::parse(&id)?, api_version)?;
            let permission = address.id.action_permission(&name)?;
            let as_type = format!("{}/{name}", address.id.resource_type());
            if is_any(&TUNNEL_ACTIONS, &name) || is_any(&TUNNEL_TYPES, &as_type) {
                return Err(tunnel(&permission));
            }
            let ActionOptions { run_id } = parse_options(&options)?;
            let body = body.map(|body| json::from_guest("the body", &body)).transpose()?;
            What::Action(address, Action { name, permission, body, run_id })
        }
    };
    let on = |id: &ArmId, verb| (id.permission(verb), id.clone());
    let permissions = match &what {
        What::Identity | What::Claimed => Vec::new(),
        What::Get(to) | What::List(to) => vec![on(&to.id, "read")],
        What::Ensure(to, ..) | What::Update(to, ..) => vec![on(&to.id, "write"), on(&to.id, "read")],
        What::Action(to, action) => vec![(action.permission.clone(), to.id.clone())],
        What::Delete(to, options) => {
            let contents = options.collections(&to.id)?;
            [on(&to.id, "delete"), on(&to.id, "read")]
                .into_iter()
                .chain(contents.iter().map(|id| on(id, "read")))
                .collect()
        }
    };
    Ok(Request { what, permissions })
}

impl Request {
    pub fn needs(&self) -> Vec<Need<'_>> {
        if self.permissions.is_empty() {
            return vec![Need::AzureSomething];
        }
        self.permissions.iter().map(|(action, id)| Need::Azure { action, id: id.as_str() }).collect()
    }
}

impl Action {
    /// Whether sending it twice is harmless. The host judges this, since a plugin could be wrong.
    pub fn is_query(&self) -> bool {
        self.run_id.is_none() && is_any(&["list*", "get*", "check*", "readonlykeys"], &self.name)
    }
}

fn is_any(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches_any_case(pattern, text))
}

fn address(id: ArmId, api_version: String) -> Result<Address, Error> {
    match id.lineage().find(|holder| is_any(&TUNNEL_TYPES, holder.resource_type())) {
        Some(holder) => Err(tunnel(holder.resource_type())),
        None => Ok(Address { id, api_version }),
    }
}

fn resource(id: &str, api_version: String) -> Result<Address, Error> {
    let id = ArmId::parse(id)?;
    if is_unclaimable(&id) {
        return Err(Error::invalid(
            "InvalidArmId",
            format!("{id} is not a resource; name a group, or something in one"),
        ));
    }
    address(id, api_version)
}

fn tunnel(what: &str) -> Error {
    Error::denied(format!(
        "no plugin may use {what}: it reaches resources that the host cannot check; manage each one by itself"
    ))
}

fn parse_options<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_value(json::from_guest("the options", text)?).map_err(|error| {
        Error::invalid("InvalidOptions", format!("the options do not fit this call: {error}"))
    })
}

fn parse_body(text: &str) -> Result<Value, Error> {
    let mut body = json::from_guest("the body", text)?;
    json::normalize(&mut body);
    match body.is_object() {
        true => Ok(body),
        false => Err(Error::invalid("InvalidJson", "the body of a resource must be a JSON object")),
    }
}

/// Where the manifest says that bodies of a type, or of `TYPE/ACTION`, hold secrets.
pub(super) fn secret_places<'a>(principal: &'a Principal, subject: &str) -> Vec<&'a Place> {
    let declared = principal.azure_secrets.iter();
    declared
        .filter(|it| wildcard::matches_any_case(&it.resource_type, subject))
        .flat_map(|it| &it.at)
        .collect()
}

/// A body on its way out.
#[derive(Default)]
pub(super) struct Filled {
    pub body: Value,
    pub secrets: Vec<(Vec<String>, String)>,
    pub references: Vec<ArmId>,
    /// The ids inside secret values, which no message may show.
    pub secret_references: Vec<ArmId>,
}

/// Replaces each handle in a body for `subject`, a type or `TYPE/ACTION`, with its value.
pub(super) fn fill(run: &Run, subject: &str, body: Value) -> Result<Filled, Error> {
    let places = secret_places(&run.principal, subject);
    let mut filled = Filled { references: references::in_body(&body)?, body, ..Filled::default() };
    let mut open = |path: &[String], handle| {
        let at = format!("/{}", path.join("/"));
        if is_public_place(path) {
            return Err(Error::denied(format!(
                "a secret cannot go to {at:?}, which Azure does not keep secret"
            )));
        }
        if !places.iter().any(|place| place.matches(path)) {
            return Err(Error::denied(format!(
                "a secret cannot go to {at:?} of {subject}; declare that place in the manifest's azureSecrets"
            )));
        }
        if filled.secrets.len() == MAX_SECRETS {
            return Err(Error::invalid(
                "TooLarge",
                format!("a body can hold {MAX_SECRETS} secrets; split it"),
            ));
        }
        let unusable =
            |why: &str| Error::invalid("InvalidSecretValue", format!("the secret for {at:?} {why}"));
        let value = str::from_utf8(run.vault.value(handle)?)
            .map_err(|_| unusable("is not UTF-8; store it as text"))?;
        if filled.secrets.iter().map(|(_, secret)| secret.len()).sum::<usize>() + value.len()
            > json::MAX_BYTES
        {
            return Err(unusable("makes the body larger than ARM takes; send less"));
        }
        references::in_text(value, &mut filled.secret_references)
            .map_err(|_| unusable("holds a malformed ARM id"))?;
        filled.secrets.push((path.to_vec(), value.to_owned()));
        Ok(value.into())
    };
    let mut result = Ok(());
    walk(&mut filled.body, &mut |path, value| {
        if let (Some(handle), true) = (as_handle(value), result.is_ok()) {
            result = handle.and_then(|handle| open(path, handle)).map(|secret| *value = secret);
        }
        result.is_ok()
    });
    result.map(|()| filled)
}

fn is_public_place(path: &[String]) -> bool {
    let (Some(first), Some(last)) = (path.first(), path.last()) else { return true };
    is_any(&PUBLIC_TOP_FIELDS, first)
        || is_any(&PUBLIC_FIELDS, first)
        || is_any(&PUBLIC_FIELDS, last)
        || path.iter().any(|step| step.eq_ignore_ascii_case("tags"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_deployment_is_a_tunnel() {
        let group = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g";
        let refused =
            |rest| address(ArmId::parse_either(&format!("{group}{rest}")).unwrap(), String::new()).is_err();
        for rest in [
            "/providers/Microsoft.Resources/deployments/d",
            "/providers/microsoft.resources/DEPLOYMENTS",
            "/providers/Microsoft.Resources/deploymentStacks/d",
            "/providers/Microsoft.Resources/deploymentScripts/d/logs/default",
            "/providers/Microsoft.Solutions/applications/a/providers/N.S/t/n",
            "/deployments/d",
        ] {
            assert!(refused(rest), "{rest}");
        }
        assert!(!refused("/providers/Microsoft.CognitiveServices/accounts/deployments/deployments/d"));
    }

    #[test]
    fn tags_and_names_never_take_a_secret() {
        let public =
            |place: &str| is_public_place(&place.split('/').skip(1).map(str::to_owned).collect::<Vec<_>>());
        for place in
            ["", "/Tags/a", "/properties/tags/a", "/name", "/location/0", "/sku/tier", "/properties/a/0/name"]
        {
            assert!(public(place), "{place}");
        }
        assert!(!public("/properties/administratorLoginPassword"));
    }
}
