//! Giving back the storage that no checkpoint needs.
//!
//! *Pruning* takes packs out of the database, after moving what is still needed of them into new ones. *Sweeping*
//! deletes the objects that the database does not name, among them those of a checkpoint that was cut off. Both have
//! the depot's lease, so neither sees a checkpoint that is half made.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use rowhouse_chunks::{Name, OpenPack};
use rowhouse_contract::ids::BoxId;
use rowhouse_store::checkpoints::{CheckpointRow, DepotRow, PackRow};
use rowhouse_store::objects::{Object, Owner};
use tokio::time::timeout;

use super::depot::Depot;
use super::index::Index;
use crate::edges::Lease;
use crate::time::{millis, now};
use crate::{Control, Error, Result};

/// The name of a lease that a backup has. Its copy of the database may name packs that have been pruned since.
pub(crate) const NO_SWEEPING: &str = "sweeping of checkpoints";

/// A pack is written anew once one part in so many of it is unused.
const TOLERATED_WASTE: u64 = 4;

/// The packs that are written anew before the old ones are let go of.
const PACKS_AT_A_TIME: usize = 16;

/// A depot that is in use for longer than this is put off, so that it holds up no other.
const LEASE_WAIT: Duration = Duration::from_secs(10);
const BUSY_WAIT: Duration = Duration::from_mins(1);
const RETRY_WAIT: Duration = Duration::from_mins(15);

impl Control {
    pub(super) async fn tidy_soon(&self, of: &BoxId) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.ask_for_tidying(of, self.clock.now()).await?;
        self.clock.wake_on_commit(&mut writer);
        Ok(writer.commit().await?)
    }

    pub(super) async fn forget_checkpoint(&self, row: &CheckpointRow) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.remove_checkpoint(&row.id).await?;
        writer.ask_for_tidying(&row.box_id, self.clock.now()).await?;
        self.clock.wake_on_commit(&mut writer);
        Ok(writer.commit().await?)
    }

    /// Gives when the next is due.
    pub(super) async fn tidy_due_depots(self: &Arc<Self>) -> Result<Option<i64>> {
        loop {
            let Some(row) = self.store.read().next_depot_to_tidy().await? else { return Ok(None) };
            if row.tidy_at > Some(self.clock.now()) {
                return Ok(row.tidy_at);
            }
            let wait = match self.tidy(&row.box_id).await {
                Ok(true) => continue,
                Ok(false) => BUSY_WAIT,
                Err(error) => {
                    error.log();
                    tracing::warn!(%error, box_id = %row.box_id, "unused parts of checkpoints are not deleted yet");
                    RETRY_WAIT
                }
            };
            let mut writer = self.store.write().await?;
            writer.postpone_tidying(&row, self.clock.now() + millis(wait)).await?;
            writer.commit().await?;
        }
    }

    /// Whether it could be done now.
    async fn tidy(self: &Arc<Self>, of: &BoxId) -> Result<bool> {
        let Ok(lease) = timeout(LEASE_WAIT, self.depot_lease(of)).await else { return Ok(false) };
        let lease = lease?;
        // Another edge may have done it.
        let found = self.store.read().depot_of(of).await?;
        let Some(row) = found.filter(|row| row.tidy_at.is_some()) else { return Ok(true) };
        // Even if pruning fails for want of disk, sweeping frees some.
        let pruned = self.prune(&row, &lease).await;
        if self.store.read().depot_of(of).await?.is_none() {
            return Ok(true);
        }
        let Ok(no_backup) = timeout(LEASE_WAIT, self.edges.shared_lease(NO_SWEEPING)).await else {
            return Ok(false);
        };
        let _no_backup = no_backup?;
        self.sweep(&row, &lease).await.and(pruned)?;
        let mut writer = lease.write().await?;
        writer.note_tidied(&row).await?;
        writer.commit().await?;
        Ok(true)
    }

    /// A depot without checkpoints goes, and its key with it.
    pub(super) async fn prune(self: &Arc<Self>, row: &DepotRow, lease: &Arc<Lease>) -> Result<()> {
        let checkpoints = self.store.read().checkpoints(&row.box_id).await?;
        if checkpoints.is_empty() {
            let (owner, mut writer) = (Owner::from(&row.id), lease.write().await?);
            writer.remove_depot(&row.id).await?;
            writer.discard_owner(&owner, now()).await?;
            writer.commit().await?;
            self.delete_objects(&owner).await;
            return Ok(());
        }
        match self.open_depot(&row.box_id, lease).await? {
            Some(depot) => depot.prune(&checkpoints, row.is_erasing).await,
            None => Ok(()),
        }
    }

    async fn sweep(&self, row: &DepotRow, lease: &Lease) -> Result<()> {
        let owner = Owner::from(&row.id);
        let mut objects: Vec<Object> =
            self.objects.list(&owner).try_collect().await.map_err(Error::Objects)?;
        // The lease still holds, so none of those belongs to a checkpoint that another edge is making.
        let mut writer = lease.write().await?;
        let (packs, checkpoints) = (writer.packs(&row.id).await?, writer.checkpoints(&row.box_id).await?);
        drop(writer);
        let mut named: HashSet<String> = packs.into_iter().map(|pack| pack.hash).collect();
        named.extend(checkpoints.into_iter().map(|checkpoint| checkpoint.manifest));
        objects.retain(|object| !named.contains(&object.hash.to_string()));
        for object in objects {
            self.objects.delete(&owner, &object.hash).await.map_err(Error::Objects)?;
        }
        Ok(())
    }
}

