//! Overlays: what root has changed outside a box's home.
//!
//! Each is packed and filled as any home, under an id of its own. It names the image that it lies on, and the
//! orchestrator deletes one that does not fit when the box starts. So the row only tells what there is to save.

use rowhouse_contract::ids::BoxId;
use rowhouse_store::OverlayRow;

use super::box_ref;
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

    /// Stops a box that has it mounted.
    pub(super) async fn delete_overlay(&self, id: &BoxId) -> Result<()> {
        let overlay = &id.overlay();
        self.forget_restored_home(overlay).await?;
        self.peers
            .ask_orchestrator(|mut client| async move { client.remove(box_ref(overlay)).await })
            .await?;
        self.note_overlay(id, None).await
    }

    /// Takes the box back to its image, and keeps its home.
    pub(crate) async fn reset_system(&self, id: &BoxId) -> Result<()> {
        self.delete_overlay(id).await?;
        // This also has it measured anew.
        self.stop(id).await
    }

    /// Whether the id is that of an overlay which this backend can use. One that it cannot is forgotten.
    pub(crate) async fn keeps_restored_overlay(&self, id: &BoxId) -> Result<bool> {
        let Some(overlay) = self.store.read().find_overlay(id).await? else { return Ok(false) };
        let gives_root = self.backend_traits().await?.gives_root;
        if !gives_root {
            tracing::warn!(id = %overlay.box_id, "a box's overlay is left out, as this backend gives no root");
            self.note_overlay(&overlay.box_id, None).await?;
        }
        Ok(gives_root)
    }
}
