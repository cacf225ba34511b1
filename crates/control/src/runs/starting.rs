//! Draining the queue of runs, in the room that people leave.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use rowhouse_contract::ids::UnattendedRunId;
use rowhouse_contract::proto::{InspectReply, InspectRequest};
use rowhouse_store::RunRow;

use super::concluding::Ending;
use super::{NOTHING_TO_SAY, RunSource};
use crate::access::{OwnBox, OwnConversation};
use crate::conversations::{self, NewMessage};
use crate::guardian::{Source, SourceKind};
use crate::time::millis;
use crate::{Control, Error, Result, lock, triggers, zones};

/// On all edges together, and of one member.
const AT_ONCE: usize = 32;
pub(crate) const AT_ONCE_PER_MEMBER: usize = 2;

/// No notice says that a box has become idle, so while a run waits for one the edge asks this often.
pub(crate) const ROOM_POLL: Duration = Duration::from_secs(1);

/// After this long a run stops leaving the last free place to people, so that it does not wait for ever.
const PATIENCE: Duration = Duration::from_mins(15);

/// The runs for which this edge has a task. One that it has claimed and that is not among them is abandoned, as
/// the database failed at its claim or at its end.
type Performing = Arc<Mutex<HashSet<UnattendedRunId>>>;

impl Control {
    pub(crate) async fn tend_runs(self: Arc<Self>) {
        let performing = Performing::default();
        self.clock.keep("unattended runs", || self.see_to_runs(&performing)).await;
    }

    async fn see_to_runs(self: &Arc<Self>, performing: &Performing) -> Result<Option<i64>> {
        let now = self.clock.now();
        let mut over = self.store.read().runs_left_to(self.edges.id(), now).await?;
        over.retain(|run| run.deadline <= Some(now) || !lock(performing).contains(&run.id));
        let concluded = join_all(over.iter().map(|run| self.conclude(&run.id))).await;
        let again = self.start_next(performing).await?;
        concluded.into_iter().collect::<Result<()>>()?;
        let deadline = self.store.read().first_run_deadline().await?;
        Ok(again.into_iter().chain(deadline).min())
    }

    /// Starts one run at most, so that each start goes by the room that there is then. Says when to try again.
    async fn start_next(self: &Arc<Self>, performing: &Performing) -> Result<Option<i64>> {
        let Some(next) = self.store.read().next_run(AT_ONCE_PER_MEMBER).await? else { return Ok(None) };
        let allowed = self.room_for_runs(next.queued_at).await?;

        let (mut writer, now) = (self.store.write().await?, self.clock.now());
        if writer.count_running_runs().await? >= allowed {
            return Ok(Some(now + millis(ROOM_POLL)));
        }
        if let Some(run) = writer.next_run(AT_ONCE_PER_MEMBER).await? {
            writer.claim_run(&run.id, self.edges.id(), now).await?;
            writer.commit().await?;
            lock(performing).insert(run.id.clone());
            let (control, performing) = (self.clone(), performing.clone());
            // If this fails, or the edge stops, the run is concluded as one that is abandoned.
            self.spawn_until_shutdown(async move {
                let performed = control.perform(&run).await;
                lock(&performing).remove(&run.id);
                if let Err(error) = performed {
                    error.log();
                    control.clock.wake_here();
                }
            });
        }
        Ok(Some(now))
    }

    /// How many runs may be going, if the next has waited from `since`.
    pub(crate) async fn room_for_runs(&self, since: i64) -> Result<usize> {
        let request = &InspectRequest::default();
        let fleet =
            self.peers.ask_orchestrator(|mut client| async move { client.inspect(request.clone()).await });
        Ok(share(&fleet.await?, self.clock.now() - since > millis(PATIENCE)))
    }

    async fn perform(self: &Arc<Self>, run: &RunRow) -> Result<()> {
        if self.store.read().was_restored_since(run.due_at).await? {
            return self.end_run(&run.id, Ending::before_restore()).await;
        }
        let started = match self.box_of_run(run).await {
            Ok(Some(own)) => self.start_turn_of(run, &own).await,
            Ok(None) => return self.end_run(&run.id, Ending::without_member()).await,
            Err(error) => Err(error),
        };
        match started {
            Ok(conversation) => {
                self.await_turn(conversation.row()).await;
                self.conclude(&run.id).await
            }
            Err(error) => self.end_run(&run.id, Ending::failed(&error)).await,
        }
    }

    /// Each run has a conversation of its own, so that it neither pays for those before it nor is steered by them.
    async fn start_turn_of(self: &Arc<Self>, run: &RunRow, own: &OwnBox) -> Result<OwnConversation> {
        let now = zones::spelled(self.clock.now(), &zones::of(own.caller().member()));
        let instructions = format!(
            "This turn was started by a {}, on {now}. Nobody is watching it or can answer a question. Your last \
             reply goes to your member's inbox, so make it stand by itself. If there is nothing worth telling \
             them, reply with exactly {NOTHING_TO_SAY}.",
            run.source
        );
        let mut writer = self.store.write().await?;
        writer.running_run(&run.id).await?.ok_or(Error::NotFound("run"))?;
        let id = conversations::add(&mut writer, own).await?;
        writer.set_project(&id, run.project_id.as_ref()).await?;
        writer.set_title(&id, &run.title).await?;
        writer.keep_title(&id).await?;
        writer.set_instructions(&id, &instructions).await?;
        writer.set_run_conversation(&run.id, &id).await?;
        writer.commit().await?;

        let conversation = self.own_conversation(own.caller(), id.as_str()).await?;
        if RunSource::of(&run.source) == RunSource::Trigger && triggers::quotes_payload(&run.prompt) {
            self.register(own).await?;
            self.mark_box(own.id(), Source::new(SourceKind::Webhook, &run.title)).await?;
        }
        let message = NewMessage { text: run.prompt.clone(), attachments: Vec::new() };
        self.send_message(&conversation, message).await?;
        Ok(conversation)
    }
}

/// How many runs may be going: half as many as there are free places for boxes, so the other half is there for
/// people. One may take the last place if nobody is at work, or if it has waited for too long.
fn share(fleet: &InspectReply, is_overdue: bool) -> usize {
    let free = fleet.max_boxes.saturating_sub(fleet.occupied) as usize;
    (free / 2).clamp(usize::from(is_overdue || fleet.occupied == 0), AT_ONCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_leave_half_of_the_free_places_to_people() {
        for (max_boxes, occupied, is_overdue, allowed) in [
            (200, 0, false, 32),
            (200, 190, false, 5),
            (8, 0, false, 4),
            (8, 7, false, 0),
            (8, 8, true, 1),
            (8, 9, false, 0),
            (1, 0, false, 1),
        ] {
            let fleet = InspectReply { boxes: Vec::new(), max_boxes, occupied };
            assert_eq!(share(&fleet, is_overdue), allowed, "{occupied} of {max_boxes}");
        }
    }
}
