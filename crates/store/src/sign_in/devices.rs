//! Command lines that wait for a member to let them in.

use rowhouse_contract::ids::{MemberId, TokenId};

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct DeviceRequestRow {
        hash: String,
        user_code: String,
        label: String,
        scopes: String,
        lifetime_s: Option<u32>,
        address: String,
        network: String,
        member_id: Option<MemberId>,
        expires_at: i64,
    }
}

impl Reader {
    pub async fn device_request(&mut self, hash: &str, now: i64) -> Result<Option<DeviceRequestRow>> {
        self.first("SELECT * FROM device_requests WHERE hash = $1 AND expires_at > $2", &[&hash, &now]).await
    }

    pub async fn undecided_device_request(
        &mut self,
        user_code: &str,
        now: i64,
    ) -> Result<Option<DeviceRequestRow>> {
        let sql =
            "SELECT * FROM device_requests WHERE user_code = $1 AND member_id IS NULL AND expires_at > $2";
        self.first(sql, &[&user_code, &now]).await
    }

    /// Without `network`, from anywhere.
    pub async fn count_device_requests(&mut self, network: Option<&str>, now: i64) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM device_requests
                   WHERE network = COALESCE($1, network) AND expires_at > $2";
        let count = self.first(sql, &[&network.map(str::to_owned), &now]).await?;
        Ok(count.map_or(0, |Number { number }| number))
    }
}

impl Writer {
    /// Those that have expired make way.
    pub async fn add_device_request(&mut self, request: &DeviceRequestRow, now: i64) -> Result<()> {
        let DeviceRequestRow {
            hash, user_code, label, scopes, lifetime_s, address, network, expires_at, ..
        } = request;
        self.run("DELETE FROM device_requests WHERE expires_at <= $1", &[&now]).await?;
        let sql = "INSERT INTO device_requests (hash, user_code, label, scopes, lifetime_s, address, network, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        self.run(sql, &[hash, user_code, label, scopes, lifetime_s, address, network, expires_at]).await
    }

    pub async fn allow_device_request(
        &mut self,
        hash: &str,
        member: &MemberId,
        with: Option<&TokenId>,
    ) -> Result<()> {
        let sql = "UPDATE device_requests SET member_id = $2, token_id = $3 WHERE hash = $1";
        self.run(sql, &[&hash, member, &with.cloned()]).await
    }

    pub async fn remove_device_request(&mut self, hash: &str) -> Result<()> {
        self.run("DELETE FROM device_requests WHERE hash = $1", &[&hash]).await
    }
}
