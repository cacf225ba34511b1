//! Generations, and the versions of items that they are made of.
//!
//! Where a query takes `team`, that is a team's id, or empty for the whole org.

use rowhouse_contract::ids::OrgId;

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct GenerationRow {
        number: u64,
        at: i64,
        author: String,
        action: String,
        note: String,
    }
}

record! {
    pub struct VersionRow {
        item: String,
        since: u64,
        team_id: String,
        title: String,
        fingerprint: String,
        body: String,
        archive_owner: String,
        archive_hash: String,
        archive_size: usize,
    }
}

record! {
    /// A version without its body.
    pub struct Mark {
        item: String,
        since: u64,
        ended: Option<u64>,
        title: String,
        fingerprint: String,
        archive_size: u64,
    }
}

record! {
    pub struct ArchiveRow {
        owner: String,
        hash: String,
    }
}

macro_rules! select_marks {
    ($rest:literal) => {
        concat!(
            "SELECT item, since, ended, title, fingerprint, archive_size FROM config_versions WHERE org_id = $1 AND ",
            $rest
        )
    };
}

impl Reader {
    /// Those that changed something of the team's, newest first.
    pub async fn generations(
        &mut self,
        org: &OrgId,
        team: &str,
        before: u64,
        limit: usize,
    ) -> Result<Vec<GenerationRow>> {
        let sql = "SELECT * FROM generations WHERE org_id = $1 AND number < $3 AND ($2 = ''
                       OR number IN (SELECT since FROM config_versions WHERE org_id = $1 AND team_id = $2)
                       OR number IN (SELECT ended FROM config_versions WHERE org_id = $1 AND team_id = $2))
                   ORDER BY number DESC LIMIT $4";
        self.all(sql, &[org, &team, &before, &limit]).await
    }

    /// Zero if there is none.
    pub async fn newest_generation(&mut self, org: &OrgId, team: &str) -> Result<u64> {
        Ok(self.generations(org, team, u64::MAX, 1).await?.first().map_or(0, |newest| newest.number))
    }

    pub async fn generation(&mut self, org: &OrgId, number: u64) -> Result<Option<GenerationRow>> {
        self.first("SELECT * FROM generations WHERE org_id = $1 AND number = $2", &[org, &number]).await
    }

    /// All that was in force with a generation.
    pub async fn versions_at(&mut self, org: &OrgId, team: &str, number: u64) -> Result<Vec<VersionRow>> {
        let sql = "SELECT * FROM config_versions WHERE org_id = $1 AND ($2 = '' OR team_id = $2)
                   AND since <= $3 AND (ended IS NULL OR ended > $3)";
        self.all(sql, &[org, &team, &number]).await
    }

    /// Those that a generation began or ended.
    pub async fn versions_changed(
        &mut self,
        org: &OrgId,
        team: &str,
        number: u64,
    ) -> Result<Vec<VersionRow>> {
        let sql = "SELECT * FROM config_versions WHERE org_id = $1 AND ($2 = '' OR team_id = $2)
                   AND (since = $3 OR ended = $3)";
        self.all(sql, &[org, &team, &number]).await
    }

    /// The same for the generations from `first` to `last`.
    pub async fn marks_changed(
        &mut self,
        org: &OrgId,
        team: &str,
        first: u64,
        last: u64,
    ) -> Result<Vec<Mark>> {
        let sql = select_marks!(
            "($2 = '' OR team_id = $2) AND (since BETWEEN $3 AND $4 OR ended BETWEEN $3 AND $4) ORDER BY title"
        );
        self.all(sql, &[org, &team, &first, &last]).await
    }

    pub async fn marks_in_force(&mut self, org: &OrgId) -> Result<Vec<Mark>> {
        self.all(select_marks!("ended IS NULL"), &[org]).await
    }

    /// Of skills and shared folders that are no longer in force, the last to end first.
    pub async fn marks_of_old_archives(&mut self, org: &OrgId) -> Result<Vec<Mark>> {
        self.all(select_marks!("ended IS NOT NULL AND archive_hash <> '' ORDER BY ended DESC"), &[org]).await
    }

    pub async fn generations_need_archive(&mut self, hash: &str) -> Result<bool> {
        let sql = "SELECT since AS number FROM config_versions WHERE archive_hash = $1 LIMIT 1";
        Ok(self.first::<Number>(sql, &[&hash]).await?.is_some())
    }

    pub async fn discarded_archives(&mut self) -> Result<Vec<ArchiveRow>> {
        self.all("SELECT * FROM discarded_archives", &[]).await
    }
}

impl Writer {
    pub async fn add_generation(&mut self, org: &OrgId, generation: &GenerationRow) -> Result<()> {
        let GenerationRow { number, at, author, action, note } = generation;
        let sql = "INSERT INTO generations (org_id, number, at, author, action, note) VALUES ($1, $2, $3, $4, $5, $6)";
        self.run(sql, &[org, number, at, author, action, note]).await
    }

    pub async fn add_version(&mut self, org: &OrgId, version: &VersionRow) -> Result<()> {
        let VersionRow { item, since, team_id, title, fingerprint, body, .. } = version;
        let VersionRow { archive_owner: owner, archive_hash: hash, archive_size: size, .. } = version;
        let sql = "INSERT INTO config_versions (org_id, item, since, team_id, title, fingerprint, body,
                       archive_owner, archive_hash, archive_size)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        self.run(sql, &[org, item, since, team_id, title, fingerprint, body, owner, hash, size]).await
    }

    pub async fn end_version(&mut self, org: &OrgId, version: &Mark, generation: u64) -> Result<()> {
        let sql = "UPDATE config_versions SET ended = $4 WHERE org_id = $1 AND since = $2 AND item = $3";
        self.run(sql, &[org, &version.since, &version.item, &generation]).await
    }

    /// Forgets those before `oldest`, and discards the archives that only they needed.
    pub async fn forget_generations(&mut self, org: &OrgId, oldest: u64) -> Result<()> {
        let sql = "INSERT INTO discarded_archives (hash, owner)
                   SELECT DISTINCT archive_hash, archive_owner FROM config_versions v
                   WHERE org_id = $1 AND ended < $2 AND archive_hash <> '' AND NOT EXISTS (
                       SELECT 1 FROM config_versions
                       WHERE archive_hash = v.archive_hash AND (ended IS NULL OR ended >= $2))
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[org, &oldest]).await?;
        self.run("DELETE FROM config_versions WHERE org_id = $1 AND ended < $2", &[org, &oldest]).await?;
        self.run("DELETE FROM generations WHERE org_id = $1 AND number < $2", &[org, &oldest]).await
    }

    pub async fn forget_discarded_archive(&mut self, hash: &str) -> Result<()> {
        self.run("DELETE FROM discarded_archives WHERE hash = $1", &[&hash]).await
    }
}
