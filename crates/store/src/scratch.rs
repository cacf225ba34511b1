//! Boxes with a grant of their own, what their model calls use, and their conversations.

use rowhouse_contract::ids::{BoxId, ConversationId, ModelCallId};

use crate::boxes::select_boxes;
use crate::conversations::select_conversations;
use crate::values::{Number, record};
use crate::{AgentRow, BoxRow, ConversationRow, MemberRow, Reader, Result, Writer};

record! {
    pub struct ScratchRow {
        box_id: BoxId,
        /// JSON.
        confinement: String,
        calls: u64,
        input_tokens: u64,
        output_tokens: u64,
        /// `None` once a call had no price.
        cost: Option<u64>,
    }
}

record! {
    pub struct ScratchCallRow {
        id: ModelCallId,
        box_id: BoxId,
        input_tokens: u64,
        output_tokens: u64,
        input_price: Option<u64>,
        output_price: Option<u64>,
    }
}

record! {
    struct Zip {
        zip: String,
    }
}

pub struct NewScratchRow<'a> {
    pub id: &'a BoxId,
    pub holder: &'a MemberRow,
    pub agent: &'a AgentRow,
    /// Without one, it lasts only as long as `edge`.
    pub owner: Option<&'a str>,
    pub edge: &'a str,
    pub confinement: &'a str,
    pub created_at: i64,
}

impl Reader {
    pub async fn scratch(&mut self, id: &BoxId) -> Result<Option<ScratchRow>> {
        self.first("SELECT * FROM scratches WHERE box_id = $1", &[id]).await
    }

    pub async fn scratch_of_owner(&mut self, owner: &str) -> Result<Option<ScratchRow>> {
        self.first("SELECT * FROM scratches WHERE owner = $1", &[&owner]).await
    }

    pub async fn count_scratches(&mut self, holder: &MemberRow) -> Result<u64> {
        let sql =
            "SELECT COUNT(*) AS number FROM boxes WHERE holder = $1 AND team_id = $2 AND purpose = 'scratch'";
        Ok(self.first(sql, &[&holder.id, &holder.team_id]).await?.map_or(0, |Number { number }| number))
    }

    /// Itself, and those in which local connectors run for it.
    pub async fn boxes_of_scratch(&mut self, id: &BoxId) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE b.scratch_id = $1"), &[id]).await
    }

    /// One of those, lately discarded. It is only to say whose traffic was.
    pub async fn past_scratch_box(&mut self, id: &BoxId) -> Result<Option<BoxRow>> {
        let sql = "SELECT p.*, m.org_id, s.team_id, a.id AS agent_id, m.id AS holder, m.name AS member
                   FROM past_scratch_boxes p JOIN memberships s ON s.id = p.membership_id
                   JOIN members m ON m.id = s.member_id
                   LEFT JOIN agents a ON a.team_id = s.team_id AND a.name = p.agent WHERE p.id = $1";
        self.first(sql, &[id]).await
    }

    pub async fn has_scratch_boxes_from_before(&mut self, time: i64) -> Result<bool> {
        let sql = "SELECT COUNT(*) AS number FROM past_scratch_boxes WHERE discarded_at < $1";
        Ok(self.first(sql, &[&time]).await?.is_some_and(|Number { number }| number > 0))
    }

    /// Those whose run or commission is over. Of those without an owner, those whose edge is gone or that were made
    /// before `oldest`. `edge` is the caller.
    pub async fn abandoned_scratches(&mut self, edge: &str, oldest: i64) -> Result<Vec<ScratchRow>> {
        let sql = "SELECT * FROM scratches s
                   WHERE s.owner IS NULL
                       AND (s.created_at < $2 OR s.edge_id <> $1 AND s.edge_id NOT IN (SELECT id FROM edges))
                   OR s.owner IS NOT NULL
                       AND NOT EXISTS (SELECT 1 FROM workflow_runs r WHERE r.id = s.owner AND r.ended_at IS NULL)
                       AND NOT EXISTS (SELECT 1 FROM commissions c
                                       WHERE c.id = s.owner AND c.state NOT IN ('approved', 'cancelled'))";
        self.all(sql, &[&edge, &oldest]).await
    }

    pub async fn scratch_skill(&mut self, id: &BoxId) -> Result<Option<String>> {
        Ok(self
            .first("SELECT zip FROM scratch_skills WHERE box_id = $1", &[id])
            .await?
            .map(|Zip { zip }| zip))
    }

    pub async fn scratch_call(&mut self, id: &ModelCallId) -> Result<Option<ScratchCallRow>> {
        self.first("SELECT * FROM scratch_calls WHERE id = $1", &[id]).await
    }

    pub async fn scratch_calls(&mut self, id: &BoxId) -> Result<Vec<ScratchCallRow>> {
        self.all("SELECT * FROM scratch_calls WHERE box_id = $1", &[id]).await
    }

    pub async fn running_conversations_of_scratch(&mut self, id: &BoxId) -> Result<Vec<ConversationRow>> {
        self.all(select_conversations!("WHERE c.scratch_id = $1 AND c.open_turn IS NOT NULL"), &[id]).await
    }

    /// Those whose box is gone, and whose last event was before `oldest`.
    pub async fn stale_scratch_conversations(
        &mut self,
        oldest: i64,
        limit: usize,
    ) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE c.scratch_id IS NOT NULL AND c.updated_at < $1 AND c.open_turn IS NULL
               AND c.scratch_id NOT IN (SELECT box_id FROM scratches) LIMIT $2"
        );
        self.all(sql, &[&oldest, &limit]).await
    }
}

