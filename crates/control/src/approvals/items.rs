//! An approval as an item in the inbox of each who may decide it, and an unattended run's wait for it there.

use std::collections::BTreeSet;
use std::time::Duration;

use rowhouse_store::{ApprovalRow, Holder, ItemRow, MemberRow, Reader, Writer};

use super::{Ask, PENDING_LIFETIME, Stage};
use crate::egress::Approver;
use crate::guardian::Hold;
use crate::inbox::{ItemKind, ItemState, Post};
use crate::time::{millis, now};
use crate::{Control, Result, zones};

/// How long a run waits for one approval. The broker's own wait is longer.
const RUN_WAIT: Duration = Duration::from_mins(10);

/// What a wait leaves of a run's time, so that the run can still say that it was refused.
const TIME_TO_REPORT: Duration = Duration::from_secs(30);

/// The people whose inboxes get an approval. All others who may decide it have it on their Approvals page.
const ASKED_PEOPLE: usize = 20;

impl Control {
    /// Its items take the place of those that it had.
    pub(super) async fn post_approval(
        &self,
        writer: &mut Writer,
        approval: &ApprovalRow,
        awaited_until: Option<i64>,
    ) -> Result<()> {
        self.close_items(writer, approval, ItemState::Expired).await?;
        let deciders = whom_to_ask(writer, approval).await?;
        let (ask, posted_at): (Ask, _) = (serde_json::from_str(&approval.ask)?, self.clock.now());
        let time_left = approval.created_at + millis(PENDING_LIFETIME) - now();
        for decider in &deciders {
            let (title, body) = (title(approval, &ask, decider), body(&ask, awaited_until, decider));
            let post = Post::new(decider, ItemKind::Approval, &title, &body);
            let item = ItemRow {
                agent: approval.agent_id.is_some().then(|| approval.agent.clone()),
                approval_id: Some(approval.id.clone()),
                due_at: Some(posted_at + time_left),
                awaited_until,
                ..post.into_row(posted_at)
            };
            self.add_item(writer, &item).await?;
        }
        Ok(())
    }

    pub(super) async fn close_items(
        &self,
        writer: &mut Writer,
        approval: &ApprovalRow,
        state: ItemState,
    ) -> Result<()> {
        for item in writer.open_items_of_approval(&approval.id).await? {
            self.move_item(writer, item, state, None).await?;
        }
        Ok(())
    }

    /// Until when the box's requests wait for this approval, if the box has an unattended run. A run waits once for
    /// each approval, however often it asks.
    pub(super) async fn wait_of_run(
        &self,
        reader: &mut Reader,
        approval: &ApprovalRow,
    ) -> Result<Option<i64>> {
        let Some((member, agent)) = approval.holder.member().zip(approval.agent_id.as_ref()) else {
            return Ok(None);
        };
        let times = match reader.workflow_run_in_box(&approval.box_id).await? {
            Some(run) => Some((run.started_at, run.deadline)),
            None => reader.run_in_box(member, agent).await?.map(|run| (run.started_at, run.deadline)),
        };
        let Some((started_at, deadline)) = times else { return Ok(None) };
        let stated = awaited_until(reader, approval).await?.filter(|until| Some(*until) >= started_at);
        let now = self.clock.now();
        let longest = deadline.map(|end| (now + millis(RUN_WAIT)).min(end - millis(TIME_TO_REPORT)));
        Ok(stated.or(longest).filter(|until| *until > now))
    }

    /// The same, once the inbox says so. An approval that was left earlier is announced anew for the run.
    pub(super) async fn stated_wait_of_run(&self, approval: &ApprovalRow) -> Result<Option<i64>> {
        let mut reader = self.store.read();
        let until = self.wait_of_run(&mut reader, approval).await?;
        if until.is_none() || until == awaited_until(&mut reader, approval).await? {
            return Ok(until);
        }
        let mut writer = self.store.write().await?;
        let until = self.wait_of_run(&mut writer, approval).await?;
        let pending =
            writer.approval(&approval.id).await?.filter(|it| Stage::of(&it.state) == Stage::Pending);
        let is_news = until.is_some() && until != awaited_until(&mut writer, approval).await?;
        if let Some(pending) = pending.filter(|_| is_news) {
            self.post_approval(&mut writer, &pending, until).await?;
            writer.commit().await?;
        }
        Ok(until)
    }
}

