//! SQLite: one connection that writes, and a few that read.
//!
//! Those are rusqlite's, which runs a statement on any thread. Migrating and copying a whole database go through
//! sqlx, so that they are the same code as for PostgreSQL.

mod pool;
mod statement;

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Connection, Executor};
use url::Url;

pub(crate) use self::pool::{Pool, Transaction};
pub(crate) use self::statement::Rows;
use crate::database::Length;
use crate::{OpenError, schema};

/// Each has a page cache.
const READERS: u32 = 4;

/// `FULL` puts each commit on disk before it returns. Temporary tables stay in memory, as the edge has no `/tmp`.
/// What is deleted is overwritten, so that a later copy of the file does not hold it.
const WRITER_PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; \
                              PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON";
const READER_PRAGMAS: &str = "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY";

/// Of the copy that an upgrade leaves.
const COPY_ENDING: &str = "before-upgrade";

#[derive(Clone)]
pub(crate) struct Pools {
    writer: Arc<Pool>,
    pub(crate) readers: Arc<Pool>,
}

impl Pools {
    pub(crate) async fn open(path: &Path) -> Result<Self, OpenError> {
        let mut first = connect(path).await.map_err(unusable)?;
        migrate(&mut first, path).await?;
        first.close().await.map_err(unusable)?;
        // SQLite would take a relative path that starts with `file:` for a URL.
        let path = std::path::absolute(path).map_err(|error| unusable(error.into()))?;
        let failed = |error: crate::Error| OpenError::Sqlite(error.to_string());
        Ok(Self {
            writer: Pool::open(&path, WRITER_PRAGMAS, 1).await.map_err(failed)?,
            readers: Pool::open(&path, READER_PRAGMAS, READERS).await.map_err(failed)?,
        })
    }

    pub(crate) async fn begin(&self) -> crate::Result<Transaction> {
        self.writer.begin().await
    }

    pub(crate) async fn empty_log(&self) -> crate::Result<()> {
        self.writer.ask("PRAGMA wal_checkpoint(TRUNCATE)", &[], Length::Long).await.map(drop)
    }

    pub(crate) async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// Makes the file if it is not there.
pub(crate) async fn connect(path: &Path) -> sqlx::Result<AnyConnection> {
    sqlx::any::install_default_drivers();
    let mut connection = options(path)?.connect().await?;
    connection.execute(WRITER_PRAGMAS).await?;
    Ok(connection)
}

/// A database that is about to change is first copied, as no migration can be undone.
pub(crate) async fn migrate(connection: &mut AnyConnection, path: &Path) -> Result<(), OpenError> {
    if (1..schema::VERSION).contains(&version(connection).await.map_err(unusable)?) {
        keep_copy(connection, path).await.map_err(|error| OpenError::NoCopy(error.to_string()))?;
    }
    // All or none, so an upgrade that fails leaves a database that the older version still opens.
    let mut all = connection.begin().await.map_err(unusable)?;
    let migrated = schema::for_sqlite().run_direct(None, &mut *all, false).await;
    migrated.map_err(|error| OpenError::of_migration(error, unusable))?;
    all.commit().await.map_err(unusable)
}

/// 0 for a new database.
async fn version(connection: &mut AnyConnection) -> sqlx::Result<i64> {
    let has_begun = "SELECT COUNT(*) FROM sqlite_schema WHERE name = '_sqlx_migrations'";
    if sqlx::query_scalar::<_, i64>(has_begun).fetch_one(&mut *connection).await? == 0 {
        return Ok(0);
    }
    sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations").fetch_one(connection).await
}

/// It takes the place of an earlier upgrade's copy, once it is whole and on disk.
async fn keep_copy(connection: &mut AnyConnection, path: &Path) -> sqlx::Result<()> {
    let (copy, draft) = (path.with_added_extension(COPY_ENDING), path.with_added_extension("copying"));
    _ = fs::remove_file(&draft);
    copy_to(connection, &draft).await.inspect_err(|_| _ = fs::remove_file(&draft))?;
    File::open(&draft)?.sync_all()?;
    fs::rename(&draft, &copy)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()?;
    tracing::info!("the database is about to be upgraded, and is kept as edge/rowhouse.db.{COPY_ENDING}");
    Ok(())
}

/// As of one moment, without holding up a writer. `target` must not exist.
pub(crate) async fn copy_to(connection: &mut AnyConnection, target: &Path) -> sqlx::Result<()> {
    let target = std::path::absolute(target)?.into_os_string().into_string();
    let target = target.map_err(|_| sqlx::Error::InvalidArgument("its path is not UTF-8".into()))?;
    sqlx::query("VACUUM INTO $1").bind(target).execute(connection).await.map(drop)
}

pub(crate) fn unusable(error: sqlx::Error) -> OpenError {
    OpenError::Sqlite(error.to_string())
}

fn options(path: &Path) -> sqlx::Result<AnyConnectOptions> {
    let file = Url::from_file_path(std::path::absolute(path)?)
        .map_err(|()| sqlx::Error::InvalidArgument("its path is not absolute".into()))?;
    let options: AnyConnectOptions = format!("sqlite://{}?mode=rwc", file.path()).parse()?;
    Ok(options.disable_statement_logging())
}

#[cfg(test)]
mod tests {
    use sqlx::migrate::Migrator;
    use sqlx::{Connection, Executor};

