//! Opening the database, and the two ways to use it: reads from a pool, and one transaction at a time.

#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use sqlx::any::AnyRow;
use sqlx::postgres::PgConnectOptions;

use crate::audit::{Drafts, Notary};
use crate::generations::Chronicle;
use crate::storage::{self, SQLITE_FILE};
use crate::values::{Number, Param, Record, Row};
use crate::{OpenError, Postgres, postgres, sqlite};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Query(#[from] sqlx::Error),
    #[error("SQLite failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// With the cause. Trying again later may help.
    #[error("PostgreSQL does not answer: {0}")]
    Unreachable(String),
    #[error("a change was not made, as its audit record could not be signed")]
    Unsigned,
}

#[derive(Clone)]
pub struct Store {
    pools: Pools,
    notary: Option<Arc<dyn Notary>>,
    pub(crate) chronicle: Chronicle,
}

#[derive(Clone)]
enum Pools {
    Sqlite(sqlite::Pools),
    Postgres(postgres::Pools),
}

impl Store {
    /// Opens the database, which without `postgres` is a file in `folder`, and brings its schema up to date.
    pub async fn open(folder: &Path, postgres: Option<&Postgres>) -> std::result::Result<Self, OpenError> {
        storage::require_fitting_folder(folder, postgres.is_some())?;
        let was_on_postgres = storage::notes_postgres(folder)?;
        let pools = match postgres {
            None => Pools::Sqlite(sqlite::Pools::open(&folder.join(SQLITE_FILE)).await?),
            Some(postgres) => Pools::Postgres(postgres::Pools::open(postgres).await?),
        };
        let store = Self { pools, notary: None, chronicle: Chronicle::default() };
        // Another installation would use, and could replace, this one's keys. An empty database would become one.
        if was_on_postgres && let Ok(orgs) = store.read().org_ids().await {
            storage::require_its_installation(folder, &orgs)?;
        }
        Ok(store)
    }

    /// Without a notary, no transaction that adds to the audit log commits.
    pub fn signed_by(self, notary: Arc<dyn Notary>) -> Self {
        Self { notary: Some(notary), ..self }
    }

    /// Each query on it sees all that was committed before that query.
    pub fn read(&self) -> Reader {
        Reader(match &self.pools {
            Pools::Sqlite(pools) => Connection::Sqlite(pools.readers.clone()),
            Pools::Postgres(pools) => Connection::Postgres(pools.readers.clone()),
        })
    }

    /// Waits for the transaction before it, in this process or any other, so what it reads stays true until it
    /// commits.
    pub async fn write(&self) -> Result<Writer> {
        let reader = Reader(match &self.pools {
            Pools::Sqlite(pools) => Connection::SqliteTransaction(pools.begin().await?),
            Pools::Postgres(pools) => Connection::PostgresTransaction(pools.begin().await?),
        });
        let (notary, chronicle) = (self.notary.clone(), self.chronicle);
        Ok(Writer { reader, drafts: Drafts::new(), notary, chronicle, sequels: Vec::new() })
    }

    /// Returns once a commit has failed that may have been made all the same, as its answer was lost. It is for one
    /// caller, who misses none between two calls.
    pub async fn commit_in_doubt(&self) {
        match &self.pools {
            Pools::Sqlite(_) => std::future::pending().await,
            Pools::Postgres(pools) => pools.commit_in_doubt().await,
        }
    }

    /// How to make a further connection, if the database is PostgreSQL.
    pub(crate) fn postgres(&self) -> Option<&PgConnectOptions> {
        match &self.pools {
            Pools::Sqlite(_) => None,
            Pools::Postgres(pools) => Some(pools.readers.options()),
        }
    }

    /// Empties SQLite's write-ahead log, which holds rows as they were before recent changes. What PostgreSQL
    /// keeps of them is out of a client's reach.
    pub async fn erase_old_versions(&self) -> Result<()> {
        if let Pools::Sqlite(pools) = &self.pools {
            pools.empty_log().await?;
        }
        Ok(())
    }

    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite(pools) => pools.close().await,
            Pools::Postgres(pools) => pools.close().await,
        }
    }
}

enum Connection {
    Sqlite(Arc<sqlite::Pool>),
    SqliteTransaction(sqlite::Transaction),
    Postgres(Arc<postgres::Pool>),
    PostgresTransaction(postgres::Transaction),
}

/// What is known of the time that a statement takes, by which SQLite's pool chooses a thread for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Length {
    Brief,
    Unknown,
    Long,
}

