//! The objects that hold bundles: one zip each.

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use rowhouse_contract::ids::BundleId;
use rowhouse_library::{ARCHIVE_BYTES, Files};
use rowhouse_store::BundleRow;
use rowhouse_store::objects::{Content, Hash, InvalidName, Owner};
use tokio::sync::Semaphore;

use super::{BundleKind, enter};
use crate::access::EditableScope;
use crate::scopes::Scope;
use crate::time::now;
use crate::{Control, Error, Result};

/// Bundles that are packed or unpacked at once, each with all its files in memory. More wait their turn.
static PACKERS: Semaphore = Semaphore::const_new(2);

/// A bundle that has loaded, and is yet to be stored.
pub(super) struct Packed {
    id: BundleId,
    kind: BundleKind,
    name: String,
    description: String,
    size: usize,
    file_count: usize,
    zip: Bytes,
}

impl Packed {
    pub(super) fn new(kind: BundleKind, name: String, description: String, files: &Files) -> Result<Self> {
        let id = BundleId::random();
        // With the id in it, nothing else of its owner's is the same object, and it can go when its row does.
        let zip = zipped(files, id.as_str())?;
        Ok(Self { id, kind, name, description, size: files.size(), file_count: files.iter().len(), zip })
    }
}

impl Control {
    /// With `drafted_by`, an agent's name, it is a draft.
    pub(super) async fn store_bundle(
        &self,
        target: &EditableScope,
        packed: Packed,
        drafted_by: Option<&str>,
    ) -> Result<BundleRow> {
        let holder = target.holder();
        let owner = match target.scope() {
            Scope::Org => Owner::from(&holder.org_id),
            Scope::Team | Scope::Agent => Owner::from(&holder.team_id),
            Scope::Member => Owner::from(&holder.id),
        };
        let object = self.objects.put(&owner, stream::iter([Ok(packed.zip)]), ARCHIVE_BYTES as u64).await;
        let row = BundleRow {
            id: packed.id,
            scope_id: target.id().to_owned(),
            scope: target.scope().to_string(),
            agent: target.agent_name(),
            kind: packed.kind.to_string(),
            name: packed.name,
            description: packed.description,
            draft: drafted_by.is_some(),
            owner: owner.as_str().to_owned(),
            hash: object.map_err(Error::Objects)?.hash.to_string(),
            size: packed.size,
            file_count: packed.file_count,
            created_by: drafted_by.unwrap_or(&target.actor().name).to_owned(),
            created_at: now(),
        };
        let entered = async {
            let mut writer = self.store.write().await?;
            enter(&mut writer, target, &row).await.map(|replaced| (writer, replaced))
        };
        match entered.await {
            Ok((writer, replaced)) => {
                // A commit that fails may have been made all the same, so then both objects stay.
                writer.commit().await?;
                self.delete_archives(replaced.as_slice()).await;
                Ok(row)
            }
            Err(error) => {
                self.delete_archives(&[row]).await;
                Err(error)
            }
        }
    }

    /// Of rows that are gone. What cannot be deleted now goes with its owner.
    pub(crate) async fn delete_archives(&self, rows: &[BundleRow]) {
        for (owner, hash) in rows.iter().flat_map(object) {
            if let Err(error) = self.objects.delete(&owner, &hash).await {
                tracing::warn!(%error, "the files of a skill or a shared folder were not deleted");
            }
        }
    }

    pub(super) async fn archive(&self, row: &BundleRow) -> Result<Content> {
        let (owner, hash) = object(row).map_err(|error| Error::Internal(error.to_string()))?;
        self.objects.get(&owner, &hash).await.map_err(Error::Objects)
    }

    pub(super) async fn with_files<T: Send + 'static>(
        &self,
        row: &BundleRow,
        job: impl FnOnce(&Files) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pieces: Vec<Bytes> =
            self.archive(row).await?.pieces.try_collect().await.map_err(Error::Objects)?;
        packing(move || job(&Files::from_zip(&pieces.concat())?)).await
    }
}

pub(super) async fn packing<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = PACKERS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        job()
    });
    done.await.map_err(|error| Error::Internal(error.to_string()))?
}

pub(super) fn zipped(files: &Files, comment: &str) -> Result<Bytes> {
    files.to_zip(comment).map(Bytes::from).map_err(|error| Error::Internal(error.to_string()))
}

fn object(row: &BundleRow) -> Result<(Owner, Hash), InvalidName> {
    Ok((row.owner.parse()?, row.hash.parse()?))
}
