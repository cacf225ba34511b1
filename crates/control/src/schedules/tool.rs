//! The tool `schedule`.
//!
//! A schedule is how a hijacked agent would outlast its conversation. So it may have only a few and none that is
//! frequent, one run cannot add the next, and it cannot touch what a person has set.

use rowhouse_store::{ScheduleRow, Writer};
use serde::Deserialize;
use serde_json::Value;

use super::{NewSchedule, ScheduleError, ScheduleState, ScheduleTiming, Timetable};
use crate::access::Agency;
use crate::inbox::{ItemKind, Post};
use crate::memory::name_key;
use crate::{Control, Error, Result, zones};

/// Of one member's schedules, those that their agents have added.
const BY_AGENTS: usize = 10;

/// Each could be a run at once, in the place of one that has finished. Tries count, as judging a timing is work.
const ADDS_PER_HOUR: u32 = 20;

const LEAST_GAP_MINUTES: u32 = 15;

/// The runs that the answer names, so that a model sees a wrong expression for what it is.
const PREVIEWED: usize = 3;

/// An argument that an action does not need is ignored, and so is an empty one: small models fill in them all.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: String,
    name: String,
    prompt: String,
    cron: String,
    every_minutes: u32,
    at: String,
}

impl Arguments {
    fn into_schedule(self) -> Result<NewSchedule> {
        let Self { name, prompt, cron, every_minutes, at, .. } = self;
        let when = match (cron.trim(), every_minutes, at.trim()) {
            (text, 0, "") if !text.is_empty() => ScheduleTiming::Cron(text.to_owned()),
            ("", minutes @ 1.., "") => ScheduleTiming::EveryMinutes(minutes),
            ("", 0, text) if !text.is_empty() => ScheduleTiming::At(text.to_owned()),
            _ => return Err(ScheduleError::BadCall("exactly one of `cron`, `every_minutes` and `at`").into()),
        };
        Ok(NewSchedule { prompt: Some(prompt), ..NewSchedule::plain(name, when) })
    }
}

impl Control {
    pub(crate) async fn schedule_tool(&self, agency: &Agency, arguments: Value) -> Result<String> {
        let call: Arguments = serde_json::from_value(arguments)
            .map_err(|_| ScheduleError::BadCall("a whole number as `every_minutes`, and texts otherwise"))?;
        match name_key(&call.action).as_str() {
            "add" => self.add_for_agent(agency, call.into_schedule()?).await,
            "list" => self.list_for_agent(agency).await,
            "remove" => self.remove_for_agent(agency, &call.name).await,
            _ => Err(ScheduleError::BadCall("an `action` of add, list or remove").into()),
        }
    }

    async fn add_for_agent(&self, agency: &Agency, new: NewSchedule) -> Result<String> {
        let (holder, now) = (agency.holder(), self.clock.now());
        self.count_per_hour(holder, ADDS_PER_HOUR, "schedules that agents add in an hour")?;
        let project = agency.conversation().and_then(|conversation| conversation.project_id.clone());
        let row = ScheduleRow { by_agent: true, ..new.into_row(holder, agency.agent(), project, None, now)? };
        let timetable = Timetable::of(&row);
        if !timetable.keeps_apart(LEAST_GAP_MINUTES, now) {
            return Err(ScheduleError::TooOften { minutes: LEAST_GAP_MINUTES }.into());
        }

        let mut writer = self.store.write().await?;
        // Of the whole box, as the conversation that a call names is only the box's own claim.
        if writer.run_in_box(&holder.id, &row.agent_id).await?.is_some() {
            return Err(ScheduleError::Unattended.into());
        }
        make_room(&mut writer, &row).await?;
        self.store_new_schedule(&mut writer, &row, agency.into()).await?;
        self.tell_of_schedule(&mut writer, agency, &row).await?;
        writer.commit().await?;

        let zone = zones::of(holder);
        let times = timetable.times_after(now).take(PREVIEWED);
        let times = times.map(|time| zones::spelled(time, &zone)).collect::<Vec<_>>().join("; ");
        let caveat = match holder.time_zone {
            Some(_) => "",
            None => " Your member has set no time zone, so tell them that these times are in UTC.",
        };
        Ok(format!("Added \"{}\". Next: {times}. Its answers go to your member's inbox.{caveat}", row.name))
    }

