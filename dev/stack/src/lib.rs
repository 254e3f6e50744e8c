//! A real control plane, registry and host on loopback.
