//! Conversations, without their events.

use rowhouse_contract::ids::{AgentId, BoxId, ChatId, ConversationId, MemberId, ProjectId, TeamId, TurnId};

use crate::values::record;
use crate::{Holder, Reader, Result, Writer};

record! {
    pub struct ConversationRow {
        id: ConversationId,
        team_id: TeamId,
        holder: Holder,
        /// With a shared holder, the chat in which this is the agent's context.
        chat_id: Option<ChatId>,
        /// With a shared holder, who asked for the last turn.
        asked_by: Option<MemberId>,
        agent_id: AgentId,
        agent: String,
        project_id: Option<ProjectId>,
        /// The scratch box that it belongs to, which may be gone.
        scratch_id: Option<BoxId>,
        title: String,
        /// The title is the start of a message, and a model is yet to be asked for a better one.
        wants_title: bool,
        pinned: bool,
        archived: bool,
        /// The events before `branched_at` are copies of that conversation's, if it is still there.
        branched_from: Option<ConversationId>,
        branched_at: Option<u64>,
        last_seq: u64,
        open_turn: Option<TurnId>,
        /// The edge that runs the open turn.
        turn_edge: Option<String>,
        /// That edge has been asked to cancel it.
        cancelling: bool,
        created_at: i64,
        updated_at: i64,
    }
}

record! {
    struct Instructions {
        instructions: String,
    }
}

pub struct NewConversation<'a> {
    pub id: &'a ConversationId,
    pub team: &'a TeamId,
    pub member: &'a MemberId,
    pub agent: &'a AgentId,
    pub created_at: i64,
}

/// Which conversations are listed.
pub struct Shelf<'a> {
    pub team: &'a TeamId,
    pub member: &'a MemberId,
    pub archived: bool,
    pub project: Option<&'a str>,
}

macro_rules! select_conversations {
    ($rest:literal) => {
        concat!(
            "SELECT c.id, c.team_id, c.agent_id, a.name AS agent, c.title, c.last_seq, c.open_turn,
                    COALESCE(c.member_id, c.shared_holder) AS holder, c.chat_id, c.asked_by,
                    c.project_id, c.turn_edge, c.cancelling, c.created_at, c.updated_at,
                    c.wants_title, c.pinned, c.archived, c.branched_from, c.branched_at, c.scratch_id
             FROM conversations c JOIN agents a ON a.id = c.agent_id ",
            $rest
        )
    };
}
pub(crate) use select_conversations;

impl Reader {
    pub async fn conversation(&mut self, id: &ConversationId) -> Result<Option<ConversationRow>> {
        self.first(select_conversations!("WHERE c.id = $1"), &[id]).await
    }

    /// The pinned first and then by the latest activity, from before the given `pinned`, `updated_at` and id.
    pub async fn conversations(
        &mut self,
        shelf: Shelf<'_>,
        before: (bool, i64, &str),
        limit: usize,
    ) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE c.team_id = $1 AND c.member_id = $2 AND c.archived = $3 AND ($4 IS NULL OR c.project_id = $4)
               AND c.scratch_id IS NULL AND (c.pinned, c.updated_at, c.id) < ($5, $6, $7)
             ORDER BY c.pinned DESC, c.updated_at DESC, c.id DESC LIMIT $8"
        );
        let (team, member, project) = (shelf.team, shelf.member, shelf.project.map(str::to_owned));
        self.all(sql, &[team, member, &shelf.archived, &project, &before.0, &before.1, &before.2, &limit])
            .await
    }

    pub async fn latest_conversations(
        &mut self,
        member: &MemberId,
        agent: &AgentId,
        limit: usize,
    ) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE c.member_id = $1 AND c.agent_id = $2 AND c.scratch_id IS NULL ORDER BY c.updated_at DESC LIMIT $3"
        );
        self.all(sql, &[member, agent, &limit]).await
    }

    pub async fn instructions(&mut self, id: &ConversationId) -> Result<String> {
        let row = self.first("SELECT instructions FROM conversations WHERE id = $1", &[id]).await?;
        Ok(row.map(|Instructions { instructions }| instructions).unwrap_or_default())
    }

    /// One for each agent that has worked in it.
    pub async fn conversations_of_chat(&mut self, chat: &ChatId) -> Result<Vec<ConversationRow>> {
        self.all(select_conversations!("WHERE c.chat_id = $1 ORDER BY a.name"), &[chat]).await
    }

    /// Their own, and those in chats whose turn they asked for.
    pub async fn running_conversations_of(&mut self, member: &MemberId) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE (c.member_id = $1 AND c.open_turn IS NOT NULL) OR (c.asked_by = $1 AND c.open_turn IS NOT NULL)"
        );
        self.all(sql, &[member]).await
    }

    /// Those in the boxes of a team or an isolated room: in all, or in that of one agent.
    pub async fn running_conversations_in(
        &mut self,
        holder: &Holder,
        agent: Option<&AgentId>,
    ) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE c.shared_holder = $1 AND c.open_turn IS NOT NULL AND c.agent_id = COALESCE($2, c.agent_id)"
        );
        self.all(sql, &[holder, &agent.cloned()]).await
    }

    /// Those with an open turn that is `edge`'s own, or whose edge is gone.
    pub async fn running_conversations_left_to(&mut self, edge: &str) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE c.open_turn IS NOT NULL AND c.turn_edge NOT IN (SELECT id FROM edges WHERE id <> $1)"
        );
        self.all(sql, &[&edge]).await
    }
}

