//! A member's message, which starts a turn or steers the running one.

use std::sync::Arc;

use rowhouse_contract::ids::{ConversationId, TurnId};
use rowhouse_contract::proto::Model;
use rowhouse_store::MemberRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ending::OpenTurn;
use super::live::Begun;
use super::log::Append;
use super::{EventBody, Live, in_rooms, titles};
use crate::access::{AgentBox, OwnConversation, Role};
use crate::channels::Arrival;
use crate::secrets::Audience;
use crate::slots::{Slot, TURNS};
use crate::turns::{Purpose, STEERING_MESSAGES, Task, Turn};
use crate::{Control, Error, Result, attachments, fields};

const MESSAGE_BYTES: usize = 256 << 10;

#[derive(Debug, PartialEq)]
pub struct NewMessage {
    pub text: String,
    /// The ids of the member's uploads.
    pub attachments: Vec<String>,
}

/// A message as a person sends it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TypedMessage {
    /// At most 256 KiB. It may be empty if there are attachments.
    text: String,
    /// The ids of at most 20 files that you have uploaded.
    #[serde(default)]
    attachments: Vec<String>,
    /// Send it even if something in it looks like a credential.
    #[serde(default)]
    as_is: bool,
}

/// The message is on disk.
#[derive(Serialize, ToSchema)]
pub struct MessageReceipt {
    pub(crate) seq: u64,
    turn: String,
    /// It joined a running turn, and started none.
    steered: bool,
}

impl Control {
    pub async fn send_typed_message(
        self: &Arc<Self>,
        own: &OwnConversation,
        TypedMessage { text, attachments, as_is }: TypedMessage,
    ) -> Result<MessageReceipt> {
        if !as_is {
            self.hold_credentials(own.caller(), Audience::OwnAgent, &text).await?;
        }
        self.send_message(own, NewMessage { text, attachments }).await
    }

    pub(crate) async fn send_message(
        self: &Arc<Self>,
        own: &OwnConversation,
        message: NewMessage,
    ) -> Result<MessageReceipt> {
        self.send_message_from(None, own, message).await
    }

    pub(crate) async fn send_message_from(
        self: &Arc<Self>,
        arrival: Option<&Arrival>,
        own: &OwnConversation,
        message: NewMessage,
    ) -> Result<MessageReceipt> {
        self.send_message_in(&self.box_of_conversation(own).await?, arrival, own, message).await
    }

    /// `own_box` is the conversation's.
    pub(crate) async fn send_message_in(
        self: &Arc<Self>,
        own_box: &AgentBox,
        arrival: Option<&Arrival>,
        own: &OwnConversation,
        message: NewMessage,
    ) -> Result<MessageReceipt> {
        message.check()?;
        let model = self.model_of(own_box).await;
        let live = self.lives.get(own.row());
        loop {
            let mut begun = live.begin().await?;
            let open = begun.open_turn().await?;
            if let Some(arrival) = arrival {
                self.note_arrival(&mut begun.append.writer, arrival, own.id()).await?;
            }
            match open {
                None => return self.start_turn(own_box, model?, &live, begun, message).await,
                Some(OpenTurn { id, is_ending: false }) => return steer(own, begun, id, message).await,
                // A turn that is being cancelled would never answer, so the message starts the next.
                Some(OpenTurn { id, is_ending: true }) => {
                    drop(begun);
                    live.await_end(&id).await?;
                }
            }
        }
    }

    async fn start_turn(
        self: &Arc<Self>,
        own: &AgentBox,
        model: Model,
        live: &Arc<Live>,
        mut begun: Begun<'_>,
        message: NewMessage,
    ) -> Result<MessageReceipt> {
        let (id, slot) = self.admit_turn(own, &mut begun).await?;
        let seq = message.append(&mut begun.append, own.caller().member(), &live.id, &id).await?;
        let mut state = begun.commit().await?;
        let receipt = MessageReceipt { seq, turn: id.to_string(), steered: false };
        let task = Task { purpose: Purpose::Answer(seq), brief: None };
        state.turn = Some(Turn::spawn(self, live, own, model, id, task, slot));
        Ok(receipt)
    }

    /// Opens a turn in a conversation that has none, if the member may have one more.
    pub(super) async fn admit_turn(&self, own: &AgentBox, begun: &mut Begun<'_>) -> Result<(TurnId, Slot)> {
        let (me, writer) = (own.caller().member(), &mut begun.append.writer);
        let slot = self.slots.take(&me.id, TURNS)?;
        if self.shutdown.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        // Either a demotion shows here, or it comes after this turn has started and cancels it.
        let now = writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        Role::of(&now).require_work()?;
        if own.holder().is_shared() {
            in_rooms::admit_asker(writer, &begun.row, own.holder(), &now).await?;
        }
        self.count_turn(me).await?;

        let id = TurnId::random();
        writer.open_turn(&begun.row.id, &id, self.edges.id()).await?;
        Ok((id, slot))
    }
}

/// The turn's edge passes the message on to the harness as it publishes it.
async fn steer(
    own: &OwnConversation,
    mut begun: Begun<'_>,
    turn: TurnId,
    message: NewMessage,
) -> Result<MessageReceipt> {
    if begun.append.writer.count_events(own.id(), &turn, "user").await? > STEERING_MESSAGES as u64 {
        return Err(Error::TooManyAtOnce { what: "messages in this turn", limit: STEERING_MESSAGES });
    }
    let seq = message.append(&mut begun.append, own.caller().member(), own.id(), &turn).await?;
    drop(begun.commit().await?);
    Ok(MessageReceipt { seq, turn: turn.to_string(), steered: true })
}

impl NewMessage {
    pub(super) fn check(&self) -> Result<()> {
        if self.text.trim().is_empty() && self.attachments.is_empty() {
            return Err(Error::invalid("text", "must not be empty"));
        }
        check_size(&self.text)
    }

    /// Returns its `seq`. A conversation's first message gives it a title.
    pub(super) async fn append(
        self,
        append: &mut Append<'_>,
        author: &MemberRow,
        conversation: &ConversationId,
        turn: &TurnId,
    ) -> Result<u64> {
        let Self { text, attachments } = self;
        let attachments =
            attachments::attach(&mut append.writer, &author.id, conversation, &attachments).await?;
        let subject = attachments.first().filter(|_| text.trim().is_empty()).map_or(&text, |file| &file.name);
        append.writer.set_title_if_empty(conversation, &titles::from_message(subject)).await?;
        append.add(turn, EventBody::User { author: author.name.clone(), text, attachments }.into()).await
    }
}

pub(super) fn check_size(text: &str) -> Result<()> {
    fields::at_most("message", text.len(), MESSAGE_BYTES)
}
