//! Requests to the API server.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{HeaderValue, Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use pintle_api::requests::RequestCounts;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower::BoxError;

use crate::object::Fields;
use crate::rehearsal::{self, Rehearsal};
use crate::resource::escape;
use crate::transport::{Lane, Transport};
use crate::{ApiError, Collection, Fence, Object, Target, Written};

pub(crate) const JSON: &str = "application/json";
const TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_SIZE: usize = 500;

#[derive(Clone, Copy, Debug)]
pub enum Patch {
    /// Server-side apply, taking over fields that others set.
    Apply,
    /// An apply that is checked and not stored.
    DryApply,
    Merge,
    Json,
}

/// Cheap to clone. Writes refuse unknown fields instead of dropping them.
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    user: Option<HeaderValue>,
    pub(crate) field_manager: Arc<str>,
    fence: Option<Fence>,
    rehearsal: Option<Arc<Rehearsal>>,
}

/// One page of a list.
#[derive(Deserialize)]
pub(crate) struct Page<'a> {
    pub metadata: PageMeta,
    #[serde(borrow)]
    pub items: Option<Vec<Fields<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct PageMeta {
    pub resource_version: String,
    #[serde(rename = "continue")]
    next: String,
}

impl Client {
    /// A client with the credentials of `config`.
    pub fn new(config: &kube::Config) -> Result<Self, BoxError> {
        Ok(Self {
            transport: Arc::new(Transport::new(config)?),
            user: None,
            field_manager: "pintle".into(),
            fence: None,
            rehearsal: None,
        })
    }

    /// A client that cannot write and impersonates nobody, as are all that are made from it.
    #[must_use]
    pub fn rehearsing(&self) -> Self {
        Self { rehearsal: Some(Arc::default()), ..self.clone() }
    }

    pub fn rehearsal(&self) -> Option<&Rehearsal> {
        self.rehearsal.as_deref()
    }

    pub fn acting_as(
        &self,
        user: &str,
        field_manager: &str,
    ) -> Result<Self, http::header::InvalidHeaderValue> {
        Ok(Self { user: Some(user.try_into()?), field_manager: field_manager.into(), ..self.clone() })
    }

    #[must_use]
    pub fn with_field_manager(&self, field_manager: &str) -> Self {
        Self { field_manager: field_manager.into(), ..self.clone() }
    }

    /// A client that writes only while `fence` is open.
    #[must_use]
    pub fn fenced(&self, fence: &Fence) -> Self {
        Self { fence: Some(fence.clone()), ..self.clone() }
    }

    /// Those of every client that shares this one's connections.
    pub fn requests(&self) -> &RequestCounts {
        &self.transport.requests
    }

    pub async fn get(&self, target: &Target) -> Result<Option<Object>, ApiError> {
        let answer = self.get_whole(target).await?;
        answer.map(|answer| Object::from_answer(&target.resource, &answer)).transpose()
    }

    /// The object as the server sent it. This is the only way to the values of a Secret.
    pub async fn get_whole(&self, target: &Target) -> Result<Option<Bytes>, ApiError> {
        match self.read(&target.path(), JSON).await {
            Err(error) if error.is_not_found() => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub async fn list(&self, collection: &Collection) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::new();
        let keep = |object| {
            objects.push(object);
            Ok(())
        };
        self.list_each(collection, keep).await?;
        Ok(objects)
    }

    /// Lists page by page, and returns the list's resourceVersion.
    pub async fn list_each(
        &self,
        collection: &Collection,
        mut each: impl FnMut(Object) -> Result<(), ApiError>,
    ) -> Result<String, ApiError> {
        self.list_fields(collection, |fields| each(Object::compact(&collection.resource, fields)?)).await
    }

    /// The objects that this client's field manager, or `MANAGER:ANY`, has written, which
    /// a copy with the same labels is not.
    pub async fn list_own_work(
        &self,
        collection: &Collection,
        mut each: impl FnMut(Object),
    ) -> Result<(), ApiError> {
        let signatures = ['"', ':'].map(|end| format!("\"manager\":\"{}{end}", self.field_manager));
        let check = |fields: &Fields<'_>| {
            if fields
                .get("metadata")
                .is_some_and(|metadata| signatures.iter().any(|name| metadata.contains(name)))
            {
                each(Object::compact(&collection.resource, fields)?);
            }
            Ok(())
        };
        self.list_fields(collection, check).await.map(drop)
    }

