//! Overlays: what root has changed outside a box's home.
//!
//! Each is packed and filled as any home, under an id of its own. It names the image that it lies on, and the
//! orchestrator deletes one that does not fit when the box starts. So the row only tells what there is to save.

use rowhouse_contract::ids::BoxId;
use rowhouse_store::OverlayRow;

use crate::{Control, Result};

impl Control {
    /// `None` unless the box had root when it last started.
    pub(crate) async fn overlay_of(&self, id: &BoxId) -> Result<Option<OverlayRow>> {
        Ok(self.store.read().find_overlay(&id.overlay()).await?)
    }

    /// Records the image on which the box has an overlay, or that it has none.
    pub(crate) async fn note_overlay(&self, id: &BoxId, content: Option<&str>) -> Result<()> {
        if self.overlay_of(id).await?.map(|row| row.content).as_deref() != content {
            let mut writer = self.store.write().await?;
            writer.set_overlay(id, content).await?;
            writer.commit().await?;
        }
        Ok(())
    }
}