/// A pack, and the chunks that checkpoints need of it in the order in which it has them.
struct Use {
    pack: PackRow,
    names: Vec<Name>,
    unused_bytes: u64,
}

impl Depot {
    /// It does nothing while a manifest cannot be read, as the operator may yet put that back.
    async fn prune(&self, checkpoints: &[CheckpointRow], is_erasing: bool) -> Result<()> {
        let mut needed = HashSet::<Name>::new();
        for checkpoint in checkpoints {
            needed.extend(self.manifest(checkpoint).await?.names());
        }
        let index = self.index().await?;
        // For the same reason: what is lacking may be in a pack that cannot be read just now.
        let lacks_nothing = needed.iter().all(|name| index.places.contains_key(name));
        let (unused, mut wasteful): (Vec<_>, Vec<_>) =
            uses(&index, needed).into_iter().partition(|it| it.names.is_empty());
        let unused: Vec<_> = unused.into_iter().filter(|it| lacks_nothing || !it.pack.is_damaged).collect();
        self.repack(&index, &unused).await?;

        wasteful.retain(|it| {
            let tolerated = if is_erasing { 0 } else { it.pack.bytes / TOLERATED_WASTE };
            it.unused_bytes > tolerated && !it.pack.is_damaged
        });
        for batch in wasteful.chunks(PACKS_AT_A_TIME) {
            self.repack(&index, batch).await?;
        }
        Ok(())
    }

    /// Replaces packs with ones that have only what is needed of them.
    async fn repack(&self, index: &Index, old: &[Use]) -> Result<()> {
        let names: Vec<Name> = old.iter().flat_map(|it| it.names.iter().copied()).collect();
        let (mut chunks, mut open, mut new) = (self.read(index, &names)?, OpenPack::default(), Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            if let Some(full) = open.add(&self.cipher, &chunk.name, &chunk.sealed)? {
                new.push(self.put_pack(full).await?);
            }
        }
        if let Some(last) = open.close(&self.cipher)? {
            new.push(self.put_pack(last).await?);
        }
        let mut writer = self.lease.write().await?;
        for pack in &new {
            writer.add_pack(&self.id, pack).await?;
        }
        for it in old {
            writer.remove_pack(&it.pack.hash).await?;
        }
        Ok(writer.commit().await?)
    }
}

fn uses(index: &Index, needed: HashSet<Name>) -> Vec<Use> {
    let unused = |pack: &PackRow| Use {
        pack: pack.clone(),
        names: Vec::new(),
        unused_bytes: pack.bytes.saturating_sub(pack.contents_bytes),
    };
    let mut uses: Vec<_> = index.packs.iter().map(unused).collect();
    let mut places: Vec<_> =
        needed.into_iter().filter_map(|name| Some((name, *index.places.get(&name)?))).collect();
    places.sort_unstable_by_key(|(_, place)| place.start);
    for (name, place) in places {
        let it = &mut uses[place.pack as usize];
        it.names.push(name);
        it.unused_bytes = it.unused_bytes.saturating_sub(place.length.into());
    }
    uses
}
