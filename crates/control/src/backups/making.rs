//! Making a backup: the database as of one moment, then the objects, then each home.
//!
//! An object or a file is stored before it is acknowledged, so in this order a backup has all that its database
//! speaks of, unless someone deletes it meanwhile.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use age::pq::Recipient;
use futures::{StreamExt, TryStreamExt};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::notary_client::NotaryClient;
use rowhouse_contract::proto::{AuditRecords, WrappedKeys};
use rowhouse_store::backups::{BackupRow, DATABASE_FILE, NeededObject};
use rowhouse_store::{SEALED_COLUMNS, Store, objects};
use tokio_util::io::ReaderStream;

use super::format::{FORMAT, Head, Item, Manifest, Part, Stretch, Summary};
use super::outlet::Outlet;
use super::sealed::Sealed;
use super::{BackupError, TREES_APART};
use crate::checkpoints::NO_SWEEPING;
use crate::key_rotation::ROTATING;
use crate::peers::ask_broker_through;
use crate::time::now;
use crate::{Control, Error, Result, Timestamp};

/// In the edge's folder.
pub(super) const SNAPSHOT_FOLDER: &str = "snapshot";
const SNAPSHOT_TIME: Duration = Duration::from_hours(2);

/// The rows whose objects are looked for at a time, and the calls that do so at once.
const NEEDED_BATCH: usize = 500;
const LOOKUPS: usize = 16;

/// The stretches of flawed audit records that a manifest has for one org. The last then covers all further ones.
const FLAWS_TOLD: usize = 100;

/// How often the history is told how far a backup is.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

/// Removed when it is dropped.
struct SnapshotFolder(PathBuf);

impl Control {
    /// The caller has the lease. Unless the outlet breaks, the file is ended even after a failure, which it then tells.
    pub(super) async fn make_backup(
        self: &Arc<Self>,
        recipient: &Recipient,
        outlet: &Outlet,
        row: &mut BackupRow,
    ) -> Result<Summary> {
        let mut sealed = Sealed::begin(self, recipient, outlet)?;
        outlet.pass_on().await?;

        let outcome = self.put_everything(&mut sealed, row).await;
        // The summary would keep other backups waiting as long again, for a reader that is gone.
        if matches!(outcome, Err(Error::Backup(BackupError::NotTaken))) {
            return Err(BackupError::NotTaken.into());
        }
        let Sealed { mut file, mut summary, .. } = sealed;
        row.bytes = summary.bytes;
        summary.failure = outcome.as_ref().err().map(Error::to_string);
        Part::whole(Item::Summary, serde_json::to_vec(&summary)?).write_to(&mut file).map_err(internal)?;
        file.finish().map_err(internal)?;
        outlet.pass_on().await.and(outcome).map(|()| summary)
    }

    async fn put_everything(self: &Arc<Self>, sealed: &mut Sealed<'_>, row: &mut BackupRow) -> Result<()> {
        let _no_crossing = self.edges.lease(TREES_APART).await?;
        let no_sweeping = self.edges.lease(NO_SWEEPING).await?;
        let homes = self.put_database(sealed).await?;
        row.homes = homes.len() as u64;
        self.note_progress(row).await;
        self.put_objects(sealed).await?;
        self.note_lost_objects(sealed).await?;
        drop(no_sweeping);

        let mut noted = Instant::now();
        for id in homes {
            self.put_home(sealed, &id).await?;
            (row.homes_done, row.bytes) = (row.homes_done + 1, sealed.summary.bytes);
            if noted.elapsed() > PROGRESS_INTERVAL {
                self.note_progress(row).await;
                noted = Instant::now();
            }
        }
        Ok(())
    }

