//! A plugin file: a WebAssembly component with its manifest in a custom section. Nothing here compiles it.

use std::ops::Range;

use wasmparser::BinaryReader;

use crate::Manifest;
use crate::manifest::KindInfo;

pub const SECTION: &str = "pintle-manifest";
/// A Python plugin has about 20 MB.
pub const MAX_FILE_BYTES: usize = 128 << 20;
pub const MAX_MANIFEST_BYTES: usize = 32 << 20;

const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FileError {
    #[error("it is not a WebAssembly component ({0}); push the file that `pintle build` writes")]
    NotAComponent(String),
    #[error("it has no manifest; run `pintle build` to embed plugin.yaml")]
    NoManifest,
    #[error("its manifest is invalid: {0}")]
    InvalidManifest(String),
}

impl FileError {
    /// For a condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NotAComponent(_) => "InvalidComponent",
            Self::NoManifest => "NoManifest",
            Self::InvalidManifest(_) => "InvalidManifest",
        }
    }
}

/// A plugin file, taken apart and checked.
#[derive(Debug)]
pub struct PluginFile {
    pub manifest: Manifest,
    pub kinds: Vec<KindInfo>,
    /// The component without its manifest. Plugins that differ only in their manifests share it.
    pub code: Vec<u8>,
}

pub fn read(file: &[u8]) -> Result<PluginFile, FileError> {
    let (code, manifests) = split(file)?;
    let text = match &manifests[..] {
        [] => return Err(FileError::NoManifest),
        [range] if range.len() <= MAX_MANIFEST_BYTES => &file[range.clone()],
        [_] => {
            return Err(FileError::InvalidManifest(format!("it is larger than {MAX_MANIFEST_BYTES} bytes")));
        }
        _ => return Err(FileError::InvalidManifest("there are several; run `pintle build` again".into())),
    };
    let manifest: Manifest =
        serde_json::from_slice(text).map_err(|error| FileError::InvalidManifest(error.to_string()))?;
    let kinds = manifest.check().map_err(FileError::InvalidManifest)?;
    Ok(PluginFile { manifest, kinds, code })
}

/// Returns `component` with `manifest` in place of any that it had.
pub fn embed(component: &[u8], manifest: &Manifest) -> Result<Vec<u8>, FileError> {
    manifest.check().map_err(FileError::InvalidManifest)?;
    let text = serde_json::to_vec(manifest).map_err(|error| FileError::InvalidManifest(error.to_string()))?;
    let (mut file, _) = split(component)?;
    file.push(0);
    // A size may be padded to five bytes of LEB128.
    let size = 1 + SECTION.len() + text.len();
    file.extend((0..5).map(|index| (size >> (7 * index)) as u8 & 0x7f | if index < 4 { 0x80 } else { 0 }));
    file.push(SECTION.len() as u8);
    file.extend(SECTION.as_bytes());
    file.extend(text);
    Ok(file)
}

/// Separates the top-level manifest sections from all else.
fn split(file: &[u8]) -> Result<(Vec<u8>, Vec<Range<usize>>), FileError> {
    if file.len() > MAX_FILE_BYTES {
        return Err(FileError::NotAComponent(format!("it is larger than {MAX_FILE_BYTES} bytes")));
    }
    let Some(sections) = file.strip_prefix(COMPONENT_HEADER) else {
        return Err(FileError::NotAComponent(match file {
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => "it is a core module; build for wasm32-wasip2".into(),
            [0x7f, b'E', b'L', b'F', ..] => "it is native code, which is never loaded".into(),
            _ => format!("it starts with the bytes {:?}", hex::encode(&file[..file.len().min(8)])),
        }));
    };
    let corrupt =
        |error: wasmparser::BinaryReaderError| FileError::NotAComponent(format!("it is corrupt: {error}"));
    let (mut code, mut manifests) = (COMPONENT_HEADER.to_vec(), Vec::new());
    let mut reader = BinaryReader::new(sections, COMPONENT_HEADER.len());
    while !reader.eof() {
        let start = reader.original_position();
        let id = reader.read_u8().map_err(corrupt)?;
        let mut section = reader.read_reader().map_err(corrupt)?;
        let end = reader.original_position();
        if id == 0 && section.read_string().map_err(corrupt)? == SECTION {
            manifests.push(section.original_position()..end);
        } else {
            code.extend(&file[start..end]);
        }
    }
    Ok((code, manifests))
}
