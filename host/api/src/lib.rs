//! Pintle's API types, plugin manifests and grants.