impl Writer {
    /// Adds nothing if its holder or agent has been removed.
    pub async fn add_scratch(&mut self, new: NewScratchRow<'_>) -> Result<()> {
        let NewScratchRow { id, holder, agent, owner, edge, confinement, created_at } = new;
        let sql = "INSERT INTO boxes (id, org_id, team_id, agent_id, holder, member, purpose, scratch_id)
                   SELECT $1, m.org_id, a.team_id, a.id, m.id, m.name, 'scratch', $1 FROM members m, agents a
                   WHERE m.id = (SELECT member_id FROM memberships WHERE id = $2) AND a.id = $3";
        self.run(sql, &[id, &holder.membership_id, &agent.id]).await?;
        let (edge, owner) = (owner.is_none().then(|| edge.to_owned()), owner.map(str::to_owned));
        let sql = "INSERT INTO scratches (box_id, owner, edge_id, confinement, created_at)
                   SELECT id, $2, $3, $4, $5 FROM boxes WHERE id = $1";
        self.run(sql, &[id, &owner, &edge, &confinement, &created_at]).await
    }

    /// For one that is being discarded.
    pub async fn remember_scratch_box(&mut self, row: &BoxRow, now: i64) -> Result<()> {
        let sql = "INSERT INTO past_scratch_boxes (id, membership_id, agent, purpose, connector, scratch_id, discarded_at)
                   SELECT $1, id, $4, $5, $6, $7, $8 FROM memberships WHERE member_id = $2 AND team_id = $3";
        let BoxRow { id, holder, team_id, agent, purpose, connector, scratch_id, .. } = row;
        self.run(sql, &[id, holder, team_id, agent, purpose, connector, scratch_id, &now]).await
    }

    pub async fn forget_scratch_boxes_before(&mut self, time: i64) -> Result<()> {
        self.run("DELETE FROM past_scratch_boxes WHERE discarded_at < $1", &[&time]).await
    }

    pub async fn add_scratch_skill(&mut self, id: &BoxId, zip: &str) -> Result<()> {
        self.run("INSERT INTO scratch_skills (box_id, zip) VALUES ($1, $2)", &[id, &zip]).await
    }

    /// For a conversation that has just been added.
    pub async fn tie_to_scratch(&mut self, conversation: &ConversationId, id: &BoxId) -> Result<()> {
        let sql = "UPDATE conversations SET scratch_id = $2, wants_title = 0 WHERE id = $1";
        self.run(sql, &[conversation, id]).await
    }

    pub async fn add_scratch_call(&mut self, call: &ScratchCallRow) -> Result<()> {
        let ScratchCallRow { id, box_id, input_tokens, output_tokens, input_price, output_price } = call;
        let sql =
            "INSERT INTO scratch_calls (id, box_id, input_tokens, output_tokens, input_price, output_price)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        self.run(sql, &[id, box_id, input_tokens, output_tokens, input_price, output_price]).await
    }

    pub async fn remove_scratch_call(&mut self, id: &ModelCallId) -> Result<()> {
        self.run("DELETE FROM scratch_calls WHERE id = $1", &[id]).await
    }

    /// Adds a call that has ended to its box's sums.
    pub async fn charge_scratch(&mut self, call: &ScratchCallRow, cost: Option<u64>) -> Result<()> {
        let sql = "UPDATE scratches SET calls = calls + 1, input_tokens = input_tokens + $2,
                       output_tokens = output_tokens + $3, cost = cost + $4 WHERE box_id = $1";
        self.run(sql, &[&call.box_id, &call.input_tokens, &call.output_tokens, &cost]).await
    }
}
