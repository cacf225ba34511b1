//! The `share` tool: an agent hands its member a copy of a file.

use std::sync::Arc;

use rowhouse_contract::ids::BoxId;
use serde_json::Value;

use super::keeping::FILE_BYTES;
use super::{AttachmentError, Origin};
use crate::access::Agency;
use crate::boxes::{self, Progress, idle_of};
use crate::conversations::EventBody;
use crate::slots::BOX_CALLS;
use crate::{Control, Error, Result, fields};

/// The files that one turn may hand over.
const TURN_FILES: usize = 100;

impl Control {
    /// The guest has made `path` absolute.
    pub(crate) async fn share_tool(self: &Arc<Self>, agency: &Agency, arguments: &Value) -> Result<String> {
        let path = arguments["path"].as_str().ok_or_else(|| Error::invalid("path", "must be a string"))?;
        let conversation = agency.conversation().ok_or(AttachmentError::NoConversation)?;
        let (holder, agent) = (agency.holder(), agency.agent());
        let _slot = self.slots.take(&holder.id, BOX_CALLS)?;

        let id = BoxId::home(&holder.org_id, &holder.team_id, &agent.id, &holder.membership_id);
        let held = self.hold_box(&id, agent, idle_of(agent), Progress::default()).await?;
        let mut file = boxes::read_file(held, path.to_owned()).await?;
        fields::at_most("file", usize::try_from(file.size).unwrap_or(usize::MAX), FILE_BYTES)?;
        let row = self.keep_attachment(&holder.id, Origin::Box { path }, &mut file.bytes).await?;

        let live = self.lives.get(conversation);
        let mut begun = live.begin().await?;
        let turn = begun.row.open_turn.clone().filter(|turn| Some(turn) == conversation.open_turn.as_ref());
        let turn = turn.ok_or(AttachmentError::NoConversation)?;
        if begun.append.writer.count_events(&live.id, &turn, "shared").await? >= TURN_FILES as u64 {
            return Err(Error::TooMany { what: "files handed over in one turn", limit: TURN_FILES });
        }
        begun.append.writer.use_attachment(&row.id, &live.id, false).await?;
        let answer =
            format!("The member now has a copy of {} ({} bytes) in this conversation.", row.name, row.size);
        begun.append.add(&turn, EventBody::Shared { file: row.into() }.into()).await?;
        drop(begun.commit().await?);
        Ok(answer)
    }
}
