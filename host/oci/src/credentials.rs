//! What signs in to a registry, and how it is found in a Docker configuration.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use pintle_api::{Error, wildcard};
use serde::Deserialize;

use crate::Reference;
use crate::reference::{DOCKER_HUB, canonical_registry};

#[derive(Clone, PartialEq, Eq)]
pub enum Credentials {
    Anonymous,
    Password {
        username: String,
        password: String,
    },
    /// Docker's `identitytoken`, which the registry's token service trades for access.
    RefreshToken(String),
    /// Docker's `registrytoken`, which goes to the registry as it is.
    AccessToken(String),
}

impl fmt::Debug for Credentials {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Anonymous => "Anonymous",
            Self::Password { .. } => "Password",
            Self::RefreshToken(_) => "RefreshToken",
            Self::AccessToken(_) => "AccessToken",
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerConfig {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

impl Credentials {
    /// The most specific entry of a `config.json` that covers `image`. With none, the pull is anonymous.
    pub fn from_docker_config(json: &[u8], image: &str) -> Result<Self, Error> {
        let image = Reference::parse(image)?;
        let entries = parse(json)?.auths.unwrap_or_default();
        let fitting = entries.iter().filter_map(|(key, entry)| Some((fit(key, &image)?, entry)));
        fitting.max_by_key(|(fit, _)| *fit).map_or(Ok(Self::Anonymous), |(_, entry)| entry.credentials())
    }
}

/// The helper that holds the credentials for `image`, if a `config.json` names one: the `NAME` of
/// `docker-credential-NAME`, and the server to ask it about.
pub fn credential_helper(json: &[u8], image: &str) -> Result<Option<(String, String)>, Error> {
    let (image, config) = (Reference::parse(image)?, parse(json)?);
    let server = match image.registry() {
        DOCKER_HUB => "https://index.docker.io/v1/",
        registry => registry,
    };
    let helper = config.cred_helpers.unwrap_or_default().remove(server).or(config.creds_store);
    Ok(given(&helper).map(|helper| (helper.to_owned(), server.to_owned())))
}

fn parse(json: &[u8]) -> Result<DockerConfig, Error> {
    // serde's own message can quote a value, which here is a secret.
    serde_json::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json)).map_err(|error| {
        invalid(&format!("it is malformed at line {}, column {}", error.line(), error.column()))
    })
}

fn invalid(why: &str) -> Error {
    let message = format!(
        "cannot use the Docker configuration: {why}; `docker login` or `kubectl create secret docker-registry` writes one"
    );
    Error::invalid("InvalidCredentials", message)
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// How closely a key of `auths` names `image`. As for the kubelet, a key may have a scheme, a leading part
/// of the repository, and `*` within the labels of its host.
fn fit(key: &str, image: &Reference) -> Option<(usize, bool)> {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest).trim_end_matches('/');
    let (registry, path) = key.split_once('/').unwrap_or((key, ""));
    let path = if ["v1", "v2"].contains(&path) { "" } else { path };
    let registry = canonical_registry(registry);
    let labels = |registry: &str| registry.split(['.', ':']).map(str::to_owned).collect::<Vec<_>>();
    let (patterns, actual) = (labels(&registry), labels(image.registry()));
    let same_host = patterns.len() == actual.len()
        && patterns.iter().zip(&actual).all(|(pattern, label)| wildcard::matches(pattern, label));
    let within = path.is_empty() || wildcard::is_under(path, image.repository());
    (same_host && within).then(|| (path.len(), !registry.contains('*')))
}

impl Entry {
    fn credentials(&self) -> Result<Credentials, Error> {
        if let Some(token) = given(&self.registrytoken) {
            return Ok(Credentials::AccessToken(token.to_owned()));
        }
        if let Some(token) = given(&self.identitytoken) {
            return Ok(Credentials::RefreshToken(token.to_owned()));
        }
        let password = |(username, password): (&str, &str)| Credentials::Password {
            username: username.to_owned(),
            password: password.to_owned(),
        };
        let Some(encoded) = given(&self.auth) else {
            let pair = given(&self.username).zip(given(&self.password));
            return Ok(pair.map_or(Credentials::Anonymous, password));
        };
        let decoded = STANDARD_NO_PAD.decode(encoded.replace(['\r', '\n', '='], "")).ok();
        let decoded = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
        // `echo USER:PASSWORD | base64` adds a line ending.
        let pair = decoded.trim_end_matches(['\r', '\n']).split_once(':');
        pair.map(password).ok_or_else(|| invalid("an `auth` is not USER:PASSWORD in base64"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn user_for(image: &str) -> Option<String> {
        let entry = |username: &str| json!({"username": username, "password": "p"});
        let config = json!({"auths": {
            "https://index.docker.io/v1/": entry("hub"),
            "*.example.com": entry("any"),
            "https://r.example.com/": entry("host"),
            "r.example.com/team": entry("team"),
            "r.example.com:5000": entry("port"),
        }});
        match Credentials::from_docker_config(config.to_string().as_bytes(), image).unwrap() {
            Credentials::Password { username, .. } => Some(username),
            _ => None,
        }
    }

    #[test]
    fn the_closest_entry_wins_and_no_other_registry_gets_one() {
        for (image, user) in [
            ("docker.io/a/b", Some("hub")),
            ("other.example.com/a", Some("any")),
            ("r.example.com/teammate", Some("host")),
            ("r.example.com/team/a:1", Some("team")),
            ("r.example.com:5000/team/a", Some("port")),
            ("r.example.com:5001/a", None),
            ("r.example.com.example.org/a", None),
            ("a.b.example.com/a", None),
        ] {
            assert_eq!(user_for(image).as_deref(), user, "{image}");
        }
    }

    #[test]
    fn each_form_of_entry_is_read() {
        let read = |entry: &str| {
            let config = format!("\u{feff}{{\"auths\":\r\n{{\"example.com\": {entry}}}}}");
            Credentials::from_docker_config(config.as_bytes(), "example.com/a").unwrap()
        };
        let password = Credentials::Password { username: "u".into(), password: "p:q".into() };
        assert_eq!(read(r#"{"auth": "dTpwOnE="}"#), password);
        assert_eq!(read(r#"{"auth": "dTpwOnEK"}"#), password);
        assert_eq!(read(r#"{"auth": "dTo=", "identitytoken": "t"}"#), Credentials::RefreshToken("t".into()));
        assert_eq!(read(r#"{"registrytoken": "t"}"#), Credentials::AccessToken("t".into()));
        assert_eq!(read("{}"), Credentials::Anonymous);
    }

    #[test]
    fn neither_errors_nor_debug_output_show_a_secret() {
        for config in [r#"{"auths": "marker"}"#, r#"{"auths": {"example.com": {"auth": "marker"}}}"#] {
            let error = Credentials::from_docker_config(config.as_bytes(), "example.com/a").unwrap_err();
            assert!(!error.message.contains("marker"), "{error}");
        }
        let password = Credentials::Password { username: "marker".into(), password: "marker".into() };
        assert!(!format!("{password:?}").contains("marker"));
    }

    #[test]
    fn a_registry_s_own_helper_comes_before_the_store() {
        let config = br#"{"credsStore": "pass", "credHelpers": {"a.example.com": "acr"}}"#;
        let helper = |image| credential_helper(config, image).unwrap().unwrap();
        assert_eq!(helper("a.example.com/x"), ("acr".into(), "a.example.com".into()));
        assert_eq!(helper("docker.io/x/y"), ("pass".into(), "https://index.docker.io/v1/".into()));
    }
}
