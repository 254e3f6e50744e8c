//! The `WWW-Authenticate` header of a registry.

#[derive(Debug, PartialEq)]
pub enum Challenge {
    Basic,
    Bearer { realm: String, service: Option<String> },
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.trim().split_once(' ').unwrap_or((header.trim(), ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Self::Basic);
        }
        let parameter = |wanted: &str| {
            let mut quoted = false;
            let mut pairs = parameters.split(|letter| {
                quoted ^= letter == '"';
                letter == ',' && !quoted
            });
            pairs.find_map(|pair| {
                let (name, value) = pair.split_once('=')?;
                name.trim().eq_ignore_ascii_case(wanted).then(|| value.trim().trim_matches('"').to_owned())
            })
        };
        let realm = parameter("realm").filter(|_| scheme.eq_ignore_ascii_case("bearer"))?;
        Some(Self::Bearer { realm, service: parameter("service") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_quotes_do_not_split_parameters() {
        let header = r#"bearer scope="a:pull,realm=x", Realm="https://example.com/t?a=b",service=hub"#;
        let (realm, service) = ("https://example.com/t?a=b".into(), Some("hub".into()));
        assert_eq!(Challenge::parse(header), Some(Challenge::Bearer { realm, service }));
        assert_eq!(Challenge::parse(r#"Basic realm="x""#), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Bearer service=hub"), None);
        assert_eq!(Challenge::parse("Digest realm=x"), None);
    }
}
