//! Unattended runs: turns that a schedule, a trigger or the briefing starts, with nobody watching.
//!
//! A run is a row that goes from `queued` over `running` to an end, each step in one transaction and never back.
//! So however many edges there are and whichever of them dies, it is started at most once.

mod concluding;
mod history;
mod starting;

use std::collections::BTreeSet;
use std::time::Duration;

use rowhouse_contract::ids::{AgentId, MemberId, ProjectId, TeamId, UnattendedRunId};
use rowhouse_store::{RunRow, Writer};

pub use self::history::Run;
pub(crate) use self::history::latest_runs;
pub(crate) use self::starting::{AT_ONCE_PER_MEMBER, ROOM_POLL};
use crate::channels::Channel;
use crate::time::millis;
use crate::words::words;
use crate::{Control, Result};

/// Unless its source has another.
pub(crate) const TIME_LIMIT: Duration = Duration::from_mins(15);

/// The reply with which a run stays silent.
pub(crate) const NOTHING_TO_SAY: &str = "NOTHING_TO_REPORT";

/// A run that is queued later than this after its due time is marked late.
pub(crate) const PUNCTUALITY: Duration = Duration::from_mins(2);

words! {
    pub enum RunSource {
        Schedule = "schedule",
        Briefing = "briefing",
        Trigger = "trigger",
    }
}

words! {
    pub enum RunState {
        Queued = "queued",
        Running = "running",
        /// A workflow's run has asked its member.
        Waiting = "waiting",
        /// Its answer went to the inbox.
        Delivered = "delivered",
        /// It had nothing to say.
        Silent = "silent",
        /// It was not started.
        Skipped = "skipped",
        /// A person stopped it, or did not give an approval that a workflow asked for.
        Cancelled = "cancelled",
        /// A restart or a crash cut it off. It is not repeated.
        Interrupted = "interrupted",
        Failed = "failed",
    }
}

pub(crate) struct NewRun<'a> {
    pub(crate) source: RunSource,
    /// Of the schedule, trigger or briefing. Runs with the same never overlap, and have one history.
    pub(crate) source_id: &'a str,
    pub(crate) team: &'a TeamId,
    pub(crate) member: &'a MemberId,
    pub(crate) agent: &'a AgentId,
    /// One with that agent.
    pub(crate) project: Option<&'a ProjectId>,
    /// Of its conversation and of its item in the inbox.
    pub(crate) title: &'a str,
    /// The message that starts its turn. At most 256 KiB.
    pub(crate) prompt: &'a str,
    /// Where else the item is announced. `None` for wherever the member can be reached.
    pub(crate) channels: Option<&'a [Channel]>,
    pub(crate) time_limit: Duration,
    /// By the clock, and not in the future.
    pub(crate) due_at: i64,
}

impl Control {
    /// The caller has only to commit. Whether the member may use the agent is asked when the run starts.
    ///
    /// Behind a run that is queued or at work, a trigger's waits. Any other is recorded as skipped.
    pub(crate) async fn queue_run(&self, writer: &mut Writer, new: NewRun<'_>) -> Result<RunRow> {
        let now = self.clock.now();
        let open = writer.count_live_runs(new.source_id, self.edges.id(), now).await?;
        let mut run = RunRow {
            id: UnattendedRunId::random(),
            source: new.source.to_string(),
            source_id: new.source_id.to_owned(),
            team_id: new.team.clone(),
            member_id: new.member.clone(),
            agent_id: new.agent.clone(),
            project_id: new.project.cloned(),
            title: new.title.to_owned(),
            prompt: new.prompt.to_owned(),
            channels: new.channels.map(write_channels),
            time_limit: millis(new.time_limit),
            due_at: new.due_at,
            late: now - new.due_at > millis(PUNCTUALITY),
            state: RunState::Queued.to_string(),
            queued_at: now,
            started_at: None,
            deadline: None,
            ended_at: None,
            conversation_id: None,
            last_seq: None,
            cause: None,
            remedy: None,
        };
        match new.source {
            RunSource::Schedule | RunSource::Briefing if open > 0 => {
                (run.state, run.ended_at) = (RunState::Skipped.to_string(), Some(now));
                run.prompt.clear();
                run.cause = Some("The run before it had not ended.".into());
                run.remedy = Some("If that happens often, leave more time between runs.".into());
            }
            _ => self.clock.wake_on_commit(writer),
        }
        writer.add_run(&run).await?;
        Ok(run)
    }

    /// For a transaction that removes the source or the project with the id `of`: commits it without their runs, and
    /// stops those that are running. Their conversations stay.
    pub(crate) async fn commit_without_runs(&self, mut writer: Writer, of: &str) -> Result<()> {
        let mut running = Vec::new();
        for id in writer.remove_runs(of).await? {
            // They told the agent that nobody is watching.
            writer.set_instructions(&id, "").await?;
            running.extend(writer.conversation(&id).await?);
        }
        self.clock.wake_on_commit(&mut writer);
        writer.commit().await?;
        self.cancel_turns(&running).await;
        Ok(())
    }
}

pub(crate) fn is_silence(answer: &str) -> bool {
    // Models like to dress the word up with a full stop, asterisks or backticks.
    let bare = answer.trim_matches(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    answer.trim().is_empty() || bare.eq_ignore_ascii_case(NOTHING_TO_SAY)
}

pub(crate) fn write_channels(channels: &[Channel]) -> String {
    let names: BTreeSet<_> = channels.iter().map(|channel| channel.name()).collect();
    Vec::from_iter(names).join(" ")
}

pub(crate) fn read_channels(stored: &str) -> Vec<Channel> {
    stored.split_whitespace().map(Channel::of).collect()
}
