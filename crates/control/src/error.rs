//! All that can go wrong, and the one place where it becomes a cause and a remedy.

use std::fmt;
use std::time::Duration;

use rowhouse_contract::proto::Fault;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Database(#[from] rowhouse_store::OpenError),
    #[error(transparent)]
    Objects(#[from] rowhouse_store::objects::OpenError),
    #[error(
        "The key that signs box tokens could not be read or made: {0}. \
         Check the data folder's permissions. A damaged `box-signing.key` can be deleted."
    )]
    SigningKey(std::io::Error),
    #[error(transparent)]
    Other(#[from] Error),
}

/// A `Fault` is another process's own cause and remedy. One from a box has passed `fields::guest_fault`.
#[derive(Debug)]
pub enum Error {
    NotSignedIn,
    WrongSignIn,
    WrongPassword,
    Throttled {
        retry_after: Duration,
    },
    TooManySignIns,
    InviteUnusable,
    /// Also what the caller may not see. Holds the kind of thing.
    NotFound(&'static str),
    NeedsRole(&'static str),
    RoleAboveOwn,
    OperatorIsFixed,
    OperatorToken,
    AccountClaimed,
    Invalid {
        field: &'static str,
        rule: String,
    },
    NameTaken {
        what: &'static str,
        name: String,
    },
    TooMany {
        what: &'static str,
        limit: usize,
    },
    TooManyAtOnce {
        what: &'static str,
        limit: usize,
    },
    TooLarge {
        what: &'static str,
        limit: usize,
    },
    HoldsCredentials(Vec<crate::secrets::HeldCredential>),
    NoModel,
    Model(crate::models::ModelError),
    ProviderRefused(Fault),
    Library(crate::library::LibraryError),
    Grant(crate::GrantError),
    Connector(crate::connectors::ConnectorError),
    Attachment(crate::attachments::AttachmentError),
    WebSearchFailed(Fault),
    BadSuite(Fault),
    Telegram(crate::channels::telegram::TelegramError),
    PushRefused(Fault),
    Ssh(crate::ssh::SshError),
    Trigger(crate::triggers::TriggerError),
    Workflow(crate::workflows::WorkflowError),
    OAuth(crate::mcp::OAuthError),
    Compaction(crate::conversations::CompactionError),
    Quota(crate::quotas::QuotaError),
    Chat(crate::chats::ChatError),
    Builder(crate::builder::BuilderError),
    ImageBuild(crate::images::BuildError),
    Image(crate::images::ImageError),
    Inbox(crate::inbox::InboxError),
    Memory(crate::memory::MemoryError),
    Operation(crate::operations::OperationError),
    Preview(crate::previews::PreviewError),
    Scratch(crate::ScratchError),
    Screen(crate::screens::ScreenError),
    Proposal(crate::proposals::ProposalError),
    Project(crate::projects::ProjectError),
    Room(crate::rooms::RoomError),
    Isolation(crate::rooms::IsolationError),
    Schedule(crate::schedules::ScheduleError),
    Share(crate::shares::ShareError),
    SignIn(crate::sign_in::SignInError),
    Org(crate::orgs::OrgError),
    Generation(crate::generations::GenerationError),
    Backup(crate::backups::BackupError),
    Checkpoint(crate::checkpoints::CheckpointError),
    NoSuchFile(Fault),
    NotAFolder(Fault),
    IsAFolder(Fault),
    FileDenied(Fault),
    FileRefused(Fault),
    DiskFull(Fault),
    UploadCut,
    BoxUnavailable(Fault),
    BoxStopped(Fault),
    BoxLost,
    BoxInUse,
    /// Completes "The box …".
    BoxMisbehaved(&'static str),
    OutOfMemory {
        limit_mib: u32,
    },
    TimedOut {
        seconds: u32,
    },
    TurnTooLong,
    StepLimit(u32),
    HarnessFailed(Fault),
    Interrupted,
    LeaseLost,
    PeerDown(&'static str),
    BrokerFailed(Fault),
    ShuttingDown,
    Database(rowhouse_store::Error),
    Objects(rowhouse_store::objects::Error),
    /// For the log, never for a person.
    Internal(String),
}

/// The sort of a failure, from which a front picks its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Unauthenticated,
    Forbidden,
    NotFound,
    Invalid,
    Conflict,
    TooLarge,
    TooMany,
    NoSpace,
    BoxFailed,
    Unavailable,
    Internal,
}

#[derive(Debug)]
pub struct Explanation {
    pub kind: ErrorKind,
    /// Stable, for programs.
    pub code: &'static str,
    pub cause: String,
    pub remedy: String,
}

impl Error {
    pub fn invalid(field: &'static str, rule: impl Into<String>) -> Self {
        Self::Invalid { field, rule: rule.into() }
    }

    #[rustfmt::skip]
    pub fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        let told = |kind, code, fault: &Fault| of(kind, code, &fault.cause, &fault.remedy);
        match self {
            Self::NotSignedIn => of(Kind::Unauthenticated, "not_signed_in",
                "You are not signed in, or your token or session has ended.",
                "Sign in, or send a valid API token as `Authorization: Bearer TOKEN`."),
            Self::WrongSignIn => of(Kind::Unauthenticated, "wrong_sign_in",
                "The name or the password is wrong.",
                "Check both and try again, and name your org if the server has several. If you have no password yet, open your invite link."),
            Self::WrongPassword => of(Kind::Invalid, "wrong_password",
                "The current password is wrong.",
                "Type it again."),
            Self::Throttled { retry_after } => of(Kind::TooMany, "throttled",
                "Too many wrong passwords were tried from your address.",
                &format!("Try again in {} seconds.", retry_after.as_secs())),
            Self::TooManySignIns => of(Kind::TooMany, "busy",
                "Too many passwords are being checked at once.",
                "Try again in a moment."),
            Self::InviteUnusable => of(Kind::NotFound, "invite_unusable",
                "This invite link has been used or replaced, has expired, or is incomplete.",
                "Sign in if you have joined already. Otherwise ask an admin for a new link."),
            Self::NotFound(what) => of(Kind::NotFound, "not_found",
                &format!("There is no such {what}, or it is not yours to see."),
                "Check the name or id."),
            Self::NeedsRole(who) => of(Kind::Forbidden, "forbidden",
                &format!("Only {who} may do this."),
                "Ask them to do it, or ask for a higher role."),
            Self::RoleAboveOwn => of(Kind::Forbidden, "role_above_own",
                "Nobody may grant or touch a role above their own.",
                "Ask an owner to do it."),
            Self::OperatorIsFixed => of(Kind::Forbidden, "operator_is_fixed",
                "The operator cannot be removed or given another role.",
                "Choose another member."),
            Self::OperatorToken => of(Kind::Conflict, "operator_token",
                "The data folder's own token cannot be revoked.",
                "Restart Rowhouse to replace it."),
            Self::AccountClaimed => of(Kind::Forbidden, "account_claimed",
                "This account is in use, and an invite link would be a way into it.",
                "For a lost password, the operator runs `rowhouse reset-password NAME` on the server."),
            Self::Invalid { field, rule } => of(Kind::Invalid, "invalid",
                &format!("`{field}` {rule}."),
                "Correct it and try again."),
            Self::NameTaken { what, name } => of(Kind::Conflict, "name_taken",
                &format!("The name `{name}` belongs to another {what}."),
                "Choose another name."),
            Self::TooMany { what, limit } => of(Kind::Conflict, "too_many",
                &format!("There can be no more than {limit} {what}."),
                "Remove one that is no longer needed."),
            Self::TooManyAtOnce { what, limit } => of(Kind::TooMany, "too_many_at_once",
                &format!("You have {limit} {what} already, which is the limit."),
                "Wait for one to end, or end one, and try again."),
            Self::TooLarge { what, limit } => of(Kind::TooLarge, "too_large",
                &format!("The {what} is larger than {}.", size(*limit)),
                "Send less at a time. Large content is best uploaded to your box as files."),
            Self::NoModel => of(Kind::Conflict, "no_model",
                "No model has been set up yet.",
                "An owner can add one under Providers in the web app, or with `rowhouse provider add`."),
            Self::Model(error) => error.explain(),
            Self::ProviderRefused(fault) => told(Kind::Invalid, "provider_refused", fault),
            Self::Library(error) => error.explain(),
            Self::Grant(error) => error.explain(),
            Self::Connector(error) => error.explain(),
            Self::Attachment(error) => error.explain(),
            Self::BadSuite(fault) => told(Kind::Invalid, "bad_suite", fault),
            Self::WebSearchFailed(fault) => told(Kind::Invalid, "web_search_failed", fault),
            Self::PushRefused(fault) => told(Kind::Invalid, "push_refused", fault),
            Self::Ssh(error) => error.explain(),
            Self::Scratch(error) => error.explain(),
            Self::Share(error) => error.explain(),
            Self::Trigger(error) => error.explain(),
            Self::Workflow(error) => error.explain(),
            Self::Telegram(error) => error.explain(),
            Self::HoldsCredentials(held) => crate::secrets::explain_hold(held),
            Self::OAuth(error) => error.explain(),
            Self::Compaction(error) => error.explain(),
            Self::Quota(error) => error.explain(),
            Self::Chat(error) => error.explain(),
            Self::Builder(error) => error.explain(),
            Self::ImageBuild(error) => error.explain(),
            Self::Image(error) => error.explain(),
            Self::Inbox(error) => error.explain(),
            Self::Memory(error) => error.explain(),
            Self::Operation(error) => error.explain(),
            Self::Preview(error) => error.explain(),
            Self::Screen(error) => error.explain(),
            Self::Proposal(error) => error.explain(),
            Self::Project(error) => error.explain(),
            Self::Room(error) => error.explain(),
            Self::Isolation(error) => error.explain(),
            Self::Schedule(error) => error.explain(),
            Self::Backup(error) => error.explain(),
            Self::Checkpoint(error) => error.explain(),
            Self::Generation(error) => error.explain(),
            Self::Org(error) => error.explain(),
            Self::SignIn(error) => error.explain(),
            Self::NoSuchFile(fault) => told(Kind::NotFound, "no_such_file", fault),
            Self::NotAFolder(fault) => told(Kind::Conflict, "not_a_folder", fault),
            Self::IsAFolder(fault) => told(Kind::Conflict, "is_a_folder", fault),
            Self::FileDenied(fault) => told(Kind::Forbidden, "file_denied", fault),
            Self::FileRefused(fault) => told(Kind::Invalid, "file_refused", fault),
            Self::DiskFull(fault) => told(Kind::NoSpace, "disk_full", fault),
            Self::UploadCut => of(Kind::Invalid, "upload_cut",
                "The upload broke off or stalled, so the file was left as it was.",
                "Send it again."),
            Self::BoxUnavailable(fault) => told(Kind::Unavailable, "box_unavailable", fault),
            Self::BoxStopped(fault) => told(Kind::BoxFailed, "box_stopped", fault),
            Self::BoxInUse => of(Kind::Conflict, "box_in_use",
                "The box cannot hibernate while a turn, a command, a terminal, SSH, a preview or a takeover is using it.",
                "Try again once that has ended, or stop the box."),
            Self::BoxLost => of(Kind::BoxFailed, "box_lost",
                "Your box stopped answering.",
                "Try again. If it happens again, stop the box: it starts afresh and keeps its files."),
            Self::BoxMisbehaved(how) => of(Kind::BoxFailed, "box_misbehaved",
                &format!("The box {how}, so it was cut off."),
                "Stop the box and try again: it starts afresh and keeps its files."),
            Self::OutOfMemory { limit_mib } => of(Kind::BoxFailed, "out_of_memory",
                &format!("The box ran out of memory (its limit is {limit_mib} MiB), and a process was killed."),
                "Use less at once, or have an admin raise the agent's memory limit and then stop the box."),
            Self::TimedOut { seconds } => of(Kind::BoxFailed, "timed_out",
                &format!("The command timed out after {seconds} s and was ended."),
                "Give it a larger `timeout_s`, or run it in the background."),
            Self::TurnTooLong => of(Kind::BoxFailed, "turn_too_long",
                "The turn reached the limit on its time or size.",
                "Send a message to go on from here."),
            Self::StepLimit(steps) => of(Kind::BoxFailed, "step_limit",
                &format!("The turn reached the agent's step limit of {steps}."),
                "Send a message to go on from here, or have an admin raise the limit."),
            Self::HarnessFailed(fault) => told(Kind::BoxFailed, "turn_failed", fault),
            Self::Interrupted => of(Kind::Unavailable, "interrupted",
                "Rowhouse stopped or restarted during this turn.",
                "Send a message to go on from here. Nothing is run again by itself."),
            Self::LeaseLost => of(Kind::Unavailable, "unavailable",
                "This server stalled for so long that the others took it for dead, so the change was not made.",
                "Try again."),
            Self::PeerDown(peer) => of(Kind::Unavailable, "unavailable",
                &format!("The {peer} does not answer."),
                "Try again in a moment. If it goes on, the operator can see why in the server's log."),
            Self::BrokerFailed(fault) => told(Kind::Unavailable, "broker_failed", fault),
            Self::ShuttingDown => of(Kind::Unavailable, "shutting_down",
                "Rowhouse is stopping.",
                "Try again once it runs again."),
            Self::Database(rowhouse_store::Error::Unreachable(_)) => of(Kind::Unavailable, "database_unavailable",
                "Rowhouse cannot reach its database.",
                "Try again in a moment. If it goes on, the operator can see why in the server's log."),
            Self::Objects(_) => of(Kind::Unavailable, "objects_unavailable",
                "Rowhouse cannot reach the place where it keeps stored files.",
                "Try again in a moment. If it goes on, the operator can see why in the server's log."),
            Self::Database(_) => of(Kind::Internal, "database",
                "The database could not be read or written.",
                "Try again. The operator should check for a full disk, and the server's log."),
            Self::Internal(_) => of(Kind::Internal, "internal",
                "Rowhouse met a fault of its own.",
                "Try again. The operator can find the details in the server's log."),
        }
    }

    /// Logs what `explain` keeps from people.
    pub fn log(&self) {
        match self {
            Self::Database(error) => tracing::error!(%error, "a query failed"),
            Self::Objects(error) => tracing::error!(%error, "objects could not be read or written"),
            Self::Internal(error) => tracing::error!(%error, "an internal fault"),
            _ => {}
        }
    }
}

fn size(bytes: usize) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift) {
        Some((shift, unit)) => format!("{} {unit}", bytes >> shift),
        None => format!("{bytes} bytes"),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Explanation { cause, remedy, .. } = self.explain();
        write!(f, "{cause} {remedy}")
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Database(error) => Some(error),
            _ => None,
        }
    }
}

impl From<rowhouse_store::Error> for Error {
    fn from(error: rowhouse_store::Error) -> Self {
        match error {
            rowhouse_store::Error::Unsigned => Self::PeerDown("broker"),
            _ => Self::Database(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    /// The error's own text can quote content, which is never logged.
    fn from(error: serde_json::Error) -> Self {
        Self::Internal(format!("a stored event is not valid: {:?} error", error.classify()))
    }
}
