//! Numbered generations of an org's configuration.
//!
//! The configuration is a set of items, each at the scope of the org, a team or an agent. A commit that may have
//! changed one takes a snapshot of them all, and records what differs from the last generation. A rollback and a
//! folder of files each say which items there should be, and `reconcile` gets there as the API would.

mod chronicle;
mod diff;
mod error;
mod files;
mod history;
mod item;
mod reconcile;
mod rollback;
mod snapshot;

use rowhouse_contract::ids::OrgId;
use serde::Deserialize;
use utoipa::IntoParams;

pub(crate) use self::chronicle::chronicle;
pub use self::diff::{ChangeKind, ConfigChange};
pub use self::error::GenerationError;
#[cfg(feature = "fuzz")]
pub use self::files::fuzz;
pub use self::files::{APPLY_BYTES, ConfigExport, ConfigFiles, FolderQuery};
pub use self::history::{Generation, GenerationDiff};
pub use self::reconcile::ConfigOutcome;
pub use self::rollback::Rollback;
use crate::access::Admin;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PartQuery {
    /// Only the team in which you act. An admin never gets more.
    #[serde(default)]
    pub team_only: bool,
}

/// What an admin sees and changes of the configuration: their team's part, or as an owner all of it.
struct Part<'a> {
    admin: &'a Admin,
    is_whole: bool,
}

/// How a provider or a connector may be sealed anew.
#[derive(Clone, Copy)]
pub(crate) struct Leeway {
    pub(crate) may_be_private: bool,
    pub(crate) may_drop_credential: bool,
}

impl<'a> Part<'a> {
    fn of(admin: &'a Admin, team_only: bool) -> Self {
        Self { admin, is_whole: !team_only && admin.owner().is_ok() }
    }

    fn org(&self) -> &'a OrgId {
        &self.admin.member().org_id
    }

    /// The team's id, or empty for the whole org.
    fn team(&self) -> &'a str {
        if self.is_whole { "" } else { self.admin.member().team_id.as_str() }
    }

    fn has(&self, place: &item::Place) -> bool {
        self.is_whole || place.team_id() == self.team()
    }
}

/// For `skip_serializing_if`, so that a file says only what matters.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
