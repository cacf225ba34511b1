//! For whom a box acts when it calls a platform tool.

use rowhouse_store::{AgentRow, BoxRow, ConversationRow, MemberRow};

use super::{Role, least_role};
use crate::{Control, Error, Result};

/// A member's own box, at work for that member. It is no [`Caller`](super::Caller): whatever its holder's role,
/// it has none, as anyone may be steering it.
pub(crate) struct Agency {
    holder: MemberRow,
    agent: AgentRow,
    conversation: Option<ConversationRow>,
}

impl Agency {
    pub(crate) fn holder(&self) -> &MemberRow {
        &self.holder
    }

    pub(crate) fn agent(&self) -> &AgentRow {
        &self.agent
    }

    /// One of the holder's with this agent, which has a turn open. The box may have picked any such.
    pub(crate) fn conversation(&self) -> Option<&ConversationRow> {
        self.conversation.as_ref()
    }
}

impl Control {
    /// Any of the holder's conversations with this agent, and no other.
    pub(crate) async fn conversation_of(&self, agency: &Agency, id: &str) -> Result<ConversationRow> {
        let id = id.parse().map_err(|_| Error::NotFound("conversation"))?;
        let found = self.store.read().conversation(&id).await?;
        found
            .filter(|row| row.member_id == agency.holder.id && row.agent_id == agency.agent.id)
            .ok_or(Error::NotFound("conversation"))
    }

    /// `conversation` is the box's own claim, and may be empty. A connector's box acts for nobody.
    pub(crate) async fn agency(&self, asker: &BoxRow, conversation: &str) -> Result<Agency> {
        let mut reader = self.store.read();
        let holder = reader.member(&asker.team_id, asker.holder.as_str()).await?;
        let holder = holder.filter(|holder| Role::of(holder).may_work() && asker.connector_id().is_none());
        let agent = reader.agent(&asker.team_id, asker.agent_id.as_str()).await?;
        let (holder, agent) = holder.zip(agent).ok_or(Error::NotFound("box"))?;
        if Role::of(&holder) < least_role(&mut reader, &agent).await? {
            return Err(Error::NotFound("box"));
        }
        if conversation.is_empty() {
            return Ok(Agency { holder, agent, conversation: None });
        }
        let id = conversation.parse().map_err(|_| Error::NotFound("conversation"))?;
        let is_its_own = |row: &ConversationRow| {
            row.member_id == holder.id && row.agent_id == agent.id && row.open_turn.is_some()
        };
        let row =
            reader.conversation(&id).await?.filter(is_its_own).ok_or(Error::NotFound("conversation"))?;
        Ok(Agency { holder, agent, conversation: Some(row) })
    }
}
