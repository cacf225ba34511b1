//! Which thread a statement runs on, and what that must not change.

use futures::FutureExt;
use rowhouse_contract::ids::OrgId;

use super::{DbConfig, Value, statement};
use crate::Store;
use crate::sqlite::Pools;
use crate::testing::number;

const ORGS: &str = "SELECT COUNT(*) AS number FROM orgs";
const LONG: &str =
    "WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 500000)
                    SELECT MAX(n) AS number FROM counted";

/// With one thread for blocking work, which `release` holds up. So nothing that runs aside ends before then.
fn with_one_thread_aside(test: impl AsyncFnOnce(Store, &dyn Fn() -> std::sync::mpsc::SyncSender<()>)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build();
    let occupy = || {
        let (release, released) = std::sync::mpsc::sync_channel(0);
        tokio::task::spawn_blocking(move || released.recv());
        release
    };
    let folder = tempfile::tempdir().unwrap();
    runtime.unwrap().block_on(async { test(Store::open(folder.path(), None).await.unwrap(), &occupy).await });
}

#[test]
fn a_long_query_leaves_its_callers_thread_and_loses_nothing_of_its_transaction() {
    with_one_thread_aside(async |store, occupy| {
        let mut writer = store.write().await.unwrap();
        writer.add_org(&OrgId::random(), "kept", 0).await.unwrap();
        for reader in [&mut store.read(), &mut *writer] {
            let release = occupy();
            assert_eq!(number(reader, "SELECT 7 AS number").await, 7);
            let mut long = std::pin::pin!(number(reader, LONG));
            assert!(futures::poll!(&mut long).is_pending());
            drop(release);
            assert_eq!(long.await, 500_000);
        }
        writer.commit().await.unwrap();
        assert_eq!(number(&mut store.read(), ORGS).await, 1);
    });
}

#[test]
fn a_transaction_whose_statement_was_given_up_commits_nothing_and_lets_the_next_begin() {
    with_one_thread_aside(async |store, occupy| {
        let mut writer = store.write().await.unwrap();
        writer.add_org(&OrgId::random(), "first half", 0).await.unwrap();
        let release = occupy();
        assert!(writer.add_org(&OrgId::random(), "second half", 0).now_or_never().is_none());
        drop(release);
        assert!(writer.commit().await.is_err());
        assert_eq!(number(&mut store.write().await.unwrap(), ORGS).await, 0);
    });
}

#[tokio::test]
async fn a_query_waits_until_a_connection_is_free() {
    let folder = tempfile::tempdir().unwrap();
    let Pools { writer, readers } = Pools::open(&folder.path().join("rowhouse.db")).await.unwrap();
    for (pool, size) in [(writer, 1), (readers, 4)] {
        let mut loans = futures::future::try_join_all((0..size).map(|_| pool.lend())).await.unwrap();
        let mut next = std::pin::pin!(pool.lend());
        assert!(futures::poll!(&mut next).is_pending() && pool.turns.available_permits() == 0);
        loans.pop();
        next.await.unwrap();
    }
}

#[tokio::test]
async fn another_programs_lock_is_waited_for_off_the_callers_thread_and_not_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None).await.unwrap();
    let other = rusqlite::Connection::open(folder.path().join("rowhouse.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let refusal = store.write().await.err().unwrap().to_string();
    assert!(refusal.contains("locked"), "{refusal}");

    let mut waiting = std::pin::pin!(store.write());
    assert!(futures::poll!(&mut waiting).is_pending());
    other.execute_batch("COMMIT").unwrap();
    waiting.await.unwrap().commit().await.unwrap();
}

#[tokio::test]
async fn a_statement_is_planned_once_whatever_its_parameters() {
    let folder = tempfile::tempdir().unwrap();
    let pool = Pools::open(&folder.path().join("rowhouse.db")).await.unwrap().readers;
    let mut loan = pool.lend().await.unwrap();
    let connection = &*loan.connection().unwrap();
    let replans = |sql| {
        for limit in 1..4 {
            statement::run(connection, sql, &[Value::Number(Some(limit))]).unwrap();
        }
        connection.prepare_cached(sql).unwrap().get_status(rusqlite::StatementStatus::RePrepare)
    };
    assert_eq!(replans("SELECT id FROM orgs LIMIT $1"), 0);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, false).unwrap();
    assert_ne!(replans("SELECT name FROM orgs LIMIT $1"), 0);
}
