//! For whom a box acts when it calls a platform tool.

use rowhouse_contract::ids::{OrgId, TeamId};
use rowhouse_store::{AgentRow, BoxRow, ConversationRow, Holder, MemberRow, Reader, RoomRow};

use super::{Role, least_role, serves_rooms, shares};
use crate::scratch::{Confinement, Purpose};
use crate::{Control, Error, Result};

pub(crate) enum Principal {
    Member(Box<Agency>),
    Shared(Box<SharedAgency>),
    Scratch(Box<ScratchAgency>),
}

impl Principal {
    pub(crate) fn agent(&self) -> &AgentRow {
        match self {
            Self::Member(agency) => agency.agent(),
            Self::Shared(agency) => agency.agent(),
            Self::Scratch(agency) => &agency.agent,
        }
    }

    /// Whether the box has this tool by its purpose.
    pub(crate) fn has_of_its_own(&self, tool: &str) -> bool {
        matches!(self, Self::Scratch(agency) if agency.purpose().own_tools().contains(&tool))
    }
}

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

/// A member's scratch box. It is no [`Agency`], so no tool that reaches what is the member's own will take it.
pub(crate) struct ScratchAgency {
    holder: MemberRow,
    /// As it is in that box.
    agent: AgentRow,
    purpose: Purpose,
}

impl ScratchAgency {
    pub(crate) fn holder(&self) -> &MemberRow {
        &self.holder
    }

    pub(crate) fn purpose(&self) -> &Purpose {
        &self.purpose
    }
}

/// An agent's box of a team or an isolated room. There is no way from it to anything of a member's own.
pub(crate) struct SharedAgency {
    of: BoxRow,
    agent: AgentRow,
    errand: Option<Errand>,
}

/// A turn that is open in a shared box. The box may have picked any such, and so any room that it serves.
struct Errand {
    conversation: ConversationRow,
    room: RoomRow,
    asker: MemberRow,
}

impl SharedAgency {
    pub(crate) fn org(&self) -> &OrgId {
        &self.of.org_id
    }

    pub(crate) fn team(&self) -> &TeamId {
        &self.of.team_id
    }

    pub(crate) fn holder(&self) -> &Holder {
        &self.of.holder
    }

    pub(crate) fn agent(&self) -> &AgentRow {
        &self.agent
    }

    pub(crate) fn conversation(&self) -> Option<&ConversationRow> {
        self.errand.as_ref().map(|errand| &errand.conversation)
    }

    pub(crate) fn room(&self) -> Option<&RoomRow> {
        self.errand.as_ref().map(|errand| &errand.room)
    }

    /// For naming them. The box has none of their rights.
    pub(crate) fn asker(&self) -> Option<&MemberRow> {
        self.errand.as_ref().map(|errand| &errand.asker)
    }
}

impl Control {
    /// Any of the holder's conversations in their own box with this agent, and no other.
    pub(crate) async fn conversation_of(&self, agency: &Agency, id: &str) -> Result<ConversationRow> {
        let id = id.parse().map_err(|_| Error::NotFound("conversation"))?;
        let found = self.store.read().conversation(&id).await?;
        found
            .filter(|row| row.holder.is(&agency.holder.id) && row.agent_id == agency.agent.id)
            .filter(|row| row.scratch_id.is_none())
            .ok_or(Error::NotFound("conversation"))
    }

    /// `conversation` is the box's own claim, and may be empty. A connector's box and a workbench act for nobody.
    pub(crate) async fn principal(&self, asker: &BoxRow, conversation: &str) -> Result<Principal> {
        let mut reader = self.store.read();
        let agent = asker.agent_id.as_ref().filter(|_| asker.connector_id().is_none());
        let agent = reader.agent(&asker.team_id, agent.ok_or(Error::NotFound("box"))?.as_str()).await?;
        let agent = agent.ok_or(Error::NotFound("box"))?;

        let Holder::Member(holder) = &asker.holder else {
            if !serves_rooms(&mut reader, &agent).await? {
                return Err(Error::NotFound("box"));
            }
            let errand = match open_in(&mut reader, asker, conversation).await? {
                Some(row) => Some(errand(&mut reader, row).await?.ok_or(Error::NotFound("conversation"))?),
                None => None,
            };
            return Ok(Principal::Shared(Box::new(SharedAgency { of: asker.clone(), agent, errand })));
        };
        let least = least_role(&mut reader, &agent).await?.max(Role::Member);
        let holder = reader.member(&asker.team_id, holder.as_str()).await?;
        let holder = holder.filter(|holder| Role::of(holder) >= least).ok_or(Error::NotFound("box"))?;
        let conversation = open_in(&mut reader, asker, conversation).await?;
        if asker.is_scratch() {
            let confinement =
                Confinement::load(&mut reader, &asker.id).await?.ok_or(Error::NotFound("box"))?;
            let (agent, purpose) = (confinement.agent(&agent)?, confinement.purpose);
            return Ok(Principal::Scratch(Box::new(ScratchAgency { holder, agent, purpose })));
        }
        Ok(Principal::Member(Box::new(Agency { holder, agent, conversation })))
    }
}

/// The conversation that a box names, which must have a turn open in that very box.
async fn open_in(reader: &mut Reader, asker: &BoxRow, claim: &str) -> Result<Option<ConversationRow>> {
    if claim.is_empty() {
        return Ok(None);
    }
    let id = claim.parse().map_err(|_| Error::NotFound("conversation"))?;
    let is_its_own = |row: &ConversationRow| {
        row.holder == asker.holder
            && Some(&row.agent_id) == asker.agent_id.as_ref()
            && row.scratch_id == asker.scratch_id
            && row.open_turn.is_some()
    };
    reader.conversation(&id).await?.filter(is_its_own).map(Some).ok_or(Error::NotFound("conversation"))
}

/// `None` once its room has gone to another holder, or whoever asked may no longer work there.
async fn errand(reader: &mut Reader, conversation: ConversationRow) -> Result<Option<Errand>> {
    let (Some(chat), Some(asker)) = (&conversation.chat_id, &conversation.asked_by) else { return Ok(None) };
    let room = reader.room_of_chat(chat).await?.filter(|room| room.holder() == conversation.holder);
    let asker = reader.member(&conversation.team_id, asker.as_str()).await?;
    let Some((room, asker)) = room.zip(asker) else { return Ok(None) };
    let may_work = shares(reader, &asker, &conversation.holder).await?;
    Ok(may_work.then_some(Errand { conversation, room, asker }))
}
