//! What a restore does to its database, and what it leaves there for the edge to finish.

use std::path::Path;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::AuditRecord;
use sqlx::{AssertSqlSafe, Connection};

use super::DATABASE_FILE;
use crate::moving::{self, quoted};
use crate::values::{Number, record};
use crate::{Reader, Result, SEALED_COLUMNS, Writer, sqlite};

record! {
    struct Text {
        text: String,
    }
}

record! {
    struct Id {
        id: BoxId,
    }
}

/// The rows that have a value in one sealed column.
pub struct SealedValues {
    pub table: &'static str,
    /// What each is called, with its member if it has one, and its org if there are several.
    pub labels: Vec<String>,
}

/// What is sealed in the SQLite database in `folder`, and starts with the prefix of none of the keys at hand.
pub async fn unreadable_values(folder: &Path, key_prefixes: &[String]) -> Result<Vec<SealedValues>> {
    let mut connection = sqlite::connect(&folder.join(DATABASE_FILE)).await?;
    let (tables, mut found) = (moving::tables(&mut connection).await?, Vec::new());
    for (table, column) in SEALED_COLUMNS.iter().filter_map(|column| column.name.split_once('.')) {
        let columns = tables.iter().filter(|it| it.name == table).flat_map(|it| &it.columns);
        let has = |wanted: &str| columns.clone().any(|(name, _)| name == wanted);
        let name = match ["name", "url", "issuer"].into_iter().find(|name| has(name)) {
            Some(name) => format!("t.{name}"),
            None if has("connector_id") => {
                "(SELECT name FROM connectors WHERE id = t.connector_id)".to_owned()
            }
            None if has("box_id") => "(SELECT member FROM boxes WHERE id = t.box_id)".to_owned(),
            None => "NULL".to_owned(),
        };
        let of_row = |field: &str| match (has(field), has("scope_id"), has("member_id")) {
            (true, ..) => format!("t.{field}"),
            (_, true, _) => format!("(SELECT {field} FROM scopes WHERE id = t.scope_id)"),
            (.., true) => format!("(SELECT {field} FROM members WHERE id = t.member_id)"),
            _ => "NULL".to_owned(),
        };
        let (member, org) = (of_row("member_id"), of_row("org_id"));
        // An empty key is sealed too, and nobody misses it.
        let is_set =
            ["has_key", "has_secret", "has_credential"].into_iter().find(|name| has(name)).unwrap_or("1");
        let column = quoted(column);
        let is_closed = format!(" AND INSTR(t.{column}, ?) <> 1").repeat(key_prefixes.len());
        let sql = format!(
            "SELECT TRIM(COALESCE({name}, '') || COALESCE((SELECT ' (' || name || ')' FROM members WHERE id = {member}), '')
                 || COALESCE((SELECT ' in ' || name FROM orgs WHERE id = {org} AND (SELECT COUNT(*) FROM orgs) > 1), ''))
             FROM {} t WHERE t.{column} <> '' AND {is_set} <> 0{is_closed} ORDER BY 1",
            quoted(table)
        );
        let mut query = sqlx::query_scalar(AssertSqlSafe(sql));
        for prefix in key_prefixes {
            query = query.bind(prefix.clone());
        }
        let labels: Vec<String> = query.fetch_all(&mut connection).await?;
        found.extend((!labels.is_empty()).then_some(SealedValues { table, labels }));
    }
    // A row may have several sealed columns.
    found.dedup_by_key(|values| values.table);
    connection.close().await?;
    Ok(found)
}

impl Reader {
    /// Only for SQLite. The first thing that is wrong with the file, if anything is.
    pub async fn first_damage(&mut self) -> Result<Option<String>> {
        let sql = "SELECT integrity_check AS text FROM pragma_integrity_check WHERE integrity_check <> 'ok' LIMIT 1";
        Ok(self.first(sql, &[]).await?.map(|Text { text }| text))
    }

