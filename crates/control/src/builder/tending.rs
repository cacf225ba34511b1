//! Taking each commission its next step. The row and the log say what that is, so a crash loses nothing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rowhouse_contract::ids::{CommissionId, MemberId};
use rowhouse_store::{CommissionRow, Reader};
use tokio::time::sleep;

use super::{CommissionState, briefing, present, state_of};
use crate::conversations::{EventBody, NewMessage, Outcome, log};
use crate::inbox::ItemKind;
use crate::time::millis;
use crate::{Control, Error, Result, lock};

/// The commissions that take a step at once, and those of one member.
const AT_ONCE: usize = 32;
const AT_ONCE_PER_MEMBER: usize = 2;

const READ_IN_A_ROUND: usize = 500;

/// How long a turn may go on once it has handed in a draft.
const WIND_UP: Duration = Duration::from_secs(60);

/// A turn that ends wakes the clock. One whose edge has died does not, so running turns are looked at this often.
const TURN_POLL: Duration = Duration::from_secs(10);

const RETRY_WAIT: Duration = Duration::from_secs(2);

type Stepping = Arc<Mutex<HashMap<CommissionId, MemberId>>>;

enum Step {
    Test,
    Send(String),
    /// The Builder's turn has ended without a draft.
    Hear,
    /// The member has deleted the Builder's conversation.
    Abandon,
}

impl Control {
    /// A step that two edges take at once does no harm: each checks in its transaction that it is still due.
    pub(crate) async fn tend_commissions(self: Arc<Self>) {
        let stepping = Stepping::default();
        let keep = || self.clock.keep("commissions", || self.start_due_steps(&stepping));
        self.edges.do_alone("commissions", keep).await;
    }

    async fn start_due_steps(self: &Arc<Self>, stepping: &Stepping) -> Result<Option<i64>> {
        let (rows, now) = (self.store.read().busy_commissions(READ_IN_A_ROUND).await?, self.clock.now());
        let mut under_way = lock(stepping);
        for row in rows.iter().filter(|row| next_step(row, now).is_some()) {
            let of_member = under_way.values().filter(|member| **member == row.member_id).count();
            if under_way.contains_key(&row.id)
                || under_way.len() >= AT_ONCE
                || of_member >= AT_ONCE_PER_MEMBER
            {
                continue;
            }
            under_way.insert(row.id.clone(), row.member_id.clone());
            let (control, stepping, id) = (self.clone(), stepping.clone(), row.id.clone());
            self.spawn_until_shutdown(async move {
                if let Err(error) = control.step_commission(&id).await {
                    error.log();
                    sleep(RETRY_WAIT).await;
                }
                lock(&stepping).remove(&id);
                control.clock.wake_here();
            });
        }
        Ok(rows.iter().any(|row| row.is_running).then(|| now + millis(TURN_POLL)))
    }

    /// Fails only with what may pass, and is then tried again.
    async fn step_commission(self: &Arc<Self>, id: &CommissionId) -> Result<()> {
        let Some(row) = self.store.read().commission(id).await? else { return Ok(()) };
        let taken = match next_step(&row, self.clock.now()) {
            Some(Step::Test) => Box::pin(self.test_draft(&row)).await,
            Some(Step::Send(text)) => Box::pin(self.send_owed(&row, text)).await,
            Some(Step::Hear) => self.hear_builder(id).await,
            Some(Step::Abandon) => self.abandon_commission(id).await,
            None => Ok(()),
        };
        let Err(error) = taken else { return Ok(()) };
        let may_pass = matches!(error, Error::Database(_) | Error::PeerDown(_) | Error::ShuttingDown);
        if may_pass || self.is_due_to_shutdown(&error) {
            return Err(error);
        }
        error.log();
        let mut writer = self.store.write().await?;
        let is_same = |now: &CommissionRow| (&now.state, &now.owed) == (&row.state, &row.owed);
        let Some(row) = writer.commission(id).await?.filter(is_same) else { return Ok(()) };
        self.get_stuck(&mut writer, row, error.to_string()).await?;
        Ok(writer.commit().await?)
    }

