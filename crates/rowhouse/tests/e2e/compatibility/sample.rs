//! A release's `sample.tar.gz`: one installation in each form in which it can be stored.
//!
//! | entry | is |
//! | --- | --- |
//! | `data/` | its data folder, with SQLite |
//! | `postgres.sql` | the same database, from PostgreSQL |
//! | `backup.age` | a backup of it |
//! | `files/` | what people keep themselves: the configuration as TOML, a workflow, a suite and a saved login |
//! | `notes.json` | [`Notes`] |

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rowhouse_testkit::{Client, Plan, Postgres, Stack, World};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use crate::backups::{RECOVERY_VARIABLE, restore};
use crate::programs::on_the_host;

pub(super) const ARCHIVE: &str = "sample.tar.gz";

/// How to get in, and what the release that made it found there.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Notes {
    /// By their members' names.
    pub(super) tokens: BTreeMap<String, String>,
    pub(super) recovery_key: String,
    /// A name, a password and a recovery code.
    pub(super) login: Value,
    /// By a member's name and a path, with a space between them.
    pub(super) answers: BTreeMap<String, Value>,
    /// The output of each of Ada's command lines, which run in this order.
    pub(super) outputs: Vec<(String, String)>,
    pub(super) sealed_secrets: u64,
    /// The `# TYPE` lines of its metrics.
    pub(super) metrics: Vec<String>,
}

pub(super) struct Sample {
    pub(super) folder: TempDir,
    pub(super) notes: Notes,
}

impl Sample {
    pub(super) fn unpack(release: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        on_the_host(folder.path(), &format!("tar -x --numeric-owner -f '{}/{ARCHIVE}'", release.display()));
        let notes = serde_json::from_slice(&fs::read(folder.path().join("notes.json")).unwrap()).unwrap();
        Self { folder, notes }
    }

    pub(super) fn pack(&self, release: &Path) {
        fs::write(self.path("notes.json"), serde_json::to_vec_pretty(&self.notes).unwrap()).unwrap();
        let script = format!("tar -cz --numeric-owner --sort=name -f '{}/{ARCHIVE}' *", release.display());
        on_the_host(self.folder.path(), &script);
    }

    pub(super) fn path(&self, entry: &str) -> PathBuf {
        self.folder.path().join(entry)
    }

    /// A plan with a copy of the data folder. It is in a world of its own, as the sample names ports that others may
    /// have by now.
    pub(super) fn as_folder(&self, world: &World) -> Plan {
        let plan = world.plan().sqlite();
        on_the_host(self.folder.path(), &format!("cp -a data '{}'", plan.data_path().display()));
        plan
    }

    pub(super) fn on_postgres(&self, world: &World, server: &Postgres) -> Plan {
        let plan = self.as_folder(world).database(&server.url());
        on_the_host(plan.data_path(), "rm edge/rowhouse.db*");
        server.load(&self.path("postgres.sql"));
        plan
    }

    pub(super) async fn as_backup(&self, world: &World) -> Plan {
        let plan = world.plan().env(RECOVERY_VARIABLE, &self.notes.recovery_key);
        restore(&plan, &self.path("backup.age")).await.ok();
        plan
    }

    pub(super) fn person(&self, stack: &Stack, name: &str) -> Client {
        self.notes.tokens.get(name).map_or(stack.operator(), |token| Client::new(stack.url(), Some(token)))
    }

    /// `question` is a key of [`Notes::answers`].
    pub(super) async fn ask(&self, stack: &Stack, question: &str) -> Value {
        let (name, path) = question.split_once(' ').unwrap();
        let answer = self.person(stack, name).get(path).await;
        assert_eq!(answer.status, 200, "{question}: {}", answer.body);
        answer.body
    }
}
