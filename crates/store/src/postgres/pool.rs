//! Connections to PostgreSQL, none of which is ever waited for without end.
//!
//! sqlx's pool pings each connection that comes back, with no time limit, so a server that vanishes would keep
//! the one writer for as long as TCP tries. It also hides why it could not connect. Here a connection is kept
//! only after a whole answer; after anything else it is closed, which ends its transaction.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::any::AnyRow;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::failure;
use crate::values::{Param, bind};
use crate::{Error, Result};

/// How long a query waits for its turn.
const TURN_WAIT: Duration = Duration::from_secs(30);
const CONNECT_WAIT: Duration = Duration::from_secs(10);

/// A little longer than the server gives a statement.
const ANSWER_WAIT: Duration = Duration::from_secs(35);

/// A connection that has been unused for longer is not used again: a firewall may have forgotten it.
const IDLE_TIME: Duration = Duration::from_secs(120);

/// The server ends the transaction of an edge that is frozen or gone after 15 s, which is longer than a commit
/// waits for the broker's signature, and shorter than the 30 s for which other edges wait for the lock.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '15s'; SET tcp_user_timeout = '15s'; \
                       SET statement_timeout = '30s'; SET lock_timeout = 0; \
                       SET standard_conforming_strings = on; SET client_min_messages = error; \
                       SELECT set_config('synchronous_commit', 'on', false) \
                       WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Pool {
    options: PgConnectOptions,
    turns: Arc<Semaphore>,
    /// With the time of their last use, the latest last.
    idle: Mutex<Vec<(PgConnection, Instant)>>,
    doubts: Notify,
}

/// A connection, and the right to have one.
struct Loan {
    connection: PgConnection,
    pool: Arc<Pool>,
    _turn: OwnedSemaphorePermit,
}

/// It has no connection after a statement that failed or was given up, and so cannot commit half of its work.
pub(crate) struct Transaction(Option<Loan>);

impl Pool {
    pub(super) fn new(options: PgConnectOptions, size: usize) -> Arc<Self> {
        let turns = Arc::new(Semaphore::new(size));
        Arc::new(Self { options, turns, idle: Mutex::default(), doubts: Notify::new() })
    }

    pub(crate) fn options(&self) -> &PgConnectOptions {
        &self.options
    }

    /// The statement may be sent twice.
    pub(crate) async fn ask(
        self: &Arc<Self>,
        sql: &'static str,
        params: &[&dyn Param],
    ) -> Result<Vec<AnyRow>> {
        let (loan, rows) = self.lend(sql, params).await?;
        loan.give_back();
        portable(&rows)
    }

    pub(super) async fn begin(self: &Arc<Self>, sql: &'static str) -> Result<Transaction> {
        Ok(Transaction(Some(self.lend(sql, &[]).await?.0)))
    }

    pub(super) async fn commit_in_doubt(&self) {
        self.doubts.notified().await;
    }

    pub(super) async fn close(&self) {
        self.turns.close();
        let idle = std::mem::take(&mut *self.idle());
        for (connection, _) in idle {
            _ = timeout(CONNECT_WAIT, connection.close()).await;
        }
    }

    /// Only a first statement shows whether a connection still works, so one comes with its answer.
    async fn lend(self: &Arc<Self>, sql: &'static str, params: &[&dyn Param]) -> Result<(Loan, Vec<PgRow>)> {
        let turn = within(TURN_WAIT, async {
            Arc::clone(&self.turns).acquire_owned().await.map_err(|_| sqlx::Error::PoolClosed)
        });
        let turn = turn.await.map_err(failure::of_query)?;
        let mut used = self.take_idle();
        loop {
            let is_new = used.is_none();
            let mut connection = match used.take() {
                Some(connection) => connection,
                None => connect(&self.options).await.map_err(failure::unreachable)?,
            };
            match ask(&mut connection, sql, params).await {
                Ok(rows) => return Ok((Loan { connection, pool: Arc::clone(self), _turn: turn }, rows)),
                Err(error) if failure::is_lost(&error) && !is_new => {}
                Err(error) => return Err(self.failed(error)),
            }
        }
    }

    /// What became of one connection has likely become of the others.
    fn failed(&self, error: sqlx::Error) -> Error {
        self.idle().clear();
        failure::of_query(error)
    }

    fn take_idle(&self) -> Option<PgConnection> {
        let mut idle = self.idle();
        idle.retain(|(_, since)| since.elapsed() < IDLE_TIME);
        idle.pop().map(|(connection, _)| connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(PgConnection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Loan {
    fn give_back(self) {
        self.pool.idle().push((self.connection, Instant::now()));
    }

    async fn ask(mut self, sql: &'static str, params: &[&dyn Param]) -> Result<(Self, Vec<PgRow>)> {
        let rows = ask(&mut self.connection, sql, params).await.map_err(|error| self.pool.failed(error))?;
        Ok((self, rows))
    }

    async fn end_with(self, sql: &'static str) -> Result<()> {
        self.ask(sql, &[]).await?.0.give_back();
        Ok(())
    }
}

impl Transaction {
    pub(crate) async fn ask(&mut self, sql: &'static str, params: &[&dyn Param]) -> Result<Vec<AnyRow>> {
        let (loan, rows) = self.take()?.ask(sql, params).await?;
        self.0 = Some(loan);
        portable(&rows)
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        let loan = self.take()?;
        let pool = Arc::clone(&loan.pool);
        loan.end_with("COMMIT").await.inspect_err(|_| pool.doubts.notify_one())
    }

    fn take(&mut self) -> Result<Loan> {
        self.0.take().ok_or_else(|| Error::Unreachable("an earlier failure ended the transaction".into()))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let (Some(loan), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(loan.end_with("ROLLBACK"));
        }
    }
}

pub(super) async fn connect(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    within(CONNECT_WAIT, async {
        let mut connection = options.connect().await?;
        connection.execute(SESSION).await?;
        Ok(connection)
    })
    .await
}

async fn ask(
    connection: &mut PgConnection,
    sql: &'static str,
    params: &[&dyn Param],
) -> sqlx::Result<Vec<PgRow>> {
    // Plain text is not prepared, and may hold several statements.
    let rows = match params {
        [] => connection.fetch_all(sql),
        _ => connection.fetch_all(bind::<sqlx::Postgres>(sql, params)),
    };
    within(ANSWER_WAIT, rows).await
}

async fn within<T>(limit: Duration, work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let late =
        |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer came in {} s", limit.as_secs()));
    timeout(limit, work).await.map_err(late)?
}

fn portable(rows: &[PgRow]) -> Result<Vec<AnyRow>> {
    Ok(rows.iter().map(AnyRow::try_from).collect::<sqlx::Result<_>>()?)
}
