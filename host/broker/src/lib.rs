//! The gate that every plugin call passes, and its back ends.
