//! The installation's images, and the unpacked files that none of them has.

use rowhouse_contract::ids::{BoxId, ImageId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct ImageRow {
        id: ImageId,
        name: String,
        source: String,
        reference: Option<String>,
        digest: Option<String>,
        content: Option<String>,
        files: Option<BoxId>,
        size_bytes: Option<u64>,
        /// A JSON object.
        environment: String,
        created_at: i64,
        replaced_at: Option<i64>,
    }
}

record! {
    struct Spare {
        id: BoxId,
    }
}

record! {
    struct User {
        name: String,
    }
}

impl Reader {
    pub async fn images(&mut self) -> Result<Vec<ImageRow>> {
        self.all("SELECT * FROM images ORDER BY name", &[]).await
    }

    pub async fn image(&mut self, name: &str) -> Result<Option<ImageRow>> {
        self.first("SELECT * FROM images WHERE name = $1", &[&name]).await
    }

    /// The one of that name, or else the first that was added from there.
    pub async fn image_known_as(&mut self, name_or_source: &str) -> Result<Option<ImageRow>> {
        let sql = "SELECT * FROM images WHERE name = $1 OR source = $1
                   ORDER BY CASE WHEN name = $1 THEN 0 ELSE 1 END, created_at LIMIT 1";
        self.first(sql, &[&name_or_source]).await
    }

    pub async fn unpacked_image_of(&mut self, content: &str) -> Result<Option<ImageRow>> {
        self.first("SELECT * FROM images WHERE content = $1 AND files IS NOT NULL LIMIT 1", &[&content]).await
    }

    /// Of any org, each as `ORG/TEAM/AGENT`.
    pub async fn agents_with_image(&mut self, name: &str) -> Result<Vec<String>> {
        let sql = "SELECT o.name || '/' || t.name || '/' || a.name AS name FROM agents a
                   JOIN teams t ON t.id = a.team_id JOIN orgs o ON o.id = t.org_id WHERE a.image = $1 ORDER BY 1";
        Ok(self.all(sql, &[&name]).await?.into_iter().map(|User { name }| name).collect())
    }

    pub async fn spare_image_files(&mut self) -> Result<Vec<BoxId>> {
        Ok(self
            .all("SELECT id FROM spare_image_files", &[])
            .await?
            .into_iter()
            .map(|Spare { id }| id)
            .collect())
    }
}

impl Writer {
    /// Its files are no longer spare.
    pub async fn add_image(&mut self, image: &ImageRow) -> Result<()> {
        let ImageRow { id, name, source, reference, digest, content, files, size_bytes, environment, .. } =
            image;
        let sql = "INSERT INTO images (id, name, source, reference, digest, content, files, size_bytes, environment,
                       created_at, replaced_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        let (created_at, replaced_at) = (&image.created_at, &image.replaced_at);
        self.run(
            sql,
            &[
                id,
                name,
                source,
                reference,
                digest,
                content,
                files,
                size_bytes,
                environment,
                created_at,
                replaced_at,
            ],
        )
        .await?;
        self.run("DELETE FROM spare_image_files WHERE id = $1", &[files]).await
    }

    /// Its files become spare, unless another image has them.
    pub async fn remove_image(&mut self, id: &ImageId) -> Result<()> {
        let sql =
            "INSERT INTO spare_image_files (id) SELECT files FROM images WHERE id = $1 AND files IS NOT NULL
                   AND files NOT IN (SELECT files FROM images WHERE id <> $1 AND files IS NOT NULL)";
        self.run(sql, &[id]).await?;
        self.run("DELETE FROM images WHERE id = $1", &[id]).await
    }

    /// The images that have them stay, without files.
    pub async fn forget_files_of_images(&mut self, files: &BoxId) -> Result<()> {
        self.run("UPDATE images SET files = NULL WHERE files = $1", &[files]).await?;
        self.add_spare_image_files(files).await
    }

    pub async fn add_spare_image_files(&mut self, files: &BoxId) -> Result<()> {
        self.run("INSERT INTO spare_image_files (id) VALUES ($1) ON CONFLICT DO NOTHING", &[files]).await
    }

    pub async fn forget_spare_image_files(&mut self, files: &BoxId) -> Result<()> {
        self.run("DELETE FROM spare_image_files WHERE id = $1", &[files]).await
    }
}
