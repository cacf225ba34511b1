//! Which boxes have an overlay, and on which image.

use std::collections::HashSet;

use rowhouse_contract::ids::{BoxId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct OverlayRow {
        /// The overlay is this id's home.
        id: BoxId,
        box_id: BoxId,
        /// The digest of the image that it lies on.
        content: String,
    }
}

impl Reader {
    pub async fn find_overlay(&mut self, id: &BoxId) -> Result<Option<OverlayRow>> {
        self.first("SELECT * FROM overlays WHERE id = $1", &[id]).await
    }

    /// The content of each image on which one lies.
    pub async fn contents_under_overlays(&mut self) -> Result<HashSet<String>> {
        let rows = self.all::<OverlayRow>("SELECT * FROM overlays", &[]).await?;
        Ok(rows.into_iter().map(|row| row.content).collect())
    }

    pub async fn boxes_with_overlays(&mut self, team: &TeamId) -> Result<HashSet<BoxId>> {
        let sql = "SELECT o.* FROM overlays o JOIN boxes b ON b.id = o.box_id WHERE b.team_id = $1";
        Ok(self.all::<OverlayRow>(sql, &[team]).await?.into_iter().map(|row| row.box_id).collect())
    }
}

impl Writer {
    /// Adds nothing if the box has been removed.
    pub async fn set_overlay(&mut self, of: &BoxId, content: Option<&str>) -> Result<()> {
        self.run("DELETE FROM overlays WHERE box_id = $1", &[of]).await?;
        let Some(content) = content else { return Ok(()) };
        let sql = "INSERT INTO overlays (id, box_id, content) SELECT $1, id, $3 FROM boxes WHERE id = $2";
        self.run(sql, &[&of.overlay(), of, &content]).await
    }
}
