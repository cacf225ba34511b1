//! Links that reset a password, by their hashes. A member has at most one.

use rowhouse_contract::ids::MemberId;

use crate::members::select_members;
use crate::{MemberRow, Reader, Result, Writer};

impl Reader {
    pub async fn member_to_reset(&mut self, hash: &str, now: i64) -> Result<Option<MemberRow>> {
        let sql = select_members!(then
            "JOIN password_resets r ON r.member_id = m.id WHERE r.hash = $1 AND r.expires_at > $2
             ORDER BY ms.place LIMIT 1"
        );
        self.first(sql, &[&hash, &now]).await
    }
}

impl Writer {
    pub async fn put_password_reset(&mut self, member: &MemberId, hash: &str, expires_at: i64) -> Result<()> {
        self.remove_password_reset(member).await?;
        let sql = "INSERT INTO password_resets (member_id, hash, expires_at) VALUES ($1, $2, $3)";
        self.run(sql, &[member, &hash, &expires_at]).await
    }

    pub async fn remove_password_reset(&mut self, member: &MemberId) -> Result<()> {
        self.run("DELETE FROM password_resets WHERE member_id = $1", &[member]).await
    }
}
