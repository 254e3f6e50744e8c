//! Soft delete: a deleted resource keeps its name until it is recovered or purged.

use http::Method;
use serde_json::{Value, json};

use super::{
    Arm,
    catalog::{Style, text},
    id::Id,
    locations,
    operation::Effect,
    store::Resource,
};
use crate::message::{Answer, Call, Reply};

impl Arm {
    /// The answer to a creation that recovers a deleted resource: its old settings return, and the new are ignored.
    pub(super) fn recover(&mut self, id: &Id, request: &Value) -> Result<Option<Reply>, Reply> {
        if id.model().soft_delete.is_none() {
            return Ok(None);
        }
        let recovering = text(request.pointer("/properties/createMode")).eq_ignore_ascii_case("recover");
        let message = match self.store.deleted.get(&id.global_name()) {
            None if !recovering => return Ok(None),
            Some(deleted) if recovering && deleted.id.key() == id.key() && deleted.operation.is_none() => {
                let recovered = deleted.clone();
                self.store.deleted.remove(&id.global_name());
                return Ok(Some(self.store.settle(recovered).reply(200)));
            }
            None => format!("Nothing named '{}' is deleted, so it cannot be recovered.", id.name),
            Some(deleted) => {
                format!("'{}' is deleted and still holds the name. Recover or purge it.", deleted.id.path())
            }
        };
        Err(Reply::error(409, "ConflictError", message))
    }

    pub(super) fn list_deleted(&self, subscription: &str, collection: &str) -> Reply {
        let listed = |deleted: &&Resource| {
            let path = path(deleted).to_lowercase();
            path.starts_with(&format!("/subscriptions/{subscription}/"))
                && path.contains(&format!("/{collection}/"))
        };
        Reply::new(
            200,
            json!({"value": self.store.deleted.values().filter(listed).map(view).collect::<Value>()}),
        )
    }

    /// `key` is the lower-cased path of the deleted resource, without its first slash.
    pub(super) fn answer_for_deleted(&mut self, call: &Call, key: &str, action: &[&str]) -> Answer {
        let found = self.store.deleted.values_mut().find(|deleted| path(deleted)[1..].to_lowercase() == key);
        let deleted = found
            .ok_or_else(|| Reply::error(404, "DeletedVaultNotFound", format!("'/{key}' was not found.")))?;
        match (&call.method, action) {
            (&Method::GET, []) => Ok(Reply::new(200, view(deleted))),
            (&Method::POST, ["purge"]) if deleted.spec["properties"]["enablePurgeProtection"] != true => {
                Ok(self.operations.while_busy(call, deleted).unwrap_or_else(|| {
                    self.operations.begin(call, deleted, Effect::Purge, Style::Location, Reply::empty(202))
                }))
            }
            _ => {
                let message = "A deleted resource can be read, and purged unless it has purge protection.";
                Err(Reply::error(405, "MethodNotAllowed", message))
            }
        }
    }
}

fn collection(deleted: &Resource) -> &str {
    deleted.id.model().soft_delete.as_deref().unwrap_or_default()
}

fn path(deleted: &Resource) -> String {
    let (namespace, collection) = (deleted.id.namespace(), collection(deleted));
    let template = format!(
        "/subscriptions/{{subscription}}/providers/{namespace}/locations/{{location}}/{collection}/{{name}}"
    );
    deleted.context("").fill_text(&template, &Value::Null)
}

fn view(deleted: &Resource) -> Value {
    json!({
        "id": path(deleted),
        "name": deleted.id.name,
        "type": format!("{}/{}", deleted.id.namespace(), collection(deleted)),
        "properties": {
            "vaultId": deleted.id.path(),
            "location": locations::short(deleted.location().unwrap_or_default()),
            "tags": deleted.body["tags"],
            "deletionDate": deleted.changed,
            "purgeProtectionEnabled": deleted.spec["properties"]["enablePurgeProtection"],
        },
    })
}
