//! API tokens and cookie sessions, by their hashes.

use rowhouse_contract::ids::{MemberId, TokenId};

use crate::members::select_members;
use crate::values::{Column, Param, Record, Row, Value, record};
use crate::{MemberRow, Reader, Result, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Api,
    Session,
}

impl Param for TokenKind {
    fn value(&self) -> Value {
        match self {
            Self::Api => "api".value(),
            Self::Session => "session".value(),
        }
    }
}

record! {
    pub struct TokenRow {
        id: TokenId,
        member_id: MemberId,
        label: String,
        scopes: String,
        address: Option<String>,
        by_operator: bool,
        created_at: i64,
        last_used_at: Option<i64>,
        expires_at: Option<i64>,
    }
}

/// The member that a token belongs to.
pub struct Bearer {
    pub member: MemberRow,
    pub token: TokenId,
    pub scopes: String,
    pub by_operator: bool,
    pub last_used_at: Option<i64>,
    pub expires_at: Option<i64>,
}

impl Record for Bearer {
    fn read(row: &Row) -> sqlx::Result<Self> {
        Ok(Self {
            member: Record::read(row)?,
            token: Column::read(row, "token_id")?,
            scopes: Column::read(row, "scopes")?,
            by_operator: Column::read(row, "by_operator")?,
            last_used_at: Column::read(row, "last_used_at")?,
            expires_at: Column::read(row, "expires_at")?,
        })
    }
}

impl Reader {
    /// The token's member in each of their teams, their first team first.
    pub async fn bearer(&mut self, kind: TokenKind, hash: &str, now: i64) -> Result<Vec<Bearer>> {
        let sql = select_members!(also "k.id AS token_id, k.scopes, k.by_operator, k.last_used_at, k.expires_at", then
            "JOIN tokens k ON k.member_id = m.id
             WHERE k.hash = $2 AND k.kind = $1 AND (k.expires_at IS NULL OR k.expires_at > $3)
             ORDER BY ms.place"
        );
        self.all(sql, &[&kind, &hash, &now]).await
    }

    /// Those that have not expired, the oldest first.
    pub async fn tokens(&mut self, member: &MemberId, kind: TokenKind, now: i64) -> Result<Vec<TokenRow>> {
        let sql = "SELECT * FROM tokens WHERE member_id = $1 AND kind = $2 AND (expires_at IS NULL OR expires_at > $3)
                   ORDER BY created_at, id";
        self.all(sql, &[member, &kind, &now]).await
    }
}

impl Writer {
    /// Those of the member's that have expired make way.
    pub async fn add_token(&mut self, token: &TokenRow, kind: TokenKind, hash: &str) -> Result<()> {
        let TokenRow {
            id,
            member_id,
            label,
            scopes,
            address,
            created_at,
            last_used_at,
            expires_at,
            by_operator,
        } = token;
        self.run("DELETE FROM tokens WHERE member_id = $1 AND expires_at <= $2", &[member_id, created_at])
            .await?;
        let sql = "INSERT INTO tokens
                       (id, member_id, kind, hash, label, scopes, address, created_at, last_used_at, expires_at,
                        by_operator)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        self.run(
            sql,
            &[
                id,
                member_id,
                &kind,
                &hash,
                label,
                scopes,
                address,
                created_at,
                last_used_at,
                expires_at,
                by_operator,
            ],
        )
        .await?;
        self.run("UPDATE members SET claimed = 1 WHERE id = $1", &[member_id]).await
    }

    /// Changes nothing if the token was marked after `stale_before`, which spares the disk a sync.
    pub async fn mark_token_used(&mut self, token: &TokenId, now: i64, stale_before: i64) -> Result<()> {
        let sql = "UPDATE tokens SET last_used_at = $2 WHERE id = $1 AND COALESCE(last_used_at, 0) <= $3";
        self.run(sql, &[token, &now, &stale_before]).await
    }

    pub async fn describe_session(&mut self, hash: &str, label: &str, address: &str) -> Result<()> {
        self.run("UPDATE tokens SET label = $2, address = $3 WHERE hash = $1", &[&hash, &label, &address])
            .await
    }

    pub async fn remove_token(&mut self, token: &TokenId) -> Result<()> {
        self.run("DELETE FROM tokens WHERE id = $1", &[token]).await
    }

    pub async fn remove_sessions(&mut self, member: &MemberId, except: Option<&TokenId>) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE member_id = $1 AND kind = $2 AND id <> $3";
        self.run(sql, &[member, &TokenKind::Session, &except.map_or("", TokenId::as_str)]).await
    }

    /// Every session, token, MCP client, SSH key, link, share and trigger's URL, and whatever could still be traded for
    /// one. Sessions and tokens stay as expired until the member's next, so that whoever sends one can be told why it
    /// ended.
    pub async fn end_every_credential(&mut self, member: &MemberId) -> Result<()> {
        self.remove_telegram_link(member).await?;
        self.remove_shares_of(member).await?;
        for sql in [
            "UPDATE tokens SET expires_at = 0 WHERE member_id = $1",
            "DELETE FROM device_requests WHERE member_id = $1",
            "DELETE FROM mcp_clients WHERE member_id = $1",
            "DELETE FROM ssh_keys WHERE member_id = $1",
            "DELETE FROM oauth_codes WHERE member_id = $1",
            "UPDATE triggers SET hash = NULL WHERE member_id = $1",
            "DELETE FROM invites WHERE member_id = $1 OR created_by = $1",
        ] {
            self.run(sql, &[member]).await?;
        }
        Ok(())
    }
}
