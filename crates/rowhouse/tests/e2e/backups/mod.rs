//! Backups and exports.