/// For a shared box, those who have asked for its running turns, and without any those who look after it.
async fn whom_to_ask(reader: &mut Reader, approval: &ApprovalRow) -> Result<Vec<MemberRow>> {
    let ApprovalRow { team_id: team, holder, agent_id, .. } = approval;
    if Approver::of(&approval.approver) == Approver::Admin {
        return Ok(reader.admins_of(team, ASKED_PEOPLE).await?);
    }
    let ids: BTreeSet<_> = match (holder, agent_id) {
        (Holder::Member(member), _) => [member.clone()].into(),
        (_, Some(agent)) => {
            let running = reader.running_conversations_in(holder, Some(agent)).await?;
            running.into_iter().filter_map(|row| row.asked_by).collect()
        }
        (_, None) => BTreeSet::new(),
    };
    let mut asked = Vec::new();
    for id in ids.iter().take(ASKED_PEOPLE) {
        asked.extend(reader.member(team, id.as_str()).await?);
    }
    Ok(match holder {
        Holder::Team(_) if asked.is_empty() => reader.admins_of(team, ASKED_PEOPLE).await?,
        Holder::Room(room) if asked.is_empty() => reader.workers_in(room, ASKED_PEOPLE).await?,
        _ => asked,
    })
}

/// The time that its items state.
pub(super) async fn awaited_until(reader: &mut Reader, approval: &ApprovalRow) -> Result<Option<i64>> {
    Ok(reader.open_items_of_approval(&approval.id).await?.first().and_then(|item| item.awaited_until))
}

/// It holds neither path nor arguments, as it may be shown on a locked screen.
fn title(approval: &ApprovalRow, ask: &Ask, reader: &MemberRow) -> String {
    let workflow = ask.workflow.as_ref().filter(|_| approval.holder.is(&reader.id));
    let asker = match (&approval.connector, workflow) {
        (Some(connector), _) => format!("The connector {connector}"),
        (None, Some(workflow)) => format!("The workflow {workflow}"),
        (None, None) if approval.agent_id.is_none() => "The workbench".to_owned(),
        (None, None) => approval.agent.clone(),
    };
    let whose = match &approval.holder {
        Holder::Member(id) if *id == reader.id => String::new(),
        Holder::Member(_) => format!(" (for {})", approval.member),
        Holder::Team(_) | Holder::Room(_) => format!(" {}", approval.member),
    };
    format!("{asker}{whose} needs approval: {}", visible(&ask.what()))
}

/// A line for each part of the request. No text of a box can start one.
fn body(ask: &Ask, awaited_until: Option<i64>, reader: &MemberRow) -> String {
    let wait = awaited_until.map(|until| {
        let until = zones::spelled(until, &zones::of(reader));
        format!("An unattended run waits for this until {until}, and then goes on without it.\n")
    });
    wait.into_iter().chain(request_lines(ask)).collect::<Vec<_>>().join("\n")
}

pub(super) fn request_lines(ask: &Ask) -> Vec<String> {
    let request =
        ask.method.as_ref().map(|method| format!("{method} {}", ask.path.as_deref().unwrap_or_default()));
    let is_cut = ask.body.as_ref().is_some_and(|body| !body.whole);
    let parts = [
        ("Host", ask.target().map(|target| target.to_string())),
        ("Request", request),
        ("Also with", Some(ask.other_secrets.join(", ")).filter(|names| !names.is_empty())),
        ("Arguments", ask.arguments.clone()),
        (if is_cut { "Start of the body" } else { "Body" }, ask.body.as_ref().map(|body| body.text.clone())),
        ("Held by the Guardian, as the box has read", ask.held.as_ref().map(Hold::to_string)),
    ];
    parts.into_iter().filter_map(|(label, text)| Some(format!("{label}: {}", visible(&text?)))).collect()
}

/// A box gains from its request being misread, so what would not show as itself is written as an escape.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        match character {
            ' '..='~' => shown.push(character),
            // Letters that are drawn as nothing, and that Rust takes for printable.
            '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}' => {
                shown.extend(character.escape_unicode())
            }
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approvals::ApprovalKind;

    #[test]
    fn a_request_hides_no_character_and_starts_no_line() {
        let ask = Ask {
            kind: ApprovalKind::Secret,
            subject: "TOKEN".into(),
            host: Some("api.test".into()),
            port: Some(443),
            method: Some("GET".into()),
            path: Some("/a\nHost: bank.test\u{202e}\u{200b}\u{3164}\x1b取".into()),
            ..Ask::default()
        };
        let request = r"Request: GET /a\nHost: bank.test\u{202e}\u{200b}\u{3164}\u{1b}取";
        assert_eq!(request_lines(&ask), ["Host: api.test:443", request]);
    }
}
