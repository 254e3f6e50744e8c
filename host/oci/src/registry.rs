//! One repository of one registry, under one credential.
//!
//! `oci-client` reads manifests and errors whole before they can be measured, so the calls are made here.

use pintle_api::{Error, ErrorKind};
use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use url::Url;

use crate::challenge::Challenge;
use crate::layout::{Descriptor, MANIFEST_TYPES, MAX_MANIFEST_BYTES};
use crate::{Credentials, Reference, digest, http};

#[derive(Clone, Copy)]
pub enum Access {
    Pull,
    Push,
}

pub struct Registry {
    image: Reference,
    access: Access,
    credentials: Credentials,
    client: Client,
    /// What the registry's last challenge called for.
    proof: Credentials,
}

impl Registry {
    pub fn new(image: &Reference, access: Access, credentials: Credentials) -> Result<Self, Error> {
        let client = http::redirecting_client(image.origin())?;
        Ok(Self { image: image.clone(), access, credentials, client, proof: Credentials::Anonymous })
    }

    /// `path` is below the repository.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.image.origin().clone();
        url.set_path(&format!("/v2/{}/{path}", self.image.repository()));
        url
    }

    /// The manifest of a tag or a valid digest.
    pub async fn manifest(&mut self, name: &str) -> Result<Vec<u8>, Error> {
        let response = self.get(self.url(&format!("manifests/{name}"))).await?;
        let response = self.expect_success(response, name).await?;
        let announced = response.headers().get("docker-content-digest");
        let announced = announced.and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
        let bytes = http::body(response, "the image's manifest", MAX_MANIFEST_BYTES).await?;
        let mut expected = [name, &announced].into_iter().filter(|text| digest::is_valid(text));
        expected.try_for_each(|expected| digest::check(&bytes, expected))?;
        Ok(bytes)
    }

    pub async fn blob(&mut self, blob: &Descriptor, limit: usize) -> Result<Vec<u8>, Error> {
        blob.check(limit)?;
        let response = self.get(self.url(&format!("blobs/{}", blob.digest))).await?;
        let response = self.expect_success(response, &blob.digest).await?;
        let bytes = http::body(response, &blob.digest, blob.size as usize).await?;
        digest::check(&bytes, &blob.digest)?;
        Ok(bytes)
    }

    pub async fn get(&mut self, url: Url) -> Result<Response, Error> {
        self.send(Method::GET, url, |request| request.header(ACCEPT, MANIFEST_TYPES.join(", "))).await
    }

    /// Answers a 401 by signing in and sending once more, which also replaces a token that has expired.
    pub async fn send(
        &mut self,
        method: Method,
        url: Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        let response = self.send_once(fill(self.client.request(method.clone(), url.clone())), &url).await?;
        // A store that the registry redirected to has no say in where credentials go.
        if response.status() != StatusCode::UNAUTHORIZED || !self.is_own(response.url()) {
            return Ok(response);
        }
        let challenges = response.headers().get_all(WWW_AUTHENTICATE);
        let challenge = challenges.iter().find_map(|value| Challenge::parse(value.to_str().ok()?));
        self.proof = match (challenge, &self.credentials) {
            (_, Credentials::AccessToken(_)) | (Some(Challenge::Basic), Credentials::Password { .. }) => {
                self.credentials.clone()
            }
            (Some(Challenge::Bearer { realm, service }), _) => self.token(&realm, service.as_deref()).await?,
            _ => return Ok(response),
        };
        self.send_once(fill(self.client.request(method, url.clone())), &url).await
    }

    async fn send_once(&self, request: RequestBuilder, url: &Url) -> Result<Response, Error> {
        let request = if self.is_own(url) { sign(request, &self.proof) } else { request };
        match self.access {
            Access::Pull => http::promptly(request.send()).await,
            // The answer to an upload comes only when all of it has been sent.
            Access::Push => request.send().await.map_err(http::unreachable),
        }
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.image.origin().origin()
    }

    async fn token(&self, realm: &str, service: Option<&str>) -> Result<Credentials, Error> {
        let realm = http::follow(self.image.origin(), realm)?;
        let actions = match self.access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        let scope = format!("repository:{}:{actions}", self.image.repository());
        let mut fields = vec![("scope", scope.as_str())];
        fields.extend(service.map(|service| ("service", service)));
        let request = match &self.credentials {
            Credentials::RefreshToken(token) => {
                fields.extend([
                    ("grant_type", "refresh_token"),
                    ("client_id", "pintle"),
                    ("refresh_token", token),
                ]);
                http::direct_client(self.image.origin())?.post(realm).form(&fields)
            }
            credentials => sign(self.client.get(realm).query(&fields), credentials),
        };
        let response = http::promptly(request.send()).await?;
        if !response.status().is_success() {
            return Err(http::outage(&response).unwrap_or_else(|| self.unauthorized(response.status())));
        }
        http::token(response, &["token", "access_token"]).await.map(Credentials::AccessToken)
    }

    /// `what` is the tag or digest that the request was about.
    pub async fn expect_success(&self, response: Response, what: &str) -> Result<Response, Error> {
        if let Some(error) = http::outage(&response) {
            return Err(error);
        }
        let place = format!("{}/{}", self.image.registry(), self.image.repository());
        match (response.status(), self.access) {
            (status, _) if status.is_success() => Ok(response),
            (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                Err(self.unauthorized(status))
            }
            (StatusCode::NOT_FOUND, Access::Pull) => {
                let message = format!("{place} has no {what}; check the name, or push it with `pintle push`");
                Err(Error::new(ErrorKind::NotFound, "ImageNotFound", message))
            }
            _ => {
                let complaint = http::complaint(response).await;
                Err(Error::invalid("RegistryRefused", format!("{place} refused {what} ({complaint})")))
            }
        }
    }

    /// Leaves out the answer's body, which could echo a credential.
    fn unauthorized(&self, status: StatusCode) -> Error {
        let (reason, verb) = match self.access {
            Access::Pull => ("PullUnauthorized", "pull"),
            Access::Push => ("PushUnauthorized", "push"),
        };
        let advice = match self.credentials {
            Credentials::Anonymous => "no credentials for this registry were given",
            _ => "check that the credentials are current and hold for this repository",
        };
        let (registry, repository) = (self.image.registry(), self.image.repository());
        Error::invalid(
            reason,
            format!("{registry} refused to let us {verb} {repository} ({status}); {advice}"),
        )
    }
}

fn sign(request: RequestBuilder, credentials: &Credentials) -> RequestBuilder {
    match credentials {
        Credentials::Password { username, password } => request.basic_auth(username, Some(password)),
        Credentials::AccessToken(token) => request.bearer_auth(token),
        Credentials::Anonymous | Credentials::RefreshToken(_) => request,
    }
}