    /// After a crash between its two transactions, the Builder gets the message twice.
    async fn send_owed(self: &Arc<Self>, row: &CommissionRow, text: String) -> Result<()> {
        let conversation = self.builders_conversation(row).await?;
        self.send_message(&conversation, NewMessage { text, attachments: Vec::new() }).await?;
        let mut writer = self.store.write().await?;
        let now = present(&mut writer, &row.id).await?;
        if now.owed == row.owed {
            writer.put_commission(&CommissionRow { owed: None, ..now }).await?;
        }
        Ok(writer.commit().await?)
    }

    async fn hear_builder(&self, id: &CommissionId) -> Result<()> {
        let mut writer = self.store.write().await?;
        let mut row = present(&mut writer, id).await?;
        if !matches!(next_step(&row, self.clock.now()), Some(Step::Hear)) {
            return Ok(());
        }
        let last = LastWords::read(&mut writer, &row).await?;
        row.heard_seq = row.last_seq;
        // The Builder's turns have no effect outside its box, so one that was cut off can go on unasked.
        row.owed = (last.outcome == Outcome::Interrupted).then(|| briefing::GO_ON.to_owned());
        self.move_commission(&mut writer, &mut row, CommissionState::Working).await?;
        let told = match last.outcome {
            Outcome::Completed => Some((ItemKind::Question, "The Builder needs an answer")),
            Outcome::Failed | Outcome::StepLimit => Some((ItemKind::Failure, "The Builder has stopped")),
            Outcome::Interrupted | Outcome::Cancelled => None,
        };
        if let Some((kind, title)) = told {
            self.tell_of_commission(&mut writer, &row, kind, title, &last.text).await?;
        }
        Ok(writer.commit().await?)
    }

    async fn abandon_commission(&self, id: &CommissionId) -> Result<()> {
        let mut writer = self.store.write().await?;
        let mut row = present(&mut writer, id).await?;
        if !matches!(next_step(&row, self.clock.now()), Some(Step::Abandon)) {
            return Ok(());
        }
        self.move_commission(&mut writer, &mut row, CommissionState::Cancelled).await?;
        self.commit_without_builder(writer, id).await
    }
}

fn next_step(row: &CommissionRow, now: i64) -> Option<Step> {
    match (state_of(row), &row.owed) {
        (CommissionState::Testing, _) => {
            (!row.is_running || now - row.changed_at > millis(WIND_UP)).then_some(Step::Test)
        }
        (CommissionState::Working, _) if row.is_running => None,
        (CommissionState::Working, Some(text)) => Some(Step::Send(text.clone())),
        (CommissionState::Working, None) if row.conversation_id.is_none() => Some(Step::Abandon),
        (CommissionState::Working, None) => (row.last_seq > row.heard_seq).then_some(Step::Hear),
        _ => None,
    }
}

/// How the Builder's last turn ended.
pub(super) struct LastWords {
    outcome: Outcome,
    /// Its last reply, or why it has none.
    pub(super) text: String,
}

impl LastWords {
    /// Notices may stand between a reply and the end of its turn.
    const EVENTS: usize = 8;

    pub(super) async fn read(reader: &mut Reader, row: &CommissionRow) -> Result<Self> {
        let mut last = Self { outcome: Outcome::Cancelled, text: String::new() };
        let Some(id) = &row.conversation_id else { return Ok(last) };
        for event in log::page_backwards(reader, id, row.last_seq, Self::EVENTS).await? {
            match event.body {
                EventBody::TurnEnded { outcome, cause: Some(cause), remedy } => {
                    return Ok(Self { outcome, text: format!("{cause} {}", remedy.unwrap_or_default()) });
                }
                EventBody::TurnEnded { outcome, .. } => last.outcome = outcome,
                EventBody::Assistant { text, .. } => return Ok(Self { text, ..last }),
                EventBody::User { .. } => break,
                _ => {}
            }
        }
        Ok(last)
    }
}
