//! Microsoft Entra: the client credentials grant, and ARM's check of the tokens that it issues.

mod assertion;

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::json;
use uuid::Uuid;

use crate::{
    TENANT_ID,
    message::{Answer, Call, Reply, form_field},
};

const PUBLIC_AUDIENCES: [&str; 2] = ["https://management.azure.com", "https://management.core.windows.net"];
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// What a client must show to get a token.
#[derive(Clone)]
pub enum Credential {
    Secret(String),
    /// A Kubernetes service account token, signed with RS256 or ES256 by the key whose SPKI PEM is given.
    Federated {
        issuer: String,
        subject: String,
        public_key_pem: String,
    },
    /// An assertion signed by this certificate's key.
    Certificate {
        certificate_pem: String,
    },
}

pub enum Caller {
    Admin,
    Client(String),
}

struct Token {
    client_id: String,
    issued: Instant,
    lifetime: Duration,
}

pub struct Entra {
    url: String,
    admin_token: String,
    clients: HashMap<String, Credential>,
    tokens: HashMap<String, Token>,
    pub token_lifetime: Duration,
}

impl Entra {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            admin_token: new_token(),
            clients: HashMap::new(),
            tokens: HashMap::new(),
            token_lifetime: Duration::from_secs(3599),
        }
    }

    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    pub fn set_client(&mut self, client_id: &str, credential: Credential) {
        self.clients.insert(client_id.to_lowercase(), credential);
    }

    pub fn revoke_tokens(&mut self) {
        self.tokens.clear();
    }

    /// `None` if the call is not meant for Entra.
    pub fn answer(&mut self, call: &Call) -> Option<Reply> {
        let path = call.path.strip_prefix('/')?;
        if let Some(tenant) = path.strip_suffix("/v2.0/.well-known/openid-configuration") {
            return Some(check_tenant(tenant).err().unwrap_or_else(|| self.discovery()));
        }
        let tenant = path.strip_suffix("/oauth2/v2.0/token")?;
        let answer = check_tenant(tenant).and_then(|()| self.issue(call.body.as_deref().unwrap_or_default()));
        Some(answer.unwrap_or_else(|refusal| refusal))
    }

    /// Microsoft's authentication libraries read this before they ask for a token.
    fn discovery(&self) -> Reply {
        let tenant = format!("{}/{TENANT_ID}", self.url);
        let endpoints = json!({
            "issuer": format!("{tenant}/v2.0"),
            "authorization_endpoint": format!("{tenant}/oauth2/v2.0/authorize"),
            "token_endpoint": format!("{tenant}/oauth2/v2.0/token"),
        });
        Reply::new(200, endpoints)
    }

    /// Who makes an ARM call, or ARM's 401.
    pub fn caller(&self, call: &Call) -> Result<Caller, Reply> {
        let refuse = |code, message: &str| {
            let challenge =
                format!(r#"Bearer authorization_uri="{}/{TENANT_ID}", error="invalid_token""#, self.url);
            Reply::error(401, code, message).header("www-authenticate", challenge)
        };
        let credentials = call.header("authorization").and_then(|header| header.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(refuse("AuthenticationFailed", "The Authorization header holds no bearer token."));
        };
        match self.tokens.get(token) {
            None if token == self.admin_token => Ok(Caller::Admin),
            None => Err(refuse("InvalidAuthenticationToken", "The access token is unknown or revoked.")),
            Some(token) if token.issued.elapsed() >= token.lifetime => {
                Err(refuse("ExpiredAuthenticationToken", "The access token has expired."))
            }
            Some(token) => Ok(Caller::Client(token.client_id.clone())),
        }
    }

    fn issue(&mut self, form: &[u8]) -> Answer {
        let required = |name: &str| {
            let missing =
                || refusal(400, "invalid_request", 900144, &format!("The request has no '{name}'."));
            form_field(form, name).ok_or_else(missing)
        };
        if required("grant_type")? != "client_credentials" {
            return Err(refusal(
                400,
                "unsupported_grant_type",
                70003,
                "Only client_credentials is supported.",
            ));
        }
        let client_id = required("client_id")?.to_lowercase();
        self.authenticate(&client_id, form)?;
        self.check_scope(&required("scope")?)?;

        let (token, lifetime) = (new_token(), self.token_lifetime);
        self.tokens.insert(token.clone(), Token { client_id, issued: Instant::now(), lifetime });
        let body = json!({"token_type": "Bearer", "expires_in": lifetime.as_secs(), "access_token": token});
        Ok(Reply::new(200, body))
    }

    fn authenticate(&self, client_id: &str, form: &[u8]) -> Result<(), Reply> {
        let Some(credential) = self.clients.get(client_id) else {
            let message = format!("The tenant has no application with the identifier '{client_id}'.");
            return Err(refusal(400, "unauthorized_client", 700016, &message));
        };
        let is_jwt = form_field(form, "client_assertion_type").is_some_and(|kind| kind == JWT_BEARER);
        let jwt = form_field(form, "client_assertion").filter(|_| is_jwt);
        let verdict = match (credential, form_field(form, "client_secret"), jwt) {
            (Credential::Secret(secret), Some(sent), _) if *secret == sent => Ok(()),
            (_, Some(_), _) => Err((7000215, "Invalid client secret provided.")),
            (_, None, None) => Err((7000216, "A client_secret or a JWT client_assertion is required.")),
            (Credential::Secret(_), None, Some(_)) => {
                Err((70025, "The application has no certificate or federated credential."))
            }
            (Credential::Federated { issuer, subject, public_key_pem }, None, Some(jwt)) => {
                assertion::check_federated(&jwt, issuer, subject, public_key_pem)
            }
            (Credential::Certificate { certificate_pem }, None, Some(jwt)) => assertion::check_certificate(
                &jwt,
                client_id,
                &format!("{}/{TENANT_ID}/oauth2/v2.0/token", self.url),
                certificate_pem,
            ),
        };
        verdict.map_err(|(code, message)| refusal(401, "invalid_client", code, message))
    }

    fn check_scope(&self, scope: &str) -> Result<(), Reply> {
        // Go's SDK keeps the slash that ends an audience.
        match scope.strip_suffix("/.default").map(|audience| audience.trim_end_matches('/')) {
            Some(audience) if audience == self.url || PUBLIC_AUDIENCES.contains(&audience) => Ok(()),
            Some(audience) => {
                let message =
                    format!("The tenant has no resource named {audience}; use {}/.default.", self.url);
                Err(refusal(400, "invalid_resource", 500011, &message))
            }
            None => Err(refusal(400, "invalid_scope", 1002012, "The scope must end in /.default.")),
        }
    }
}

fn check_tenant(tenant: &str) -> Result<(), Reply> {
    if tenant == TENANT_ID {
        return Ok(());
    }
    Err(refusal(400, "invalid_request", 90002, &format!("Tenant '{tenant}' not found; use {TENANT_ID}.")))
}

fn new_token() -> String {
    format!("emulator-{}", Uuid::new_v4().simple())
}

fn refusal(status: u16, error: &str, code: u32, message: &str) -> Reply {
    let body = json!({
        "error": error,
        "error_description": format!("AADSTS{code}: {message}"),
        "error_codes": [code],
        "timestamp": jiff::Timestamp::now().strftime("%F %TZ").to_string(),
        "trace_id": Uuid::new_v4().to_string(),
        "correlation_id": Uuid::new_v4().to_string(),
    });
    Reply::new(status, body)
}
