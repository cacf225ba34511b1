//! A member's message, which starts a turn or steers the running one.

use std::sync::Arc;

use rowhouse_contract::ids::TurnId;
use rowhouse_contract::proto::{HistoryEvent, UserMessage, history_event};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::live::State;
use super::log::Append;
use super::{EventBody, Live};
use crate::access::{OwnBox, OwnConversation, Role};
use crate::quota::TURNS;
use crate::turns::{STEERING_MESSAGES, Turn};
use crate::{Control, Error, Result, fields};

const MESSAGE_BYTES: usize = 256 << 10;

/// Of a title that is taken from a message.
const TITLE_CHARS: usize = 60;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    /// At most 256 KiB.
    pub(super) text: String,
}

/// The message is on disk.
#[derive(Serialize, ToSchema)]
pub struct MessageReceipt {
    pub(super) seq: u64,
    turn: String,
    /// It joined a running turn, and started none.
    steered: bool,
}

impl Control {
    pub async fn send_message(
        self: &Arc<Self>,
        own: &OwnConversation,
        message: NewMessage,
    ) -> Result<MessageReceipt> {
        let own_box = self.own_box(own.caller(), Some(own.row().agent_id.as_str())).await?;
        check_text(&message.text)?;
        let live = self.lives.get(own);
        loop {
            let mut state = live.state.lock().await;
            let ending = match &state.turn {
                None => return self.start_turn(own_box, &live, &mut state, message.text).await,
                Some(turn) if turn.cancel.is_cancelled() => turn.ended.clone(),
                Some(_) => return self.steer(own, &mut state, message.text).await,
            };
            // A turn that is being cancelled would never answer, so the message starts the next.
            drop(state);
            ending.cancelled().await;
        }
    }

    /// Returns once the turn has ended, or at once if none runs.
    pub async fn cancel_turn(&self, own: &OwnConversation) -> Result<()> {
        let live = self.lives.get(own);
        live.cancel_turn().await;
        let mut state = live.state.lock().await;
        if state.turn.is_none() {
            let mut append = Append::new(self.store.write().await?, own.id());
            end_abandoned_turn(&mut append, &live).await?;
            state.commit(append).await?;
        }
        Ok(())
    }

    async fn start_turn(
        self: &Arc<Self>,
        own: OwnBox,
        live: &Arc<Live>,
        state: &mut State,
        text: String,
    ) -> Result<MessageReceipt> {
        let me = own.caller().member();
        let (model, _) = self.model_of(&me.org_id, own.agent()).await?;
        let slot = self.quotas.take(&me.id, TURNS)?;
        if self.shutdown.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        let mut append = Append::new(self.store.write().await?, &live.id);
        // Either a demotion shows here, or it comes after this turn has started and cancels it.
        let now = append.writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        Role::of(&now).require_work()?;
        end_abandoned_turn(&mut append, live).await?;

        let id = TurnId::random();
        append.writer.set_title_if_empty(&live.id, &title(&text)).await?;
        append.writer.set_open_turn(&live.id, Some(&id)).await?;
        let seq = append.add(&id, EventBody::User { author: me.name.clone(), text }.into()).await?;
        state.commit(append).await?;
        let receipt = MessageReceipt { seq, turn: id.to_string(), steered: false };
        state.turn = Some(Turn::spawn(self, live, own, model, id, seq, slot));
        Ok(receipt)
    }

    async fn steer(&self, own: &OwnConversation, state: &mut State, text: String) -> Result<MessageReceipt> {
        let turn = state.turn.as_ref().filter(|turn| turn.steered < STEERING_MESSAGES);
        let full = Error::TooManyAtOnce { what: "messages in this turn", limit: STEERING_MESSAGES };
        let id = turn.ok_or(full)?.id.clone();
        let mut append = Append::new(self.store.write().await?, own.id());
        let author = own.caller().member().name.clone();
        let seq = append.add(&id, EventBody::User { author, text: text.clone() }.into()).await?;
        state.commit(append).await?;
        if let Some(turn) = &mut state.turn {
            (turn.newest_message, turn.steered) = (seq, turn.steered + 1);
            // The queue has room for all of a turn's messages.
            let _ = turn
                .steer
                .try_send(HistoryEvent { seq, kind: Some(history_event::Kind::User(UserMessage { text })) });
        }
        Ok(MessageReceipt { seq, turn: id.to_string(), steered: true })
    }
}

/// Ends a turn that is open in the database though no task runs it, which a full disk can cause.
async fn end_abandoned_turn(append: &mut Append<'_>, live: &Live) -> Result<()> {
    match append.writer.conversation(&live.id).await?.and_then(|row| row.open_turn) {
        Some(turn) => append.end_turn(&turn, None, EventBody::ended_by(&Error::Interrupted)).await,
        None => Ok(()),
    }
}

pub(super) fn check_text(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid("text", "must not be empty"));
    }
    check_size(text)
}

pub(super) fn check_size(text: &str) -> Result<()> {
    fields::at_most("message", text.len(), MESSAGE_BYTES)
}

/// The start of a message's first line.
pub(super) fn title(text: &str) -> String {
    let line = text.trim().lines().next().unwrap_or_default().trim_end();
    let mut chars = line.chars().map(|c| if c.is_control() { ' ' } else { c });
    let title: String = chars.by_ref().take(TITLE_CHARS).collect();
    if chars.next().is_some() { format!("{}…", title.trim_end()) } else { title }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_one_short_line() {
        assert_eq!(title("\n  Fix\tthe build \r\nIt fails with…"), "Fix the build");
        assert_eq!(title(&"取".repeat(100)), format!("{}…", "取".repeat(60)));
    }
}
