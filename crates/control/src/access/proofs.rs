//! Proofs of a role, and of access to a conversation.

use std::ops::Deref;

use rowhouse_contract::ids::{ConversationId, MemberId, TeamId};
use rowhouse_store::{AgentRow, ConversationRow, MemberRow};

use super::rooms::sees_room;
use super::{Caller, Role};
use crate::fields::folded;
use crate::{Control, Error, Result, ScratchError};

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

/// A conversation that the caller may read, as it was when access was checked: their own, or an agent's in a chat
/// that they see.
#[derive(Clone)]
pub struct SeenConversation {
    caller: Caller,
    row: ConversationRow,
}

impl SeenConversation {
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

/// One of the caller's own conversations.
#[derive(Clone)]
pub struct OwnConversation(SeenConversation);

impl OwnConversation {
    /// Fails for that of a scratch box.
    pub(crate) fn require_home(&self) -> Result<()> {
        self.row().scratch_id.as_ref().map_or(Ok(()), |_| Err(ScratchError::Apart.into()))
    }
}

impl Deref for OwnConversation {
    type Target = SeenConversation;

    fn deref(&self) -> &SeenConversation {
        &self.0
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

    /// No role opens another member's conversation.
    pub async fn own_conversation(&self, caller: &Caller, id: &str) -> Result<OwnConversation> {
        let seen = self.seen_conversation(caller, id).await?;
        let is_own = seen.row.holder.is(&caller.member().id);
        is_own.then_some(OwnConversation(seen)).ok_or(Error::NotFound("conversation"))
    }

    pub async fn seen_conversation(&self, caller: &Caller, id: &str) -> Result<SeenConversation> {
        let id = id.parse().map_err(|_| Error::NotFound("conversation"))?;
        let (me, mut reader) = (caller.member(), self.store.read());
        let found = reader.conversation(&id).await?.filter(|row| row.team_id == me.team_id);
        let row = found.ok_or(Error::NotFound("conversation"))?;
        let is_seen = match &row.chat_id {
            None => row.holder.is(&me.id),
            Some(chat) => match reader.room_of_chat(chat).await? {
                Some(room) => sees_room(&mut reader, me, &room).await?,
                None => false,
            },
        };
        is_seen
            .then(|| SeenConversation { caller: caller.clone(), row })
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
