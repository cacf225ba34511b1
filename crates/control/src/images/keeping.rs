//! Unpacking an image, and putting it in the catalog once all of it is on disk.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use rowhouse_contract::ids::{BoxId, ImageId};
use rowhouse_contract::proto::{ImagePart, ImageUnpacked};
use rowhouse_store::ImageRow;
use tokio::time::{Instant, timeout_at};

use super::ImageError;
use super::sweeping::SpareFiles;
use crate::access::Operator;
use crate::boxes::HeldBox;
use crate::operations::{NewOperation, OperationKind, Outcome, Reporter};
use crate::time::now;
use crate::{Control, Error, Result, audit, fields};

const IMAGES: usize = 100;

/// Of one image, as it arrives and once it is unpacked.
pub(super) const IMAGE_BYTES: u64 = 32 << 30;
const IMAGE_ENTRIES: u64 = 2_000_000;
const IMAGE_TIME: Duration = Duration::from_hours(6);

const ENVIRONMENT_BYTES: usize = 32 << 10;
pub(super) const SOURCE_CHARS: usize = 1000;

/// An image on its way into the catalog.
pub(super) struct Draft {
    pub(super) name: String,
    pub(super) source: String,
    pub(super) reference: Option<String>,
    pub(super) digest: Option<String>,
    pub(super) content: Option<String>,
    /// `None` for that of the image whose files it shares.
    pub(super) environment: Option<Vec<String>>,
}

/// Where a draft's files come from.
pub(super) enum Files<'a> {
    /// The engine or the nodes pull it.
    Elsewhere,
    /// From an image with the same content. Without one, nothing is kept.
    Shared,
    New(&'a Unpacking),
}

/// A maintenance box whose home becomes an image's root. What is not kept is deleted soon after this is dropped.
pub(super) struct Unpacking {
    held: HeldBox,
    spare: SpareFiles,
    room: ImagePart,
    deadline: Instant,
}

impl Unpacking {
    /// Gives the variables that a whole image's configuration sets.
    pub(super) async fn add(
        &mut self,
        is_layer: bool,
        is_last: bool,
        bytes: BoxStream<'_, Result<Bytes>>,
    ) -> Result<Vec<String>> {
        let unpacked = self.held.unpack_image(ImagePart { is_layer, is_last, ..self.room }, bytes);
        let ImageUnpacked { bytes_left, entries_left, environment } =
            timeout_at(self.deadline, unpacked).await.map_err(|_| ImageError::TooSlow)??;
        self.room.max_bytes = self.room.max_bytes.min(bytes_left);
        self.room.max_entries = self.room.max_entries.min(entries_left);
        Ok(environment)
    }
}

impl Control {
    /// Checks the name, and that the catalog has room for it.
    pub(crate) async fn name_for_image(&self, name: &str) -> Result<String> {
        let name = fields::name(name)?;
        if name == "default" {
            return Err(Error::invalid("name", "must not be `default`, which stands for the default image"));
        }
        check_room(&self.store.read().images().await?, &name).map(|()| name)
    }

    pub(super) async fn begin_unpacking(self: &Arc<Self>) -> Result<Unpacking> {
        self.check_reserve(0)?;
        let spare = self.new_spare_files().await?;
        let held = self.hold_maintenance_box(spare.id(), false).await?;
        // No maintenance box is stopped for the disk that it fills.
        let free =
            self.disk.as_ref().and_then(|disk| Some(disk.bytes()?.0.saturating_sub(disk.reserve_bytes())));
        let max_bytes = IMAGE_BYTES.min(free.unwrap_or(u64::MAX));
        let room = ImagePart { max_bytes, max_entries: IMAGE_ENTRIES, ..ImagePart::default() };
        Ok(Unpacking { held, spare, room, deadline: Instant::now() + IMAGE_TIME })
    }