    pub async fn unfilled_homes(&mut self) -> Result<Vec<BoxId>> {
        let rows = self.all("SELECT box_id AS id FROM unfilled_homes WHERE part = 0", &[]).await?;
        Ok(rows.into_iter().map(|Id { id }| id).collect())
    }

    /// The hashes of its archive's parts, in order. None if the home is not waiting to be filled.
    pub async fn parts_of_unfilled_home(&mut self, id: &BoxId) -> Result<Vec<String>> {
        let sql = "SELECT hash AS text FROM unfilled_homes WHERE box_id = $1 ORDER BY part";
        Ok(self.all(sql, &[id]).await?.into_iter().map(|Text { text }| text).collect())
    }

    pub async fn was_restored_since(&mut self, time: i64) -> Result<bool> {
        let found = self
            .first::<Number>(
                "SELECT COALESCE(at, 0) AS number FROM restores WHERE at IS NULL OR at >= $1",
                &[&time],
            )
            .await?;
        Ok(found.is_some())
    }

    pub async fn unaudited_restores(&mut self) -> Result<Vec<String>> {
        let rows = self.all("SELECT detail AS text FROM unaudited_restores", &[]).await?;
        Ok(rows.into_iter().map(|Text { text }| text).collect())
    }
}

impl Writer {
    /// Removes what was true only of the original: its processes, and its backups, which are not a copy's to delete.
    pub async fn forget_the_original(&mut self) -> Result<()> {
        self.run("DELETE FROM restores", &[]).await?;
        self.run("INSERT INTO restores (at) VALUES (NULL)", &[]).await?;
        self.run("DELETE FROM leases", &[]).await?;
        self.run("DELETE FROM edges", &[]).await?;
        self.run("DELETE FROM brokers", &[]).await?;
        self.run("DELETE FROM backups", &[]).await?;
        // Any of them may have been revoked since.
        self.run("DELETE FROM shares", &[]).await?;
        // The original has long since sent and answered these.
        self.run("DELETE FROM outbox", &[]).await?;
        self.run("DELETE FROM telegram_replies", &[]).await?;
        self.run("UPDATE telegram_updates SET content = NULL", &[]).await?;
        // Each counts again once it is filled. One that the backup lacks begins empty.
        self.run("UPDATE boxes SET has_home = 0", &[]).await?;
        // No backup has the files of images.
        self.run("UPDATE images SET files = NULL", &[]).await?;
        self.run("DELETE FROM spare_image_files", &[]).await?;
        // After an earlier restore. These would have the new archives of homes deleted.
        self.run("DELETE FROM discarded_owners WHERE id LIKE 'box%'", &[]).await?;
        self.run("DELETE FROM unfilled_homes", &[]).await
    }

    pub async fn add_part_of_unfilled_home(&mut self, id: &BoxId, part: usize, hash: &str) -> Result<()> {
        self.run("INSERT INTO unfilled_homes (box_id, part, hash) VALUES ($1, $2, $3)", &[id, &part, &hash])
            .await
    }

    pub async fn forget_unfilled_home(&mut self, id: &BoxId) -> Result<()> {
        self.run("DELETE FROM unfilled_homes WHERE box_id = $1", &[id]).await
    }

    pub async fn add_unaudited_restore(&mut self, detail: &str) -> Result<()> {
        self.run("INSERT INTO unaudited_restores (detail) VALUES ($1)", &[&detail]).await
    }

    /// It has been audited, and the copy runs.
    pub async fn end_restore(&mut self, now: i64) -> Result<()> {
        self.run("UPDATE restores SET at = $1", &[&now]).await?;
        self.run("DELETE FROM unaudited_restores", &[]).await
    }

    /// Stores the record's `previous` and `mac`.
    pub async fn replace_audit_signature(&mut self, record: &AuditRecord) -> Result<()> {
        let AuditRecord { org_id, seq, previous, mac, .. } = record;
        let sql = "UPDATE audit SET previous = $3, mac = $4 WHERE org_id = $1 AND seq = $2";
        self.run(sql, &[org_id, seq, previous, mac]).await
    }
}