    async fn put_home(self: &Arc<Self>, sealed: &mut Sealed<'_>, id: &BoxId) -> Result<()> {
        // Packing it would bring back the folder of a box that has been deleted since.
        let overlay = self.store.read().find_overlay(id).await?;
        if overlay.is_none() && !self.store.read().has_box(id).await? {
            return Ok(());
        }
        let (item, had_home) = (Item::Home(id.clone()), self.store.read().has_home(id).await?);
        let Err(error) = sealed.put_in_parts(item.clone(), self.pack_home(id)).await? else { return Ok(()) };
        // It was reset or deleted meanwhile.
        if had_home && !self.store.read().has_home(id).await?
            || overlay.is_some() && self.store.read().find_overlay(id).await?.is_none()
        {
            return Ok(());
        }
        let found = self.store.read().find_box(overlay.as_ref().map_or(id, |it| &it.box_id)).await?;
        let whose = found.map(|it| {
            let connector = it.connector.map(|name| format!(", connector {name}")).unwrap_or_default();
            let part = if overlay.is_some() { ", overlay" } else { "" };
            format!(" ({}/{}{connector}{part})", it.member, it.agent)
        });
        sealed.note_gap(item.name() + &whose.unwrap_or_default(), error).await
    }

    /// With the manifest and the keys. Gives the boxes that it has.
    async fn put_database(&self, sealed: &mut Sealed<'_>) -> Result<Vec<BoxId>> {
        let unusable =
            |error| Error::from(BackupError::Disk("keep a copy of the database in its folder", error));
        let folder = SnapshotFolder::new(self.backups.own_folder.join(SNAPSHOT_FOLDER)).map_err(unusable)?;
        // Before the records, as a record is on disk before it becomes the head.
        let heads = self.notary.heads().await?.into_iter();
        let audit_heads = heads.map(|head| Head { org: head.org_id, seq: head.seq, mac: head.mac }).collect();

        // The keys must be those that the copy's values are sealed with.
        let no_rotation = self.edges.lease(ROTATING).await?;
        let (keys, made_at) = (self.wrapped_keys().await?, Timestamp(now()).instant().to_string());
        let copied =
            tokio::time::timeout(SNAPSHOT_TIME, self.store.snapshot(&self.backups.own_folder, &folder.0));
        let copied = copied.await.map_err(|late| unusable(late.into()))?;
        copied.map_err(|error| match error {
            rowhouse_store::Error::Query(error) => unusable(io::Error::other(error)),
            other => other.into(),
        })?;
        drop(no_rotation);

        let copy = Store::open(&folder.0, None).await.map_err(internal)?;
        let (homes, audit_flaws) = (copy.read().all_home_ids().await, self.audit_flaws(&copy).await);
        let key_prefixes = needed_keys(&copy, &keys).await;
        copy.close().await;
        let (homes, rowhouse) = (homes?, env!("CARGO_PKG_VERSION").to_owned());
        let manifest = Manifest {
            format: FORMAT,
            rowhouse,
            made_at,
            key_prefixes: key_prefixes?,
            homes: homes.len() as u64,
            audit_heads,
            audit_flaws: audit_flaws?,
        };
        sealed.put(&Part::whole(Item::Manifest, serde_json::to_vec(&manifest)?)).await?;
        if !keys.file.is_empty() {
            sealed.put(&Part::whole(Item::WrappedKeys, keys.file)).await?;
        }
        let file = tokio::fs::File::open(folder.0.join(DATABASE_FILE)).await.map_err(unusable)?;
        let pieces = ReaderStream::with_capacity(file, CHUNK_BYTES).map_err(unusable);
        sealed.put_in_parts(Item::Database, pieces).await?.map(|()| homes)
    }

