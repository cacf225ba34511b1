//! Members' authenticator apps, and their recovery codes by their hashes.

use rowhouse_contract::ids::MemberId;

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct SecondFactorRow {
        member_id: MemberId,
        sealed_seed: String,
        confirmed: bool,
        last_step: u64,
        failures: u32,
        locked_until: i64,
    }
}

record! {
    struct RecoveryCode {
        hash: String,
    }
}

impl Reader {
    pub async fn second_factor(&mut self, member: &MemberId) -> Result<Option<SecondFactorRow>> {
        self.first("SELECT * FROM second_factors WHERE member_id = $1", &[member]).await
    }

    pub async fn recovery_hashes(&mut self, member: &MemberId) -> Result<Vec<String>> {
        let codes = self.all("SELECT hash FROM recovery_codes WHERE member_id = $1", &[member]).await?;
        Ok(codes.into_iter().map(|RecoveryCode { hash }| hash).collect())
    }
}

impl Writer {
    /// It replaces the member's earlier one, and is not confirmed yet.
    pub async fn add_second_factor(&mut self, member: &MemberId, sealed_seed: &str) -> Result<()> {
        self.remove_second_factor(member).await?;
        let sql = "INSERT INTO second_factors (member_id, sealed_seed, confirmed, last_step, failures, locked_until)
                   VALUES ($1, $2, 0, 0, 0, 0)";
        self.run(sql, &[member, &sealed_seed]).await
    }

    /// All but the seed.
    pub async fn update_second_factor(&mut self, factor: &SecondFactorRow) -> Result<()> {
        let SecondFactorRow { member_id, confirmed, last_step, failures, locked_until, .. } = factor;
        let sql = "UPDATE second_factors SET confirmed = $2, last_step = $3, failures = $4, locked_until = $5
                   WHERE member_id = $1";
        self.run(sql, &[member_id, confirmed, last_step, failures, locked_until]).await
    }

    /// Its recovery codes go with it.
    pub async fn remove_second_factor(&mut self, member: &MemberId) -> Result<()> {
        self.run("DELETE FROM second_factors WHERE member_id = $1", &[member]).await
    }

    pub async fn replace_recovery_codes(&mut self, member: &MemberId, hashes: &[String]) -> Result<()> {
        self.run("DELETE FROM recovery_codes WHERE member_id = $1", &[member]).await?;
        for hash in hashes {
            self.run("INSERT INTO recovery_codes (member_id, hash) VALUES ($1, $2)", &[member, hash]).await?;
        }
        Ok(())
    }

    pub async fn remove_recovery_code(&mut self, member: &MemberId, hash: &str) -> Result<()> {
        self.run("DELETE FROM recovery_codes WHERE member_id = $1 AND hash = $2", &[member, &hash]).await
    }
}
