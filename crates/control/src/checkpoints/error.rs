//! Why a checkpoint is not made, or not restored.

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum CheckpointError {
    OverQuota {
        quota_mib: u64,
    },
    TooManyChunks,
    Damaged,
    KeyLost,
    NoRoom,
    /// Holds the cause.
    PresentNotSaved(String),
    PresentLeftOut(u64),
    /// Holds the cause.
    Unfinished(String),
    BeingRestored,
}

impl CheckpointError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::OverQuota { quota_mib } => of(Kind::NoSpace, "over_checkpoint_quota",
                &format!("The box's checkpoints would take more than their quota of {quota_mib} MiB."),
                "Delete checkpoints that you no longer need, or ask an owner for a higher `checkpoint_mib`."),
            Self::TooManyChunks => of(Kind::TooLarge, "checkpoints_too_large",
                "The box's files and checkpoints are more than can be kept track of.",
                "Delete files or checkpoints that you no longer need."),
            Self::Damaged => of(Kind::Conflict, "checkpoint_damaged",
                "A part of the checkpoint is damaged or missing in storage, so the box's files were left as they are.",
                "Restore another checkpoint, and tell the operator: the server's log names the part."),
            Self::KeyLost => of(Kind::Conflict, "checkpoint_key_lost",
                "The box's checkpoints were made under a master key that this server does not have.",
                "Ask the operator to restore the backup with its recovery key, or delete all of the box's checkpoints to start anew."),
            Self::NoRoom => of(Kind::NoSpace, "no_room_to_restore",
                "The disk has no room for the checkpoint beside the box's present files, which were left as they are.",
                "Delete files, or make a checkpoint and empty the box with `rowhouse box reset`, and restore it again."),
            Self::PresentNotSaved(cause) => of(Kind::Conflict, "present_not_saved",
                &format!("Nothing was restored, as the box's present files could not be saved first. {cause}"),
                "Put that right, or restore without saving them (`--discard-present`), which loses them."),
            Self::PresentLeftOut(count) => of(Kind::Conflict, "files_left_out",
                &format!("Files or folders cannot be read or lie too deep: {count}."),
                "Move or delete them."),
            Self::Unfinished(cause) => of(Kind::Unavailable, "restore_unfinished",
                &format!("The checkpoint is unpacked, but is not in place yet. {cause}"),
                "There is no need to restore it again: that is finished before the box next starts."),
            Self::BeingRestored => of(Kind::Unavailable, "being_restored",
                "The box is stopped while a checkpoint is being restored.",
                "Try again once that has ended. `rowhouse operation list` shows how far it is."),
        }
    }
}

impl From<CheckpointError> for Error {
    fn from(error: CheckpointError) -> Self {
        Self::Checkpoint(error)
    }
}

impl From<rowhouse_chunks::SealError> for Error {
    fn from(error: rowhouse_chunks::SealError) -> Self {
        Self::Internal(error.to_string())
    }
}
