//! ARM ids, and the host's Azure kinds.

mod claim;
mod id;
mod identity;

pub use claim::{
    AzureClaim, AzureClaimSpec, Claimant, Monitor, Operation, Origin, Progress, Purpose, Record, Repairs,
    SecretPrint, Verb,
};
pub use id::ArmId;
pub use identity::{
    Auth, AzureIdentity, AzureIdentitySpec, AzureIdentityStatus, Certificate, Cloud, Endpoints, SecretKey,
};
