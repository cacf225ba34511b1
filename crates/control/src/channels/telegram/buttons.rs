//! Buttons, and what pressing one does.
//!
//! A client can send any data for a button, so it holds only an id, and is no proof: the press counts as a request
//! of whoever made it, and reaches only what is theirs.

use serde::{Deserialize, Serialize};

use crate::access::Caller;
use crate::inbox::ItemAction;
use crate::words::words;
use crate::{Control, Error, Result};

const LABEL_CHARS: usize = 60;

const SNOOZE: &str = "in 1h";

/// Rows of buttons.
pub(super) type Keyboard = Vec<Vec<Button>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Button {
    text: String,
    /// Telegram takes 64 bytes.
    callback_data: String,
}

words! {
    pub(super) enum Deed {
        Approve = "approve",
        Refuse = "refuse",
        Done = "done",
        Snooze = "snooze",
        Conversation = "conversation",
        Agent = "agent",
        Team = "team",
        /// These three are for a message that is held.
        StoreAndSend = "store",
        SendWithout = "without",
        SendAsIs = "as_is",
        /// The button only says what has become of an item.
        Nothing = "nothing",
    }
}

impl Deed {
    pub(super) fn button(self, label: &str, id: &str) -> Button {
        Button { text: label.chars().take(LABEL_CHARS).collect(), callback_data: format!("{self}:{id}") }
    }
}

/// What the member is told of a press.
pub(super) enum Pressed {
    /// In passing: the item's buttons change as well.
    Briefly(&'static str),
    InTheChat(String),
}

impl Control {
    pub(super) async fn press_button(&self, caller: &Caller, data: &str) -> Result<Pressed> {
        let (deed, id) = data.split_once(':').ok_or(Error::NotFound("button"))?;
        let (action, outcome) = match Deed::of(deed) {
            Deed::Approve => (ItemAction::Approve, "Approved."),
            Deed::Refuse => (ItemAction::Refuse, "Refused."),
            Deed::Done => (ItemAction::Done, "Done."),
            Deed::Snooze => (ItemAction::Snooze { until: SNOOZE.to_owned() }, "It comes back in an hour."),
            Deed::Conversation => return self.choose_conversation(caller, id).await.map(Pressed::InTheChat),
            Deed::Agent => return self.choose_agent(caller, Some(id)).await.map(Pressed::InTheChat),
            Deed::Team => return self.choose_team(caller, id).await.map(Pressed::InTheChat),
            Deed::StoreAndSend | Deed::SendWithout | Deed::SendAsIs => {
                return Ok(Pressed::Briefly("That message has been deleted."));
            }
            Deed::Nothing => return Ok(Pressed::Briefly("This is handled already.")),
        };
        self.act_on_item(caller, id, action).await?;
        Ok(Pressed::Briefly(outcome))
    }
}
