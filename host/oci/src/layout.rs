//! The ways in which a component is laid out as an OCI artifact: those that are read, and the one written.

use std::collections::BTreeMap;

use pintle_api::Error;
use pintle_api::component::MAX_FILE_BYTES;
use serde::Deserialize;
use serde_json::{Value, json};
use wasmparser::{BinaryReader, ComponentExportSectionReader, ComponentImportSectionReader};

use crate::digest;

pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

pub(crate) const IMAGE_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// More than can be used, so that an error can say what is there.
pub(crate) const MANIFEST_TYPES: [&str; 4] = [
    IMAGE_MANIFEST,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const WASM_LAYER: &str = "application/wasm";
const LAYER_TYPES: [&str; 4] = [
    WASM_LAYER,
    "application/vnd.wasm.content.layer.v1+wasm",
    "application/vnd.bytecodealliance.wasm.component.layer.v0+wasm",
    // What oras calls any file, although it is no archive.
    "application/vnd.oci.image.layer.v1.tar",
];

/// An image manifest, which has `layers`, or an index, which has `manifests`.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Document {
    pub layers: Option<Vec<Descriptor>>,
    pub manifests: Option<Vec<Descriptor>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    pub artifact_type: Option<String>,
    pub annotations: Option<BTreeMap<String, String>>,
}

impl Descriptor {
    pub(crate) fn check(&self, limit: usize) -> Result<(), Error> {
        if !digest::is_valid(&self.digest) {
            return Err(not_a_plugin("has a layer whose digest is not SHA-256"));
        }
        if self.size > limit as u64 {
            let message = format!("the image's layer has {} bytes, and the limit is {limit}", self.size);
            return Err(Error::invalid("TooLarge", message));
        }
        Ok(())
    }
}

fn not_a_plugin(found: &str) -> Error {
    let message = format!(
        "the image {found}, but a plugin is one layer that holds a WebAssembly component; \
         push it with `pintle push FILE REF` or `oras push REF FILE:application/wasm`"
    );
    Error::invalid("NotAPlugin", message)
}

/// The layer that holds the component.
pub fn plugin_layer(manifest: &[u8]) -> Result<Descriptor, Error> {
    let document: Document =
        serde_json::from_slice(manifest).map_err(|_| not_a_plugin("has no readable OCI manifest"))?;
    if let Some(manifests) = document.manifests {
        return Err(not_a_plugin(&format!("is an index of {} manifests", manifests.len())));
    }
    match &document.layers.unwrap_or_default()[..] {
        [] => Err(not_a_plugin("has no layers")),
        [layer] if LAYER_TYPES.contains(&layer.media_type.as_str()) => {
            layer.check(MAX_FILE_BYTES).map(|()| layer.clone())
        }
        [layer] => Err(not_a_plugin(&format!("has a layer of type {:?}", clip(&layer.media_type)))),
        layers @ [first, ..] => {
            let (count, first) = (layers.len(), clip(&first.media_type));
            Err(not_a_plugin(&format!("has {count} layers, the first of type {first:?}")))
        }
    }
}

fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(128)]
}

pub(crate) fn check_header(layer: &[u8]) -> Result<(), Error> {
    let found = match layer {
        [0, b'a', b's', b'm', ..] => return Ok(()),
        [0x7f, b'E', b'L', b'F', ..] => "native code, which is never loaded".into(),
        [0x1f, 0x8b, ..] => "a gzip archive".into(),
        _ if layer.get(257..262) == Some(b"ustar") => "a tar archive".into(),
        _ => format!("bytes that start with {:?}", hex::encode(&layer[..layer.len().min(8)])),
    };
    Err(not_a_plugin(&format!("holds {found}")))
}

/// The config and the manifest of the CNCF Wasm layout. Both depend on the component's bytes alone.
pub(crate) fn describe(component: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let layer = digest::of(component);
    let config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer],
        "component": interface(component).ok(),
    });
    let config = config.to_string().into_bytes();
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": IMAGE_MANIFEST,
        "config": {"mediaType": WASM_CONFIG, "digest": digest::of(&config), "size": config.len()},
        "layers": [{
            "mediaType": WASM_LAYER,
            "digest": layer,
            "size": component.len(),
            // Without a title, `oras pull` writes nothing.
            "annotations": {"org.opencontainers.image.title": "plugin.wasm"},
        }],
    });
    (config, manifest.to_string().into_bytes())
}

/// The names of the outermost component's imports and exports.
fn interface(component: &[u8]) -> wasmparser::Result<Value> {
    const IMPORTS: u8 = 10;
    const EXPORTS: u8 = 11;
    let (mut imports, mut exports) = (Vec::new(), Vec::new());
    let mut reader = BinaryReader::new(component, 0);
    let _header = reader.read_bytes(8)?;
    while !reader.eof() {
        match (reader.read_u8()?, reader.read_reader()?) {
            (IMPORTS, section) => {
                for import in ComponentImportSectionReader::new(section)? {
                    imports.push(import?.name.name);
                }
            }
            (EXPORTS, section) => {
                for export in ComponentExportSectionReader::new(section)? {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(json!({"imports": imports, "exports": exports}))
}
