//! Taking an installation from SQLite to PostgreSQL.
//!
//! The tables and their columns are read from the schema, so none can be forgotten. Wherever the move is cut,
//! at most one of the two databases opens, and running it again finishes it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, PgConnection, Row};

use crate::storage::{self, SQLITE_FILE};
use crate::{OpenError, Postgres, sqlite};

/// What the SQLite file is called afterwards.
const KEPT_FILE: &str = "rowhouse.db.moved";

/// A batch is sent when it has reached either.
const BATCH_ROWS: usize = 5000;
const BATCH_BYTES: usize = 8 << 20;

/// SQLite's code for a lock that another process has.
const BUSY: &str = "5";

#[derive(Debug, thiserror::Error)]
pub enum MoveError {
    #[error("{} is not there, so there is nothing to move. Name the installation's folder with --data.", .0.display())]
    Nothing(PathBuf),
    #[error("This installation is on PostgreSQL already. Start it with the setting `database`.")]
    Done,
    #[error("Rowhouse is running on this database. Stop it, and run this again.")]
    InUse,
    #[error(
        "The PostgreSQL database {0} has tables in it, so nothing was moved. Make an empty one, and name that."
    )]
    NotEmpty(String),
    #[error(
        "The table `{0}` did not read back as it was written, so nothing was moved. Check the SQLite file with \
         `PRAGMA integrity_check`, and run this again."
    )]
    Differs(String),
    #[error(transparent)]
    Open(#[from] OpenError),
}

pub struct Moved {
    pub tables: usize,
    pub rows: u64,
    /// The SQLite file, which Rowhouse no longer opens.
    pub kept: PathBuf,
}

pub(crate) struct Table {
    pub(crate) name: String,
    /// With whether each is text.
    pub(crate) columns: Vec<(String, bool)>,
}

/// Of some rows, in whatever order.
#[derive(Default, PartialEq)]
struct Tally {
    rows: u64,
    sum_of_hashes: u128,
}

/// Copies the database in `folder` to an empty one. `progress` is told of a table, how many of its rows have
/// been copied, and how many it has.
pub async fn move_to_postgres(
    folder: &Path,
    postgres: &Postgres,
    mut progress: impl FnMut(&str, u64, u64),
) -> Result<Moved, MoveError> {
    let was_begun = storage::notes_postgres(folder).map_err(OpenError::from)?;
    let file = folder.join(SQLITE_FILE);
    // The edge can write in this folder, so a link there is not followed.
    match fs::symlink_metadata(&file) {
        Ok(found) if found.is_file() => {}
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            return Err(OpenError::from(error).into());
        }
        _ => return Err(if was_begun { MoveError::Done } else { MoveError::Nothing(file) }),
    }
    let mut source = open_alone(&file).await?;
    let tables = tables(&mut source).await.map_err(sqlite::unusable)?;

    let unusable = |error| postgres.unusable(&error);
    let mut connection = postgres.connect().await?;
    // Reading a large file may keep it waiting, and no edge waits for the lock.
    connection.execute("SET idle_in_transaction_session_timeout = 0").await.map_err(unusable)?;
    let mut target = postgres.begin_long_work(&mut connection).await?;
    let is_empty = "SELECT NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema())";
    let is_empty: bool = sqlx::query_scalar(is_empty).fetch_one(&mut *target).await.map_err(unusable)?;
    let not_empty = || MoveError::NotEmpty(postgres.to_string());
    // A move that was cut after its commit has left just these rows there.
    if !is_empty && !was_begun {
        return Err(not_empty());
    }
    postgres.migrate(&mut target).await?;

    let mut rows = 0;
    for table in &tables {
        let written =
            table.copy(&mut source, is_empty.then_some(&mut *target), postgres, &mut progress).await?;
        if table.tally(&mut target).await.map_err(unusable)? != written {
            return Err(if is_empty { MoveError::Differs(table.name.clone()) } else { not_empty() });
        }
        rows += written.rows;
    }
    target.execute("ANALYZE").await.map_err(unusable)?;

    storage::note_postgres(folder, postgres).map_err(OpenError::from)?;
    target.commit().await.map_err(unusable)?;
    _ = connection.close().await;
    source.close().await.map_err(sqlite::unusable)?;
    let kept = folder.join(KEPT_FILE);
    fs::rename(&file, &kept).and_then(|()| File::open(folder)?.sync_all()).map_err(OpenError::from)?;
    Ok(Moved { tables: tables.len(), rows, kept })
}

/// No other process has the file open, nor can open it for as long as the connection lasts.
async fn open_alone(file: &Path) -> Result<AnyConnection, MoveError> {
    let refusal = |error: sqlx::Error| match error.as_database_error().and_then(|error| error.code()) {
        Some(code) if code == BUSY => MoveError::InUse,
        _ => sqlite::unusable(error).into(),
    };
    let mut source = sqlite::connect(file).await.map_err(refusal)?;
    let lock = "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT";
    source.execute(lock).await.map_err(refusal)?;
    sqlite::migrate(&mut source, file).await?;
    Ok(source)
}

