//! The database as it was at one moment, as a SQLite file, whichever database it is.
//!
//! So a backup is sent at its reader's pace with no transaction open, and any backup restores to either database.

use std::path::Path;
use std::time::Duration;

use futures::TryStreamExt;
use rowhouse_contract::ids::BoxId;
use sqlx::any::AnyRow;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AnyConnection, AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, Row};

use crate::moving::{self, Table, quoted};
use crate::storage::SQLITE_FILE;
use crate::values::{Number, record};
use crate::{Reader, Result, Store, schema, sqlite};

/// What a snapshot is called in its folder, where [`Store::open`] finds it.
pub const DATABASE_FILE: &str = SQLITE_FILE;

const CONNECT_WAIT: Duration = Duration::from_secs(10);

record! {
    struct Id {
        id: BoxId,
    }
}

impl Store {
    /// Writes [`DATABASE_FILE`] in `to`, an empty folder. `own_folder` is the one that the store was opened in.
    /// Changes go on meanwhile.
    pub async fn snapshot(&self, own_folder: &Path, to: &Path) -> Result<()> {
        let target = to.join(DATABASE_FILE);
        match self.postgres() {
            Some(options) => copy_postgres(options, &target).await?,
            None => {
                let mut source = sqlite::connect(&own_folder.join(SQLITE_FILE)).await?;
                sqlite::copy_to(&mut source, &target).await?;
                source.close().await?;
            }
        }
        Ok(())
    }
}

impl Reader {
    pub async fn has_box(&mut self, id: &BoxId) -> Result<bool> {
        let count = self.first("SELECT COUNT(*) AS number FROM boxes WHERE id = $1", &[id]).await?;
        Ok(count.is_some_and(|Number { number }| number > 0))
    }

    /// Of every org, and for every purpose.
    /// Those of boxes and of overlays.
    pub async fn all_home_ids(&mut self) -> Result<Vec<BoxId>> {
        let rows =
            self.all("SELECT id FROM boxes UNION ALL SELECT id FROM overlays ORDER BY id", &[]).await?;
        Ok(rows.into_iter().map(|Id { id }| id).collect())
    }
}

async fn copy_postgres(options: &PgConnectOptions, file: &Path) -> sqlx::Result<()> {
    let mut target = sqlite::connect(file).await?;
    target.execute("PRAGMA synchronous = OFF").await?;
    schema::for_sqlite().run_direct(None, &mut target, false).await?;
    target.execute("PRAGMA foreign_keys = OFF; PRAGMA journal_mode = OFF; BEGIN").await?;

    let connected = tokio::time::timeout(CONNECT_WAIT, options.connect()).await;
    let mut source = connected.map_err(std::io::Error::from)??;
    let begin = "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; \
                 BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
    source.execute(begin).await?;
    for table in moving::tables(&mut target).await? {
        copy_table(&table, &mut source, &mut target).await?;
    }
    _ = source.close().await;
    target.execute("COMMIT").await?;
    target.close().await
}

async fn copy_table(
    table: &Table,
    source: &mut PgConnection,
    target: &mut AnyConnection,
) -> sqlx::Result<()> {
    let (name, columns) = (quoted(&table.name), table.column_list());
    // A migration may have put rows there.
    target.execute(AssertSqlSafe(format!("DELETE FROM {name}"))).await?;
    // A move back to PostgreSQL goes in the file's order, and a branch must come after what it refers to.
    let is_dated = table.columns.iter().any(|(column, _)| column == "created_at");
    let order = if is_dated { "ORDER BY created_at" } else { "" };
    let places: Vec<_> = (1..=table.columns.len()).map(|place| format!("${place}")).collect();
    let insert = format!("INSERT INTO {name} ({columns}) VALUES ({})", places.join(", "));

    let mut rows = source.fetch(AssertSqlSafe(format!("SELECT {columns} FROM {name} {order}")));
    while let Some(row) = rows.try_next().await? {
        let (row, mut query) = (AnyRow::try_from(&row)?, sqlx::query(AssertSqlSafe(insert.clone())));
        for (place, (_, is_text)) in table.columns.iter().enumerate() {
            query = if *is_text {
                query.bind(row.try_get::<Option<String>, _>(place)?)
            } else {
                query.bind(row.try_get::<Option<i64>, _>(place)?)
            };
        }
        query.execute(&mut *target).await?;
    }
    Ok(())
}
