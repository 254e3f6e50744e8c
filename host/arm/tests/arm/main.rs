//! The client and the life cycle, against the emulator.

mod client;
mod deletion;
mod lifecycle;
mod rig;
