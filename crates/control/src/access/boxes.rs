//! Who may enter which box: their own, and those that they share with a team or an isolated room.

use std::ops::Deref;
use std::sync::Arc;

use rowhouse_contract::ids::{BoxId, TeamId};
use rowhouse_store::{AgentRow, BoxRow, Holder, MemberRow, Reader, SharedBox, Whose};

use super::{Caller, Role, WorkRoom, least_role};
use crate::orgs::OrgError;
use crate::scratch::Confinement;
use crate::{Control, Error, Result};

/// A box that the caller may wake and work in.
#[derive(Clone)]
pub struct OpenBox {
    caller: Caller,
    id: BoxId,
    holder: Holder,
    /// `None` for a workbench.
    agent: Option<Arc<AgentRow>>,
    directory: String,
    /// Set for a scratch box.
    confinement: Option<Arc<Confinement>>,
}

impl OpenBox {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn id(&self) -> &BoxId {
        &self.id
    }

    pub(crate) fn holder(&self) -> &Holder {
        &self.holder
    }

    pub(crate) fn agent_if_any(&self) -> Option<&AgentRow> {
        self.agent.as_deref()
    }

    pub(crate) fn confinement(&self) -> Option<&Confinement> {
        self.confinement.as_deref()
    }

    /// The caller's own box with an agent: neither a shared nor a scratch box.
    pub(crate) fn is_own(&self) -> bool {
        !self.holder.is_shared() && self.confinement.is_none()
    }

    pub(crate) fn is_workbench(&self) -> bool {
        self.agent.is_none()
    }

    /// Where commands and relative paths start. Empty for the caller's home in it.
    pub(crate) fn directory(&self) -> &str {
        &self.directory
    }

    /// `directory` is absolute. It is no boundary.
    pub(crate) fn at(self, directory: impl Into<String>) -> Self {
        Self { directory: directory.into(), ..self }
    }

    /// The scopes that it gets something from. The caller's own is one only if the box is.
    pub(crate) fn whose(&self) -> Whose<'_> {
        let (me, agent) = (self.caller.member(), self.agent_if_any().map(|agent| &agent.id));
        match agent {
            Some(agent) if self.is_own() => Whose::with_agent(me, agent),
            _ => Whose::shared(&me.org_id, &me.team_id, agent),
        }
    }

    fn shared(caller: &Caller, holder: Holder, agent: Option<Arc<AgentRow>>) -> Self {
        let me = caller.member();
        let key = SharedBox {
            org: &me.org_id,
            team: &me.team_id,
            holder: &holder,
            agent: agent.as_ref().map(|agent| &agent.id),
            purpose: if agent.is_some() { BoxRow::HOME } else { BoxRow::WORKBENCH },
        };
        let id = key.id();
        Self { caller: caller.clone(), id, holder, agent, directory: String::new(), confinement: None }
    }
}

/// An [`OpenBox`] in which an agent takes turns.
#[derive(Clone)]
pub struct AgentBox {
    open: OpenBox,
    agent: Arc<AgentRow>,
}

impl AgentBox {
    pub(crate) fn agent(&self) -> &AgentRow {
        &self.agent
    }

    /// `None` if it is shared, or a scratch box.
    pub(crate) fn as_own(&self) -> Option<OwnBox> {
        self.is_own().then(|| OwnBox(self.clone()))
    }
}

/// The caller's own box with an agent.
#[derive(Clone)]
pub struct OwnBox(AgentBox);

impl OwnBox {
    /// A scratch box of the same member and agent. It is no `OwnBox`, so it leads to nothing of the member's own.
    pub(crate) fn confined(&self, id: BoxId, confinement: Arc<Confinement>) -> Result<AgentBox> {
        let agent = Arc::new(confinement.agent(self.agent())?);
        let open =
            OpenBox { id, agent: Some(agent.clone()), confinement: Some(confinement), ..self.0.open.clone() };
        Ok(AgentBox { open, agent })
    }
}

/// The box in which an agent serves a room that the caller works in. People only ask for turns in it.
#[derive(Clone)]
pub(crate) struct RoomBox(AgentBox);

macro_rules! is_a {
    ($($proof:ident => $wider:ident in $field:tt;)*) => {$(
        impl Deref for $proof {
            type Target = $wider;

            fn deref(&self) -> &$wider {
                &self.$field
            }
        }
    )*};
}

is_a! {
    AgentBox => OpenBox in open;
    OwnBox => AgentBox in 0;
    RoomBox => AgentBox in 0;
}

impl From<OwnBox> for OpenBox {
    fn from(own: OwnBox) -> Self {
        own.0.open
    }
}

/// A box that the caller may stop, though perhaps not enter.
pub struct StoppableBox(BoxId);

impl StoppableBox {
    pub(crate) fn id(&self) -> &BoxId {
        &self.0
    }
}

