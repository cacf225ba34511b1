//! What a member is told when a quota stops them.

use crate::{Error, ErrorKind, Explanation};

const CLEAN_UP: &str = "Delete files in the files panel, or with `rowhouse exec -- rm -r PATH`";
const EMPTY: &str = "Delete files in the files panel, or empty the box with `rowhouse box reset`. With `--system`, that \
                     takes only what root has installed.";

#[derive(Debug)]
pub enum QuotaError {
    TooFast {
        what: &'static str,
        amount: u32,
        wait_seconds: u64,
    },
    TooOften {
        what: &'static str,
        amount: u32,
        wait_seconds: u64,
    },
    OverDisk {
        used_mib: u64,
        quota_mib: u32,
        may_run_commands: bool,
    },
    /// Of a tree. `used_mib` is `None` if it cannot be measured.
    RoomsOverDisk {
        used_mib: Option<u64>,
        quota_mib: u32,
    },
    DoesNotFit {
        size_mib: u64,
        left_mib: u64,
    },
    ConnectorOverDisk,
    Unmeasurable,
    ServerDiskLow {
        may_run_commands: bool,
    },
}

impl QuotaError {
    /// Nobody can clean up in a connector's box, so the remedy is another.
    pub(crate) fn of_connector(error: Error) -> Error {
        match error {
            Error::Quota(Self::OverDisk { .. } | Self::Unmeasurable) => Self::ConnectorOverDisk.into(),
            other => other,
        }
    }

    pub(crate) fn explain(&self) -> Explanation {
        let (kind, code, cause, remedy) = match self {
            Self::TooFast { what, amount, wait_seconds } => (
                ErrorKind::TooMany,
                "rate_limited",
                format!("You have used your quota of {what}, which is {amount}."),
                format!("Try again in {}, or ask an owner for a higher quota.", wait(*wait_seconds)),
            ),
            Self::TooOften { what, amount, wait_seconds } => (
                ErrorKind::TooMany,
                "rate_limited",
                format!("There can be no more than {amount} {what}."),
                format!("Try again in {}.", wait(*wait_seconds)),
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
            Self::RoomsOverDisk { used_mib, quota_mib } => (
                ErrorKind::NoSpace,
                "over_disk_quota",
                match used_mib {
                    Some(used) => format!("/rooms holds {used} MiB, which is more than its quota of {quota_mib} MiB."),
                    None => "/rooms has too many files or too deep folders to be measured, so it counts as full.".into(),
                },
                "Delete files in a room's files panel, or delete a thread or a room, or ask an owner for a higher quota \
                 for the team. Nothing has been lost."
                    .into(),
            ),
            Self::DoesNotFit { size_mib, left_mib } => (
                ErrorKind::NoSpace,
                "over_disk_quota",
                format!("The file takes {size_mib} MiB, and your box's quota leaves {left_mib} MiB."),
                format!("{CLEAN_UP}, or ask an owner for a higher quota."),
            ),
            Self::ConnectorOverDisk => (
                ErrorKind::NoSpace,
                "over_disk_quota",
                "The connector's box holds more than your disk quota.".into(),
                "Ask an owner for a higher quota, or have the connector removed and added again, which empties it.".into(),
            ),
            Self::Unmeasurable => (
                ErrorKind::NoSpace,
                "over_disk_quota",
                "Your box has too many files or too deep folders to be measured, so it counts as full."
                    .into(),
                EMPTY.into(),
            ),
            Self::ServerDiskLow { may_run_commands } => (
                ErrorKind::NoSpace,
                "server_disk_low",
                "The server's disk is nearly full, and the rest of it is kept for the database.".into(),
                format!(
                    "{}, and tell the operator. The Boxes page shows admins which boxes are large.",
                    if *may_run_commands { CLEAN_UP } else { "Delete files in the files panel" }
                ),
            ),
        };
        Explanation { kind, code, cause, remedy }
    }
}

fn wait(seconds: u64) -> String {
    match seconds {
        ..=1 => "a second".into(),
        2..120 => format!("{seconds} seconds"),
        _ => format!("{} minutes", seconds.div_ceil(60)),
    }
}

impl From<QuotaError> for Error {
    fn from(error: QuotaError) -> Self {
        Self::Quota(error)
    }
}