    /// One item stands for all that an agent adds, so that it cannot crowd others out. No channel announces it, as
    /// the member has most often just asked for the schedule.
    async fn tell_of_schedule(&self, writer: &mut Writer, agency: &Agency, row: &ScheduleRow) -> Result<()> {
        let (title, subject) =
            (format!("{} has added a schedule", row.agent), format!("schedules/{}", row.agent_id));
        let body = format!(
            "The Schedules page shows all that it has added, with their tasks. The newest is \"{}\".",
            row.name
        );
        let post = Post {
            agent: Some(&row.agent),
            subject: Some(&subject),
            channels: Some(&[]),
            ..Post::new(agency.holder(), ItemKind::Warning, &title, &body)
        };
        self.post(writer, post).await.map(drop)
    }

    async fn list_for_agent(&self, agency: &Agency) -> Result<String> {
        let zone = zones::of(agency.holder());
        let line = |row: &ScheduleRow| {
            let next = match row.next_at {
                Some(time) => format!("Next: {}", zones::spelled(time, &zone)),
                None if row.paused => "Paused".to_owned(),
                None => "Finished".to_owned(),
            };
            format!("\n- \"{}\": {}. {next}.", row.name, Timetable::of(row).describe())
        };
        let all = self.store.read().schedules(&agency.holder().id).await?;
        let lines: String = all.iter().filter(|row| row.agent_id == agency.agent().id).map(line).collect();
        let lines = if lines.is_empty() { " There is no schedule." } else { lines.as_str() };
        Ok(format!("It is now {}.{lines}", zones::spelled(self.clock.now(), &zone)))
    }

    async fn remove_for_agent(&self, agency: &Agency, name: &str) -> Result<String> {
        let (holder, mut writer) = (agency.holder(), self.store.write().await?);
        let row = writer.schedule(&holder.team_id, &holder.id, &name_key(name)).await?;
        let row = row.filter(|row| row.agent_id == agency.agent().id).ok_or(Error::NotFound("schedule"))?;
        if !row.by_agent {
            return Err(ScheduleError::NotTheAgents.into());
        }
        // A run may end its own schedule. It is not cut off for that, and neither does it shed its time limit.
        if writer.count_open_runs(row.id.as_str()).await? > 0 {
            let ended = ScheduleRow { next_at: None, ..row };
            writer.put_schedule(&ended).await?;
            writer.commit().await?;
            return Ok(format!("\"{}\" ends with its present run.", ended.name));
        }
        self.commit_schedule_removal(writer, &row, agency.into()).await?;
        Ok(format!("Removed \"{}\".", row.name))
    }
}

/// A finished schedule of an agent's gives up its name or its place to a new one.
async fn make_room(writer: &mut Writer, new: &ScheduleRow) -> Result<()> {
    let mut theirs = writer.schedules(&new.member_id).await?;
    theirs.retain(|row| row.by_agent);
    let is_full = theirs.len() >= BY_AGENTS;
    let is_namesake = |row: &ScheduleRow| row.team_id == new.team_id && row.name_key == new.name_key;
    theirs.retain(|row| ScheduleState::of(row) == ScheduleState::Finished && (is_full || is_namesake(row)));
    theirs.sort_by_key(|row| !is_namesake(row));
    for row in theirs {
        if writer.count_open_runs(row.id.as_str()).await? == 0 {
            writer.remove_runs(row.id.as_str()).await?;
            return Ok(writer.remove_schedule(&row.id).await?);
        }
    }
    if is_full { Err(Error::TooMany { what: "schedules that agents add", limit: BY_AGENTS }) } else { Ok(()) }
}
