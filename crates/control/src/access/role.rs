//! The four roles, and how they are stored.

use rowhouse_contract::ids::{MemberId, TeamId};
use rowhouse_store::{MemberRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result};

/// Each role may do all that those before it may. `owner` is a role in the org, the others in a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Member,
    Admin,
    Owner,
}

impl Role {
    pub(crate) fn of(member: &MemberRow) -> Self {
        if member.is_owner { Self::Owner } else { Self::named(&member.role).unwrap_or(Self::Viewer) }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Viewer, Self::Member, Self::Admin, Self::Owner].into_iter().find(|role| role.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Member => "member",
            Self::Admin => "admin",
            Self::Owner => "owner",
        }
    }

    /// A viewer cannot wake a box, start a turn or call a model.
    pub(crate) fn may_work(self) -> bool {
        self >= Self::Member
    }

    pub(crate) fn require_work(self) -> Result<()> {
        if self.may_work() { Ok(()) } else { Err(Error::NeedsRole("a member who is more than a viewer")) }
    }

    /// An owner is in every team of the org, and whoever stops being one has the new role in each of them.
    pub(crate) async fn assign(self, writer: &mut Writer, member: &MemberId, team: &TeamId) -> Result<()> {
        Ok(writer.set_role(member, team, self.min(Self::Admin).name(), self == Self::Owner).await?)
    }
}