impl Control {
    /// Without `agent`, the oldest that the caller may use. All work with an agent of one's own starts from this proof.
    pub async fn own_box(&self, caller: &Caller, agent: Option<&str>) -> Result<OwnBox> {
        let agent = self.team_agent(caller, agent).await?;
        caller.role().require_work()?;
        let least = least_role(&mut self.store.read(), &agent).await?;
        if caller.role() < least {
            return Err(OrgError::AgentReserved { agent: agent.name, least }.into());
        }
        let agent = Arc::new(agent);
        let open = OpenBox {
            caller: caller.clone(),
            id: home(caller, &agent),
            holder: Holder::from(&caller.member().id),
            agent: Some(agent.clone()),
            directory: String::new(),
            confinement: None,
        };
        Ok(OwnBox(AgentBox { open, agent }))
    }

    /// The team's or, with a room, the one that has that room, starting in its folder.
    pub async fn workbench(&self, caller: &Caller, room: Option<&WorkRoom>) -> Result<OpenBox> {
        match room {
            Some(room) => Ok(self.workbench_of(caller, &room.holder()).await?.at(room.path())),
            None => self.workbench_of(caller, &Holder::Team(caller.member().team_id.clone())).await,
        }
    }

    /// The same by the room's slug.
    pub async fn workbench_with(&self, caller: &Caller, room: Option<&str>) -> Result<OpenBox> {
        match room {
            Some(room) => self.workbench(caller, Some(&self.work_room(caller, room).await?)).await,
            None => self.workbench(caller, None).await,
        }
    }

    pub(crate) async fn workbench_of(&self, caller: &Caller, holder: &Holder) -> Result<OpenBox> {
        require_share(&mut self.store.read(), caller.member(), holder).await?;
        Ok(OpenBox::shared(caller, holder.clone(), None))
    }

    /// By the agent's name or id.
    pub(crate) async fn room_box(&self, room: &WorkRoom, agent: &str) -> Result<RoomBox> {
        let agent = self.team_agent(room.caller(), Some(agent)).await?;
        if !serves_rooms(&mut self.store.read(), &agent).await? {
            return Err(OrgError::AgentNotInRooms(agent.name).into());
        }
        let agent = Arc::new(agent);
        let open = OpenBox::shared(room.caller(), room.holder(), Some(agent.clone())).at(room.path());
        Ok(RoomBox(AgentBox { open, agent }))
    }

    /// Those that `room_box` accepts, oldest first.
    pub(crate) async fn room_agents(&self, team: &TeamId) -> Result<Vec<AgentRow>> {
        let mut reader = self.store.read();
        let (mut agents, reserved) = (reader.agents(team).await?, reader.agent_access_in(team).await?);
        agents.retain(|agent| reserved.iter().all(|access| access.agent_id != agent.id));
        Ok(agents)
    }

    /// The caller's own box with an agent. Even a viewer may stop it.
    pub async fn own_stoppable_box(&self, caller: &Caller, agent: &str) -> Result<StoppableBox> {
        Ok(StoppableBox(home(caller, &self.team_agent(caller, Some(agent)).await?)))
    }

    /// For its holder, for whoever shares it, and for an admin.
    pub async fn stoppable_box(&self, caller: &Caller, id: &str) -> Result<StoppableBox> {
        let id = id.parse().map_err(|_| Error::NotFound("box"))?;
        let (me, mut reader) = (caller.member(), self.store.read());
        let found = reader.find_box(&id).await?.filter(|it| it.team_id == me.team_id);
        let row = found.ok_or(Error::NotFound("box"))?;
        if row.holder.is(&me.id) || caller.admin().is_ok() || shares(&mut reader, me, &row.holder).await? {
            Ok(StoppableBox(row.id))
        } else {
            Err(Error::NotFound("box"))
        }
    }
}

/// Whether `holder` is a team or an isolated room in whose boxes the member may work.
pub(crate) async fn shares(reader: &mut Reader, member: &MemberRow, holder: &Holder) -> Result<bool> {
    Ok(Role::of(member).may_work()
        && match holder {
            Holder::Member(_) => false,
            Holder::Team(team) => *team == member.team_id,
            Holder::Room(room) => reader.is_room_member(room, &member.membership_id).await?,
        })
}

pub(crate) async fn require_share(reader: &mut Reader, member: &MemberRow, holder: &Holder) -> Result<()> {
    Role::of(member).require_work()?;
    if shares(reader, member, holder).await? { Ok(()) } else { Err(Error::NotFound("room")) }
}

/// An agent that is kept for some roles has no shared box: any member could steer that, with a file in `/rooms`.
pub(crate) async fn serves_rooms(reader: &mut Reader, agent: &AgentRow) -> Result<bool> {
    Ok(least_role(reader, agent).await? <= Role::Member)
}

fn home(caller: &Caller, agent: &AgentRow) -> BoxId {
    let member = caller.member();
    BoxId::home(&member.org_id, &member.team_id, &agent.id, &member.membership_id)
}
