//! The `pintle` binary, against real files, registries and an API server. No host runs: where a command
//! waits for one, the test writes the Plugin's status.

mod build;
mod install;
mod objects;
mod publish;
mod support;
mod world;