    async fn list_fields(
        &self,
        collection: &Collection,
        mut each: impl FnMut(&Fields<'_>) -> Result<(), ApiError>,
    ) -> Result<String, ApiError> {
        let mut query = format!("limit={PAGE_SIZE}");
        loop {
            let answer = self.read(&collection.url(&query), collection.accept(false)).await?;
            let page: Page<'_> = serde_json::from_slice(&answer).map_err(ApiError::unreadable)?;
            page.items.iter().flatten().try_for_each(&mut each)?;
            if page.metadata.next.is_empty() {
                return Ok(page.metadata.resource_version);
            }
            query = format!("limit={PAGE_SIZE}&continue={}", escape(&page.metadata.next));
        }
    }

    /// The collection's resourceVersion, from which a watch sees every later change.
    pub async fn current_version(&self, collection: &Collection) -> Result<String, ApiError> {
        let answer = self.read(&collection.url("limit=1"), collection.accept(false)).await?;
        let page: Page<'_> = serde_json::from_slice(&answer).map_err(ApiError::unreadable)?;
        Ok(page.metadata.resource_version)
    }

    pub async fn create(&self, target: &Target, object: &impl Serialize) -> Result<Object, ApiError> {
        let path = target.resource.path(target.namespace());
        let answer = self.write(Method::POST, &self.write_url(&path, ""), JSON, object).await?;
        Object::from_answer(&target.resource, &answer)
    }

    /// With a resourceVersion in `object`, this is a compare-and-swap.
    pub async fn replace(&self, target: &Target, object: &impl Serialize) -> Result<Object, ApiError> {
        let answer = self.write(Method::PUT, &self.write_url(&target.path(), ""), JSON, object).await?;
        Object::from_answer(&target.resource, &answer)
    }

    pub async fn patch(
        &self,
        target: &Target,
        how: Patch,
        patch: &impl Serialize,
    ) -> Result<Object, ApiError> {
        Object::from_answer(&target.resource, &self.patch_part(target, None, how, patch).await?)
    }

    pub async fn patch_status(
        &self,
        target: &Target,
        how: Patch,
        patch: &impl Serialize,
    ) -> Result<Object, ApiError> {
        Object::from_answer(&target.resource, &self.patch_part(target, Some("status"), how, patch).await?)
    }

    /// Returns the answer as it came, since that of a subresource may be of another kind.
    pub async fn patch_part(
        &self,
        target: &Target,
        subresource: Option<&str>,
        how: Patch,
        patch: &impl Serialize,
    ) -> Result<Bytes, ApiError> {
        let mut path = target.path();
        path.extend(subresource.map(|name| format!("/{}", escape(name))));
        let (content_type, more) = match how {
            Patch::Apply => ("application/apply-patch+yaml", "&force=true"),
            Patch::DryApply => ("application/apply-patch+yaml", "&force=true&dryRun=All"),
            Patch::Merge => ("application/merge-patch+json", ""),
            Patch::Json => ("application/json-patch+json", ""),
        };
        self.write(Method::PATCH, &self.write_url(&path, more), content_type, patch).await
    }

    /// Deletes `object` and no later one of its name. With `unchanged`, only that version of it.
    pub async fn delete(
        &self,
        target: &Target,
        object: &Object,
        unchanged: bool,
    ) -> Result<Written, ApiError> {
        let meta = object.meta();
        let preconditions =
            json!({"uid": meta.uid, "resourceVersion": unchanged.then_some(meta.resource_version)});
        let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
        let answer = match self.write(Method::DELETE, &target.path(), JSON, &options).await {
            Err(error) if error.is_not_found() || (error.is_conflict() && !unchanged) => None,
            answer => Some(Object::from_answer(&target.resource, &answer?)?),
        };
        let remaining = answer.filter(|answer| answer.meta().is_deleting() && !answer.meta().is_finalized());
        Ok(remaining.map_or_else(|| Written::Gone(object.clone()), Written::Stored))
    }

    fn write_url(&self, path: &str, more: &str) -> String {
        format!("{path}?fieldManager={}&fieldValidation=Strict{more}", escape(&self.field_manager))
    }

    pub(crate) async fn read(&self, url: &str, accept: &'static str) -> Result<Bytes, ApiError> {
        match &self.rehearsal {
            Some(rehearsal) => Box::pin(rehearsal.read(self, url, accept)).await,
            None => self.fetch(url, accept).await,
        }
    }

    pub(crate) async fn fetch(&self, url: &str, accept: &'static str) -> Result<Bytes, ApiError> {
        self.exchange(Request::get(url).header(ACCEPT, accept), Bytes::new()).await
    }

    async fn write(
        &self,
        method: Method,
        url: &str,
        content_type: &'static str,
        body: &impl Serialize,
    ) -> Result<Bytes, ApiError> {
        let body = serde_json::to_string(body).map_err(ApiError::unreadable)?;
        match &self.rehearsal {
            Some(rehearsal) => Box::pin(rehearsal.write(self, (method, url, content_type), &body)).await,
            None => self.send(method, url, content_type, body).await,
        }
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        url: &str,
        content_type: &'static str,
        mut body: String,
    ) -> Result<Bytes, ApiError> {
        if content_type.ends_with("yaml") {
            body = escape_for_yaml(body);
        }
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header(ACCEPT, JSON)
            .header(CONTENT_TYPE, content_type);
        let exchange = self.exchange(request, body.into());
        match &self.fence {
            Some(fence) => fence.guard(exchange).await?,
            None => exchange.await,
        }
    }

    async fn exchange(&self, request: http::request::Builder, body: Bytes) -> Result<Bytes, ApiError> {
        in_time(async {
            let (response, _lane) = self.open(request, body).await?;
            read_body(response).await
        })
        .await
    }

    /// Returns when the headers of a successful answer have come.
    pub(crate) async fn open(
        &self,
        mut request: http::request::Builder,
        body: Bytes,
    ) -> Result<(Response<Incoming>, Arc<Lane>), ApiError> {
        request = request
            .header(USER_AGENT, HeaderValue::from_static(concat!("pintle/", env!("CARGO_PKG_VERSION"))));
        if let (Some(user), None) = (&self.user, &self.rehearsal) {
            request = request.header("impersonate-user", user);
        }
        let request = request
            .body(Full::new(body))
            .map_err(|error| ApiError::new(400, "BadRequest", error.to_string()))?;
        if self.rehearsal.is_some() {
            rehearsal::permits(&request)?;
        }
        let fence = self.fence.as_ref().filter(|_| request.method() != Method::GET);
        let (response, lane) = self.transport.send(request, fence).await?;
        if response.status().is_success() {
            return Ok((response, lane));
        }
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let error = ApiError::from_body(response.status().as_u16(), &read_body(response).await?);
        Err(ApiError { retry_after: seconds.map(Duration::from_secs), ..error })
    }
}

pub(crate) async fn in_time<T>(request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    tokio::time::timeout(TIMEOUT, request).await.map_err(|elapsed| ApiError::unreachable(&elapsed))?
}

async fn read_body(response: Response<Incoming>) -> Result<Bytes, ApiError> {
    Ok(response.into_body().collect().await.map_err(|error| ApiError::unreachable(&error))?.to_bytes())
}

/// The server reads an apply as YAML, which refuses or folds some characters that JSON leaves as they are.
fn escape_for_yaml(json: String) -> String {
    let special = |letter| {
        matches!(letter, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if !json.contains(special) {
        return json;
    }
    let escaped =
        |letter: char| if special(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
    json.chars().map(escaped).collect()
}
