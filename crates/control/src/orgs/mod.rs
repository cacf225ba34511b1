//! Orgs, their teams, and who is in them.
//!
//! Nothing of one org is visible from another. The operator makes and deletes orgs and invites their owners, but
//! acts only inside their own.

mod agent_access;
mod error;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod import;
mod profile;
mod removal;
mod roll;
mod sheet;
mod suspension;
mod teams;

use rowhouse_contract::ids::{OrgId, TeamId};
use rowhouse_store::orgs::OrgRow;
use rowhouse_store::{MemberRow, Reader, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::agent_access::reserve_agent;
pub use self::agent_access::{AgentAccess, AgentAccessChange};
pub use self::error::OrgError;
pub use self::import::{ImportAction, ImportedMember, MemberImport, SHEET_BYTES};
pub use self::profile::{LOGO_BYTES, Logo, OrgChange, OrgProfile};
pub use self::roll::{MemberSearch, MemberStatus};
pub use self::sheet::LineProblem;
pub(crate) use self::teams::found_team;
pub use self::teams::{Team, TeamName};
use crate::access::{Operator, Role};
use crate::accounts::{Invitation, add_account};
use crate::audit::{self, Actor};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, fields};

const ORGS: usize = 1000;

#[derive(Serialize, ToSchema)]
pub struct Org {
    id: String,
    name: String,
    /// Empty until an owner sets one.
    display_name: String,
    teams: u64,
    members: u64,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOrg {
    name: String,
    /// The name of its first owner: `owner` by default. They can change it as they join.
    owner: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOwner {
    name: String,
}

#[derive(Serialize, ToSchema)]
pub struct FoundedOrg {
    org: Org,
    /// For its first owner.
    invitation: Invitation,
}

impl Control {
    pub async fn orgs(&self, _: &Operator, page: &PageRequest) -> Result<Page<Org>> {
        let mut reader = self.store.read();
        let rows = reader.orgs(page.after(), page.rows()).await?;
        let (Page { items: rows, next_cursor }, mut items) =
            (page.cut(rows, |org| org.name.clone()), Vec::new());
        for row in rows {
            items.push(view(&mut reader, row).await?);
        }
        Ok(Page { items, next_cursor })
    }

    /// It starts as the first org did: with the team `default` and its agent `assistant`.
    pub async fn add_org(&self, operator: &Operator, request: NewOrg) -> Result<FoundedOrg> {
        let name = fields::name(&request.name)?;
        let owner =
            fields::name(request.owner.as_deref().unwrap_or("owner")).map_err(|error| match error {
                Error::Invalid { rule, .. } => Error::invalid("owner", rule),
                other => other,
            })?;
        let mut writer = self.store.write().await?;
        if writer.org(&name).await?.is_some() {
            return Err(Error::NameTaken { what: "org", name });
        }
        if writer.org_ids().await?.len() >= ORGS {
            return Err(Error::TooMany { what: "orgs", limit: ORGS });
        }
        let id = OrgId::random();
        writer.add_org(&id, &name, now()).await?;
        found_team(&mut writer, &TeamId::random(), &id, "default").await?;
        audit::record(&mut writer, operator.member(), "org.add", &name, id.as_str()).await?;
        let row = find(&mut writer, &name).await?;
        let owner = prepare_owner(&mut writer, operator, &row, &owner).await?;
        let org = view(&mut writer, row).await?;
        Ok(FoundedOrg { org, invitation: self.commit_invite(writer, operator, owner).await? })
    }

    /// For an org whose link was lost or whose owners have left. It never opens an account that is in use.
    pub async fn invite_owner(
        &self,
        operator: &Operator,
        org: &str,
        request: NewOwner,
    ) -> Result<Invitation> {
        let (name, mut writer) = (fields::name(&request.name)?, self.store.write().await?);
        let org = find(&mut writer, org).await?;
        let owner = prepare_owner(&mut writer, operator, &org, &name).await?;
        self.commit_invite(writer, operator, owner).await
    }
}

/// Adds an owner, or finds one who has yet to join. Both orgs' logs record it.
async fn prepare_owner(
    writer: &mut Writer,
    operator: &Operator,
    org: &OrgRow,
    name: &str,
) -> Result<MemberRow> {
    let is_awaited = |it: MemberRow| it.is_owner && !it.claimed && !it.suspended;
    if !writer.account(&org.id, name).await?.is_some_and(is_awaited) {
        let team = writer.teams_in(&org.id).await?.into_iter().next().ok_or(Error::NotFound("team"))?;
        add_account(writer, &org.id, &team, name, Role::Owner).await?;
    }
    audit::record(writer, operator.member(), "org.invite", &org.name, name).await?;
    audit::record(writer, Actor::rowhouse(&org.id), "invite.create", name, "an owner's, by the operator")
        .await?;
    writer.account(&org.id, name).await?.ok_or(Error::NotFound("member"))
}

/// To be asked before an owner is demoted, suspended or removed.
pub(crate) async fn require_another_owner(reader: &mut Reader, member: &MemberRow) -> Result<()> {
    if member.is_owner && reader.active_owners(&member.org_id).await?.iter().all(|id| *id == member.id) {
        return Err(OrgError::LastOwner.into());
    }
    Ok(())
}

async fn find(reader: &mut Reader, name_or_id: &str) -> Result<OrgRow> {
    reader.org(&fields::folded(name_or_id)).await?.ok_or(Error::NotFound("org"))
}

async fn view(reader: &mut Reader, row: OrgRow) -> Result<Org> {
    let (size, OrgRow { id, name, display_name, created_at, .. }) = (reader.org_size(&row.id).await?, row);
    let (teams, members, created_at) = (size.teams, size.members, Timestamp(created_at));
    Ok(Org { id: id.to_string(), name, display_name, teams, members, created_at })
}
