//! Makes a component of a core module, for toolchains that stop at WASI preview 1.

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wit_bindgen_core::wit_parser::Resolve;
use wit_component::{ComponentEncoder, StringEncoding};

use super::WIT;

const HEADER: &[u8] = b"\0asm\x01\0\0\0";

/// Anything but a module is returned as it is.
pub fn into_component(mut code: Vec<u8>) -> Result<Vec<u8>> {
    if !code.starts_with(HEADER) {
        return Ok(code);
    }
    let mut resolve = Resolve::new();
    let package = resolve.push_str("plugin.wit", WIT)?;
    let world = resolve.select_world(&[package], Some("plugin"))?;
    wit_component::embed_component_metadata(&mut code, &resolve, world, StringEncoding::UTF8)?;
    let encode = || ComponentEncoder::default().module(&code)?.adapter(ADAPTER_NAME, ADAPTER)?.encode();
    encode().context("the module does not implement the world `plugin` of plugin.wit")
}
