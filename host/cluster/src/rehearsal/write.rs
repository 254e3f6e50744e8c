//! What one write would make of an object.

use bytes::Bytes;
use http::Method;
use pintle_api::{Error, ErrorKind, json};
use serde_json::{Value, json};

use super::{Address, DRY_RUN, Rehearsal, Rehearsed, fields};
use crate::client::JSON;
use crate::{ApiError, Client};

struct Write<'a> {
    client: &'a Client,
    method: Method,
    url: &'a str,
    content_type: &'static str,
    body: Value,
}

impl Rehearsal {
    pub(crate) async fn write(
        &self,
        client: &Client,
        (method, url, content_type): (Method, &str, &'static str),
        body: &str,
    ) -> Result<Bytes, ApiError> {
        let body = serde_json::from_str(body).map_err(ApiError::unreadable)?;
        let write = Write { client, method, url, content_type, body };
        let unknown =
            || ApiError::new(405, "ReadOnly", format!("a plan cannot rehearse this write to {url}"));
        let (mut address, is_part) =
            Address::parse(url).filter(|_| write.body.is_object()).ok_or_else(unknown)?;
        let mut path = url.split('?').next().unwrap_or_default().to_owned();
        if write.method == Method::POST {
            address = address.member(&write.body);
            path = format!("{path}/{}", crate::resource::escape(&address.name));
        } else if is_part {
            path.truncate(path.rfind('/').unwrap_or_default());
        }
        let before: Value = match self.read(client, &path, JSON).await {
            Err(error) if error.is_not_found() => Value::Null,
            answer => serde_json::from_slice(&answer?).map_err(ApiError::unreadable)?,
        };

        let (after, unchecked) = match (&write.method, before.is_null()) {
            (&Method::POST, false) => {
                return Err(ApiError::new(409, "AlreadyExists", format!("{path} exists")));
            }
            (_, true) if write.method != Method::POST && !write.is_apply() => return Err(address.not_found()),
            (&Method::DELETE, _) => (Value::Null, false),
            // It only prepares an apply, which here takes those fields by itself.
            _ if !write.is_apply() && write.body["metadata"]["managedFields"].is_array() => {
                return Ok(before.to_string().into());
            }
            _ if is_part || self.0.lock().objects.contains_key(&address) => {
                (write.estimate(&address, &before), true)
            }
            _ => match self.ask(&write, &address, &path).await? {
                Some(after) => (after, false),
                None => (write.estimate(&address, &before), true),
            },
        };
        let answer = if after.is_null() { &before } else { &after }.to_string();
        self.keep(address, Rehearsed { before, after, unchecked });
        Ok(answer.into())
    }

    /// `None` if the API server cannot say, as when the user may not make this write.
    async fn ask(&self, write: &Write<'_>, address: &Address, path: &str) -> Result<Option<Value>, ApiError> {
        let answer = match address.namespace.as_deref().filter(|namespace| self.creates_namespace(namespace))
        {
            Some(namespace) => write.try_elsewhere(namespace).await,
            None => write.try_in_place(path).await,
        };
        match answer {
            Err(error) if Error::from(error.clone()).kind == ErrorKind::Denied => Ok(None),
            answer => answer,
        }
    }

    fn creates_namespace(&self, name: &str) -> bool {
        let address =
            Address { group: String::new(), plural: "namespaces".into(), namespace: None, name: name.into() };
        // A dry run gives a new object no version.
        self.0.lock().objects.get(&address).is_some_and(|it| it["metadata"]["resourceVersion"].is_null())
    }
}

impl Write<'_> {
    fn is_apply(&self) -> bool {
        self.content_type.ends_with("yaml")
    }

    async fn dry_run(
        &self,
        method: Method,
        url: &str,
        kind: &'static str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        let answer = self.client.send(method, &format!("{url}&{DRY_RUN}"), kind, body.to_string()).await?;
        serde_json::from_slice(&answer).map_err(ApiError::unreadable)
    }

    async fn try_in_place(&self, path: &str) -> Result<Option<Value>, ApiError> {
        let applied = self.dry_run(self.method.clone(), self.url, self.content_type, &self.body).await?;
        let mut trimmed = applied.clone();
        if self.is_apply() {
            fields::drop_unwanted(&mut trimmed, &self.client.field_manager, &self.body);
        }
        if trimmed == applied {
            return Ok(Some(applied));
        }
        // That took defaults out too, which the API server puts back.
        self.dry_run(Method::PUT, &format!("{path}?fieldValidation=Strict"), JSON, &trimmed).await.map(Some)
    }

    /// Nothing can be tried in a namespace that is yet to be made, so `default` stands in for it.
    async fn try_elsewhere(&self, namespace: &str) -> Result<Option<Value>, ApiError> {
        let url = self.url.replacen(&format!("/namespaces/{namespace}/"), "/namespaces/default/", 1);
        let (path, _) = url.split_once('?').unwrap_or_default();
        let collection = if self.is_apply() { path.rsplit_once('/').unwrap_or_default().0 } else { path };
        let mut body = self.body.clone();
        fields::merge(&mut body, &json!({"metadata": {"namespace": "default", "resourceVersion": null}}));
        match self.dry_run(Method::POST, &format!("{collection}?fieldValidation=Strict"), JSON, &body).await {
            Ok(mut created) => {
                created["metadata"]["namespace"] = namespace.into();
                Ok(Some(created))
            }
            // The names and the quotas of that namespace say nothing about the new one.
            Err(error) if error.is_conflict() || error.code == 403 => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn estimate(&self, address: &Address, before: &Value) -> Value {
        let mut after = before.clone();
        if self.is_apply() {
            fields::drop_unwanted(&mut after, &self.client.field_manager, &self.body);
        }
        fields::merge(&mut after, &self.body);
        let uid = before["metadata"]["uid"].as_str().map(str::to_owned);
        let uid = uid.unwrap_or_else(|| json::fingerprint(&format!("{address:?}").into()));
        let is_edit = before.is_null() || after["spec"] != before["spec"];
        let generation = before["metadata"]["generation"].as_i64().unwrap_or(0) + i64::from(is_edit);
        let metadata = json!({
            "namespace": address.namespace,
            "uid": uid,
            "generation": generation,
            "resourceVersion": before["metadata"]["resourceVersion"],
        });
        fields::merge(&mut after, &json!({"metadata": metadata}));
        after
    }
}