    /// A restore without the audit log's key signs the records anew, and must leave these as they are.
    async fn audit_flaws(&self, copy: &Store) -> Result<Vec<Stretch>> {
        let (notary, mut all) = (NotaryClient::new(self.brokers.any()), Vec::new());
        for org in copy.read().org_ids().await? {
            let (mut flaws, mut from) = (Vec::<Stretch>::new(), Some(i64::MIN));
            while let Some(first) = from {
                let batch = &AuditRecords { records: copy.read().audit_from(&org, first).await? };
                from = batch.records.last().and_then(|last| last.seq.checked_add(1));
                let check =
                    |mut client: NotaryClient<_>| async move { client.check_audit(batch.clone()).await };
                let mut verdicts = ask_broker_through(&notary, check).await?.good.into_iter();
                for record in &batch.records {
                    if verdicts.next() == Some(true) {
                        continue;
                    }
                    let is_full = flaws.len() >= FLAWS_TOLD;
                    match flaws.last_mut().filter(|flaw| is_full || flaw.last + 1 == record.seq) {
                        Some(flaw) => flaw.last = record.seq,
                        None => {
                            flaws.push(Stretch { org: org.to_string(), first: record.seq, last: record.seq })
                        }
                    }
                }
            }
            all.extend(flaws);
        }
        Ok(all)
    }

    async fn put_objects(&self, sealed: &mut Sealed<'_>) -> Result<()> {
        let mut names = self.objects.list_all().boxed();
        while let Some((owner, hash)) = names.try_next().await.map_err(Error::Objects)? {
            // The archive of a home that is still to be filled. That home is packed like any other.
            if owner.as_str().parse::<BoxId>().is_ok() {
                continue;
            }
            let pieces = match self.objects.get(&owner, &hash).await {
                Ok(content) => content.pieces,
                Err(objects::Error::NotFound) => continue,
                Err(error) => futures::stream::iter([Err(error)]).boxed(),
            };
            let item = Item::Object(owner, hash);
            if let Err(error) = sealed.put_in_parts(item.clone(), pieces.map_err(Error::Objects)).await? {
                sealed.note_gap(item.name(), error).await?;
            }
            sealed.summary.objects += 1;
        }
        Ok(())
    }

    /// An object is stored before its row and deleted after it. So one is lost if its row is there both before and
    /// after it is missed.
    async fn note_lost_objects(&self, sealed: &mut Sealed<'_>) -> Result<()> {
        let mut after = String::new();
        loop {
            let mut rows = self.store.read().needed_objects(&after, NEEDED_BATCH, now()).await?;
            rows.retain(|row| row.id != after);
            let Some(last) = rows.last() else { return Ok(()) };
            after = last.id.clone();
            let look_up = |row: NeededObject| async move {
                let (owner, hash) =
                    (row.owner.parse().map_err(internal)?, row.hash.parse().map_err(internal)?);
                // One that cannot be read has been named already.
                let is_missing = matches!(self.objects.has(&owner, &hash).await, Ok(false));
                Ok::<_, Error>(is_missing.then_some((row, Item::Object(owner, hash))))
            };
            let missing: Vec<_> =
                futures::stream::iter(rows).map(look_up).buffered(LOOKUPS).try_collect().await?;
            for (row, item) in missing.into_iter().flatten() {
                let again = self.store.read().needed_objects(&row.id, 1, now()).await?;
                if again.iter().any(|it| it.id == row.id) {
                    let what = format!("{} ({})", item.name(), row.label);
                    sealed.note_gap(what, Error::Objects(objects::Error::NotFound)).await?;
                }
            }
        }
    }
}

/// The newest, and the old one of an unfinished rotation if anything is still sealed with it.
async fn needed_keys(copy: &Store, keys: &WrappedKeys) -> Result<Vec<String>> {
    if let Some(old) = &keys.old_prefix {
        for column in SEALED_COLUMNS {
            let next = copy.read().sealed_otherwise(column, &keys.prefix, old, 1).await?;
            if next.iter().any(|text| text.starts_with(old)) {
                return Ok(vec![keys.prefix.clone(), old.clone()]);
            }
        }
    }
    Ok(vec![keys.prefix.clone()])
}

impl SnapshotFolder {
    fn new(path: PathBuf) -> io::Result<Self> {
        _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir(&path).map(|()| Self(path))
    }
}

impl Drop for SnapshotFolder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

pub(super) fn internal(error: impl ToString) -> Error {
    Error::Internal(error.to_string())
}
