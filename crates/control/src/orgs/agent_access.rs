//! Reserving an agent for admins or owners. `access::agents` is what enforces it.

use rowhouse_store::{AgentRow, MemberRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Admin, Role, least_role};
use crate::{Control, Error, Page, PageRequest, Result, audit, fields};

#[derive(Serialize, ToSchema)]
pub struct AgentAccess {
    agent: String,
    least_role: Role,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentAccessChange {
    /// `member`, `admin` or `owner`. Each role above it may use the agent too.
    least_role: Role,
}

impl Control {
    pub async fn agent_access(&self, admin: &Admin, page: &PageRequest) -> Result<Page<AgentAccess>> {
        let page = page.slice(self.agents_with_access(admin).await?, |(agent, _)| agent.name.clone());
        Ok(page.map(|(agent, least_role)| AgentAccess { agent: agent.name, least_role }))
    }

    /// Whoever loses the agent has their turns with it ended and their box stopped. They keep their files and can
    /// still read their conversations.
    pub async fn set_agent_access(
        &self,
        admin: &Admin,
        agent: &str,
        AgentAccessChange { least_role: wanted }: AgentAccessChange,
    ) -> Result<AgentAccess> {
        let (me, mut writer) = (admin.member(), self.store.write().await?);
        let agent =
            writer.agent(&me.team_id, &fields::folded(agent)).await?.ok_or(Error::NotFound("agent"))?;
        let before = least_role(&mut writer, &agent).await?;
        admin.may_grant(wanted.max(before))?;
        reserve_agent(&mut writer, me, &agent, wanted).await?;
        self.commit_grant_change(writer, Some(agent.id.as_str())).await?;
        let boxes = self.store.read().boxes_of_agent(&agent.id).await?;
        self.halt_what_is_barred(boxes).await?;
        Ok(AgentAccess { agent: agent.name, least_role: wanted })
    }
}

/// `me` may make this change, and is as seen in the agent's team.
pub(crate) async fn reserve_agent(
    writer: &mut Writer,
    me: &MemberRow,
    agent: &AgentRow,
    wanted: Role,
) -> Result<()> {
    if !wanted.may_work() {
        return Err(Error::invalid(
            "least_role",
            "must be `member`, `admin` or `owner`: a viewer uses no agent",
        ));
    }
    let detail = format!("{} to {} in {}", least_role(writer, agent).await?.name(), wanted.name(), me.team);
    writer.set_agent_access(agent, (wanted > Role::Member).then_some(wanted.name())).await?;
    audit::record(writer, me, "agent.access", &agent.name, &detail).await
}
