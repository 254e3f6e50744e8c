//! Kubernetes requests, watches and caches.
