//! Every decision on access, each of which yields a proof.

use std::ops::Deref;

use rowhouse_contract::ids::{BoxId, ConversationId, MemberId, TeamId};
use rowhouse_store::{AgentRow, ConversationRow, MemberRow};

use super::{Caller, Role, least_role};
use crate::fields::folded;
use crate::orgs::OrgError;
use crate::{Control, Error, Result};

macro_rules! role_proofs {
    ($($(#[$doc:meta])* $proof:ident from $method:ident: $who:literal if $test:expr;)*) => {$(
        $(#[$doc])*
        pub struct $proof(Caller);

        impl Caller {
            pub fn $method(&self) -> Result<$proof> {
                let test: fn(&Caller) -> bool = $test;
                if test(self) { Ok($proof(self.clone())) } else { Err(Error::NeedsRole($who)) }
            }
        }

        impl Deref for $proof {
            type Target = Caller;

            fn deref(&self) -> &Caller {
                &self.0
            }
        }
    )*};
}

role_proofs! {
    /// Manages a team's members, agents and boxes, but never sees another's content.
    Admin from admin: "an admin" if |caller| caller.role() >= Role::Admin;
    Owner from owner: "an owner" if |caller| caller.role() >= Role::Owner;
    /// Runs the installation.
    Operator from operator: "the operator" if |caller| caller.member().is_operator;
}

impl Admin {
    pub(crate) fn may_grant(&self, role: Role) -> Result<()> {
        if role <= self.role() { Ok(()) } else { Err(Error::RoleAboveOwn) }
    }
}

/// Whose boxes and usage a list may show.
pub struct Audience {
    caller: Caller,
    whole_team: bool,
}

impl Caller {
    pub fn audience(&self, whole_team: bool) -> Result<Audience> {
        if whole_team {
            self.admin()?;
        }
        Ok(Audience { caller: self.clone(), whole_team })
    }
}

impl Audience {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn team(&self) -> &TeamId {
        &self.caller.member().team_id
    }

    /// `None` for the whole team.
    pub(crate) fn member(&self) -> Option<&MemberId> {
        (!self.whole_team).then_some(&self.caller.member().id)
    }
}

/// The caller may make a token that acts as this member.
pub struct TokenHolder {
    caller: Caller,
    member: MemberRow,
}

impl TokenHolder {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn member(&self) -> &MemberRow {
        &self.member
    }
}

/// The caller's box with an agent, which they may wake and work in.
#[derive(Clone)]
pub struct OwnBox {
    caller: Caller,
    agent: AgentRow,
    id: BoxId,
}

impl OwnBox {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn agent(&self) -> &AgentRow {
        &self.agent
    }

    pub(crate) fn id(&self) -> &BoxId {
        &self.id
    }
}

/// A box that the caller may stop, though perhaps not enter.
pub struct StoppableBox(BoxId);

impl StoppableBox {
    pub(crate) fn id(&self) -> &BoxId {
        &self.0
    }
}

/// One of the caller's conversations, as it was when access was checked.
#[derive(Clone)]
pub struct OwnConversation {
    caller: Caller,
    row: ConversationRow,
}

impl OwnConversation {
    pub fn id(&self) -> &ConversationId {
        &self.row.id
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &ConversationRow {
        &self.row
    }
}

impl Control {
    /// Without `member`, the caller.
    pub async fn token_holder(&self, caller: &Caller, member: Option<&str>) -> Result<TokenHolder> {
        let own = caller.member();
        let member = match member.map(folded) {
            Some(other) if other != own.name && other != own.id.as_str() => {
                caller.operator()?;
                let found = self.store.read().account(&own.org_id, &other).await?;
                super::accounts::unless_suspended(found.ok_or(Error::NotFound("member"))?)?
            }
            _ => own.clone(),
        };
        Ok(TokenHolder { caller: caller.clone(), member })
    }

    /// Without `agent`, the oldest that the caller may use. All work with an agent starts from this proof.
    pub async fn own_box(&self, caller: &Caller, agent: Option<&str>) -> Result<OwnBox> {
        let agent = self.team_agent(caller, agent).await?;
        caller.role().require_work()?;
        let least = least_role(&mut self.store.read(), &agent).await?;
        if caller.role() < least {
            return Err(OrgError::AgentReserved { agent: agent.name, least }.into());
        }
        Ok(OwnBox { caller: caller.clone(), id: home(caller, &agent), agent })
    }

    /// The caller's own box with an agent. Even a viewer may stop it.
    pub async fn own_stoppable_box(&self, caller: &Caller, agent: &str) -> Result<StoppableBox> {
        Ok(StoppableBox(home(caller, &self.team_agent(caller, Some(agent)).await?)))
    }

    pub async fn stoppable_box(&self, caller: &Caller, id: &str) -> Result<StoppableBox> {
        let id = id.parse().map_err(|_| Error::NotFound("box"))?;
        let me = caller.member();
        let found = self.store.read().find_box(&id).await?;
        found
            .filter(|it| it.team_id == me.team_id && (it.holder == me.id || caller.admin().is_ok()))
            .map(|it| StoppableBox(it.id))
            .ok_or(Error::NotFound("box"))
    }

    /// No role opens another member's conversation.
    pub async fn own_conversation(&self, caller: &Caller, id: &str) -> Result<OwnConversation> {
        let id = id.parse().map_err(|_| Error::NotFound("conversation"))?;
        let me = caller.member();
        let found = self.store.read().conversation(&id).await?;
        found
            .filter(|row| row.member_id == me.id && row.team_id == me.team_id)
            .map(|row| OwnConversation { caller: caller.clone(), row })
            .ok_or(Error::NotFound("conversation"))
    }

    /// Anyone in a team may see its agents.
    pub(crate) async fn team_agent(&self, caller: &Caller, name: Option<&str>) -> Result<AgentRow> {
        let agent = match name {
            Some(name) => self.store.read().agent(&caller.member().team_id, &folded(name)).await?,
            None => self.agents_for(caller, caller.role()).await?.into_iter().next(),
        };
        agent.ok_or(Error::NotFound("agent"))
    }
}

fn home(caller: &Caller, agent: &AgentRow) -> BoxId {
    let member = caller.member();
    BoxId::home(&member.org_id, &member.team_id, &agent.id, &member.membership_id)
}
