//! Runs of tool calls that come back in the member's conversations, and the skills that are made of them.

use rowhouse_contract::json;
use rowhouse_library::{Files, SKILL_FILE, Skill, text};
use rowhouse_store::objects::Owner;
use rowhouse_store::{BundleRow, ConversationRow, EventRow, MemberRow, Reader, Whose};
use rowhouse_workshop::findings::{Call, Routine, TurnCalls, routines};
use serde::{Deserialize, Serialize};

use super::deciding::Deciding;
use super::finding::{Deed, Finding, digest};
use super::reviewing::aside;
use super::{ProposalError, ProposalLink, ProposalText, Way};
use crate::conversations::{Entry, EventBody, Outcome, ToolCall};
use crate::library::{BundleKind, BundleSpec, Packed, packing};
use crate::time::{DAY, now};
use crate::{Control, Error, Result};

/// What is read: the latest conversations of so many days, and the end of each.
const DAYS: i64 = 30;
const CONVERSATIONS: usize = 100;
const EVENTS: usize = 300;
const EVENTS_BYTES: usize = 512 << 10;

/// Of one conversation.
const CALLS: usize = 200;

/// With those that were dismissed.
const ROUTINES: usize = 20;

const LINKS: usize = 5;
const NAME_CHARS: usize = 40;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct NewSkill {
    /// Its `SKILL.md`.
    text: String,
}

pub(super) async fn repeated(reader: &mut Reader, me: &MemberRow) -> Result<Vec<Finding>> {
    let conversations = reader.conversations_to_review(me, now() - DAYS * DAY, CONVERSATIONS).await?;
    let mut turns = Vec::new();
    for (number, row) in conversations.iter().enumerate() {
        let mut events = reader.last_events(&row.id, row.last_seq, EVENTS, EVENTS_BYTES).await?;
        // What a branch has copied happened only once.
        events.retain(|event| Some(event.seq) >= row.branched_at);
        events.reverse();
        let completed = events.chunk_by(|one, next| one.turn_id == next.turn_id).rev().filter_map(good_calls);
        let mut room = CALLS;
        for mut calls in completed {
            calls.truncate(room);
            room -= calls.len();
            turns.push(TurnCalls { conversation: number, calls });
        }
    }
    let found = aside(move || routines(&turns, ROUTINES)).await?;
    let bundles = reader.bundles(&Whose::with_every_agent(me)).await?;
    let mut names: Vec<_> = bundles.into_iter().map(|row| row.name).collect();
    Ok(found.iter().filter_map(|routine| finding(routine, &conversations, &mut names)).collect())
}

/// The calls that succeeded, if the turn did. Those of one reply end in any order, so they are taken as they were made.
fn good_calls(turn: &[EventRow]) -> Option<Vec<Call>> {
    let mut calls: Vec<(ToolCall, bool)> = Vec::new();
    for event in turn {
        match serde_json::from_str::<Entry>(&event.body).ok()?.body {
            EventBody::Assistant { tool_calls, .. } => {
                calls.extend(tool_calls.into_iter().map(|call| (call, false)))
            }
            EventBody::ToolResult { call_id, is_error, .. } => {
                if let Some((_, is_good)) = calls.iter_mut().rfind(|(call, _)| call.id == call_id) {
                    *is_good = !is_error;
                }
            }
            EventBody::TurnEnded { outcome: Outcome::Completed, .. } => {
                let read = |(call, is_good): (ToolCall, bool)| {
                    is_good
                        .then_some(Call { tool: call.name, arguments: json::from_str(&call.arguments).ok()? })
                };
                return Some(calls.into_iter().filter_map(read).collect());
            }
            _ => {}
        }
    }
    None
}

/// Its skill gets a name that is not among `taken`, so that it hides no other.
fn finding(routine: &Routine, all: &[ConversationRow], taken: &mut Vec<String>) -> Option<Finding> {
    let conversations: Vec<_> = routine.conversations.iter().filter_map(|at| all.get(*at)).collect();
    let task = &conversations.first()?.title;
    let stem = rowhouse_library::name(&text::abridged(task, NAME_CHARS)).unwrap_or_else(|_| "routine".into());
    let numbered = (2..=taken.len() + 2).map(|number| format!("{stem}-{number}"));
    let name = [stem.clone()].into_iter().chain(numbered).find(|name| !taken.contains(name))?;
    let skill = NewSkill { text: routine.skill(&name, task) };
    skill.load().ok()?;
    taken.push(name.clone());

    let (calls, times) = (routine.calls.len(), conversations.len());
    let link =
        |row: &&ConversationRow| ProposalLink { label: row.title.clone(), page: format!("/c/{}", row.id) };
    Some(Finding {
        about: digest(["routine", &routine.key]),
        title: format!("Make the skill “{name}” of {calls} tool calls that keep coming back"),
        evidence: vec![format!(
            "Your agent made the same {calls} calls in the same order, but for their numbers, in {times} conversations \
             of the last {DAYS} days."
        )],
        change: "Adds this to your own skills. Its steps are your agent's words, and your agents will follow them, so \
                 read them first."
            .into(),
        texts: vec![ProposalText { label: SKILL_FILE.into(), before: String::new(), after: skill.text.clone() }],
        links: conversations.iter().take(LINKS).map(link).collect(),
        deed: Some(Deed::AddSkill(skill)),
        ..Finding::default()
    })
}

impl NewSkill {
    fn load(&self) -> Result<Skill> {
        Ok(Skill::load(Files::single(SKILL_FILE, self.text.as_bytes())?, None)?)
    }
}

/// In any of the member's scopes.
async fn skills_called(reader: &mut Reader, me: &MemberRow, name: &str) -> Result<Vec<BundleRow>> {
    let mut rows = reader.bundles(&Whose::with_every_agent(me)).await?;
    rows.retain(|row| !row.draft && row.kind == BundleKind::Skill.name() && row.name == name);
    Ok(rows)
}

impl Control {
    pub(super) async fn add_proposed_skill(&self, deciding: &Deciding<'_>, skill: NewSkill) -> Result<()> {
        let target = self.editable_scope(deciding.caller, None, None).await?;
        let (me, kind) = (target.holder(), BundleKind::Skill);
        let Skill { name, description, files } = skill.load()?;
        let spec = BundleSpec { kind, name: name.clone(), digest: crate::library::digest(&files) };
        let changed = || Error::from(ProposalError::Changed("skill of that name"));

        if deciding.way == Way::Back {
            let mut writer = deciding.begin().await?;
            let mut ours = skills_called(&mut writer, me, &spec.name).await?;
            ours.retain(|row| row.scope_id == target.id() && row.digest == spec.digest);
            ours.first().ok_or_else(changed)?;
            spec.remove(&mut writer, &target).await?;
            writer.commit().await?;
            self.delete_archives(&ours).await;
            return Ok(());
        }
        let packed = packing(move || Packed::new(kind, name, description, &files)).await?;
        let owner = Owner::from(&me.id);
        let archive = packed.archive(&owner, self.put_archive(&owner, &packed).await?);
        let entered = async {
            let mut writer = deciding.begin().await?;
            skills_called(&mut writer, me, &spec.name).await?.is_empty().then_some(()).ok_or_else(changed)?;
            spec.put(&mut writer, &target, archive.clone()).await.map(|()| writer)
        };
        match entered.await {
            Ok(writer) => Ok(writer.commit().await?),
            Err(error) => {
                self.drop_archive(&archive.owner, &archive.hash).await;
                Err(error)
            }
        }
    }
}
