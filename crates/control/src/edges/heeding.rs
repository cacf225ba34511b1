//! What an edge does about each notice, and about not knowing what it has missed. Nothing here waits.

use std::sync::Arc;

use serde_json::json;

use super::{Change, Notice, Question};
use crate::Control;
use crate::conversations::News;

impl Control {
    /// To be called after the commit.
    pub(crate) fn announce(&self, change: Change) {
        self.apply(&change);
        self.edges.tell(Notice::Change(change));
    }

    pub(super) fn heed(self: &Arc<Self>, from: &str, notice: Notice) {
        match notice {
            Notice::Change(change) => self.apply(&change),
            Notice::Conversation(id) => self.pass_on(&id, |news| news.changed = true),
            Notice::DraftWanted(id) => self.pass_on(&id, |news| news.draft_wanted = true),
            Notice::Draft(id, excerpt) => self.pass_on(&id, |news| news.add(excerpt)),
            Notice::Desk(news) => self.desk.heed(&news),
            Notice::Doubt => self.read_everything_again(),
            Notice::Question(number, question) => {
                let answer = match question {
                    Question::Attends(boxes) => json!(self.desk.is_attended_here(&boxes)),
                    Question::Tallies(approvals) => json!(self.desk.tallies_here(&approvals)),
                };
                self.edges.tell(Notice::Answer { to: from.to_owned(), number, answer });
            }
            Notice::Answer { to, number, answer } if to == self.edges.id() => {
                self.edges.answered(number, answer)
            }
            Notice::Answer { .. } => {}
        }
    }

    /// For when a notice was lost, or an edge has gone that may have had one still to send.
    pub(super) fn read_everything_again(self: &Arc<Self>) {
        self.revocations.announce_to_all();
        self.desk.rule_again();
        self.inboxes.wake_all();
        self.chats.wake_all();
        self.operations.look_again();
        self.workflow_followers.wake_all();
        self.bells.ring_all();
        self.lives.all().iter().for_each(|live| self.pass_to(live, News::miss));
        self.lives.suspect_abandoned_turns();
        [Change::Grants, Change::Budgets, Change::Quotas, Change::Due, Change::UpkeepDue]
            .iter()
            .for_each(|change| self.apply(change));
    }

    fn apply(&self, change: &Change) {
        match change {
            Change::Access(member) => self.revocations.announce(member),
            Change::AccessOfMany => self.revocations.announce_to_all(),
            Change::Grants => {
                self.box_settings.clear();
                self.desk.announce_to_all();
            }
            Change::Budgets => self.admissions.announce(),
            Change::Inbox(member) => self.inboxes.wake(member),
            Change::Chat(chat) => self.chats.wake(chat),
            Change::Operation(id) => self.operations.wake(id),
            Change::WorkflowRun(id) => self.workflow_followers.wake(id),
            Change::Halt => self.chats.wake_all(),
            Change::Quotas => self.quota_tables.clear(),
            Change::ChannelWork(job) => self.bells.ring(*job),
            Change::Removed(id) => self.lives.close(id),
            Change::Due => self.clock.wake_here(),
            Change::UpkeepDue => self.upkeep.make_due(),
        }
    }
}