impl Writer {
    pub async fn add_conversation(&mut self, conversation: NewConversation<'_>) -> Result<()> {
        let NewConversation { id, team, member, agent, created_at } = conversation;
        let sql = "INSERT INTO conversations
                       (id, team_id, member_id, agent_id, title, instructions, last_seq, created_at, updated_at)
                   VALUES ($1, $2, $3, $4, '', '', 0, $5, $5)";
        self.run(sql, &[id, team, member, agent, &created_at]).await
    }

    pub async fn add_chat_conversation(
        &mut self,
        id: &ConversationId,
        chat: &ChatId,
        holder: &Holder,
        agent: &AgentId,
        created_at: i64,
    ) -> Result<()> {
        let sql = "INSERT INTO conversations (id, team_id, chat_id, shared_holder, agent_id,
                       title, wants_title, instructions, last_seq, created_at, updated_at)
                   SELECT $1, team_id, $2, $3, id, '', 0, '', 0, $5, $5 FROM agents WHERE id = $4";
        self.run(sql, &[id, chat, holder, agent, &created_at]).await
    }

    pub async fn set_holder_of_chat(&mut self, chat: &ChatId, holder: &Holder) -> Result<()> {
        self.run("UPDATE conversations SET shared_holder = $2 WHERE chat_id = $1", &[chat, holder]).await
    }

    /// For a turn that opens in a chat's conversation.
    pub async fn set_asker(&mut self, id: &ConversationId, holder: &Holder, asker: &MemberId) -> Result<()> {
        let sql = "UPDATE conversations SET shared_holder = $2, asked_by = $3 WHERE id = $1";
        self.run(sql, &[id, holder, asker]).await
    }

    pub async fn set_title(&mut self, id: &ConversationId, title: &str) -> Result<()> {
        self.run("UPDATE conversations SET title = $2 WHERE id = $1", &[id, &title]).await
    }

    pub async fn set_title_if_empty(&mut self, id: &ConversationId, title: &str) -> Result<()> {
        self.run_on_one_row("UPDATE conversations SET title = $2 WHERE id = $1 AND title = ''", &[id, &title])
            .await
    }

    /// No model is to be asked for another.
    pub async fn keep_title(&mut self, id: &ConversationId) -> Result<()> {
        self.run("UPDATE conversations SET wants_title = 0 WHERE id = $1", &[id]).await
    }

    /// `None` leaves a flag as it is.
    pub async fn shelve(
        &mut self,
        id: &ConversationId,
        pinned: Option<bool>,
        archived: Option<bool>,
    ) -> Result<()> {
        let sql = "UPDATE conversations SET pinned = COALESCE($2, pinned), archived = COALESCE($3, archived) WHERE id = $1";
        self.run(sql, &[id, &pinned, &archived]).await
    }

    pub async fn set_instructions(&mut self, id: &ConversationId, instructions: &str) -> Result<()> {
        self.run("UPDATE conversations SET instructions = $2 WHERE id = $1", &[id, &instructions]).await
    }

    /// A conversation that goes on comes out of the archive.
    pub async fn open_turn(&mut self, id: &ConversationId, turn: &TurnId, edge: &str) -> Result<()> {
        let sql = "UPDATE conversations SET open_turn = $2, turn_edge = $3, archived = 0 WHERE id = $1";
        self.run_on_one_row(sql, &[id, turn, &edge]).await
    }

    pub async fn mark_cancelling(&mut self, id: &ConversationId) -> Result<()> {
        self.run("UPDATE conversations SET cancelling = 1 WHERE id = $1", &[id]).await
    }

    pub async fn close_turn(&mut self, id: &ConversationId) -> Result<()> {
        let sql = "UPDATE conversations SET open_turn = NULL, turn_edge = NULL, cancelling = 0 WHERE id = $1";
        self.run_on_one_row(sql, &[id]).await
    }

    pub async fn remove_conversation(&mut self, id: &ConversationId) -> Result<()> {
        self.bequeath_search_entries(id).await?;
        self.run("DELETE FROM conversations WHERE id = $1", &[id]).await
    }
}