/// The queries that change nothing.
pub struct Reader(Connection);

impl Reader {
    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self.0, Connection::Postgres(_) | Connection::PostgresTransaction(_))
    }

    pub(crate) async fn all<T: Record>(
        &mut self,
        sql: &'static str,
        params: &[&dyn Param],
    ) -> Result<Vec<T>> {
        self.ask(sql, params, Length::Unknown).await?.read()
    }

    /// For a query of the search index, which SQLite cannot cut off in time if it turns out long.
    pub(crate) async fn all_slowly<T: Record>(
        &mut self,
        sql: &'static str,
        params: &[&dyn Param],
    ) -> Result<Vec<T>> {
        self.ask(sql, params, Length::Long).await?.read()
    }

    pub(crate) async fn first<T: Record>(
        &mut self,
        sql: &'static str,
        params: &[&dyn Param],
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.into_iter().next())
    }

    /// Boxed, as the future is large and would be part of every caller's.
    fn ask<'a>(
        &'a mut self,
        sql: &'static str,
        params: &'a [&'a dyn Param],
        length: Length,
    ) -> BoxFuture<'a, Result<Rows>> {
        Box::pin(async move {
            Ok(match &mut self.0 {
                Connection::Sqlite(pool) => Rows::Sqlite(pool.ask(sql, params, length).await?),
                Connection::SqliteTransaction(open) => Rows::Sqlite(open.ask(sql, params, length).await?),
                Connection::Postgres(pool) => Rows::Postgres(Box::pin(pool.ask(sql, params)).await?),
                Connection::PostgresTransaction(open) => {
                    Rows::Postgres(Box::pin(open.ask(sql, params)).await?)
                }
            })
        })
    }
}

enum Rows {
    Sqlite(sqlite::Rows),
    Postgres(Vec<AnyRow>),
}

impl Rows {
    fn read<T: Record>(self) -> Result<Vec<T>> {
        let records: sqlx::Result<_> = match self {
            Self::Sqlite(rows) => rows.iter().map(|row| T::read(&row)).collect(),
            Self::Postgres(rows) => rows.iter().map(|row| T::read(&Row::Postgres(row))).collect(),
        };
        Ok(records?)
    }
}

/// A transaction. Dropped without `commit`, it changes nothing. After a query that failed, drop it.
pub struct Writer {
    reader: Reader,
    pub(crate) drafts: Drafts,
    pub(crate) notary: Option<Arc<dyn Notary>>,
    pub(crate) chronicle: Chronicle,
    sequels: Vec<Box<dyn FnOnce() + Send + Sync>>,
}

impl Writer {
    /// Has `sequel` called if the transaction commits, so that what is a part of another's can wake its readers.
    pub fn after_commit(&mut self, sequel: impl FnOnce() + Send + Sync + 'static) {
        self.sequels.push(Box::new(sequel));
    }

    /// Returns once the changes are on disk, and the notary has been told of their audit records.
    pub async fn commit(mut self) -> Result<()> {
        self.record_generations().await?;
        let newest_records = self.chain_drafts().await?;
        match self.reader.0 {
            Connection::SqliteTransaction(open) => open.commit().await?,
            Connection::PostgresTransaction(open) => Box::pin(open.commit()).await?,
            Connection::Sqlite(_) | Connection::Postgres(_) => {}
        }
        self.sequels.into_iter().for_each(|sequel| sequel());
        if let Some(notary) = self.notary {
            for newest in newest_records {
                notary.witness(newest).await;
            }
        }
        Ok(())
    }

    pub(crate) async fn run(&mut self, sql: &'static str, params: &[&dyn Param]) -> Result<()> {
        self.chronicle.notice(sql);
        self.all::<Number>(sql, params).await.map(drop)
    }

    /// The same for a statement that every turn makes, and that changes at most one row, by its key, with nothing to
    /// cascade to. It saves SQLite a change of threads.
    pub(crate) async fn run_on_one_row(&mut self, sql: &'static str, params: &[&dyn Param]) -> Result<()> {
        self.return_one_row::<Number>(sql, params).await.map(drop)
    }

    /// The same with `RETURNING`.
    pub(crate) async fn return_one_row<T: Record>(
        &mut self,
        sql: &'static str,
        params: &[&dyn Param],
    ) -> Result<Option<T>> {
        self.chronicle.notice(sql);
        Ok(self.ask(sql, params, Length::Brief).await?.read()?.pop())
    }
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl DerefMut for Writer {
    fn deref_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}