/// Each comes after those that it refers to. The search index is not among them: PostgreSQL builds its own from
/// the entries.
pub(crate) async fn tables(source: &mut AnyConnection) -> sqlx::Result<Vec<Table>> {
    let sql = r"SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
                WHERE t.name IN (SELECT name FROM pragma_table_list WHERE type = 'table')
                  AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\' AND t.name <> '_sqlx_migrations'
                ORDER BY t.rowid, c.cid";
    let columns: Vec<(String, String, String)> = sqlx::query_as(sql).fetch_all(&mut *source).await?;
    let tables = columns.chunk_by(|a, b| a.0 == b.0).map(|columns| Table {
        name: columns[0].0.clone(),
        columns: columns.iter().map(|(_, name, kind)| (name.clone(), kind == "TEXT")).collect(),
    });
    let sql = r#"SELECT t.name, k."table" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
                 WHERE t.type = 'table' AND k."table" <> t.name"#;
    let references: Vec<(String, String)> = sqlx::query_as(sql).fetch_all(source).await?;
    in_order_of_reference(tables.collect(), &references)
}

/// The order in which tables were made will not do, as a migration may give an old one a reference to a new one.
fn in_order_of_reference(mut left: Vec<Table>, references: &[(String, String)]) -> sqlx::Result<Vec<Table>> {
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let is_left = |name: &String| left.iter().any(|table| table.name == *name);
        let is_ready =
            |table: &Table| !references.iter().any(|(from, to)| *from == table.name && is_left(to));
        let next = left.iter().position(is_ready);
        let next =
            next.ok_or_else(|| sqlx::Error::Protocol("tables refer to each other in a ring".into()))?;
        ordered.push(left.remove(next));
    }
    Ok(ordered)
}

impl Table {
    /// Without `target`, the rows are only tallied.
    async fn copy(
        &self,
        source: &mut AnyConnection,
        mut target: Option<&mut PgConnection>,
        postgres: &Postgres,
        progress: &mut impl FnMut(&str, u64, u64),
    ) -> Result<Tally, OpenError> {
        let count = AssertSqlSafe(format!("SELECT COUNT(*) FROM {}", quoted(&self.name)));
        let count: i64 = sqlx::query_scalar(count).fetch_one(&mut *source).await.map_err(sqlite::unusable)?;
        let (mut tally, mut batch, mut bytes) = (Tally::default(), Vec::new(), 0);
        let mut rows = source.fetch(self.select());
        loop {
            let row = rows.try_next().await.map_err(sqlite::unusable)?;
            let is_last = row.is_none();
            if let Some(row) = row {
                bytes += tally.add(self, &row).map_err(sqlite::unusable)?;
                batch.push(row);
            }
            if is_last || batch.len() == BATCH_ROWS || bytes >= BATCH_BYTES {
                if let Some(target) = &mut target {
                    self.insert(target, &batch).await.map_err(|error| postgres.unusable(&error))?;
                }
                if !batch.is_empty() {
                    progress(&self.name, tally.rows, count.unsigned_abs());
                }
                (batch, bytes) = (Vec::new(), 0);
            }
            if is_last {
                return Ok(tally);
            }
        }
    }

    /// One statement, with an array for each column.
    async fn insert(&self, target: &mut PgConnection, rows: &[AnyRow]) -> sqlx::Result<()> {
        let arrays: Vec<_> = (1..=self.columns.len()).map(|place| format!("${place}")).collect();
        let (table, columns, arrays) = (quoted(&self.name), self.column_list(), arrays.join(", "));
        let sql = format!("INSERT INTO {table} ({columns}) SELECT * FROM UNNEST({arrays})");
        let mut query = sqlx::query(AssertSqlSafe(sql));
        for (place, (_, is_text)) in self.columns.iter().enumerate() {
            query = if *is_text {
                query.bind(column::<String>(rows, place)?)
            } else {
                query.bind(column::<i64>(rows, place)?)
            };
        }
        query.execute(target).await.map(drop)
    }

    async fn tally(&self, target: &mut PgConnection) -> sqlx::Result<Tally> {
        let (mut tally, mut rows) = (Tally::default(), target.fetch(self.select()));
        while let Some(row) = rows.try_next().await? {
            tally.add(self, &AnyRow::try_from(&row)?)?;
        }
        Ok(tally)
    }

    fn select(&self) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("SELECT {} FROM {}", self.column_list(), quoted(&self.name)))
    }

    pub(crate) fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| quoted(name)).collect::<Vec<_>>().join(", ")
    }
}

impl Tally {
    /// Returns the row's size in bytes.
    fn add(&mut self, table: &Table, row: &AnyRow) -> sqlx::Result<usize> {
        let (mut hash, mut size) = (Sha256::new(), 0);
        for (place, (_, is_text)) in table.columns.iter().enumerate() {
            let value = if *is_text {
                row.try_get::<Option<String>, _>(place)?
            } else {
                row.try_get::<Option<i64>, _>(place)?.map(|number| number.to_string())
            };
            hash.update(value.as_ref().map_or(usize::MAX, String::len).to_le_bytes());
            let value = value.unwrap_or_default();
            hash.update(&value);
            size += value.len();
        }
        let hash = hash.finalize().iter().fold(0, |number: u128, &byte| number << 8 | u128::from(byte));
        self.rows += 1;
        self.sum_of_hashes = self.sum_of_hashes.wrapping_add(hash);
        Ok(size)
    }
}

fn column<T>(rows: &[AnyRow], place: usize) -> sqlx::Result<Vec<Option<T>>>
where
    T: for<'r> sqlx::Decode<'r, sqlx::Any> + sqlx::Type<sqlx::Any>,
{
    rows.iter().map(|row| row.try_get(place)).collect()
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
