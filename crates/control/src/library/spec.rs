//! A bundle as a generation has it, and as a folder beside the configuration's files.

use rowhouse_contract::ids::BundleId;
use rowhouse_library::{Files, Refusal, Skill};
use rowhouse_store::{BundleRow, Whose, Writer};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{BundleKind, enter, record};
use crate::access::EditableScope;
use crate::time::now;
use crate::{Error, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct BundleSpec {
    pub(crate) kind: BundleKind,
    pub(crate) name: String,
    pub(crate) digest: String,
}

/// Where a bundle's files are kept, and what has been read from them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Archive {
    pub(crate) owner: String,
    pub(crate) hash: String,
    pub(super) description: String,
    pub(crate) size: usize,
    pub(super) file_count: usize,
}

/// The same for the same files, however they were packed.
pub fn digest(files: &Files) -> String {
    let mut hasher = Sha256::new();
    for (path, file) in files.iter() {
        hasher.update(format!("{path}\0{} {}\0", file.executable, file.bytes.len()));
        hasher.update(&file.bytes);
    }
    hex::encode(hasher.finalize())
}

/// The bundle that a folder called `name` holds. Shared files have no description.
pub fn of_folder(kind: BundleKind, name: &str, files: Files) -> Result<Skill, Refusal> {
    match kind {
        BundleKind::Skill => Skill::load(files, Some(name)),
        BundleKind::Shared if files.iter().next().is_none() => Err(Refusal::Empty),
        BundleKind::Shared => {
            Ok(Skill { name: rowhouse_library::name(name)?, description: String::new(), files })
        }
    }
}

impl BundleSpec {
    pub(crate) fn of(row: &BundleRow) -> (Self, Archive) {
        let BundleRow { kind, name, digest, owner, hash, description, size, file_count, .. } = row.clone();
        (
            Self { kind: BundleKind::of(&kind), name, digest },
            Archive { owner, hash, description, size, file_count },
        )
    }

    /// The archive of one that it replaces stays, as the generation before needs it.
    pub(crate) async fn put(
        &self,
        writer: &mut Writer,
        target: &EditableScope,
        archive: Archive,
    ) -> Result<()> {
        let Archive { owner, hash, description, size, file_count } = archive;
        let row = BundleRow {
            id: BundleId::random(),
            scope_id: target.id().to_owned(),
            scope: target.scope().to_string(),
            agent: target.agent_name(),
            kind: self.kind.to_string(),
            name: self.name.clone(),
            description,
            draft: false,
            owner,
            hash,
            digest: self.digest.clone(),
            size,
            file_count,
            created_by: target.actor().name.clone(),
            created_at: now(),
        };
        enter(writer, target, &row).await.map(drop)
    }

    pub(crate) async fn remove(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let all = writer.bundles(&Whose::with_every_agent(target.holder())).await?;
        let found = all.into_iter().find(|row| row.scope_id == target.id() && Self::of(row).0 == *self);
        let row = found.ok_or(Error::NotFound("skill or shared folder"))?;
        writer.remove_bundle(&row.id).await?;
        record(writer, target, "remove", &row).await
    }
}
