//! Reading a shared conversation. Nothing here wakes a box.

use std::future::ready;
use std::sync::Arc;

use futures::StreamExt;

use super::{ShareError, excerpt};
use crate::access::{OwnAttachment, Viewing};
use crate::attachments::{Attachment, Preview};
use crate::boxes::Upload;
use crate::conversations::{Event, Frames, log};
use crate::slots::{SHARE_DOWNLOADS, SHARE_STREAMS};
use crate::{Control, Error, Page, PageRequest, Result};

/// A file of an event that a viewer may see.
pub struct SharedFile {
    viewing: Viewing,
    own: OwnAttachment,
    /// As the viewer knows it.
    id: String,
}

impl From<&SharedFile> for Attachment {
    fn from(file: &SharedFile) -> Self {
        Self { id: file.id.clone(), path: String::new(), ..Self::from(&file.own) }
    }
}

impl Control {
    /// Oldest first. What the share leaves out still counts towards a page, so one can be short or empty.
    pub async fn shared_events(&self, viewing: &Viewing, page: &PageRequest) -> Result<Page<Event>> {
        let (own, last_seq) = viewing.conversation()?;
        let first = page.parsed_cursor::<u64>()?.unwrap_or_default().saturating_add(1);
        let events = log::page(&mut self.store.read(), own.id(), first..=last_seq, page.limit()).await?;
        let next_cursor = events.last().filter(|last| last.seq != last_seq).map(|last| last.seq.to_string());
        let items = events.into_iter().filter_map(|it| excerpt::event(it, viewing.row().with_work)).collect();
        Ok(Page { items, next_cursor })
    }

    /// Starts after the event `after`, and ends with the share.
    pub fn follow_shared(self: &Arc<Self>, viewing: &Viewing, after: u64) -> Result<Frames> {
        let ((own, _), row) = (viewing.conversation()?, viewing.row());
        if row.through_seq.is_some() {
            return Err(ShareError::NotLive.into());
        }
        let (slot, with_work) = (self.viewers_slot(viewing, SHARE_STREAMS)?, row.with_work);
        let frames = self.follow_in(slot, own, after);
        let frames = frames.filter_map(move |frame| ready(excerpt::frame(&frame, with_work).map(Ok)));
        Ok(viewing.until_ended(frames.boxed()).filter_map(|frame| ready(frame.ok().map(Arc::new))).boxed())
    }

    /// By the id that the share's events give it.
    pub async fn shared_file(&self, viewing: &Viewing, id: &str) -> Result<SharedFile> {
        let (conversation, last_seq) = viewing.conversation()?;
        let place = excerpt::place(id).filter(|(seq, _)| *seq <= last_seq);
        let (seq, index) = place.ok_or(Error::NotFound("attachment"))?;
        let event = log::page(&mut self.store.read(), conversation.id(), seq..=seq, 1).await?.pop();
        let file = event.and_then(|event| excerpt::file(event.body, index, viewing.row().with_work));
        let own =
            self.own_attachment(viewing.sharer(), &file.ok_or(Error::NotFound("attachment"))?.id).await?;
        Ok(SharedFile { viewing: viewing.clone(), own, id: id.to_owned() })
    }

    pub async fn download_shared_file(&self, file: &SharedFile) -> Result<Upload> {
        let slot = self.viewers_slot(&file.viewing, SHARE_DOWNLOADS)?;
        Ok(file.viewing.until_ended(slot.kept_by(self.download_attachment(&file.own).await?)))
    }

    pub async fn preview_shared_file(&self, file: &SharedFile) -> Result<Preview> {
        let slot = self.viewers_slot(&file.viewing, SHARE_DOWNLOADS)?;
        let preview = self.preview_attachment(&file.own).await?;
        Ok(Preview { bytes: file.viewing.until_ended(slot.kept_by(preview.bytes)), ..preview })
    }
}
