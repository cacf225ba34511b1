//! The codes and refresh tokens that Rowhouse gives MCP clients, by their hashes.

use rowhouse_contract::ids::{AgentId, MemberId, TokenId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct CodeRow {
        hash: String,
        member_id: MemberId,
        agent_id: AgentId,
        /// The agent's name.
        agent: String,
        /// Of the client's id in OAuth, which can be long.
        oauth_id_hash: String,
        label: String,
        redirect_uri: String,
        challenge: String,
        /// The MCP client that it becomes.
        client_id: TokenId,
        used: bool,
        expires_at: i64,
    }
}

record! {
    pub struct RefreshRow {
        client_id: TokenId,
        family_hash: String,
        oauth_id_hash: String,
        hash: String,
        salt: String,
        issued_at: i64,
    }
}

impl Reader {
    pub async fn oauth_code(&mut self, hash: &str, now: i64) -> Result<Option<CodeRow>> {
        let sql = "SELECT c.*, a.name AS agent FROM oauth_codes c JOIN agents a ON a.id = c.agent_id
                   WHERE c.hash = $1 AND c.expires_at > $2";
        self.first(sql, &[&hash, &now]).await
    }

    pub async fn refresh_token(&mut self, family_hash: &str) -> Result<Option<RefreshRow>> {
        self.first("SELECT * FROM oauth_refresh_tokens WHERE family_hash = $1", &[&family_hash]).await
    }
}

impl Writer {
    /// Of the member's earlier codes, the `keep` newest stay.
    pub async fn add_oauth_code(&mut self, code: &CodeRow, keep: usize) -> Result<()> {
        let sql = "DELETE FROM oauth_codes WHERE member_id = $1 AND hash NOT IN
                       (SELECT hash FROM oauth_codes WHERE member_id = $1 ORDER BY expires_at DESC LIMIT $2)";
        self.run(sql, &[&code.member_id, &keep]).await?;
        let sql = "INSERT INTO oauth_codes (hash, member_id, agent_id, oauth_id_hash, label, redirect_uri,
                       challenge, client_id, used, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        self.run(
            sql,
            &[
                &code.hash,
                &code.member_id,
                &code.agent_id,
                &code.oauth_id_hash,
                &code.label,
                &code.redirect_uri,
                &code.challenge,
                &code.client_id,
                &code.used,
                &code.expires_at,
            ],
        )
        .await
    }

    pub async fn mark_oauth_code_used(&mut self, hash: &str) -> Result<()> {
        self.run("UPDATE oauth_codes SET used = 1 WHERE hash = $1", &[&hash]).await
    }

    /// Adds the client's refresh token, or replaces it.
    pub async fn put_refresh_token(&mut self, token: &RefreshRow) -> Result<()> {
        let RefreshRow { client_id, family_hash, oauth_id_hash, hash, salt, issued_at } = token;
        let sql =
            "INSERT INTO oauth_refresh_tokens (client_id, family_hash, oauth_id_hash, hash, salt, issued_at)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (client_id) DO UPDATE SET hash = $4, salt = $5, issued_at = $6";
        self.run(sql, &[client_id, family_hash, oauth_id_hash, hash, salt, issued_at]).await
    }
}
