//! An attachment's bytes: storing, reading and deleting them.
//!
//! Objects are named by their content, and each of these starts with its attachment's id. So no two attachments
//! share an object, and deleting one cannot take away another that is just being uploaded.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_contract::ids::{AttachmentId, MemberId};
use rowhouse_contract::text::{head, tail};
use rowhouse_store::objects::{self, Hash, Owner};
use rowhouse_store::{AttachmentRow, Reader};
use tokio::time::{Instant, timeout_at};

use super::{AttachmentError, kinds};
use crate::boxes::Upload;
use crate::time::{millis, now};
use crate::{Control, Error, Result, fields};

pub(super) const FILE_BYTES: usize = 100 << 20;

/// How long all of a file may take to arrive.
const ARRIVAL_TIME: Duration = Duration::from_mins(15);

/// What one member's conversations may hold together.
const MEMBER_FILES: usize = 20_000;
const MEMBER_GIB: u64 = 5;

/// How long one that no message names is kept, and how much later it is deleted, for the sake of other edges'
/// clocks.
const UNUSED_TIME: Duration = Duration::from_hours(24);
const DELETION_DELAY: Duration = Duration::from_mins(10);

const DELETION_BATCH: usize = 100;

/// Of a path that a box names.
const PATH_BYTES: usize = 1024;

/// Of an id, as the name of a folder: short enough for a small model to copy.
const FOLDER_DIGITS: usize = 8;

pub(crate) enum Origin<'a> {
    Member { name: &'a str },
    Box { path: &'a str },
}

fn upload_path(id: &AttachmentId, name: &str) -> String {
    format!("~/attachments/{}/{name}", tail(id.as_str(), FOLDER_DIGITS))
}

pub(super) fn is_upload(row: &AttachmentRow) -> bool {
    row.path == upload_path(&row.id, &row.name)
}

impl Control {
    pub(crate) async fn keep_attachment(
        &self,
        member: &MemberId,
        origin: Origin<'_>,
        body: &mut Upload,
    ) -> Result<AttachmentRow> {
        require_room(&mut self.store.read(), member, 0).await?;
        let (id, owner) = (AttachmentId::random(), Owner::from(member));
        let (name, path) = match origin {
            Origin::Member { name } => (kinds::name(name), upload_path(&id, &kinds::name(name))),
            Origin::Box { path } => (kinds::name(path), kinds::visible(head(path, PATH_BYTES))),
        };
        let (hash, size, sample) = self.put_object(&owner, &id, body).await?;
        let row = AttachmentRow {
            id,
            member_id: member.clone(),
            media_type: kinds::media_type(&name, &sample).to_owned(),
            name,
            path,
            size,
            hash: hash.to_string(),
            created_at: now(),
            kept_until: now() + millis(UNUSED_TIME),
        };
        let mut may_be_stored = false;
        let added = async {
            let mut writer = self.store.write().await?;
            require_room(&mut writer, member, size).await?;
            writer.add_attachment(&row).await?;
            may_be_stored = true;
            Ok::<_, Error>(writer.commit().await?)
        };
        let Err(error) = added.await else { return Ok(row) };
        // Only the answer may have been lost, which the next transaction knows. While in doubt, the object stays.
        if may_be_stored {
            let mut writer = self.store.write().await?;
            if writer.attachment(member, row.id.as_str(), now()).await?.is_some() {
                return Ok(row);
            }
        }
        self.objects.delete(&owner, &hash).await.map_err(Error::Objects)?;
        Err(error)
    }

    /// Gives the object's hash, and the size and start of `body`.
    async fn put_object(
        &self,
        owner: &Owner,
        id: &AttachmentId,
        body: &mut Upload,
    ) -> Result<(Hash, u64, Vec<u8>)> {
        let (mut size, mut sample, mut failure) = (0, Vec::new(), None);
        let deadline = Instant::now() + ARRIVAL_TIME;
        let timely = async_stream::try_stream! {
            while let Some(piece) = timeout_at(deadline, body.try_next()).await.map_err(|_| AttachmentError::Cut)?? {
                yield piece;
            }
        };
        let measured = timely.map(|piece: Result<Bytes>| {
            let piece = piece?;
            self.check_reserve(piece.len() as u64)?;
            size += piece.len();
            sample.extend(piece.iter().take(kinds::SAMPLE_BYTES - sample.len()));
            fields::at_most("attachment", size, FILE_BYTES).map(|()| piece)
        });
        // The store passes on only that the upload was cut, and not why.
        let pieces = measured.map_err(|error| {
            failure = Some(error);
            io::Error::from(io::ErrorKind::UnexpectedEof)
        });
        let pieces = stream::iter([Ok(Bytes::from(id.to_string()))]).chain(pieces).boxed();
        match self.objects.put(owner, pieces, objects::OBJECT_BYTES).await {
            Ok(object) => Ok((object.hash, size as u64, sample)),
            // With no failure of its own, the body has stalled, which is not the fault of the storage.
            Err(objects::Error::Cut(_)) => Err(failure.unwrap_or(AttachmentError::Cut.into())),
            Err(error) => Err(failure.unwrap_or(Error::Objects(error))),
        }
    }

    pub(crate) async fn attachment_pieces(&self, row: &AttachmentRow) -> Result<Upload> {
        let content =
            self.objects.get(&Owner::from(&row.member_id), &hash(row)?).await.map_err(
                |error| match error {
                    objects::Error::NotFound => Error::NotFound("attachment"),
                    other => Error::Objects(other),
                },
            )?;
        let mut id_bytes = row.id.as_str().len();
        let without_id = move |piece: Bytes| {
            let skipped = id_bytes.min(piece.len());
            id_bytes -= skipped;
            piece.slice(skipped..)
        };
        Ok(content.pieces.map_ok(without_id).map_err(Error::Objects).boxed())
    }

    /// For one whose size the caller has checked.
    pub(crate) async fn attachment_bytes(&self, row: &AttachmentRow) -> Result<Bytes> {
        let pieces: Vec<Bytes> = self.attachment_pieces(row).await?.try_collect().await?;
        Ok(pieces.concat().into())
    }

    /// Those of `member`, or everyone's. What a failure leaves is deleted by a later call.
    pub(crate) async fn delete_abandoned_attachments(&self, member: Option<&MemberId>) {
        let deleted = async {
            loop {
                let at = now() - millis(DELETION_DELAY);
                let rows = self.store.read().abandoned_attachments(member, at, DELETION_BATCH).await?;
                if rows.is_empty() {
                    return Ok::<_, Error>(());
                }
                for row in &rows {
                    self.objects
                        .delete(&Owner::from(&row.member_id), &hash(row)?)
                        .await
                        .map_err(Error::Objects)?;
                }
                let mut writer = self.store.write().await?;
                for row in &rows {
                    writer.forget_attachment(&row.id).await?;
                }
                writer.commit().await?;
            }
        };
        deleted.await.unwrap_or_else(|error| error.log());
    }
}

fn hash(row: &AttachmentRow) -> Result<Hash> {
    row.hash.parse().map_err(|_| Error::Internal(format!("the hash of {} is damaged", row.id)))
}

async fn require_room(reader: &mut Reader, member: &MemberId, bytes: u64) -> Result<()> {
    let totals = reader.attachment_totals(member).await?;
    if totals.files >= MEMBER_FILES || totals.bytes + bytes > MEMBER_GIB << 30 {
        return Err(AttachmentError::NoRoom { files: MEMBER_FILES, gib: MEMBER_GIB }.into());
    }
    Ok(())
}
