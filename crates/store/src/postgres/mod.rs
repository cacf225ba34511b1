//! PostgreSQL, made to behave as SQLite does: one transaction at a time, however many edges share it.

mod address;
mod failure;
mod pool;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use sqlx::{Connection, Executor, PgConnection};

pub use self::address::{BadUrl, Postgres};
pub(crate) use self::pool::{Pool, Transaction};
use crate::{OpenError, Result, schema};

/// Of each edge. With their other connections, eight edges fit in a server's default of 100.
const READERS: usize = 7;

/// The lock is the database's own, and the server lets go of it when the transaction ends, in whatever way.
/// Its number spells "rowhouse". At a stricter level, the snapshot would date from before the wait for it.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8245940733168939877)";

#[derive(Clone)]
pub(crate) struct Pools {
    writer: Arc<Pool>,
    pub(crate) readers: Arc<Pool>,
}

impl Pools {
    pub(crate) async fn open(postgres: &Postgres) -> std::result::Result<Self, OpenError> {
        let mut connection = postgres.connect().await?;
        let mut transaction = postgres.begin_long_work(&mut connection).await?;
        postgres.migrate(&mut transaction).await?;
        transaction.commit().await.map_err(|error| postgres.unusable(&error))?;
        _ = connection.close().await;
        let options = postgres.options();
        Ok(Self { writer: Pool::new(options.clone(), 1), readers: Pool::new(options, READERS) })
    }

    pub(crate) async fn begin(&self) -> Result<Transaction> {
        Box::pin(self.writer.begin(BEGIN)).await
    }

    pub(crate) async fn commit_in_doubt(&self) {
        self.writer.commit_in_doubt().await;
    }

    pub(crate) async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

impl Postgres {
    /// Whether Rowhouse could run on it, which this finds out without a change. Returns the server's version.
    pub async fn check(&self) -> std::result::Result<String, OpenError> {
        let mut connection = self.connect().await?;
        let sql = "SELECT current_setting('server_version'), \
                   COALESCE(has_schema_privilege(current_schema(), 'CREATE'), false)";
        let found = sqlx::query_as(sql).fetch_one(&mut connection).await;
        let (version, may_create): (String, bool) = found.map_err(|error| self.unusable(&error))?;
        _ = connection.close().await;
        if !may_create {
            return Err(self.refusal("the user may not make tables in it", failure::GIVE_OWNERSHIP));
        }
        Ok(version)
    }

    pub(crate) async fn connect(&self) -> std::result::Result<PgConnection, OpenError> {
        let unusable = |error| self.unusable(&error);
        let mut connection = pool::connect(&self.options()).await.map_err(unusable)?;
        let encoding = sqlx::query_scalar("SELECT current_setting('server_encoding')");
        let encoding: String = encoding.fetch_one(&mut connection).await.map_err(unusable)?;
        if encoding != "UTF8" {
            let remedy = "Make it anew with `ENCODING 'UTF8' TEMPLATE template0`.";
            return Err(self.refusal(&format!("its encoding, {encoding}, does not hold all text"), remedy));
        }
        Ok(connection)
    }

    /// A transaction under the lock, in which neither a statement nor the wait for the lock has a time limit:
    /// an edge that starts during another's migration waits for it.
    pub(crate) async fn begin_long_work<'c>(
        &self,
        connection: &'c mut PgConnection,
    ) -> std::result::Result<sqlx::Transaction<'c, sqlx::Postgres>, OpenError> {
        let unusable = |error| self.unusable(&error);
        connection.execute("SET statement_timeout = 0").await.map_err(unusable)?;
        connection.begin_with(BEGIN).await.map_err(unusable)
    }

    pub(crate) async fn migrate(&self, transaction: &mut PgConnection) -> std::result::Result<(), OpenError> {
        let migrated = schema::for_postgres().run_direct(None, transaction, false).await;
        migrated.map_err(|error| OpenError::of_migration(error, |error| self.unusable(&error)))
    }
}
