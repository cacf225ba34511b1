//! What a restore leaves to the edge: its audit record, and the homes.
//!
//! Only a box may unpack a home's archive, and a restore runs without any. So it stores the archives as objects, and
//! each home is filled before its box first starts, or else in its turn.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_contract::ids::BoxId;
use rowhouse_store::Writer;
use rowhouse_store::objects::Owner;

use super::making::internal;
use crate::audit::{self, Actor};
use crate::boxes::Progress;
use crate::time::now;
use crate::{Control, Error, Result};

/// The wait after a round that failed.
const RETRY_WAIT: Duration = Duration::from_secs(30);

impl Control {
    pub(super) async fn finish_restore(self: &Arc<Self>) {
        while let Err(error) = self.audit_restore().await.and(self.fill_all_homes().await) {
            error.log();
            tracing::error!(%error, "a restore is not finished yet");
            tokio::time::sleep(RETRY_WAIT).await;
        }
        self.backups.all_filled.store(true, Ordering::Relaxed);
    }

    async fn audit_restore(&self) -> Result<()> {
        if self.store.read().unaudited_restores().await?.is_empty() {
            return Ok(());
        }
        let mut writer = self.store.write().await?;
        for detail in writer.unaudited_restores().await? {
            for org in writer.org_ids().await? {
                audit::record(&mut writer, Actor::rowhouse(&org), "backup.restore", "backup", &detail)
                    .await?;
            }
        }
        writer.end_restore(self.clock.now()).await?;
        Ok(writer.commit().await?)
    }

    /// One that fails holds up no other.
    async fn fill_all_homes(self: &Arc<Self>) -> Result<()> {
        let (unfilled, mut outcome) = (self.store.read().unfilled_homes().await?, Ok(()));
        for id in &unfilled {
            outcome = outcome.and(self.fill_restored_home(id).await);
        }
        if outcome.is_ok() && !unfilled.is_empty() {
            tracing::info!(homes = unfilled.len(), "every home of the backup is in place");
        }
        outcome
    }

    /// Comes before every use of a home.
    pub(crate) async fn await_filled(self: &Arc<Self>, id: &BoxId, progress: &Progress) -> Result<()> {
        if !self.is_unfilled(id).await? {
            return Ok(());
        }
        progress.send_replace("Putting the box's files back from a backup.".into());
        // It goes on if the caller gives up, or a large home might never be filled.
        let (control, id) = (self.clone(), id.clone());
        let filling = self
            .shutdown
            .clone()
            .run_until_cancelled_owned(async move { control.fill_restored_home(&id).await });
        self.tasks.spawn(filling).await.map_err(internal)?.ok_or(Error::ShuttingDown)?
    }

    /// For a home that is being deleted, and must not come back.
    pub(crate) async fn forget_restored_home(&self, id: &BoxId) -> Result<()> {
        if !self.is_unfilled(id).await? {
            return Ok(());
        }
        let alone = self.edges.lease(&lease_name(id)).await?;
        if self.is_unfilled(id).await? {
            self.discard_archive(alone.write().await?, id).await?;
        }
        Ok(())
    }

    async fn is_unfilled(&self, id: &BoxId) -> Result<bool> {
        Ok(!self.backups.all_filled.load(Ordering::Relaxed)
            && !self.store.read().parts_of_unfilled_home(id).await?.is_empty())
    }

    /// A shared box's tree comes first, as a cluster puts the home's volume where the tree's is.
    async fn fill_restored_home(self: &Arc<Self>, id: &BoxId) -> Result<()> {
        for home in self.tree_of(id).await?.iter().chain([id]) {
            self.fill_from_its_archive(home).await?;
        }
        Ok(())
    }

    /// If it is cut short, the next try starts over with a new home.
    async fn fill_from_its_archive(self: &Arc<Self>, id: &BoxId) -> Result<()> {
        let alone = self.edges.lease(&lease_name(id)).await?;
        let parts = self.store.read().parts_of_unfilled_home(id).await?;
        if parts.is_empty() {
            return Ok(());
        }
        let (_turn, owner) = (self.backups.fillings.acquire().await.map_err(internal)?, &Owner::from(id));
        let contents = stream::iter(parts).then(|hash| async move {
            let content = self.objects.get(owner, &hash.parse().map_err(internal)?).await;
            Ok::<_, Error>(content.map_err(Error::Objects)?.pieces.map_err(Error::Objects))
        });
        if self.store.read().has_box(id).await? || self.keeps_restored_overlay(id).await? {
            self.fill_home(id, contents.try_flatten().boxed()).await?;
        }
        let mut writer = alone.write().await?;
        writer.set_has_home(id, true).await?;
        self.discard_archive(writer, id).await
    }

    async fn discard_archive(&self, mut writer: Writer, id: &BoxId) -> Result<()> {
        let owner = Owner::from(id);
        writer.forget_unfilled_home(id).await?;
        writer.discard_owner(&owner, now()).await?;
        writer.commit().await?;
        self.delete_objects(&owner).await;
        Ok(())
    }
}

fn lease_name(id: &BoxId) -> String {
    format!("filling {id}")
}
