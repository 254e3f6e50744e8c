//! Runs a plugin in a fresh WebAssembly instance.
