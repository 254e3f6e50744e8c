//! Selects every third-party dependency, so that a build of one crate uses the features of the workspace.
