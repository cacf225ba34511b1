//! Putting an item into a member's inbox, and moving it from state to state. Each change reaches the member's
//! streams and channels from here, so no caller has to remember either.

use rowhouse_contract::ids::{ConversationId, ItemId, MemberId};
use rowhouse_contract::text::head;
use rowhouse_store::{ItemRow, MemberRow, Writer};

use super::reminders::AGENTS_PERIOD;
use super::{ItemKind, ItemState};
use crate::channels::Channel;
use crate::time::millis;
use crate::{Control, Result};

/// It has room for a reminder's text in any script.
const TITLE_BYTES: usize = 2 << 10;
const BODY_BYTES: usize = 16 << 10;

/// What an inbox keeps beside that which has yet to fall due, and has bounds of its own.
const KEPT_ITEMS: usize = 500;

const CUT_NOTE: &str = "\n\n[The rest is not shown here.]";

/// Its words may be a box's: they are cut to size here, and rid of what steers a terminal.
pub(crate) struct Post<'a> {
    /// In the team that it is about.
    pub(crate) member: &'a MemberRow,
    pub(crate) kind: ItemKind,
    pub(crate) title: &'a str,
    pub(crate) body: &'a str,
    /// The name of the agent whose words the title or the body holds.
    pub(crate) agent: Option<&'a str>,
    pub(crate) conversation: Option<&'a ConversationId>,
    /// What it is about, such as a schedule's id. It takes the place of an unhandled item about the same.
    pub(crate) subject: Option<&'a str>,
    /// Where else it is announced. `None` for wherever the member can be reached.
    pub(crate) channels: Option<&'a [Channel]>,
}

impl<'a> Post<'a> {
    pub(crate) fn new(member: &'a MemberRow, kind: ItemKind, title: &'a str, body: &'a str) -> Self {
        Self { member, kind, title, body, agent: None, conversation: None, subject: None, channels: None }
    }

    /// The item, open and unread.
    pub(crate) fn into_row(self, now: i64) -> ItemRow {
        let (body, is_cut) = fitted(self.body);
        let names = |channels: &[Channel]| channels.iter().map(|it| it.name()).collect::<Vec<_>>().join(" ");
        ItemRow {
            id: ItemId::random(),
            member_id: self.member.id.clone(),
            team_id: self.member.team_id.clone(),
            team: self.member.team.clone(),
            kind: self.kind.to_string(),
            title: inert(head(self.title, TITLE_BYTES)).replace(['\n', '\t'], " "),
            body,
            is_cut,
            agent: self.agent.map(str::to_owned),
            conversation_id: self.conversation.cloned(),
            approval_id: None,
            workflow_run_id: None,
            subject: self.subject.map(str::to_owned),
            place: None,
            channels: self.channels.map(names),
            state: ItemState::Open.to_string(),
            unread: true,
            due_at: None,
            awaited_until: None,
            created_at: now,
            changed_at: now,
        }
    }
}

impl Control {
    /// The caller has only to commit. A full inbox gives up its oldest item, so this never refuses.
    pub(crate) async fn post(&self, writer: &mut Writer, post: Post<'_>) -> Result<ItemRow> {
        let item = post.into_row(self.clock.now());
        self.add_item(writer, &item).await?;
        Ok(item)
    }

    pub(crate) async fn add_item(&self, writer: &mut Writer, item: &ItemRow) -> Result<()> {
        if let Some(subject) = &item.subject {
            self.withdraw_items(writer, &item.member_id, subject).await?;
        }
        writer.add_item(item).await?;
        writer.trim_inbox(&item.member_id, KEPT_ITEMS, item.created_at - millis(AGENTS_PERIOD)).await?;
        self.spread(writer, item, false).await
    }

    /// For when what the member was told about `subject` no longer holds.
    pub(crate) async fn withdraw_items(
        &self,
        writer: &mut Writer,
        member: &MemberId,
        subject: &str,
    ) -> Result<()> {
        for item in writer.unhandled_items_about(member, subject).await? {
            self.move_item(writer, item, ItemState::Expired, None).await?;
        }
        Ok(())
    }

    /// `due_at` is for one that is to wait.
    pub(crate) async fn move_item(
        &self,
        writer: &mut Writer,
        item: ItemRow,
        state: ItemState,
        due_at: Option<i64>,
    ) -> Result<ItemRow> {
        let (was_open, unread) = (ItemState::of(&item.state) == ItemState::Open, state == ItemState::Open);
        let item = ItemRow { state: state.to_string(), unread, due_at, changed_at: self.clock.now(), ..item };
        writer.set_item_state(&item).await?;
        self.spread(writer, &item, was_open).await?;
        Ok(item)
    }

    async fn spread(&self, writer: &mut Writer, item: &ItemRow, was_open: bool) -> Result<()> {
        self.inboxes.wake_after_commit(writer, &item.member_id);
        if item.due_at.is_some() {
            self.clock.wake_on_commit(writer);
        }
        // Nothing is sent to someone who is suspended, or whom single sign-on has taken out of the team.
        if writer.member(&item.team_id, item.member_id.as_str()).await?.is_none() {
            return Ok(());
        }
        match ItemState::of(&item.state) {
            ItemState::Open => self.announce_item(writer, item).await,
            _ if was_open => self.announce_handled(writer, item).await,
            _ => Ok(()),
        }
    }
}

/// With whether it was cut.
fn fitted(body: &str) -> (String, bool) {
    let is_cut = body.len() > BODY_BYTES;
    (inert(head(body, BODY_BYTES)) + if is_cut { CUT_NOTE } else { "" }, is_cut)
}

/// Without the characters that steer a terminal or reorder text. Line ends and tabs stay.
pub(crate) fn inert(text: &str) -> String {
    let is_active = |character: char| match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' => true,
        _ => character.is_control(),
    };
    text.replace(is_active, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_inert_and_says_when_it_is_cut() {
        assert_eq!(fitted("a\x1b[2J\r\n\tb\u{202e}\u{9b}取"), ("a[2J\n\tb取".to_owned(), false));
        assert!(!fitted(&"x".repeat(BODY_BYTES)).1);
        let (body, is_cut) = fitted(&"取".repeat(BODY_BYTES));
        assert!(is_cut && body.ends_with(CUT_NOTE) && body.len() <= BODY_BYTES + CUT_NOTE.len());
    }
}
