//! Installs the programs that the local stack runs.
