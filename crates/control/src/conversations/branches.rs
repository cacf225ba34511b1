//! Edit and retry. A log is never rewritten, so a changed message goes into a copy of all that came before it.

use std::sync::Arc;

use rowhouse_contract::ids::ConversationId;
use serde::Deserialize;
use utoipa::ToSchema;

use super::log::{self, Append};
use super::{Conversation, Event, EventBody, NewMessage, Outcome};
use crate::access::OwnConversation;
use crate::secrets::Audience;
use crate::time::now;
use crate::{Control, Error, Result, fields};

/// What is copied, in one transaction for which everyone else's writes wait.
const COPIED_EVENTS: u64 = 20_000;
const COPIED_BYTES: usize = 64 << 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBranch {
    /// Of the `user` event that the branch replaces.
    seq: u64,
    /// What to say there. By default, the same again. Its attachments are sent again either way.
    text: Option<String>,
    /// Send it even if something in it looks like a credential.
    #[serde(default)]
    as_is: bool,
}

impl Control {
    /// Returns the branch, in which a turn has started. The original stays as it is, and may be running.
    pub async fn branch(self: &Arc<Self>, own: &OwnConversation, new: NewBranch) -> Result<Conversation> {
        own.caller().role().require_work()?;
        own.require_home()?;
        let replaced = log::page(&mut self.store.read(), own.id(), new.seq..=new.seq, 1).await?.pop();
        let Some(Event { body: EventBody::User { text, attachments, .. }, turn, .. }) = replaced else {
            return Err(Error::invalid("seq", "must be that of one of your messages in this conversation"));
        };
        if let Some(changed) = new.text.as_ref().filter(|changed| !new.as_is && **changed != text) {
            self.hold_credentials(own.caller(), Audience::OwnAgent, changed).await?;
        }
        let mut kept = Vec::new();
        for file in attachments {
            if self.store.read().attachment(&own.caller().member().id, &file.id, now()).await?.is_some() {
                kept.push(file.id);
            }
        }
        let message = NewMessage { text: new.text.unwrap_or(text), attachments: kept };
        message.check()?;

        let branch = self.copy_start(own, new.seq, &turn).await?;
        if let Err(error) = self.send_message(&branch, message).await {
            return self.remove_conversation(&branch).await.and(Err(error));
        }
        Ok(Conversation::from(&self.own_conversation(own.caller(), branch.id().as_str()).await?))
    }

    async fn copy_start(&self, own: &OwnConversation, seq: u64, turn: &str) -> Result<OwnConversation> {
        fields::within("seq", seq, 1..=COPIED_EVENTS)?;
        let bytes = self.store.read().bytes_of_events_before(own.id(), seq).await?;
        fields::at_most(
            "conversation before that message",
            bytes.try_into().unwrap_or(usize::MAX),
            COPIED_BYTES,
        )?;

        let id = ConversationId::random();
        let mut append = Append::new(self.store.write().await?, &id);
        append.writer.add_branch(own.id(), seq, &id, now()).await?;
        append.writer.copy_attachment_uses(own.id(), &id).await?;
        match append.writer.events(&id, seq - 1..=seq).await?.pop() {
            // The message had steered a turn, of which the branch has only the start.
            Some(last) if last.turn_id.as_str() == turn => {
                append.end_turn(&last.turn_id, None, EventBody::ended(Outcome::Cancelled)).await?;
            }
            // Its title came from the message that is being replaced.
            None if own.row().wants_title => append.writer.set_title(&id, "").await?,
            _ => {}
        }
        if !own.row().wants_title {
            append.writer.keep_title(&id).await?;
        }
        append.commit().await?;
        self.own_conversation(own.caller(), id.as_str()).await
    }
}
