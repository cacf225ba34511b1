//! The installation's images. The operator adds them, as that reaches out or fills the disk, and admins choose among
//! them for their agents.
//!
//! Where the backend unpacks images, one is the home of a box that never runs. Elsewhere it is only a reference, which
//! the engine or the nodes pull.

mod build;
mod choice;
mod error;
mod keeping;
mod pulling;
mod sweeping;
mod uploading;

use rowhouse_contract::proto::BackendTraits;
use rowhouse_store::ImageRow;
use serde::Serialize;
use tokio::sync::{Notify, OnceCell};
use utoipa::ToSchema;

pub use self::build::{BuildError, NewImageBuild};
pub(crate) use self::choice::change;
pub use self::error::ImageError;
pub use self::pulling::NewImage;
pub use self::uploading::ImageUpload;
use crate::access::{Admin, Operator};
use crate::fields::folded;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit};

pub(crate) struct Images {
    /// The setting `image`: the name or the source of the one for boxes whose agent names none.
    default: Option<String>,
    backend: OnceCell<BackendTraits>,
    /// Some files may have become spare.
    sweep_due: Notify,
}

impl Images {
    pub(crate) fn new(default: Option<String>) -> Self {
        Self { default, backend: OnceCell::new(), sweep_due: Notify::new() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Image {
    name: String,
    /// A reference, a path or a file's name, as it was given. Null for all but the operator.
    #[schema(required)]
    source: Option<String>,
    /// It came from a registry, and so can be pulled again.
    from_registry: bool,
    /// Of its manifest, or else of its archive. Null where the engine or the nodes pull it.
    #[schema(required)]
    digest: Option<String>,
    /// The disk that it takes, unpacked.
    #[schema(required)]
    size_bytes: Option<u64>,
    /// Boxes run on it unless their agent names another.
    is_default: bool,
    /// Some box has what root installed on this content. Null for all but the operator.
    #[schema(required)]
    has_overlays: Option<bool>,
    /// Why no box can start on it, and what to do. Null if one can.
    #[schema(required)]
    problem: Option<String>,
    created_at: Timestamp,
    /// When another image last took this name.
    #[schema(required)]
    replaced_at: Option<Timestamp>,
}

#[derive(Serialize, ToSchema)]
pub struct ImageSupport {
    /// `native`, `docker` or `kubernetes`.
    backend: String,
    /// Rowhouse pulls and unpacks images itself, so an archive will do. Otherwise each is only a reference.
    unpacks_images: bool,
    /// An agent may have `root`.
    gives_root: bool,
}

impl Control {
    pub async fn images(&self, admin: &Admin, page: &PageRequest) -> Result<Page<Image>> {
        let (backend, rows) = (self.backend().await?, self.store.read().images().await?);
        let default = self.default_image(&mut self.store.read()).await?.map(|image| image.id);
        let overlaid = self.store.read().contents_under_overlays().await?;
        Ok(page.slice(rows, |row| row.name.clone()).map(|row| Image {
            problem: choice::check_usable(&row, backend).err().map(|error| error.to_string()),
            is_default: default.as_ref() == Some(&row.id),
            has_overlays: admin
                .member()
                .is_operator
                .then(|| row.content.as_ref().is_some_and(|content| overlaid.contains(content))),
            from_registry: row.reference.is_some(),
            name: row.name,
            source: admin.member().is_operator.then_some(row.source),
            digest: row.digest,
            size_bytes: row.size_bytes.filter(|_| row.files.is_some()),
            created_at: Timestamp(row.created_at),
            replaced_at: row.replaced_at.map(Timestamp),
        }))
    }

    pub async fn image_support(&self, _: &Admin) -> Result<ImageSupport> {
        let BackendTraits { name, unpacks_images, gives_root } = self.backend().await?.clone();
        Ok(ImageSupport { backend: name, unpacks_images, gives_root })
    }

    /// Its files go once no box runs on them.
    pub async fn remove_image(&self, operator: &Operator, name: &str) -> Result<()> {
        let default = self.default_image(&mut self.store.read()).await?.map(|image| image.id);
        let mut writer = self.store.write().await?;
        let ImageRow { id, name, .. } = writer.image(&folded(name)).await?.ok_or(Error::NotFound("image"))?;
        let agents = writer.agents_with_image(&name).await?;
        if !agents.is_empty() {
            return Err(ImageError::InUse(agents).into());
        }
        if default.as_ref() == Some(&id) {
            return Err(ImageError::IsDefault.into());
        }
        writer.remove_image(&id).await?;
        audit::record(&mut writer, operator.member(), "image.remove", &name, "").await?;
        writer.commit().await?;
        self.images.sweep_due.notify_one();
        Ok(())
    }

    /// Another backend takes a restart of the edge too.
    async fn backend(&self) -> Result<&BackendTraits> {
        self.images.backend.get_or_try_init(|| self.backend_traits()).await
    }
}
