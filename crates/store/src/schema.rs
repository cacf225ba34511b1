//! The migrations. Both databases take the same ones, but for the index of `search`.

use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, SqlSafeStr};

/// Oldest first. A migration that has been released never changes: its checksum is in people's databases.
const MIGRATIONS: &[(&str, &str)] = &[
    ("start", include_str!("../migrations/0001_start.sql")),
    ("grants", include_str!("../migrations/0002_grants.sql")),
    ("ledger", include_str!("../migrations/0003_ledger.sql")),
    ("connectors", include_str!("../migrations/0004_connectors.sql")),
    ("brokers", include_str!("../migrations/0005_brokers.sql")),
    ("edges", include_str!("../migrations/0006_edges.sql")),
    ("objects", include_str!("../migrations/0007_objects.sql")),
    ("search", include_str!("../migrations/0008_search.sql")),
    ("memory", include_str!("../migrations/0009_memory.sql")),
    ("skills", include_str!("../migrations/0010_skills.sql")),
    ("web", include_str!("../migrations/0011_web.sql")),
    ("oauth", include_str!("../migrations/0012_oauth.sql")),
    ("sign_in", include_str!("../migrations/0013_sign_in.sql")),
    ("orgs", include_str!("../migrations/0014_orgs.sql")),
    ("generations", include_str!("../migrations/0015_generations.sql")),
    ("backups", include_str!("../migrations/0016_backups.sql")),
    ("quotas", include_str!("../migrations/0017_quotas.sql")),
    ("inbox", include_str!("../migrations/0018_inbox.sql")),
    ("schedules", include_str!("../migrations/0019_schedules.sql")),
    ("outbox", include_str!("../migrations/0020_outbox.sql")),
    ("telegram", include_str!("../migrations/0021_telegram.sql")),
    ("push", include_str!("../migrations/0022_push.sql")),
    ("triggers", include_str!("../migrations/0023_triggers.sql")),
    ("rooms", include_str!("../migrations/0024_rooms.sql")),
    ("chats", include_str!("../migrations/0025_chats.sql")),
    ("ssh", include_str!("../migrations/0026_ssh.sql")),
    ("previews", include_str!("../migrations/0027_previews.sql")),
    ("images", include_str!("../migrations/0028_images.sql")),
    ("operations", include_str!("../migrations/0029_operations.sql")),
    ("checkpoints", include_str!("../migrations/0030_checkpoints.sql")),
    ("shares", include_str!("../migrations/0031_shares.sql")),
    ("scratch", include_str!("../migrations/0032_scratch.sql")),
    ("workflows", include_str!("../migrations/0033_workflows.sql")),
    ("evaluations", include_str!("../migrations/0034_evaluations.sql")),
    ("commissions", include_str!("../migrations/0035_commissions.sql")),
    ("proposals", include_str!("../migrations/0036_proposals.sql")),
    ("guardian", include_str!("../migrations/0037_guardian.sql")),
    ("stand_ins", include_str!("../migrations/0038_stand_ins.sql")),
];

/// Of the newest migration.
pub(crate) const VERSION: i64 = MIGRATIONS.len() as i64;

pub(crate) fn for_sqlite() -> Migrator {
    migrator(str::to_owned, include_str!("../migrations/0008_search.sqlite.sql"))
}

/// Text is compared byte by byte, as SQLite and Rust compare it, whatever the server's locale. A page of a list
/// then ends where its cursor says, and an update of the system's locales cannot spoil an index.
pub(crate) fn for_postgres() -> Migrator {
    let search_index = include_str!("../migrations/0008_search.postgres.sql");
    let mut migrator = migrator(|sql| sql.replace(" TEXT", r#" TEXT COLLATE "C""#), search_index);
    // It runs under the lock that every transaction takes.
    migrator.set_locking(false);
    migrator
}

fn migrator(adapt: fn(&str) -> String, search_index: &str) -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, &(name, sql))| {
        let sql = AssertSqlSafe(adapt(sql) + if name == "search" { search_index } else { "" }).into_sql_str();
        Migration::new(version, name.into(), MigrationType::Simple, sql, false)
    });
    Migrator::with_migrations(migrations.collect())
}