    use crate::testing::number;
    use crate::{Store, schema};

    #[tokio::test]
    async fn commits_are_synced_whatever_the_folder_is_called() {
        let folder = tempfile::Builder::new().prefix("odd %41?# name").tempdir().unwrap();
        let store = Store::open(folder.path(), None).await.unwrap();
        let synchronous = "SELECT synchronous AS number FROM pragma_synchronous, pragma_journal_mode \
                           WHERE journal_mode = 'wal'";
        assert_eq!(number(&mut store.write().await.unwrap(), synchronous).await, 2);
        assert!(folder.path().join("rowhouse.db").exists());
    }

    #[tokio::test]
    async fn an_upgrade_leaves_a_copy_that_the_older_version_opens() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rowhouse.db");
        let older = || Migrator::with_migrations(schema::for_sqlite().iter().take(12).cloned().collect());
        let mut connection = super::connect(&path).await.unwrap();
        older().run_direct(None, &mut connection, false).await.unwrap();
        connection.execute("INSERT INTO traffic_reports VALUES ('kept', 7)").await.unwrap();
        connection.close().await.unwrap();
        let copy = folder.path().join("rowhouse.db.before-upgrade");
        std::fs::write(&copy, "of an earlier upgrade").unwrap();

        for _start in 0..2 {
            Store::open(folder.path(), None).await.unwrap().close().await;
        }
        let refused = older().run_direct(None, &mut super::connect(&path).await.unwrap(), false).await;
        let refusal = crate::OpenError::of_migration(refused.unwrap_err(), super::unusable).to_string();
        assert!(refusal.contains("newer version") && refusal.contains("before-upgrade"), "{refusal}");

        let mut connection = super::connect(&copy).await.unwrap();
        older().run_direct(None, &mut connection, false).await.unwrap();
        let kept = sqlx::query_scalar::<_, i64>("SELECT at FROM traffic_reports").fetch_one(&mut connection);
        assert_eq!(kept.await.unwrap(), 7);
    }

    #[tokio::test]
    async fn a_damaged_database_is_refused_with_the_cause_and_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let (path, garbage) = (folder.path().join("rowhouse.db"), "garbage ".repeat(1000));
        std::fs::write(&path, &garbage).unwrap();
        let error = Store::open(folder.path(), None).await.err().unwrap().to_string();
        assert!(error.contains("not a database"), "{error}");
        assert_eq!(std::fs::read_to_string(path).unwrap(), garbage);
    }
}
