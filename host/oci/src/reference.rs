//! `REGISTRY/REPOSITORY[:TAG][@DIGEST]`.

use std::fmt;

use pintle_api::Error;
use url::Url;

use crate::{digest, http};

pub(crate) const DOCKER_HUB: &str = "docker.io";

/// Where a plugin is. Every part is safe to put into a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    registry: String,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
    origin: Url,
}

impl Reference {
    /// The registry must be named: a short name never reaches for a stranger's image on Docker Hub.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let refuse = |why: &str| {
            let example = "registry.example.com/team/plugin:1.0.0";
            let message = format!("{text:?} is not an image reference: {why}; write it like {example}");
            Error::invalid("InvalidReference", message)
        };
        if text.contains("://") {
            return Err(refuse("it has a scheme"));
        }
        let (name, digest) = split_off(text, '@');
        let (registry, path) = name.split_once('/').ok_or_else(|| refuse("it names no registry"))?;
        if !registry.contains(['.', ':']) && registry != "localhost" {
            return Err(refuse("it names no registry"));
        }
        let registry = canonical_registry(registry);
        let origin = origin(&registry).ok_or_else(|| refuse("its registry is not a host and port"))?;
        let (repository, tag) = split_off(path, ':');
        if repository.len() > 255 || !repository.split('/').all(is_path_part) {
            return Err(refuse("a repository has only lower-case letters and digits, joined by . _ - or /"));
        }
        if !tag.is_none_or(is_tag) {
            return Err(refuse("a tag has 1 to 128 letters, digits, dots, underscores and hyphens"));
        }
        if !digest.is_none_or(digest::is_valid) {
            return Err(refuse("a digest is sha256: and 64 lower-case hex digits"));
        }
        let repository = match registry == DOCKER_HUB && !repository.contains('/') {
            true => format!("library/{repository}"),
            false => repository.to_owned(),
        };
        Ok(Self { registry, repository, tag: tag.map(Into::into), digest: digest.map(Into::into), origin })
    }

    /// The host, with its port if it has one.
    pub fn registry(&self) -> &str {
        &self.registry
    }

    pub fn repository(&self) -> &str {
        &self.repository
    }

    pub fn tag(&self) -> &str {
        self.tag.as_deref().unwrap_or("latest")
    }

    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    pub fn pinned_to(self, digest: &str) -> Result<Self, Error> {
        Self::parse(&Self { digest: Some(digest.to_owned()), ..self }.to_string())
    }

    pub(crate) fn origin(&self) -> &Url {
        &self.origin
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(out, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(out, "@{digest}"))
    }
}

pub(crate) fn canonical_registry(registry: &str) -> String {
    match registry.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.to_owned(),
        other => other.to_owned(),
    }
}

fn origin(registry: &str) -> Option<Url> {
    if !registry.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:[]".contains(&byte)) {
        return None;
    }
    let host = if registry == DOCKER_HUB { "registry-1.docker.io" } else { registry };
    let plain = Url::parse(&format!("http://{host}")).ok()?;
    if http::is_loopback(&plain) { Some(plain) } else { Url::parse(&format!("https://{host}")).ok() }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_path_part(part: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    part.starts_with(is_plain)
        && part.ends_with(is_plain)
        && part.chars().all(|letter| is_plain(letter) || "._-".contains(letter))
}

fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_plain_http() {
        for (text, origin) in [
            ("127.0.0.1:5000/a", "http://127.0.0.1:5000/"),
            ("localhost/a", "http://localhost/"),
            ("[::1]:5000/a", "http://[::1]:5000/"),
            ("localhost.example.com/a", "https://localhost.example.com/"),
            ("127.0.0.1.example.com/a", "https://127.0.0.1.example.com/"),
            ("10.0.0.1:80/a", "https://10.0.0.1:80/"),
            ("docker.io/a/b", "https://registry-1.docker.io/"),
        ] {
            assert_eq!(Reference::parse(text).unwrap().origin().as_str(), origin);
        }
    }

    #[test]
    fn pinning_keeps_the_tag_and_replaces_the_digest() {
        let (old, new) = (digest::of(b"old"), digest::of(b"new"));
        let reference = Reference::parse(&format!("example.com:8443/a/b:1.0@{old}")).unwrap();
        assert!(reference.clone().pinned_to("sha256:../x").is_err());
        assert_eq!(reference.pinned_to(&new).unwrap().to_string(), format!("example.com:8443/a/b:1.0@{new}"));
    }

    #[test]
    fn short_names_and_text_that_would_change_a_url_are_refused() {
        for text in [
            "",
            "luggage:1",
            "team/luggage:1",
            "oci://example.com/a",
            "example.com/",
            "example.com/A",
            "example.com/a/../b",
            "example.com/a?x=1",
            "example.com/a:1#x",
            "example.com/a:",
            "example.com/a@sha256:abc",
            "user@example.com/a",
            "example.com:port/a",
            "example.com\\@127.0.0.1/a",
        ] {
            assert_eq!(Reference::parse(text).unwrap_err().reason, "InvalidReference", "{text}");
        }
    }
}
