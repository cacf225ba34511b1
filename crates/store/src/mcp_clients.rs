//! The MCP clients that members have let in, and their tokens, by their hashes.

use rowhouse_contract::ids::{AgentId, MemberId, TokenId};

use crate::members::select_members;
use crate::values::record;
use crate::{MemberRow, Reader, Result, Writer};

record! {
    pub struct McpClientRow {
        id: TokenId,
        member_id: MemberId,
        agent_id: AgentId,
        /// The agent's name.
        agent: String,
        label: String,
        host: Option<String>,
        created_at: i64,
        last_used_at: Option<i64>,
        expires_at: Option<i64>,
    }
}

/// A query for the `McpClientRow`s that have not expired at `$2`.
macro_rules! select_clients {
    ($rest:literal) => {
        concat!(
            "SELECT c.*, a.name AS agent FROM mcp_clients c JOIN agents a ON a.id = c.agent_id
             WHERE (c.expires_at IS NULL OR c.expires_at > $2) AND ",
            $rest
        )
    };
}

impl Reader {
    /// Oldest first.
    pub async fn mcp_clients(&mut self, member: &MemberId, now: i64) -> Result<Vec<McpClientRow>> {
        self.all(select_clients!("c.member_id = $1 ORDER BY c.created_at, c.id"), &[member, &now]).await
    }

    pub async fn mcp_client(&mut self, id: &TokenId, now: i64) -> Result<Option<McpClientRow>> {
        self.first(select_clients!("c.id = $1"), &[id, &now]).await
    }

    pub async fn mcp_client_with_token(&mut self, hash: &str, now: i64) -> Result<Option<McpClientRow>> {
        let sql = select_clients!(
            "c.id = (SELECT client_id FROM mcp_tokens WHERE hash = $1 AND (expires_at IS NULL OR expires_at > $2))"
        );
        self.first(sql, &[&hash, &now]).await
    }

    /// The member for whom a client acts, in its agent's team.
    pub async fn member_of_mcp_client(&mut self, id: &TokenId) -> Result<Option<MemberRow>> {
        let sql = select_members!(then
            "JOIN agents a ON a.team_id = t.id JOIN mcp_clients c ON c.agent_id = a.id AND c.member_id = m.id
             WHERE c.id = $1"
        );
        self.first(sql, &[id]).await
    }
}

impl Writer {
    /// Those of the member's that have expired make way.
    pub async fn add_mcp_client(&mut self, client: &McpClientRow) -> Result<()> {
        let McpClientRow { id, member_id, agent_id, label, host, created_at, expires_at, .. } = client;
        let sql = "DELETE FROM mcp_clients WHERE member_id = $1 AND expires_at <= $2";
        self.run(sql, &[member_id, created_at]).await?;
        let sql = "INSERT INTO mcp_clients (id, member_id, agent_id, label, host, created_at, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.run(sql, &[id, member_id, agent_id, label, host, created_at, expires_at]).await
    }

    /// Of the client's earlier tokens, the `keep` newest stay.
    pub async fn add_mcp_token(
        &mut self,
        client: &TokenId,
        hash: &str,
        expires_at: Option<i64>,
        keep: usize,
    ) -> Result<()> {
        let sql = "DELETE FROM mcp_tokens WHERE client_id = $1 AND hash NOT IN
                       (SELECT hash FROM mcp_tokens WHERE client_id = $1 ORDER BY expires_at DESC LIMIT $2)";
        self.run(sql, &[client, &keep]).await?;
        let sql = "INSERT INTO mcp_tokens (hash, client_id, expires_at) VALUES ($1, $2, $3)";
        self.run(sql, &[&hash, client, &expires_at]).await
    }

    /// Changes nothing if the client was marked after `stale_before`, which spares the disk a sync.
    pub async fn mark_mcp_client_used(&mut self, id: &TokenId, now: i64, stale_before: i64) -> Result<()> {
        let sql =
            "UPDATE mcp_clients SET last_used_at = $2 WHERE id = $1 AND COALESCE(last_used_at, 0) <= $3";
        self.run(sql, &[id, &now, &stale_before]).await
    }

    pub async fn prolong_mcp_client(&mut self, id: &TokenId, expires_at: i64) -> Result<()> {
        self.run("UPDATE mcp_clients SET expires_at = $2 WHERE id = $1", &[id, &expires_at]).await
    }

    /// Its tokens go with it.
    pub async fn remove_mcp_client(&mut self, id: &TokenId) -> Result<()> {
        self.run("DELETE FROM mcp_clients WHERE id = $1", &[id]).await
    }
}
