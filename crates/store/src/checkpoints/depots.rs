//! Depots, and which packs each has.

use rowhouse_contract::ids::{BoxId, DepotId};

use crate::values::{Number, record};
use crate::{Holder, Reader, Result, Writer};

record! {
    pub struct DepotRow {
        id: DepotId,
        box_id: BoxId,
        holder: Holder,
        sealed_key: String,
        /// When to look for what no checkpoint needs, if there may be any.
        tidy_at: Option<i64>,
        changes: u64,
        /// No unused chunk may stay.
        is_erasing: bool,
    }
}

record! {
    pub struct PackRow {
        hash: String,
        bytes: u64,
        contents_bytes: u64,
        is_damaged: bool,
    }
}

impl Reader {
    pub async fn depot_of(&mut self, id: &BoxId) -> Result<Option<DepotRow>> {
        self.first("SELECT * FROM depots WHERE box_id = $1", &[id]).await
    }

    pub async fn next_depot_to_tidy(&mut self) -> Result<Option<DepotRow>> {
        self.first("SELECT * FROM depots WHERE tidy_at IS NOT NULL ORDER BY tidy_at LIMIT 1", &[]).await
    }

    pub async fn packs(&mut self, depot: &DepotId) -> Result<Vec<PackRow>> {
        self.all("SELECT * FROM packs WHERE depot_id = $1", &[depot]).await
    }

    /// What the box's packs and manifests take together.
    pub async fn checkpoint_bytes(&mut self, of: &BoxId) -> Result<u64> {
        let sql = "SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) AS number FROM (
                       SELECT p.bytes FROM packs p JOIN depots d ON d.id = p.depot_id WHERE d.box_id = $1
                       UNION ALL SELECT manifest_bytes FROM checkpoints WHERE box_id = $1) AS stored";
        Ok(self.first(sql, &[of]).await?.map_or(0, |Number { number }| number))
    }
}

impl Writer {
    pub async fn add_depot(&mut self, row: &DepotRow) -> Result<()> {
        let DepotRow { id, box_id, holder, sealed_key, tidy_at, changes, is_erasing } = row;
        let sql = "INSERT INTO depots (id, box_id, holder, sealed_key, tidy_at, changes, is_erasing)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.run(sql, &[id, box_id, holder, sealed_key, tidy_at, changes, is_erasing]).await
    }

    /// With its key and its packs' rows.
    pub async fn remove_depot(&mut self, id: &DepotId) -> Result<()> {
        self.run("DELETE FROM depots WHERE id = $1", &[id]).await
    }

    /// Does nothing for a box without a depot.
    pub async fn ask_for_tidying(&mut self, of: &BoxId, at: i64) -> Result<()> {
        self.run("UPDATE depots SET tidy_at = $2, changes = changes + 1 WHERE box_id = $1", &[of, &at]).await
    }

    pub async fn ask_for_erasing(&mut self, of: &BoxId, at: i64) -> Result<()> {
        self.run("UPDATE depots SET is_erasing = 1 WHERE box_id = $1", &[of]).await?;
        self.ask_for_tidying(of, at).await
    }

    /// Unless tidying has been asked for again since `row` was read.
    pub async fn note_tidied(&mut self, row: &DepotRow) -> Result<()> {
        let sql = "UPDATE depots SET tidy_at = NULL, is_erasing = 0 WHERE id = $1 AND changes = $2";
        self.run(sql, &[&row.id, &row.changes]).await
    }

    /// The same holds here.
    pub async fn postpone_tidying(&mut self, row: &DepotRow, until: i64) -> Result<()> {
        let sql = "UPDATE depots SET tidy_at = $3 WHERE id = $1 AND changes = $2 AND tidy_at IS NOT NULL";
        self.run(sql, &[&row.id, &row.changes, &until]).await
    }

    pub async fn add_pack(&mut self, depot: &DepotId, pack: &PackRow) -> Result<()> {
        let PackRow { hash, bytes, contents_bytes, is_damaged } = pack;
        let sql = "INSERT INTO packs (hash, depot_id, bytes, contents_bytes, is_damaged) VALUES ($1, $2, $3, $4, $5)";
        self.run(sql, &[hash, depot, bytes, contents_bytes, is_damaged]).await
    }

    pub async fn note_damaged_pack(&mut self, hash: &str) -> Result<()> {
        self.run("UPDATE packs SET is_damaged = 1 WHERE hash = $1", &[&hash]).await
    }

    pub async fn remove_pack(&mut self, hash: &str) -> Result<()> {
        self.run("DELETE FROM packs WHERE hash = $1", &[&hash]).await
    }
}
