//! Deleting the files that no image has: those of an unpacking that failed, or of an image that was replaced or removed.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_store::Writer;
use tokio::time::timeout;

use crate::edges::Lease;
use crate::{Control, Result};

/// How often it looks unasked: for files on which a box still ran, and for what another edge left as it died.
const INTERVAL: Duration = Duration::from_secs(60);

/// Files whose lease is not had in this time are taken to be in the making.
const LEASE_WAIT: Duration = Duration::from_secs(1);

/// Files in the making. They are recorded before they exist, so that no crash leaves any behind.
pub(super) struct SpareFiles {
    control: Arc<Control>,
    id: BoxId,
    lease: Lease,
}

impl SpareFiles {
    pub(super) fn id(&self) -> &BoxId {
        &self.id
    }

    /// A transaction during which they are certain not to have been swept.
    pub(super) async fn write(&self) -> Result<Writer> {
        self.lease.write().await
    }
}

impl Drop for SpareFiles {
    fn drop(&mut self) {
        self.control.images.sweep_due.notify_one();
    }
}

impl Control {
    pub(super) async fn new_spare_files(self: &Arc<Self>) -> Result<SpareFiles> {
        let id = BoxId::random();
        let spare =
            SpareFiles { control: self.clone(), lease: self.edges.lease(&lease_name(&id)).await?, id };
        let mut writer = spare.write().await?;
        writer.add_spare_image_files(&spare.id).await?;
        writer.commit().await?;
        Ok(spare)
    }

    /// Adding an image again is the remedy for files that have gone from the disk, so it must not share those.
    pub(super) async fn forget_files_if_lost(&self, content: &str) -> Result<()> {
        let files = self.store.read().unpacked_image_of(content).await?.and_then(|image| image.files);
        if let Some(files) = files
            && self.home_size(&files, true).await?.disk_bytes == Some(0)
        {
            let mut writer = self.store.write().await?;
            writer.forget_files_of_images(&files).await?;
            writer.commit().await?;
        }
        Ok(())
    }

    pub(crate) async fn tend_images(self: Arc<Self>) {
        loop {
            if let Err(error) = self.sweep_images().await {
                tracing::warn!(%error, "the files of an image are not deleted yet");
            }
            _ = timeout(INTERVAL, self.images.sweep_due.notified()).await;
        }
    }

    async fn sweep_images(&self) -> Result<()> {
        for id in self.store.read().spare_image_files().await? {
            let Ok(lease) = timeout(LEASE_WAIT, self.edges.lease(&lease_name(&id))).await else { continue };
            let lease = lease?;
            let is_spare = self.store.read().spare_image_files().await?.contains(&id);
            if is_spare && !self.runs_a_box_on(&id).await? {
                self.delete_home(&id).await?;
                let mut writer = lease.write().await?;
                writer.forget_spare_image_files(&id).await?;
                writer.commit().await?;
            }
        }
        Ok(())
    }
}

fn lease_name(files: &BoxId) -> String {
    format!("image files {files}")
}
