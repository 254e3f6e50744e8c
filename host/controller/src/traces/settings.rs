//! OpenTelemetry's environment variables.

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

pub struct Settings {
    pub url: Url,
    pub headers: HeaderMap,
    /// The share of runs that are traced.
    pub ratio: f64,
    /// What says who sent the spans.
    pub resource: Vec<(String, String)>,
}

impl Settings {
    /// `None` unless a collector is named. No error quotes a URL or a header, since those may hold a credential.
    pub fn read(environment: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let variable = |name: &str| Some(environment(name)?.trim().to_owned()).filter(|set| !set.is_empty());
        let is = |name: &str, value: &str| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
        // The variable for traces goes before the one for all signals.
        let exporters = |suffix: &str| {
            let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{suffix}"));
            names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
        };
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some((name, endpoint)) = exporters("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
        let url = Url::parse(&endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url =
            url.with_context(|| format!("{name} is no URL; write it like http://collector:4318"))?;
        if !name.contains("TRACES") {
            let path = format!("{}/v1/traces", url.path().trim_end_matches('/'));
            url.set_path(&path);
        }
        if let Some((name, protocol)) = exporters("PROTOCOL") {
            ensure!(
                protocol.starts_with("http/"),
                "{name} is {protocol:?}; use http/json, and the collector's HTTP port"
            );
        }

        let mut headers = HeaderMap::new();
        if let Some((name, list)) = exporters("HEADERS") {
            for (key, value) in pairs(&name, &list)? {
                let header = HeaderName::try_from(key).ok().zip(HeaderValue::try_from(value).ok());
                let (key, value) = header.with_context(|| format!("{name} holds what no header can"))?;
                headers.append(key, value);
            }
        }

        let given = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
        let mut resource = pairs("OTEL_RESOURCE_ATTRIBUTES", &given)?;
        if let Some(service) = variable("OTEL_SERVICE_NAME") {
            resource.insert(0, ("service.name".to_owned(), service));
        }
        let own = [("service.name", "pintle"), ("service.version", env!("CARGO_PKG_VERSION"))];
        resource.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        resource.extend(variable("HOSTNAME").map(|pod| ("service.instance.id".to_owned(), pod)));
        // Of equal keys, the first stays.
        resource.sort_by(|one, other| one.0.cmp(&other.0));
        resource.dedup_by(|one, other| one.0 == other.0);

        let ratio = ratio(variable("OTEL_TRACES_SAMPLER"), variable("OTEL_TRACES_SAMPLER_ARG"))?;
        Ok(Some(Self { url, headers, ratio, resource }))
    }
}

fn pairs(name: &str, list: &str) -> Result<Vec<(String, String)>> {
    let decode = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
    let items = list.split(',').filter(|item| !item.trim().is_empty());
    let pairs =
        items.map(|item| item.split_once('=').and_then(|(key, value)| decode(key).zip(decode(value))));
    let pairs: Option<Vec<_>> = pairs.collect();
    pairs.with_context(|| format!("{name} cannot be read; write it like key=value,other=a%2Cb"))
}

/// A run has no parent, so a parent-based sampler is the one that it falls back on.
fn ratio(sampler: Option<String>, argument: Option<String>) -> Result<f64> {
    let sampler = sampler.as_deref().unwrap_or("always_on").to_ascii_lowercase();
    match sampler.strip_prefix("parentbased_").unwrap_or(&sampler) {
        "always_on" => Ok(1.0),
        "always_off" => Ok(0.0),
        "traceidratio" => {
            let argument = argument.as_deref().unwrap_or("1");
            let ratio = argument.parse::<f64>().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
            ratio
                .with_context(|| format!("OTEL_TRACES_SAMPLER_ARG is {argument:?}; use a number from 0 to 1"))
        }
        _ => bail!("OTEL_TRACES_SAMPLER is {sampler:?}; use always_on, always_off or traceidratio"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDPOINT: (&str, &str) = ("EXPORTER_OTLP_ENDPOINT", "http://collector:4318/base/");

    /// Later variables win.
    fn read(variables: &[(&str, &str)]) -> Result<Option<Settings>> {
        let find = |name: &str| variables.iter().rfind(|(key, _)| name.strip_prefix("OTEL_") == Some(*key));
        Settings::read(|name| find(name).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn traces_are_off_without_a_collector_or_when_told() {
        for off in [("EXPORTER_OTLP_ENDPOINT", " "), ("SDK_DISABLED", "TRUE"), ("TRACES_EXPORTER", "none")] {
            assert!(read(&[ENDPOINT, off]).unwrap().is_none());
        }
        assert!(read(&[]).unwrap().is_none());
    }

    #[test]
    fn the_narrower_variable_wins() {
        let service = |settings: &Settings| {
            let names = settings.resource.iter().filter(|(key, _)| key == "service.name");
            names.map(|(_, name)| name.as_str()).collect::<String>()
        };
        let plain = read(&[ENDPOINT]).unwrap().unwrap();
        assert_eq!(plain.url.as_str(), "http://collector:4318/base/v1/traces");
        assert_eq!((plain.ratio, service(&plain).as_str()), (1.0, "pintle"));

        let tuned = read(&[
            ENDPOINT,
            ("EXPORTER_OTLP_TRACES_ENDPOINT", "https://other/in"),
            ("EXPORTER_OTLP_HEADERS", "unused=1"),
            ("EXPORTER_OTLP_TRACES_HEADERS", " Authorization = Basic%20YQ== ,\r\n"),
            ("RESOURCE_ATTRIBUTES", "service.name=loser"),
            ("SERVICE_NAME", "winner"),
            ("TRACES_SAMPLER", "parentbased_traceidratio"),
            ("TRACES_SAMPLER_ARG", "0.25"),
        ]);
        let tuned = tuned.unwrap().unwrap();
        assert_eq!((tuned.url.as_str(), tuned.ratio), ("https://other/in", 0.25));
        assert_eq!((tuned.headers.len(), service(&tuned).as_str()), (1, "winner"));
        assert_eq!(tuned.headers["authorization"], "Basic YQ==");
    }

    #[test]
    fn a_wrong_value_is_refused_by_its_name_and_no_credential_is_quoted() {
        for wrong in [
            ("EXPORTER_OTLP_ENDPOINT", "user:hunter2@collector:4318"),
            ("EXPORTER_OTLP_PROTOCOL", "grpc"),
            ("EXPORTER_OTLP_HEADERS", "hunter2"),
            ("EXPORTER_OTLP_HEADERS", "key=hunter2%0D%0Aother: 1"),
            ("TRACES_SAMPLER", "xray"),
            ("TRACES_SAMPLER_ARG", "NaN"),
        ] {
            let error = read(&[ENDPOINT, ("TRACES_SAMPLER", "traceidratio"), wrong]).err().unwrap();
            let error = format!("{error:#}");
            assert!(
                error.starts_with(&format!("OTEL_{} ", wrong.0)) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
