//! A real control plane, registry and host on loopback, for `pintle dev` and for tests.
//!
//! ```text
//! etcd <- kube-apiserver <- kube-controller-manager
//!               ^
//!          pintle-host -> registry (crane)
//!                      -> ARM and Entra emulator (in this process)
//! ```
//!
//! Start with [`Stack::start`]. Dropping the stack ends its processes and removes its folder, and so does
//! the death of this process. [`NodeCluster`] is for tests that need pods to run.

mod control_plane;
mod cosign;
mod credentials;
mod foreground;
mod host;
mod node;
mod process;
mod programs;
mod registry;
mod scratch;
mod seed;
mod stack;
mod test_registry;

pub use cosign::{Cosign, CosignVersion, KeyPair};
pub use foreground::{Foreground, Interrupts};
pub use host::{Host, HostOptions};
pub use node::NodeCluster;
pub use rustix::process::Signal;
pub use seed::default_identity;
pub use stack::{Options, Stack};
pub use test_registry::TestRegistry;

/// The namespace of the host and of the plugins' ServiceAccounts.
pub const NAMESPACE: &str = "pintle-system";
/// The user name of the host's ServiceAccount.
pub const HOST_USER: &str = "system:serviceaccount:pintle-system:pintle";
/// The emulator's client that the `default` AzureIdentity signs in as, with a client secret.
pub const CLIENT_ID: &str = "00000000-0000-0000-0000-0000000000c1";
/// The Secret in [`NAMESPACE`] that holds the secret of [`CLIENT_ID`].
pub const CLIENT_SECRET_NAME: &str = "azure-default";
/// The key of the client secret in [`CLIENT_SECRET_NAME`].
pub const CLIENT_SECRET_KEY: &str = "clientSecret";
/// The emulator's client that is federated with the host's ServiceAccount, for workload identity.
pub const WORKLOAD_CLIENT_ID: &str = "00000000-0000-0000-0000-0000000000c2";
