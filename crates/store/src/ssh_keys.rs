//! Members' public SSH keys.

use rowhouse_contract::ids::{MemberId, SshKeyId};

use crate::members::select_members;
use crate::values::{Column, Record, Row, record};
use crate::{MemberRow, Reader, Result, Writer};

record! {
    pub struct SshKeyRow {
        id: SshKeyId,
        member_id: MemberId,
        label: String,
        public_key: String,
        fingerprint: String,
        by_operator: bool,
        created_at: i64,
        last_used_at: Option<i64>,
    }
}

/// A member who has a key, in one of their teams.
pub struct KeyHolder {
    pub member: MemberRow,
    pub key: SshKeyId,
}

impl Record for KeyHolder {
    fn read(row: &Row) -> sqlx::Result<Self> {
        Ok(Self { member: Record::read(row)?, key: Column::read(row, "key_id")? })
    }
}

impl Reader {
    pub async fn ssh_keys(&mut self, member: &MemberId) -> Result<Vec<SshKeyRow>> {
        self.all("SELECT * FROM ssh_keys WHERE member_id = $1", &[member]).await
    }

    /// The members of that name, of any org, who have the key. Each one's first team comes first.
    pub async fn holders_of_ssh_key(&mut self, name: &str, fingerprint: &str) -> Result<Vec<KeyHolder>> {
        let sql = select_members!(also "k.id AS key_id", then
            "JOIN ssh_keys k ON k.member_id = m.id WHERE m.name = $1 AND k.fingerprint = $2 ORDER BY ms.place"
        );
        self.all(sql, &[&name, &fingerprint]).await
    }

    /// In each of their teams.
    pub async fn member_with_ssh_key(&mut self, key: &SshKeyId) -> Result<Vec<MemberRow>> {
        self.all(select_members!(then "JOIN ssh_keys k ON k.member_id = m.id WHERE k.id = $1"), &[key]).await
    }
}

impl Writer {
    pub async fn add_ssh_key(&mut self, key: &SshKeyRow) -> Result<()> {
        let SshKeyRow { id, member_id, label, public_key, fingerprint, by_operator, created_at, .. } = key;
        let sql =
            "INSERT INTO ssh_keys (id, member_id, label, public_key, fingerprint, by_operator, created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.run(sql, &[id, member_id, label, public_key, fingerprint, by_operator, created_at]).await
    }

    pub async fn mark_ssh_key_used(&mut self, key: &SshKeyId, now: i64) -> Result<()> {
        self.run("UPDATE ssh_keys SET last_used_at = $2 WHERE id = $1", &[key, &now]).await
    }

    pub async fn remove_ssh_key(&mut self, key: &SshKeyId) -> Result<()> {
        self.run("DELETE FROM ssh_keys WHERE id = $1", &[key]).await
    }
}
