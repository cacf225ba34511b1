//! Connections to SQLite, and the thread on which each statement runs.
//!
//! Most statements take microseconds, which is far less than handing them to another thread and back. So a query
//! starts on its caller's thread, and one that turns out long is given up and run again *aside*, on a thread that
//! may block. A write cannot be given up, so it runs aside unless it is known to be brief. So does every wait for a
//! lock or for a sync.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::statement::{self, Rows};
use crate::database::Length;
use crate::values::{Param, Value};
use crate::{Error, Result};

/// How long a query waits for a connection.
const CONNECTION_WAIT: Duration = Duration::from_secs(30);

/// How long it then waits for a lock that another program has.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// With a longer text to store or to index, no statement is brief.
const BRIEF_TEXT_BYTES: usize = 4 << 10;

/// Of each connection.
const PREPARED_STATEMENTS: usize = 100;

const BEGIN: &str = "BEGIN IMMEDIATE";

pub(crate) struct Pool {
    path: PathBuf,
    pragmas: &'static str,
    size: u32,
    turns: Arc<Semaphore>,
    /// The last used is the next, as its caches are warm.
    idle: Mutex<Vec<Connection>>,
}

/// A connection, and the right to have one. Dropping it rolls back what is open, and gives both back.
struct Loan {
    /// The mutex is never locked, and only lets a transaction be shared between threads.
    connection: Box<Mutex<Option<Connection>>>,
    pool: Arc<Pool>,
    _turn: OwnedSemaphorePermit,
}

pub(crate) struct Transaction {
    /// Gone after a statement that failed or was given up, so that half of the work cannot be committed.
    loan: Option<Loan>,
    has_written: bool,
}

impl Pool {
    /// It makes one connection at once, and the others when they are needed.
    pub(super) async fn open(path: &Path, pragmas: &'static str, size: u32) -> Result<Arc<Self>> {
        let turns = Arc::new(Semaphore::new(size as usize));
        let pool = Arc::new(Self { path: path.to_owned(), pragmas, size, turns, idle: Mutex::default() });
        pool.lend().await?;
        Ok(pool)
    }

    pub(crate) async fn ask(
        self: &Arc<Self>,
        sql: &'static str,
        params: &[&dyn Param],
        length: Length,
    ) -> Result<Rows> {
        let (mut loan, params) = (self.lend().await?, values(params));
        if length != Length::Long
            && let Ok(rows) = statement::run_briefly(loan.connection()?, sql, &params)
        {
            return Ok(rows);
        }
        Ok(loan.aside(sql, params).await?.1)
    }

    pub(super) async fn begin(self: &Arc<Self>) -> Result<Transaction> {
        let mut loan = self.lend().await?;
        if statement::run(loan.connection()?, BEGIN, &[]).is_err() {
            loan = loan.aside(BEGIN, Vec::new()).await?.0;
        }
        Ok(Transaction { loan: Some(loan), has_written: false })
    }

    /// Waits for the connections that are in use.
    pub(super) async fn close(&self) {
        let _all = self.turns.acquire_many(self.size).await;
        self.turns.close();
        let idle = std::mem::take(&mut *self.idle());
        // The last to close moves the log into the database.
        _ = tokio::task::spawn_blocking(move || drop(idle)).await;
    }

    async fn lend(self: &Arc<Self>) -> Result<Loan> {
        let turn = tokio::time::timeout(CONNECTION_WAIT, Arc::clone(&self.turns).acquire_owned()).await;
        let turn = turn.map_err(|_| sqlx::Error::PoolTimedOut)?.map_err(|_| sqlx::Error::PoolClosed)?;
        let (used, pool) = (self.idle().pop(), Arc::clone(self));
        match used {
            Some(connection) => Ok(Loan { connection: Box::new(Some(connection).into()), pool, _turn: turn }),
            None => {
                blocking(move || {
                    Ok(Loan { connection: Box::new(Some(pool.connect()?).into()), pool, _turn: turn })
                })
                .await
            }
        }
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        // Otherwise SQLite plans many a statement anew for each set of parameters, which takes longer than running it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(LOCK_WAIT)?;
        connection.execute_batch(self.pragmas)?;
        // This reads the schema, which is no brief work.
        connection.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 0")?;
        connection.busy_timeout(Duration::ZERO)?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Loan {
    fn connection(&mut self) -> Result<&mut Connection> {
        self.connection.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut().ok_or_else(ended)
    }

    /// The statement runs to its end even if this is dropped.
    async fn aside(mut self, sql: &'static str, params: Vec<Value>) -> Result<(Self, Rows)> {
        blocking(move || {
            let connection = self.connection()?;
            connection.busy_timeout(LOCK_WAIT)?;
            let rows = statement::run(connection, sql, &params);
            connection.busy_timeout(Duration::ZERO)?;
            Ok((self, rows?))
        })
        .await
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let connection = self.connection.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        let clean = connection.filter(|it| it.is_autocommit() || statement::run(it, "ROLLBACK", &[]).is_ok());
        self.pool.idle().extend(clean);
    }
}

impl Transaction {
    pub(crate) async fn ask(
        &mut self,
        sql: &'static str,
        params: &[&dyn Param],
        length: Length,
    ) -> Result<Rows> {
        // A long transaction of brief statements must leave the thread to others now and then.
        tokio::task::consume_budget().await;
        let (mut loan, params) = (self.loan.take().ok_or_else(ended)?, values(params));
        let connection = loan.connection()?;
        let only_reads = statement::only_reads(connection, sql);
        self.has_written |= !only_reads;
        let is_large =
            |param: &Value| matches!(param, Value::Text(Some(text)) if text.len() > BRIEF_TEXT_BYTES);
        let here = match length {
            Length::Brief if params.iter().any(is_large) => None,
            Length::Brief => Some(statement::run(connection, sql, &params)?),
            Length::Unknown if only_reads => match statement::run_briefly(connection, sql, &params) {
                // After some failures, such as those of the disk, SQLite has rolled back by itself.
                Err(error) if connection.is_autocommit() => return Err(error.into()),
                rows => rows.ok(),
            },
            Length::Unknown | Length::Long => None,
        };
        let (loan, rows) = match here {
            Some(rows) => (loan, rows),
            None => loan.aside(sql, params).await?,
        };
        self.loan = Some(loan);
        Ok(rows)
    }

    pub(crate) async fn commit(self) -> Result<()> {
        let loan = self.loan.ok_or_else(ended)?;
        if self.has_written {
            loan.aside("COMMIT", Vec::new()).await?;
        }
        Ok(())
    }
}

fn values(params: &[&dyn Param]) -> Vec<Value> {
    params.iter().map(|param| param.value()).collect()
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| sqlx::Error::WorkerCrashed)?
}

fn ended() -> Error {
    sqlx::Error::InvalidArgument("an earlier failure ended the transaction".into()).into()
}

#[cfg(test)]
mod tests;
