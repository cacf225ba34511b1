//! Listing, adding and renaming teams.

use rowhouse_contract::ids::{OrgId, TeamId};
use rowhouse_store::orgs::TeamRow;
use rowhouse_store::{Reader, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Caller, Owner, Role};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, agents, audit, fields};

/// An owner is in each, and every request of theirs reads a row for each.
const TEAMS_PER_ORG: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Team {
    id: String,
    name: String,
    /// Yours.
    role: Role,
    members: u64,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamName {
    name: String,
}

impl Control {
    /// The caller's own, which for an owner are all of the org's.
    pub async fn teams(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Team>> {
        let mut reader = self.store.read();
        let rows = reader.teams_of(&caller.member().id).await?;
        let (Page { items: rows, next_cursor }, mut items) =
            (page.slice(rows, |it| it.name.clone()), Vec::new());
        for row in rows {
            items.push(view(&mut reader, caller, row).await?);
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn add_team(&self, owner: &Owner, request: TeamName) -> Result<Team> {
        let (me, name, mut writer) =
            (owner.member(), fields::name(&request.name)?, self.store.write().await?);
        require_free_name(&mut writer, &me.org_id, &name).await?;
        if writer.teams_in(&me.org_id).await?.len() >= TEAMS_PER_ORG {
            return Err(Error::TooMany { what: "teams in an org", limit: TEAMS_PER_ORG });
        }
        found_team(&mut writer, &TeamId::random(), &me.org_id, &name).await?;
        audit::record(&mut writer, me, "team.add", &name, "").await?;
        commit(writer, owner, &name).await
    }

    pub async fn rename_team(&self, owner: &Owner, team: &str, request: TeamName) -> Result<Team> {
        let (me, name, mut writer) =
            (owner.member(), fields::name(&request.name)?, self.store.write().await?);
        let team = find(&mut writer, owner, team).await?;
        if name != team.name {
            require_free_name(&mut writer, &me.org_id, &name).await?;
            writer.rename_team(&team.id, &name).await?;
            audit::record(&mut writer, me, "team.rename", &team.name, &format!("to {name}")).await?;
        }
        commit(writer, owner, &name).await
    }
}

/// Adds a team with the agent `assistant`, so that it can be used at once.
pub(crate) async fn found_team(writer: &mut Writer, id: &TeamId, org: &OrgId, name: &str) -> Result<()> {
    writer.add_team(id, org, name, now()).await?;
    Ok(writer.put_agent(&agents::with_defaults(id.clone(), "assistant".into())).await?)
}

/// Among the caller's own.
pub(super) async fn find(reader: &mut Reader, caller: &Caller, name_or_id: &str) -> Result<TeamRow> {
    let (teams, wanted) = (reader.teams_of(&caller.member().id).await?, fields::folded(name_or_id));
    teams.into_iter().find(|it| it.name == wanted || it.id.as_str() == wanted).ok_or(Error::NotFound("team"))
}

/// The caller's role in one of their own teams.
pub(super) fn role_in(caller: &Caller, team: &TeamRow) -> Role {
    if caller.member().is_owner { Role::Owner } else { Role::named(&team.role).unwrap_or(Role::Viewer) }
}

async fn commit(mut writer: Writer, caller: &Caller, name: &str) -> Result<Team> {
    let row = find(&mut writer, caller, name).await?;
    let team = view(&mut writer, caller, row).await?;
    writer.commit().await?;
    Ok(team)
}

async fn require_free_name(reader: &mut Reader, org: &OrgId, name: &str) -> Result<()> {
    match reader.team_id(org, name).await? {
        Some(_) => Err(Error::NameTaken { what: "team", name: name.into() }),
        None => Ok(()),
    }
}

async fn view(reader: &mut Reader, caller: &Caller, row: TeamRow) -> Result<Team> {
    let (role, members) = (role_in(caller, &row), reader.team_size(&row.id).await?);
    Ok(Team { id: row.id.to_string(), name: row.name, role, members, created_at: Timestamp(row.created_at) })
}
