//! Which roles may use which agent.

use rowhouse_store::{AgentRow, Reader};

use super::{Caller, Role};
use crate::{Control, Result};

/// `own_box` asks it of a caller. A box that runs already is asked through its grant and its `Agency`.
pub(crate) async fn least_role(reader: &mut Reader, agent: &AgentRow) -> Result<Role> {
    let access = reader.agent_access(&agent.id).await?;
    Ok(access.map_or(Role::Member, |access| stored(&access.least_role)))
}

fn stored(least_role: &str) -> Role {
    Role::named(least_role).unwrap_or(Role::Owner)
}

impl Control {
    /// The caller's team's agents, oldest first, each with the least role that may use it.
    pub(crate) async fn agents_with_access(&self, caller: &Caller) -> Result<Vec<(AgentRow, Role)>> {
        let (mut reader, team) = (self.store.read(), &caller.member().team_id);
        let (agents, reserved) = (reader.agents(team).await?, reader.agent_access_in(team).await?);
        let with_role = |agent: AgentRow| {
            let access = reserved.iter().find(|access| access.agent_id == agent.id);
            (agent, access.map_or(Role::Member, |access| stored(&access.least_role)))
        };
        Ok(agents.into_iter().map(with_role).collect())
    }

    /// Those that the caller may use, or all for an admin, who manages them.
    pub(crate) async fn listed_agents(&self, caller: &Caller) -> Result<Vec<AgentRow>> {
        self.agents_for(caller, if caller.role() >= Role::Admin { Role::Owner } else { caller.role() }).await
    }

    /// A viewer is shown what a member may use.
    pub(crate) async fn agents_for(&self, caller: &Caller, role: Role) -> Result<Vec<AgentRow>> {
        let all = self.agents_with_access(caller).await?.into_iter();
        Ok(all.filter(|(_, least)| *least <= role.max(Role::Member)).map(|(agent, _)| agent).collect())
    }
}
