//! What a member is told when a quota stops them.

use crate::{Error, ErrorKind, Explanation};

const CLEAN_UP: &str = "Delete files in the files panel, or with `rowhouse exec -- rm -r PATH`";
const EMPTY: &str = "Delete files in the files panel, or empty the box with `rowhouse box reset`.";

#[derive(Debug)]
pub enum QuotaError {
    TooFast { what: &'static str, amount: u32, wait_seconds: u64 },
    OverDisk { used_mib: u64, quota_mib: u32, may_run_commands: bool },
    Unmeasurable,
    ServerDiskLow,
}

impl QuotaError {
    pub(crate) fn explain(&self) -> Explanation {
        let (kind, code, cause, remedy) = match self {
            Self::TooFast { what, amount, wait_seconds } => (
                ErrorKind::TooMany,
                "rate_limited",
                format!("You may have {amount} {what}, and have used them."),
                format!("Try again in {wait_seconds} seconds, or ask an owner for a higher quota."),
            ),
            Self::OverDisk { used_mib, quota_mib, may_run_commands } => (
                ErrorKind::NoSpace,
                "over_disk_quota",
                format!("Your box holds {used_mib} MiB, which is more than its quota of {quota_mib} MiB."),
                match may_run_commands {
                    true => format!("{CLEAN_UP}, or ask an owner for a higher quota. Nothing has been lost."),
                    false => EMPTY.into(),
                },
            ),
            Self::Unmeasurable => (
                ErrorKind::NoSpace,
                "over_disk_quota",
                "Your box has too many files or too deep folders to be measured, so it counts as full."
                    .into(),
                EMPTY.into(),
            ),
            Self::ServerDiskLow => (
                ErrorKind::NoSpace,
                "server_disk_low",
                "The server's disk is nearly full, and the rest of it is kept for the database.".into(),
                format!(
                    "{CLEAN_UP}, and tell the operator. The Boxes page shows admins which boxes are large."
                ),
            ),
        };
        Explanation { kind, code, cause, remedy }
    }
}

impl From<QuotaError> for Error {
    fn from(error: QuotaError) -> Self {
        Self::Quota(error)
    }
}
