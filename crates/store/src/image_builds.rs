//! The boxes in which images are built.

use rowhouse_contract::ids::{BoxId, OrgId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct ImageBuildRow {
        box_id: BoxId,
        /// The operator's.
        org_id: OrgId,
        /// Of the image.
        name: String,
        /// Host patterns, with spaces between them.
        hosts: String,
        is_private: bool,
        started_at: i64,
    }
}

impl Reader {
    /// Also one whose box has been deleted lately.
    pub async fn image_build(&mut self, id: &BoxId) -> Result<Option<ImageBuildRow>> {
        self.first("SELECT * FROM image_builds WHERE box_id = $1", &[id]).await
    }

    pub async fn live_image_build(&mut self, id: &BoxId) -> Result<Option<ImageBuildRow>> {
        let sql =
            "SELECT b.* FROM image_builds b JOIN spare_image_files s ON s.id = b.box_id WHERE s.id = $1";
        self.first(sql, &[id]).await
    }
}

impl Writer {
    /// Those that began before `forgotten_before` go.
    pub async fn add_image_build(&mut self, build: &ImageBuildRow, forgotten_before: i64) -> Result<()> {
        self.run("DELETE FROM image_builds WHERE started_at < $1", &[&forgotten_before]).await?;
        let sql = "INSERT INTO image_builds (box_id, org_id, name, hosts, is_private, started_at)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        let ImageBuildRow { box_id, org_id, name, hosts, is_private, started_at } = build;
        self.run(sql, &[box_id, org_id, name, hosts, is_private, started_at]).await
    }
}
