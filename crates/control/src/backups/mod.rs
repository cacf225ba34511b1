//! Backups and exports.

mod error;

pub use error::BackupError;
