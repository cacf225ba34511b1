//! The objects that hold bundles: one zip each.

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use rowhouse_contract::ids::BundleId;
use rowhouse_library::{ARCHIVE_BYTES, Files, Skill};
use rowhouse_store::objects::{Content, Hash, InvalidName, Owner};
use rowhouse_store::{BundleRow, Whose};
use tokio::sync::Semaphore;

use super::{Archive, BundleKind, digest, enter};
use crate::access::EditableScope;
use crate::scopes::Scope;
use crate::time::now;
use crate::{Control, Error, Result};

/// Bundles that are packed or unpacked at once, each with all its files in memory. More wait their turn.
static PACKERS: Semaphore = Semaphore::const_new(2);

/// A bundle that has loaded, and is yet to be stored.
#[derive(Clone)]
pub(crate) struct Packed {
    id: BundleId,
    kind: BundleKind,
    name: String,
    description: String,
    digest: String,
    size: usize,
    file_count: usize,
    zip: Bytes,
}

impl Packed {
    pub(crate) fn new(kind: BundleKind, name: String, description: String, files: &Files) -> Result<Self> {
        let id = BundleId::random();
        // With the id in it, nothing else of its owner's is the same object, and it can go when its row does.
        let zip = zipped(files, id.as_str())?;
        let (digest, size, file_count) = (digest(files), files.size(), files.iter().len());
        Ok(Self { id, kind, name, description, digest, size, file_count, zip })
    }

    pub(crate) fn zip(&self) -> &Bytes {
        &self.zip
    }

    pub(crate) fn digest(&self) -> &str {
        &self.digest
    }

    /// What it is once its zip is that object.
    pub(crate) fn archive(&self, owner: &Owner, hash: String) -> Archive {
        let (owner, description) = (owner.as_str().to_owned(), self.description.clone());
        Archive { owner, hash, description, size: self.size, file_count: self.file_count }
    }
}

impl Control {
    /// Stores its files. The row is for the caller to `enter`, or else to hand to `delete_archives`.
    pub(crate) async fn stage_skill(&self, target: &EditableScope, skill: Skill) -> Result<BundleRow> {
        let Skill { name, description, files } = skill;
        let packed = packing(move || Packed::new(BundleKind::Skill, name, description, &files)).await?;
        self.stage_bundle(target, packed, None).await
    }

    async fn stage_bundle(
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
        let hash = self.put_archive(&owner, &packed).await?;
        Ok(BundleRow {
            id: packed.id,
            scope_id: target.id().to_owned(),
            scope: target.scope().to_string(),
            agent: target.agent_name(),
            kind: packed.kind.to_string(),
            name: packed.name,
            description: packed.description,
            draft: drafted_by.is_some(),
            owner: owner.as_str().to_owned(),
            hash,
            digest: packed.digest,
            size: packed.size,
            file_count: packed.file_count,
            created_by: drafted_by.unwrap_or(&target.actor().name).to_owned(),
            created_at: now(),
        })
    }

    /// With `drafted_by`, an agent's name, it is a draft.
    pub(super) async fn store_bundle(
        &self,
        target: &EditableScope,
        packed: Packed,
        drafted_by: Option<&str>,
    ) -> Result<BundleRow> {
        let (holder, row) = (target.holder(), self.stage_bundle(target, packed, drafted_by).await?);
        let entered = async {
            let mut writer = self.store.write().await?;
            // A generation knows these files by the archive that they have now.
            let all = writer.bundles(&Whose::with_every_agent(holder)).await?;
            let same = all.into_iter().find(|it| {
                (&it.scope_id, &it.kind, &it.name, &it.digest)
                    == (&row.scope_id, &row.kind, &row.name, &row.digest)
            });
            if let Some(same) = same.filter(|_| target.scope() != Scope::Member) {
                return Ok((writer, same, Some(row.clone())));
            }
            enter(&mut writer, target, &row).await.map(|replaced| (writer, row.clone(), replaced))
        };
        match entered.await {
            Ok((writer, row, replaced)) => {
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

    /// Gives the object's hash.
    pub(crate) async fn put_archive(&self, owner: &Owner, packed: &Packed) -> Result<String> {
        let object =
            self.objects.put(owner, stream::iter([Ok(packed.zip.clone())]), ARCHIVE_BYTES as u64).await;
        Ok(object.map_err(Error::Objects)?.hash.to_string())
    }

    async fn delete_archive(&self, owner: &str, hash: &str) -> Result<()> {
        if self.store.read().generations_need_archive(hash).await? {
            return Ok(());
        }
        let (owner, hash) = object(owner, hash)?;
        self.objects.delete(&owner, &hash).await.map_err(Error::Objects)
    }

    /// Unless a generation needs it. What cannot be deleted now goes with its owner.
    pub(crate) async fn drop_archive(&self, owner: &str, hash: &str) {
        if let Err(error) = self.delete_archive(owner, hash).await {
            tracing::warn!(%error, "the files of a skill or a shared folder were not deleted");
        }
    }

    /// Of rows that are gone.
    pub(crate) async fn delete_archives(&self, rows: &[BundleRow]) {
        for row in rows {
            self.drop_archive(&row.owner, &row.hash).await;
        }
        self.delete_discarded_archives().await;
    }

    /// Those that went out of the history with its oldest generations.
    pub(crate) async fn delete_discarded_archives(&self) {
        let deleted = async {
            for archive in self.store.read().discarded_archives().await? {
                self.delete_archive(&archive.owner, &archive.hash).await?;
                let mut writer = self.store.write().await?;
                writer.forget_discarded_archive(&archive.hash).await?;
                writer.commit().await?;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = deleted.await {
            tracing::warn!(%error, "the files of old generations are not deleted yet");
        }
    }

    pub(super) async fn archive(&self, row: &BundleRow) -> Result<Content> {
        let (owner, hash) = object(&row.owner, &row.hash)?;
        self.objects.get(&owner, &hash).await.map_err(Error::Objects)
    }

    pub(crate) async fn stored_zip(&self, owner: &str, hash: &str) -> Result<Bytes> {
        let (owner, hash) = object(owner, hash)?;
        let content = self.objects.get(&owner, &hash).await.map_err(Error::Objects)?;
        let pieces: Vec<Bytes> = content.pieces.try_collect().await.map_err(Error::Objects)?;
        Ok(pieces.concat().into())
    }

    pub(super) async fn with_files<T: Send + 'static>(
        &self,
        row: &BundleRow,
        job: impl FnOnce(&Files) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let zip = self.stored_zip(&row.owner, &row.hash).await?;
        packing(move || job(&Files::from_zip(&zip)?)).await
    }
}

pub(crate) async fn packing<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = PACKERS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        job()
    });
    done.await.map_err(|error| Error::Internal(error.to_string()))?
}

pub(crate) fn zipped(files: &Files, comment: &str) -> Result<Bytes> {
    files.to_zip(comment).map(Bytes::from).map_err(|error| Error::Internal(error.to_string()))
}

fn object(owner: &str, hash: &str) -> Result<(Owner, Hash)> {
    let invalid = |error: InvalidName| Error::Internal(error.to_string());
    Ok((owner.parse().map_err(invalid)?, hash.parse().map_err(invalid)?))
}
