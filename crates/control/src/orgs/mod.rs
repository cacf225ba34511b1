//! Orgs, their teams, and who is in them.

mod error;

pub use error::OrgError;
