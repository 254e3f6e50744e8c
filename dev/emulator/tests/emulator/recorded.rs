//! Loads Microsoft's recordings of real ARM traffic. The tests of the ARM client include this file too.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

pub const ORIGIN: &str = "https://management.azure.com";

pub struct Recording {
    pub name: String,
    pub exchanges: Vec<Exchange>,
}

pub struct Exchange {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// The path, as `path_key` gives it.
    pub path: String,
    /// The request's body.
    pub request: Value,
    /// `{status, headers, body}`.
    pub response: Value,
}

/// Every recording, by name; `None`, with a note, if the data is not at hand.
pub fn load() -> Option<Vec<Recording>> {
    let Some(data) = std::env::var_os("PINTLE_TEST_DATA") else {
        println!("skipped: PINTLE_TEST_DATA does not name the folder that holds arm-recordings");
        return None;
    };
    let folder = std::fs::read_dir(Path::new(&data).join("arm-recordings")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Some(files.iter().map(|file| read(file)).collect())
}

fn read(file: &Path) -> Recording {
    let recording: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let exchange = |recorded: &Value| {
        let url = recorded["request"]["url"].as_str().unwrap();
        Exchange {
            method: recorded["request"]["method"].as_str().unwrap().to_owned(),
            target: without_origin(url).to_owned(),
            path: path_key(url),
            request: recorded["request"]["body"].clone(),
            response: recorded["response"].clone(),
        }
    };
    Recording {
        name: file.file_stem().unwrap().to_str().unwrap().to_owned(),
        exchanges: recording["exchanges"].as_array().unwrap().iter().map(exchange).collect(),
    }
}

fn without_origin(url: &str) -> &str {
    url.strip_prefix(ORIGIN).map_or(url, |rest| rest.trim_start_matches(":443"))
}

/// The same text for every spelling of a URL's path.
pub fn path_key(url: &str) -> String {
    let path = without_origin(url).split('?').next().unwrap();
    percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy().to_lowercase()
}

impl Exchange {
    pub fn status(&self) -> u64 {
        self.response["status"].as_u64().unwrap()
    }

    pub fn body(&self) -> &Value {
        &self.response["body"]
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response["headers"][name].as_str()
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.method.as_str(), "GET" | "HEAD")
    }

    pub fn is_settled_read(&self) -> bool {
        self.method == "GET" && self.status() == 200 && is_settled(self.body())
    }
}

pub fn is_settled(resource: &Value) -> bool {
    let state = resource["properties"]["provisioningState"].as_str();
    state.is_none_or(|state| ["succeeded", "ready"].contains(&state.to_lowercase().as_str()))
}

/// The code in any of ARM's error envelopes; empty if there is none.
pub fn error_code(body: &Value) -> String {
    let code = ["/error/code", "/code", "/Code"].into_iter().find_map(|place| body.pointer(place));
    code.map(|code| code.as_str().map_or_else(|| code.to_string(), str::to_owned)).unwrap_or_default()
}
