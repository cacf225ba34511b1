//! One prompt and its answer, for fronts whose clients keep the history themselves.

use std::sync::Arc;

use rowhouse_contract::ids::{ConversationId, TurnId};

use super::log::Append;
use super::messages::check_size;
use super::{Entry, EventBody, Frames, NewMessage, Outcome, ReplyContext, TokenUsage};
use crate::access::{OwnBox, OwnConversation};
use crate::secrets::Audience;
use crate::slots::STREAMS;
use crate::{Control, Error, Result, fields};

/// All are stored in one transaction, for which everyone else's writes wait.
const EARLIER_MESSAGES: usize = 2000;

const INSTRUCTIONS_BYTES: usize = 256 << 10;

pub struct Prompt {
    /// Added to the agent's persona for the rest of the conversation. `None` keeps what it has.
    pub instructions: Option<String>,
    /// The history of a new conversation. One that is continued has its own.
    pub earlier: Vec<EarlierMessage>,
    pub message: NewMessage,
    /// It is sent even if something in it looks like a credential.
    pub as_is: bool,
}

#[derive(Debug, PartialEq)]
pub enum EarlierMessage {
    User(NewMessage),
    Assistant(String),
}

pub struct Exchange {
    pub conversation: ConversationId,
    /// All that follows the prompt.
    pub frames: Frames,
}

impl Control {
    pub async fn exchange(
        self: &Arc<Self>,
        own: &OwnBox,
        continued: Option<OwnConversation>,
        prompt: Prompt,
    ) -> Result<Exchange> {
        let Prompt { instructions, earlier, message, as_is } = prompt;
        message.check()?;
        fields::at_most("system message", instructions.as_ref().map_or(0, String::len), INSTRUCTIONS_BYTES)?;
        if !as_is {
            // A client that keeps the history sends a message that was held again, as an earlier one.
            let said = earlier.iter().filter_map(|earlier| match earlier {
                EarlierMessage::User(message) => Some(&message.text),
                EarlierMessage::Assistant(_) => None,
            });
            let texts: Vec<&String> = said.chain(&instructions).chain([&message.text]).collect();
            for text in texts {
                self.hold_credentials(own.caller(), Audience::OwnAgent, text).await?;
            }
        }
        self.model_of(own).await?;
        let slot = self.slots.take(&own.caller().member().id, STREAMS)?;

        let is_new = continued.is_none();
        let conversation = match continued {
            Some(conversation) if conversation.row().agent_id != own.agent().id => {
                return Err(Error::invalid(
                    "model",
                    format!("must be `{}`, this conversation's agent", conversation.row().agent),
                ));
            }
            Some(conversation) => conversation,
            None => self.import(own, earlier).await?,
        };
        let sent = async {
            if let Some(instructions) = instructions {
                let mut writer = self.store.write().await?;
                writer.set_instructions(conversation.id(), &instructions).await?;
                writer.commit().await?;
            }
            self.send_message(&conversation, message).await
        };
        match sent.await {
            Ok(receipt) => {
                let frames = self.follow_in(slot, &conversation, receipt.seq);
                Ok(Exchange { conversation: conversation.id().clone(), frames })
            }
            // The client never learns the id of a conversation that did not start.
            Err(error) if is_new => self.remove_conversation(&conversation).await.and(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// Makes a conversation in which `earlier` stands as completed turns.
    async fn import(&self, own: &OwnBox, earlier: Vec<EarlierMessage>) -> Result<OwnConversation> {
        if earlier.len() > EARLIER_MESSAGES {
            return Err(Error::invalid("messages", format!("must be no more than {EARLIER_MESSAGES}")));
        }
        let mut writer = self.store.write().await?;
        let id = super::add(&mut writer, own).await?;
        // A program may start thousands of these, and each title would be a call that it did not ask for.
        writer.keep_title(&id).await?;
        let mut append = Append::new(writer, &id);
        let (mut turn, mut seen_through) = (TurnId::random(), 0);
        let mut earlier = earlier.into_iter().peekable();
        while let Some(message) = earlier.next() {
            let is_reply = matches!(message, EarlierMessage::Assistant(_));
            match message {
                EarlierMessage::User(message) => {
                    check_size(&message.text)?;
                    seen_through = message.append(&mut append, own.caller().member(), &id, &turn).await?;
                }
                EarlierMessage::Assistant(text) => {
                    check_size(&text)?;
                    append.add(&turn, supplied_reply(text, seen_through)).await?;
                }
            }
            if earlier.peek().is_none_or(|next| is_reply && matches!(next, EarlierMessage::User(_))) {
                append.add(&turn, EventBody::ended(Outcome::Completed).into()).await?;
                turn = TurnId::random();
            }
        }
        append.commit().await?;
        self.own_conversation(own.caller(), id.as_str()).await
    }
}

fn supplied_reply(text: String, seen_through: u64) -> Entry {
    let (reasoning, tool_calls, model) = Default::default();
    Entry {
        body: EventBody::Assistant {
            text,
            reasoning,
            tool_calls,
            model,
            partial: false,
            usage: TokenUsage::default(),
        },
        context: Some(ReplyContext { seen_through, ..ReplyContext::default() }),
    }
}
