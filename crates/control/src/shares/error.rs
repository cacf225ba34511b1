//! Why a share cannot be made or opened. A stranger may read it.

use super::{ShareKind, ShareReach};
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ShareError {
    /// Holds the widest that the org allows.
    NotAllowed(ShareKind, ShareReach),
    TooLong {
        max_days: u32,
    },
    NoSuchPerson(String),
    /// Whether it never was, has expired or was revoked is not told.
    Ended,
    NeedsSignIn,
    NotNamed,
    NotLive,
    Crowded,
    ScreenOff,
    Unreadable(rowhouse_rfb::Error),
}

impl ShareError {
    pub(crate) fn explain(&self) -> Explanation {
        let (kind, code, cause, remedy) = match self {
            Self::NotAllowed(kind, ShareReach::Nobody) => (
                ErrorKind::Forbidden,
                "share_not_allowed",
                format!("Your org does not let a {} be shared.", kind.noun()),
                "Ask an owner to allow it, under Settings, Shares or with `rowhouse share rules`.",
            ),
            Self::NotAllowed(kind, _) => (
                ErrorKind::Forbidden,
                "share_not_allowed",
                format!("Your org lets a {} be shared only with named people.", kind.noun()),
                "Name them, or ask an owner to allow links for anyone.",
            ),
            Self::TooLong { max_days } => (
                ErrorKind::Invalid,
                "share_too_long",
                format!("Your org's limit on the days that a share lasts is {max_days}."),
                "Choose a shorter time, or ask an owner to raise the limit.",
            ),
            Self::NoSuchPerson(name) => (
                ErrorKind::Invalid,
                "no_such_person",
                format!("Nobody in your org is called `{name}`."),
                "Give the name that they sign in with.",
            ),
            Self::Ended => (
                ErrorKind::NotFound,
                "share_ended",
                "This link has expired or been revoked, or is incomplete.".into(),
                "Ask whoever sent it for a new one.",
            ),
            Self::NeedsSignIn => (
                ErrorKind::Unauthenticated,
                "share_needs_sign_in",
                "This link is for named people.".into(),
                "Sign in, and open it again.",
            ),
            Self::NotNamed => (
                ErrorKind::Forbidden,
                "not_shared_with_you",
                "This link is for named people, and you are not one of them.".into(),
                "Sign in as one of them, or ask whoever sent it for a link that names you.",
            ),
            Self::NotLive => (
                ErrorKind::Conflict,
                "share_not_live",
                "This share shows a conversation as it was, so there is nothing to follow.".into(),
                "List its events.",
            ),
            Self::Crowded => (
                ErrorKind::TooMany,
                "share_crowded",
                "Too many people have this member's shares open.".into(),
                "Try again when some have left.",
            ),
            Self::ScreenOff => (
                ErrorKind::Conflict,
                "screen_off",
                "The screen is off, or its member has taken it over.".into(),
                "It shows when the desktop runs and the agent has it.",
            ),
            Self::Unreadable(error) => (
                ErrorKind::Invalid,
                "screen_unreadable",
                format!("The screen's stream was cut, because {error}."),
                "Open the link again, in a browser.",
            ),
        };
        Explanation { kind, code, cause, remedy: remedy.into() }
    }
}

impl From<ShareError> for Error {
    fn from(error: ShareError) -> Self {
        Self::Share(error)
    }
}