    /// It takes the place of an image of the same name. `None` if there are no files to share.
    pub(super) async fn keep_image(
        &self,
        operator: &Operator,
        draft: &Draft,
        files: Files<'_>,
        progress: &Reporter,
    ) -> Result<Option<ImageRow>> {
        self.check_default_stays(&draft.name, Some(&draft.source)).await?;
        let environment = draft.environment.as_deref().map(stored_environment).transpose()?;
        if let Some(content) = &draft.content {
            self.forget_files_if_lost(content).await?;
        }
        let (mut writer, mut own) = match files {
            Files::New(Unpacking { spare, .. }) => {
                let size = self.home_size(spare.id(), true).await?.disk_bytes;
                (spare.write().await?, Some((spare.id().clone(), size)))
            }
            _ => (self.store.write().await?, None::<(BoxId, _)>),
        };
        let twin = match &draft.content {
            Some(content) => writer.unpacked_image_of(content).await?,
            None => None,
        };
        match (&twin, files) {
            (Some(ImageRow { files: Some(id), size_bytes, .. }), _) => own = Some((id.clone(), *size_bytes)),
            (_, Files::Shared) => return Ok(None),
            _ => {}
        }
        let (files, size_bytes) = own.unzip();
        let mut image = ImageRow {
            id: ImageId::random(),
            name: draft.name.clone(),
            source: draft.source.clone(),
            reference: draft.reference.clone(),
            digest: draft.digest.clone(),
            content: draft.content.clone(),
            files,
            size_bytes: size_bytes.flatten(),
            environment: environment.or(twin.map(|twin| twin.environment)).unwrap_or_else(|| "{}".into()),
            created_at: now(),
            replaced_at: None,
        };
        let all = writer.images().await?;
        check_room(&all, &image.name)?;
        if let Some(old) = all.into_iter().find(|old| old.name == image.name) {
            let is_same = old.content == image.content
                && old.environment == image.environment
                && (old.content.is_some() || old.reference == image.reference);
            image.replaced_at = if is_same { old.replaced_at } else { Some(now()) };
            (image.id, image.created_at) = (old.id, old.created_at);
            writer.remove_image(&image.id).await?;
        }
        writer.add_image(&image).await?;
        let detail = format!("{} {}", image.source, image.digest.as_deref().unwrap_or_default());
        audit::record(&mut writer, operator.member(), "image.add", &image.name, detail.trim()).await?;
        progress.commit()?;
        writer.commit().await?;
        self.images.sweep_due.notify_one();
        Ok(Some(image))
    }
}

/// One image of a name is added at a time.
pub(super) fn adding(operator: &Operator, name: &str) -> NewOperation {
    NewOperation::for_operator(OperationKind::ImageAdd, name).by(operator).alone(format!("image {name}"))
}

pub(super) fn added(image: &ImageRow) -> Outcome {
    Outcome::new(format!("Added the image {}.", image.name)).with(result_of(image))
}

pub(super) fn result_of(ImageRow { name, digest, size_bytes, .. }: &ImageRow) -> serde_json::Value {
    serde_json::json!({ "name": name, "digest": digest, "size_bytes": size_bytes })
}

/// Only [`Files::Shared`] can come to nothing.
pub(super) fn kept(image: Option<ImageRow>) -> Result<ImageRow> {
    image.ok_or_else(|| Error::Internal("an image with files of its own was not kept".into()))
}

fn check_room(images: &[ImageRow], name: &str) -> Result<()> {
    if images.iter().filter(|image| image.name != name).count() >= IMAGES {
        return Err(Error::TooMany { what: "images", limit: IMAGES });
    }
    Ok(())
}

/// As with an engine, a word without `=` sets nothing, and the last of two wins.
fn stored_environment(variables: &[String]) -> Result<String> {
    let pairs = variables.iter().filter_map(|variable| variable.split_once('='));
    let pairs: BTreeMap<_, _> = pairs.filter(|(name, _)| !name.is_empty()).collect();
    let stored = serde_json::to_string(&pairs)?;
    if stored.len() > ENVIRONMENT_BYTES || variables.iter().any(|variable| variable.contains('\0')) {
        return Err(ImageError::BadEnvironment.into());
    }
    Ok(stored)
}
