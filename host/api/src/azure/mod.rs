//! The host's Azure kinds.

mod claim;
mod identity;

pub use claim::{AzureClaim, AzureClaimSpec, Claimant};
pub use identity::{Auth, AzureIdentity, AzureIdentitySpec, Endpoints, SecretKey};
