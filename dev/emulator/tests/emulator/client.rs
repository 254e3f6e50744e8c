use std::time::Duration;

use pintle_emulator::{Emulator, Options};
use reqwest::{Certificate, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

pub const SUBSCRIPTION: &str = "/subscriptions/00000000-0000-0000-0000-000000000000";
pub const GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop";

pub struct Cloud {
    pub emulator: Emulator,
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Answer {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        let body =
            if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap_or(json!(text)) };
        Self { status, headers, body }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn error(&self) -> (u16, &str) {
        (self.status, self.body["error"]["code"].as_str().unwrap_or_default())
    }
}

impl Cloud {
    pub async fn empty(options: Options) -> Self {
        let emulator = Emulator::start(options).await.unwrap();
        let ca = Certificate::from_pem(emulator.ca_pem().as_bytes()).unwrap();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([ca]).build().unwrap();
        Self { emulator, http }
    }

    /// Holds `GROUP`. Each operation has ended by the time of the next call.
    pub async fn instant() -> Self {
        Self::taking(Duration::ZERO).await
    }

    /// Holds `GROUP`. No operation ends.
    pub async fn frozen() -> Self {
        Self::taking(Duration::MAX).await
    }

    pub async fn taking(operation_time: Duration) -> Self {
        let cloud = Self::empty(Options { operation_time, ..Options::default() }).await;
        assert_eq!(cloud.put(GROUP, json!({"location": "westus2"})).await.status, 201);
        cloud
    }

    /// Takes a path, or a URL that the emulator gave. Adds an API version unless there is a query.
    pub fn anonymous(&self, method: &str, target: &str) -> RequestBuilder {
        let url = self.emulator.url();
        let path = target.strip_prefix(url).unwrap_or(target);
        assert!(path.starts_with('/'), "{target} is not on the emulator");
        let version = if path.contains('?') { "" } else { "?api-version=2023-01-01" };
        self.http.request(method.parse().unwrap(), format!("{url}{path}{version}"))
    }

    pub fn request(&self, method: &str, target: &str) -> RequestBuilder {
        self.anonymous(method, target).bearer_auth(self.emulator.admin_token())
    }

    pub async fn call(&self, method: &str, target: &str, body: Value) -> Answer {
        let request = self.request(method, target);
        Answer::of(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub async fn get(&self, target: &str) -> Answer {
        self.call("GET", target, Value::Null).await
    }

    pub async fn put(&self, target: &str, body: Value) -> Answer {
        self.call("PUT", target, body).await
    }

    pub async fn delete(&self, target: &str) -> Answer {
        self.call("DELETE", target, Value::Null).await
    }
}

pub fn in_group(rest: &str) -> String {
    format!("{GROUP}/providers/Microsoft.{rest}")
}

pub fn storage() -> (String, Value) {
    let body = json!({"location": "westus2", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}});
    (in_group("Storage/storageAccounts/assets"), body)
}

pub fn sql_server() -> (String, Value) {
    let login = json!({"administratorLogin": "shopadmin", "administratorLoginPassword": "not-real"});
    (in_group("Sql/servers/sql-shop"), json!({"location": "Australia East", "properties": login}))
}
