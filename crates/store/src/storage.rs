//! Where an installation keeps its rows and its objects, and what its folder remembers of that.
//!
//! A forgotten setting must not start an empty installation beside the real one, or revive a stale copy. So a
//! folder has either the SQLite file or a note that it uses PostgreSQL, and opens only as what it has.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rowhouse_contract::ids::OrgId;
use serde::{Deserialize, Serialize};
use sqlx::migrate::MigrateError;

use crate::Postgres;
use crate::objects::Place;

pub(crate) const SQLITE_FILE: &str = "rowhouse.db";
const POSTGRES_NOTE: &str = "on-postgresql";
const ORG_NOTE: &str = "first-org";

/// By default, all is in the edge's folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Storage {
    pub database: Option<Postgres>,
    pub objects: Place,
    /// The folder that scheduled backups go to.
    pub backups: Option<PathBuf>,
}

impl Storage {
    /// Ties `folder` to its database, and to the installation there, which its oldest org stands for.
    pub fn note_use_in(&self, folder: &Path, orgs: &[OrgId]) -> Result<(), OpenError> {
        if let Some(org) = orgs.first()
            && noted_org(folder)?.as_ref() != Some(org)
        {
            fs::write(folder.join(ORG_NOTE), format!("{org}\n"))?;
        }
        Ok(self.database.iter().try_for_each(|postgres| note_postgres(folder, postgres))?)
    }
}

/// Where a server listens.
#[derive(Debug, PartialEq)]
pub enum Endpoint {
    /// `HOST:PORT`.
    Tcp(String),
    Socket(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "The database was written by a newer version of Rowhouse (schema {0}). \
         Run that version again, or restore a backup from before the upgrade. With SQLite, the upgrade left a copy as \
         edge/rowhouse.db.before-upgrade in the data folder, which can take the place of edge/rowhouse.db."
    )]
    TooNew(i64),
    #[error(
        "The database was not upgraded, as it could not be copied first: {0}. Make room for a second \
         edge/rowhouse.db in the data folder, and start again."
    )]
    NoCopy(String),
    #[error(
        "The database, edge/rowhouse.db in the data folder, could not be opened: {0}. Check that it can be \
         written to and that its disk has space. If it is damaged, restore it from a backup."
    )]
    Sqlite(String),
    #[error("The PostgreSQL database {name} cannot be used: {cause}. {remedy}")]
    Postgres { name: String, cause: String, remedy: &'static str },
    #[error(
        "This installation's database is on PostgreSQL, as edge/on-postgresql in the data folder notes, but the \
         setting `database` is missing. Set it to that database's URL."
    )]
    NeedsPostgres,
    #[error(
        "The setting `database` names a database with no installation in it, or with another than this data \
         folder's. Name the right database, or restore it. To begin anew, use a new data folder."
    )]
    NotItsDatabase,
    #[error(
        "The setting `database` names PostgreSQL, but this installation's database is still edge/rowhouse.db in \
         the data folder. Take it along with `rowhouse db move`, or remove the setting."
    )]
    NeedsMove,
    #[error("A `rowhouse db move` of this installation was cut short. Run it again to finish it.")]
    HalfMoved,
    #[error("The folder edge/ in the data folder cannot be used: {0}. Check its permissions and its disk.")]
    Folder(#[from] io::Error),
}

impl OpenError {
    pub(crate) fn of_migration(error: MigrateError, otherwise: impl FnOnce(sqlx::Error) -> Self) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::TooNew(version),
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => otherwise(error),
            other => otherwise(other.into()),
        }
    }
}

pub(crate) fn require_fitting_folder(folder: &Path, for_postgres: bool) -> Result<(), OpenError> {
    match (folder.join(SQLITE_FILE).try_exists()?, notes_postgres(folder)?) {
        (true, true) => Err(OpenError::HalfMoved),
        (true, false) if for_postgres => Err(OpenError::NeedsMove),
        (false, true) if !for_postgres => Err(OpenError::NeedsPostgres),
        _ => Ok(()),
    }
}

pub(crate) fn require_its_installation(folder: &Path, orgs: &[OrgId]) -> Result<(), OpenError> {
    let is_another = noted_org(folder)?.is_some_and(|org| !orgs.contains(&org));
    if orgs.is_empty() || is_another { Err(OpenError::NotItsDatabase) } else { Ok(()) }
}

/// A note that a crash cut short is none, and is written again.
fn noted_org(folder: &Path) -> io::Result<Option<OrgId>> {
    match fs::read_to_string(folder.join(ORG_NOTE)) {
        Ok(note) => Ok(note.strip_suffix('\n').and_then(|id| id.parse().ok())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn notes_postgres(folder: &Path) -> io::Result<bool> {
    fs::exists(folder.join(POSTGRES_NOTE))
}

/// The note is on disk when this returns.
pub(crate) fn note_postgres(folder: &Path, postgres: &Postgres) -> io::Result<()> {
    match File::create_new(folder.join(POSTGRES_NOTE)) {
        Ok(mut note) => writeln!(note, "This installation began to use the PostgreSQL database {postgres}.")?,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        Err(error) => return Err(error),
    }
    File::open(folder)?.sync_all()
}
