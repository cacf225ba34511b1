//! Deleting the objects of owners that are gone. Several edges may do so at once.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_store::objects::Owner;

use crate::time::{millis, now};
use crate::{Control, Error, Result};

const TENDING_INTERVAL: Duration = Duration::from_secs(300);

/// For so long an owner's objects are deleted again, as an upload may have been under way.
const DISCARD_MEMORY: Duration = Duration::from_secs(3600);

impl Control {
    /// For an owner that has been discarded in the database. `tend_objects` makes up for a failure.
    pub(crate) async fn delete_objects(&self, owner: &Owner) {
        if let Err(error) = self.objects.remove_owner(owner).await {
            tracing::warn!(%error, "an owner's objects are not deleted yet");
        }
    }

    pub(crate) async fn tend_objects(self: Arc<Self>) {
        loop {
            if let Err(error) = self.delete_discarded_objects().await {
                error.log();
                tracing::warn!(%error, "an owner's objects are not deleted yet");
            }
            self.delete_abandoned_attachments(None).await;
            self.delete_discarded_archives().await;
            tokio::time::sleep(TENDING_INTERVAL).await;
        }
    }

    async fn delete_discarded_objects(&self) -> Result<()> {
        for discarded in self.store.read().discarded_owners().await? {
            if let Ok(owner) = discarded.id.parse() {
                self.objects.remove_owner(&owner).await.map_err(Error::Objects)?;
            }
            if now() - discarded.discarded_at > millis(DISCARD_MEMORY) {
                let mut writer = self.store.write().await?;
                writer.forget_discarded_owner(&discarded.id).await?;
                writer.commit().await?;
            }
        }
        Ok(())
    }
}
