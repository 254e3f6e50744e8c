//! The host when the API server, the network or a replica misbehaves.

mod chaos;
mod fencing;
mod judge;
mod replicas;
mod support;
mod watches;
mod writes;
