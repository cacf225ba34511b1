//! An item of the inbox as a message with buttons, which go once it is handled anywhere.

use rowhouse_store::{ItemRow, Writer};

use super::buttons::{Button, Deed, Keyboard};
use super::markdown;
use super::parcels::Parcel;
use super::styled::{Style, Styled};
use crate::inbox::{ItemKind, ItemState};
use crate::{Control, Result};

const MINUTE: i64 = 60_000;

impl Control {
    pub(in crate::channels) async fn announce_by_telegram(
        &self,
        writer: &mut Writer,
        item: &ItemRow,
    ) -> Result<()> {
        let Some(link) = writer.telegram_link(&item.member_id).await? else { return Ok(()) };
        self.send_parcels(writer, &link, &card(item, self.clock.now())).await
    }

    pub(in crate::channels) async fn settle_in_telegram(
        &self,
        writer: &mut Writer,
        item: &ItemRow,
    ) -> Result<()> {
        let Some(link) = writer.telegram_link(&item.member_id).await? else { return Ok(()) };
        let outcome = match ItemState::of(&item.state) {
            ItemState::Open => return Ok(()),
            ItemState::Waiting => "Snoozed",
            ItemState::Done => "✓ Done",
            ItemState::Approved => "✓ Approved",
            ItemState::Refused => "✗ Refused",
            ItemState::Expired => "Expired",
        };
        let mut keyboard = vec![vec![Deed::Nothing.button(outcome, "")]];
        keyboard.extend(way_to_conversation(item));
        self.send_parcels(writer, &link, &[Parcel::Settle { item: item.id.clone(), keyboard }]).await
    }
}

/// The first line is ours, so that no agent's words can pass for another kind of item.
pub(super) fn card(item: &ItemRow, now: i64) -> Vec<Parcel> {
    let plain = || Styled::plain(item.body.as_str());
    let (kind, body) = match ItemKind::of(&item.kind) {
        ItemKind::Approval => {
            ("Approval needed", Styled::with(Style::Pre { language: String::new() }, &item.body))
        }
        ItemKind::Reminder => ("Reminder", plain()),
        ItemKind::Result => ("Result", markdown::render(&item.body)),
        ItemKind::Briefing => ("Briefing", markdown::render(&item.body)),
        ItemKind::Mention => ("Mention", markdown::render(&item.body)),
        ItemKind::Question => ("Question", plain()),
        ItemKind::Proposal => ("Proposal", plain()),
        ItemKind::Failure => ("Failure", plain()),
        ItemKind::Warning => ("Warning", plain()),
    };
    let heading = item.agent.as_ref().map_or(kind.to_owned(), |agent| format!("{kind} · {agent}"));
    let mut text = Styled::with(Style::Underline, &heading)
        .then("\n", Styled::plain(item.title.as_str()))
        .then("\n\n", body);
    if let Some(until) = item.awaited_until.filter(|&until| until > now) {
        let minutes = (until - now + MINUTE - 1) / MINUTE;
        text = text.then("\n\n", Styled::plain(format!("The run waits {minutes} min for your decision.")));
    }

    // A later message would hold only the box's words, which could pass for another request.
    let is_shown_whole = !item.is_cut && text.parts().nth(1).is_none();
    let mut parcels = Parcel::texts(&text, choices(item, is_shown_whole));
    if let Some(Parcel::Text { card_of, .. }) = parcels.last_mut() {
        *card_of = Some(item.id.clone());
    }
    parcels
}

fn choices(item: &ItemRow, is_shown_whole: bool) -> Keyboard {
    let deeds: &[(Deed, &str)] = match crate::inbox::needs_decision(item) {
        true if !is_shown_whole => &[(Deed::Refuse, "Refuse")],
        true => &[(Deed::Approve, "Approve once"), (Deed::Refuse, "Refuse")],
        false => &[(Deed::Done, "Done"), (Deed::Snooze, "In an hour")],
    };
    let row = deeds.iter().map(|(deed, label)| deed.button(label, item.id.as_str())).collect();
    std::iter::once(row).chain(way_to_conversation(item)).collect()
}

fn way_to_conversation(item: &ItemRow) -> Option<Vec<Button>> {
    let id = item.conversation_id.as_ref()?;
    Some(vec![Deed::Conversation.button("Go on with this conversation", id.as_str())])
}
