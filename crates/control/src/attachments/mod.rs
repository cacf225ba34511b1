//! Files that are kept with conversations: what a member attaches, what a model has looked at, and what an agent
//! hands over. They are copies among the objects, so history opens without waking a box.

mod error;
mod keeping;
mod kinds;
mod preview;
mod share;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};
use rowhouse_contract::ids::{ConversationId, MemberId};
use rowhouse_contract::proto;
use rowhouse_store::{AttachmentRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::error::AttachmentError;
pub(crate) use self::keeping::Origin;
pub use self::preview::Preview;
use crate::access::{Caller, OwnAttachment};
use crate::boxes::Upload;
use crate::slots::BOX_CALLS;
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, fields};

const MESSAGE_ATTACHMENTS: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub id: String,
    /// One step of a path, with nothing invisible in it.
    pub name: String,
    /// Where the agent has it in the box.
    pub path: String,
    /// As Rowhouse judges it: that of a picture, a PDF, SVG or HTML, `text/plain`, or `application/octet-stream`.
    pub media_type: String,
    pub size: u64,
}

impl From<AttachmentRow> for Attachment {
    fn from(AttachmentRow { id, name, path, media_type, size, .. }: AttachmentRow) -> Self {
        Self { id: id.to_string(), name, path, media_type, size }
    }
}

impl From<&OwnAttachment> for Attachment {
    fn from(own: &OwnAttachment) -> Self {
        own.row().clone().into()
    }
}

/// As a harness is told of them. The turn adds the bytes that a model is to see.
pub(crate) fn for_harness(attachments: &[Attachment]) -> Vec<proto::Attachment> {
    let named = |Attachment { id, path, media_type, .. }| proto::Attachment {
        id,
        path,
        media_type,
        data: Default::default(),
    };
    attachments.iter().cloned().map(named).collect()
}

/// Ties a member's attachments to the conversation of the message that names them, in that message's transaction.
pub(crate) async fn attach(
    writer: &mut Writer,
    member: &MemberId,
    conversation: &ConversationId,
    ids: &[String],
) -> Result<Vec<Attachment>> {
    if ids.len() > MESSAGE_ATTACHMENTS {
        return Err(Error::TooMany { what: "attachments in a message", limit: MESSAGE_ATTACHMENTS });
    }
    let mut attached = Vec::<Attachment>::new();
    for id in ids {
        if attached.iter().all(|earlier| earlier.id != *id) {
            let row = writer.attachment(member, id, now()).await?.ok_or(Error::NotFound("attachment"))?;
            // What came from a box has a path of that box's choosing, where nothing of ours is to be written.
            writer.use_attachment(&row.id, conversation, keeping::is_upload(&row)).await?;
            attached.push(row.into());
        }
    }
    Ok(attached)
}

impl Control {
    /// It is deleted after a day unless a message has named it by then.
    pub async fn upload_attachment(
        &self,
        caller: &Caller,
        name: &str,
        announced_size: Option<usize>,
        body: &mut Upload,
    ) -> Result<Attachment> {
        caller.role().require_work()?;
        fields::at_most("attachment", announced_size.unwrap_or_default(), keeping::FILE_BYTES)?;
        let member = &caller.member().id;
        let _slot = self.slots.take(member, BOX_CALLS)?;
        let row = self.keep_attachment(member, Origin::Member { name }, body).await?;
        // No message can name it then, so it is deleted in its time.
        caller.confirm().await?;
        Ok(row.into())
    }

    /// For fronts whose clients send a file inside a message.
    pub async fn upload_data_url(
        &self,
        caller: &Caller,
        name: Option<&str>,
        url: &str,
    ) -> Result<Attachment> {
        let digits = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        let bytes = digits.and_then(|(_, digits)| BASE64_STANDARD.decode(digits.trim()).ok());
        let bytes = bytes.ok_or(AttachmentError::NotInline)?;
        let name = name.map_or_else(|| kinds::name_for(&bytes), str::to_owned);
        self.upload_attachment(caller, &name, None, &mut stream::iter([Ok(bytes.into())]).boxed()).await
    }

    /// By id.
    pub async fn attachments(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Attachment>> {
        let rows =
            self.store.read().attachments(&caller.member().id, page.after(), page.rows(), now()).await?;
        Ok(page.cut(rows, |row| row.id.to_string()).map(Attachment::from))
    }

    /// As many bytes as its size, or fewer if the download broke.
    pub async fn download_attachment(&self, own: &OwnAttachment) -> Result<Upload> {
        Ok(own.caller().until_revoked(self.attachment_pieces(own.row()).await?))
    }

    /// The events that name it stay, and so does a copy in a box.
    pub async fn remove_attachment(&self, own: &OwnAttachment) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.abandon_attachment(&own.row().id).await?;
        writer.commit().await?;
        self.delete_abandoned_attachments(Some(&own.row().member_id)).await;
        Ok(())
    }
}
