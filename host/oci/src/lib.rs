//! Plugins as OCI artifacts.
//!
//! ```text
//! Cache::fetch -> manifest -> signatures, if keys are given -> layer
//!                 each from the folder if it is there and sound, else from the registry
//! ```
//!
//! An error of kind `Unavailable` is an outage, `NotFound` is a missing image, and `Invalid` will not
//! pass by itself. [`signature`], [`layout`] and [`Credentials::from_docker_config`] do no I/O.

mod cache;
mod challenge;
mod credentials;
mod digest;
mod entra;
mod http;
mod key;
pub mod layout;
mod push;
mod reference;
mod referrers;
mod registry;
pub mod signature;
mod store;

pub use cache::{Artifact, Cache};
pub use credentials::{Credentials, credential_helper};
pub use key::check_public_key;
pub use push::push;
pub use reference::Reference;
