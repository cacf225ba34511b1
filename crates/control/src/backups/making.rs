//! Making a backup: the database as of one moment, then the objects, then each home.
//!
//! An object or a file is stored before it is acknowledged, so in this order a backup has all that its database
//! speaks of, unless someone deletes it meanwhile.

use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use age::pq::Recipient;
use age::stream::StreamWriter;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::AuditRecords;
use rowhouse_contract::proto::notary_client::NotaryClient;
use rowhouse_store::backups::{BackupRow, DATABASE_FILE};
use rowhouse_store::{Store, objects};
use tokio_util::io::ReaderStream;

use super::BackupError;
use super::format::{FORMAT, Gap, Head, Item, Manifest, PART_BYTES, Part, Stretch, Summary};
use super::outlet::{Outlet, Tap};
use crate::key_rotation::ROTATING;
use crate::peers::ask_broker_through;
use crate::time::now;
use crate::{Control, Error, Result, Timestamp};

/// In the edge's folder.
pub(super) const SNAPSHOT_FOLDER: &str = "snapshot";
const SNAPSHOT_TIME: Duration = Duration::from_hours(2);

/// The gaps that a summary names. The others are counted.
const GAPS_TOLD: usize = 100;

/// The stretches of flawed audit records that a manifest has for one org. The last then covers all further ones.
const FLAWS_TOLD: usize = 100;

/// How often the history is told how far a backup is.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

/// The file that is being written.
struct Sealed<'a> {
    control: &'a Control,
    file: StreamWriter<Tap>,
    outlet: &'a Outlet,
    summary: Summary,
}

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
        let Sealed { mut file, mut summary, .. } = sealed;
        row.bytes = summary.bytes;
        summary.failure = outcome.as_ref().err().map(Error::to_string);
        Part::whole(Item::Summary, serde_json::to_vec(&summary)?).write_to(&mut file).map_err(internal)?;
        file.finish().map_err(internal)?;
        outlet.pass_on().await.and(outcome).map(|()| summary)
    }

    async fn put_everything(self: &Arc<Self>, sealed: &mut Sealed<'_>, row: &mut BackupRow) -> Result<()> {
        let homes = self.put_database(sealed).await?;
        row.homes = homes.len() as u64;
        self.note_progress(row).await;
        self.put_objects(sealed).await?;

        let mut noted = Instant::now();
        for id in homes {
            // Packing it would bring back the folder of a box that has been deleted since.
            if self.store.read().has_box(&id).await? {
                let found = self.store.read().find_box(&id).await?;
                let whose = found.map(|it| format!(" ({}/{})", it.member, it.agent)).unwrap_or_default();
                sealed.put_or_note_gap(Item::Home(id.clone()), &whose, self.pack_home(&id)).await?;
            }
            (row.homes_done, row.bytes) = (row.homes_done + 1, sealed.summary.bytes);
            if noted.elapsed() > PROGRESS_INTERVAL {
                self.note_progress(row).await;
                noted = Instant::now();
            }
        }
        Ok(())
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
        let (homes, audit_flaws) = (copy.read().all_box_ids().await, self.audit_flaws(&copy).await);
        copy.close().await;
        let (homes, rowhouse) = (homes?, env!("CARGO_PKG_VERSION").to_owned());
        let manifest = Manifest {
            format: FORMAT,
            rowhouse,
            made_at,
            key_prefix: keys.prefix,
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
            sealed.put_or_note_gap(Item::Object(owner, hash), "", pieces.map_err(Error::Objects)).await?;
            sealed.summary.objects += 1;
        }
        Ok(())
    }
}

impl<'a> Sealed<'a> {
    fn begin(control: &'a Control, recipient: &Recipient, outlet: &'a Outlet) -> Result<Self> {
        let encryptor = age::Encryptor::with_recipients(std::iter::once(recipient as &dyn age::Recipient));
        let file = encryptor.map_err(internal)?.wrap_output(outlet.tap()).map_err(internal)?;
        Ok(Self { control, file, outlet, summary: Summary::default() })
    }

    async fn put(&mut self, part: &Part) -> Result<()> {
        part.write_to(&mut self.file).map_err(internal)?;
        self.summary.parts += 1;
        self.summary.bytes += part.bytes.len() as u64;
        self.outlet.pass_on().await
    }

    /// The inner error is that of `pieces`. What came before it has been put.
    async fn put_in_parts(
        &mut self,
        item: Item,
        pieces: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Result<()>> {
        let (mut pieces, mut part) = (pin!(pieces), Part::whole(item, Vec::new()));
        let outcome = loop {
            let mut piece = match pieces.try_next().await {
                Ok(Some(piece)) => piece,
                end => break end.map(drop),
            };
            while !piece.is_empty() {
                if part.bytes.len() == PART_BYTES {
                    self.put(&part).await?;
                    part.bytes.clear();
                    part.number += 1;
                }
                part.bytes.extend_from_slice(&piece.split_to(piece.len().min(PART_BYTES - part.bytes.len())));
            }
        };
        self.put(&part).await.map(|()| outcome)
    }

    /// What is wrong with one member's home or file must not cost everyone else their backup.
    async fn put_or_note_gap(
        &mut self,
        item: Item,
        whose: &str,
        pieces: impl Stream<Item = Result<Bytes>>,
    ) -> Result<()> {
        let what = item.name() + whose;
        let Err(error) = self.put_in_parts(item, pieces).await? else { return Ok(()) };
        if self.control.is_outage(&error).await {
            return Err(error);
        }
        let cause = match &error {
            Error::Objects(error) => format!("It could not be read: {error}."),
            _ => error.explain().cause,
        };
        tracing::warn!(what, "a backup is incomplete: {cause}");
        self.summary.gap_count += 1;
        if self.summary.gaps.len() < GAPS_TOLD {
            self.summary.gaps.push(Gap { what, cause });
        }
        Ok(())
    }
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
