//! Rows of the database, which reach a large count or a great age sooner than requests would.

use std::time::Duration;

use rowhouse_testkit::Stack;
use sqlx::AssertSqlSafe;

use super::*;
use crate::ledger::{database, run_sql};

/// Changes that tell the copy number `n` from its original.
pub(super) const NEW_ID: &str = "id = substr(id, 1, length(id) - 8) || (10000000 + n)";
pub(super) const NEW_NAME: &str = "name = 'copy' || n";

pub(super) struct Rows<'a> {
    stack: &'a Stack,
    table: &'static str,
    condition: String,
}

impl<'a> Rows<'a> {
    pub(super) fn new(stack: &'a Stack, table: &'static str, condition: &str) -> Self {
        Self { stack, table, condition: condition.to_owned() }
    }

    pub(super) async fn count(&self) -> usize {
        self.number("COUNT(*)").await as usize
    }

    pub(super) async fn number(&self, aggregate: &str) -> i64 {
        let sql = format!("SELECT {aggregate} FROM {} WHERE {}", self.table, self.condition);
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut database(self.stack).await).await.unwrap()
    }

    pub(super) async fn set(&self, changes: &str) {
        run_sql(self.stack, &format!("UPDATE {} SET {changes} WHERE {}", self.table, self.condition)).await;
    }

    /// Copies one of them until there are so many.
    pub(super) async fn grow_to(&self, count: usize, changes: &[&str]) {
        let (Self { table, condition, .. }, changes) = (self, changes.join(", "));
        let copies = count - self.count().await;
        let sql = format!(
            "CREATE TEMPORARY TABLE copies AS
               WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})
               SELECT * FROM numbers, (SELECT * FROM {table} WHERE {condition} LIMIT 1) AS original;
             UPDATE copies SET {changes};
             ALTER TABLE copies DROP COLUMN n;
             INSERT INTO {table} SELECT * FROM copies"
        );
        run_sql(self.stack, &sql).await;
        assert_eq!(self.count().await, count, "of {table}");
    }

    /// `add` makes the first and the last that there is room for, and is then refused with 409.
    pub(super) async fn hold(&self, bound: usize, changes: &[&str], add: impl AsyncFn(usize) -> Answer) {
        self.hold_or(bound, 409, &format!("no more than {bound} "), changes, add).await;
    }

    pub(super) async fn hold_or(
        &self,
        bound: usize,
        status: u16,
        words: &str,
        changes: &[&str],
        add: impl AsyncFn(usize) -> Answer,
    ) {
        attempt(async {
            add(0).await.ok();
            self.grow_to(bound - 1, changes).await;
            add(1).await.ok();
            refused(add(2).await, status, words);
            assert_eq!(self.count().await, bound, "of {}", self.table);
        })
        .await;
    }

    /// Gives what `make` made, once the time in `column` has been seen to be `lifetime` after that.
    pub(super) async fn made_for<T>(
        &self,
        lifetime: Duration,
        column: &str,
        make: impl Future<Output = T>,
    ) -> T {
        let end = || jiff::Timestamp::now().as_millisecond() + lifetime.as_millis() as i64;
        let (earliest, made, latest) = (end(), make.await, end());
        let stored = self.number(&format!("MAX({column})")).await;
        assert!((earliest..=latest).contains(&stored), "{} is off by {} ms", self.table, stored - latest);
        made
    }

    pub(super) async fn age(&self, column: &str, by: Duration) {
        self.set(&format!("{column} = {column} - {}", by.as_millis())).await;
    }
}
