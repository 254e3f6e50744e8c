//! The emulator as its clients see it, through real HTTPS.

mod client;
mod control;
mod entra;
mod providers;
mod recorded;
mod recordings;
mod resources;
mod sdk;
