//! The client and the life cycle, against the emulator.

mod calls;
mod children;
mod client;
mod crashes;
mod deletion;
mod drift;
mod hand_over;
mod lifecycle;
mod recordings;
mod rest;
mod rig;
mod updates;
