//! Numbered generations of an org's configuration.

mod error;

pub use error::GenerationError;
