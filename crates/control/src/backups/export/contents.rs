//! What an export holds, and where in the zip.

use serde_json::json;

use super::Export;
use super::archive::step;
use crate::backups::making::internal;
use crate::conversations::{TranscriptFormat, transcript};
use crate::inbox::{Briefing, Item};
use crate::time::now;
use crate::{Result, Timestamp};

/// The rows that are read at once.
const BATCH: usize = 100;

impl Export<'_> {
    pub(super) async fn contents(&mut self) -> Result<()> {
        self.settings().await?;
        self.memories().await?;
        self.inbox().await?;
        self.commissions().await?;
        self.conversations().await?;
        self.triggers().await?;
        self.workflows().await?;
        self.evaluations().await?;
        self.shares().await?;
        self.proposals().await?;
        self.attachments().await?;
        self.bundles().await?;
        self.homes().await
    }

    async fn settings(&mut self) -> Result<()> {
        let mut reader = self.control.store.read();
        for it in reader.own_instructions(self.member).await? {
            self.begin(&format!("teams/{}/instructions.md", step(&it.team)))?;
            self.append(it.body.as_bytes()).await?;
        }
        if let Some(link) = reader.telegram_link(self.member).await? {
            self.begin("telegram.json")?;
            let since = Timestamp(link.created_at);
            self.line(json!({ "user_id": link.user_id, "name": link.user_name, "created_at": since }))
                .await?;
        }
        self.begin("projects.jsonl")?;
        for it in reader.own_projects(self.member).await? {
            let project = json!({
                "id": it.id, "team": it.team, "name": it.name, "agent": it.agent, "folder": it.folder,
                "instructions": it.instructions, "created_at": Timestamp(it.created_at),
            });
            self.line(project).await?;
        }
        self.begin("schedules.jsonl")?;
        for it in reader.schedules(self.member).await? {
            let team = it.team.clone();
            let mut schedule = serde_json::to_value(crate::schedules::view(&mut reader, it).await?)?;
            schedule["team"] = team.into();
            self.line(schedule).await?;
        }
        Ok(())
    }

    async fn commissions(&mut self) -> Result<()> {
        self.begin("commissions.jsonl")?;
        let mut reader = self.control.store.read();
        for row in reader.commissions(self.member).await? {
            let team = row.team.clone();
            let mut details =
                serde_json::to_value(crate::builder::CommissionDetails::read(&mut reader, row).await?)?;
            details["team"] = team.into();
            self.line(details).await?;
        }
        Ok(())
    }

    /// Without their links, of which only hashes are kept.
    async fn shares(&mut self) -> Result<()> {
        self.begin("shares.jsonl")?;
        let mut reader = self.control.store.read();
        for row in reader.shares_of_member(self.member, self.control.clock.now()).await? {
            let share = crate::shares::Share::read(&mut reader, row, self.member).await?;
            self.line(serde_json::to_value(share)?).await?;
        }
        Ok(())
    }

    async fn evaluations(&mut self) -> Result<()> {
        self.begin("suites.jsonl")?;
        let suites = self.control.store.read().suites_in_all_teams(self.member).await?;
        for row in suites {
            let team = row.team.clone();
            let mut suite = serde_json::to_value(crate::evaluations::StoredSuite::from(row))?;
            suite["team"] = team.into();
            self.line(suite).await?;
        }
        self.begin("evaluations.jsonl")?;
        let evaluations = self.control.store.read().evaluations_in_all_teams(self.member).await?;
        for row in evaluations {
            let (team, mut reader) = (row.team.clone(), self.control.store.read());
            let mut results =
                serde_json::to_value(crate::evaluations::EvaluationResults::read(&mut reader, row).await?)?;
            results["team"] = team.into();
            self.line(results).await?;
        }
        Ok(())
    }

    /// Without their URLs, of which only hashes are kept.
    async fn triggers(&mut self) -> Result<()> {
        self.begin("triggers.jsonl")?;
        let all = self.control.store.read().triggers(self.member).await?;
        for row in all {
            let team = row.team.clone();
            let mut trigger = serde_json::to_value(crate::triggers::Trigger::from(row))?;
            trigger["team"] = team.into();
            self.line(trigger).await?;
        }
        Ok(())
    }

    async fn proposals(&mut self) -> Result<()> {
        self.begin("proposals.jsonl")?;
        let mut all = self.control.store.read().all_proposals(self.member).await?;
        all.retain(|row| row.finding.is_some());
        for row in all {
            let mut proposal = serde_json::to_value(crate::proposals::Proposal::of(&row)?)?;
            proposal["team"] = row.team.into();
            self.line(proposal).await?;
        }
        Ok(())
    }

    /// Each version as a file that can be activated again, and each run with the whole of its steps' outputs.
    async fn workflows(&mut self) -> Result<()> {
        let mut reader = self.control.store.read();
        for workflow in reader.workflows(self.member).await? {
            let folder = format!("teams/{}/workflows/{}", step(&workflow.team), workflow.name);
            for version in reader.workflow_versions(&workflow.id, u32::MAX, usize::MAX).await? {
                let mark = if version.number == workflow.version { "-active" } else { "" };
                self.begin(&format!("{folder}/{}{mark}.toml", version.number))?;
                self.append(version.text.as_bytes()).await?;
            }
            self.begin(&format!("{folder}/runs.jsonl"))?;
            for run in reader.workflow_runs(&workflow.id, (i64::MAX, ""), usize::MAX).await? {
                let run = crate::workflows::WorkflowRunDetail::whole(&mut reader, run).await?;
                self.line(serde_json::to_value(run)?).await?;
            }
        }
        Ok(())
    }

    async fn memories(&mut self) -> Result<()> {
        self.begin("memory.jsonl")?;
        let mut after = String::new();
        loop {
            let batch = self.control.store.read().own_memories(self.member, &after, BATCH).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            after = last.id.to_string();
            for it in batch {
                let memory = json!({
                    "id": it.id, "team": it.team, "scope": it.scope, "project": it.project,
                    "title": it.title, "text": it.body,
                    "subject": it.subject, "relation": it.relation, "object": it.object,
                    "created_at": Timestamp(it.created_at), "updated_at": Timestamp(it.updated_at),
                });
                self.line(memory).await?;
            }
        }
    }

    async fn inbox(&mut self) -> Result<()> {
        if let Some(briefing) = self.control.store.read().briefing(self.member).await? {
            self.begin("briefing.json")?;
            self.line(json!(Briefing::from(briefing))).await?;
        }
        self.begin("inbox.jsonl")?;
        let mut after = String::new();
        loop {
            let batch = self.control.store.read().own_items(self.member, &after, BATCH).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            after = last.id.to_string();
            for it in batch {
                self.line(json!(Item::from(it))).await?;
            }
        }
    }

    async fn conversations(&mut self) -> Result<()> {
        let (store, mut after) = (&self.control.store, String::new());
        loop {
            let batch = store.read().own_conversation_ids(self.member, &after, BATCH).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            after = last.to_string();
            for id in batch {
                let Some(row) = store.read().conversation(&id).await? else { continue };
                for format in [TranscriptFormat::Markdown, TranscriptFormat::Json] {
                    let (name, pieces) = transcript(store.clone(), row.clone(), format);
                    self.file(&format!("conversations/{id}/{name}"), pieces).await??;
                }
            }
        }
    }

    async fn attachments(&mut self) -> Result<()> {
        let mut after = String::new();
        loop {
            let batch = self.control.store.read().attachments(self.member, &after, BATCH, now()).await?;
            let Some(last) = batch.last() else { return Ok(()) };
            after = last.id.to_string();
            for it in batch {
                self.object(
                    &format!("attachments/{}/{}", it.id, step(&it.name)),
                    it.member_id.as_str(),
                    &it.hash,
                )
                .await?;
            }
        }
    }

    async fn bundles(&mut self) -> Result<()> {
        for it in self.control.store.read().own_bundles(self.member).await? {
            let folder = if it.kind == "skill" { "skills" } else { "shared" };
            let draft = if it.draft { "drafts/" } else { "" };
            self.object(
                &format!("teams/{}/{folder}/{draft}{}.zip", step(&it.team), step(&it.name)),
                &it.owner,
                &it.hash,
            )
            .await?;
        }
        Ok(())
    }

    async fn homes(&mut self) -> Result<()> {
        let control = self.control;
        for it in control.store.read().boxes_of_member(self.member).await? {
            if !it.is_backstage() {
                let _turn = control.backups.exported_homes.acquire().await.map_err(internal)?;
                self.file_or_gap(
                    &format!("homes/{}-{}.tar", step(&it.agent), it.id),
                    control.pack_home(&it.id),
                )
                .await?;
                if let Some(overlay) = control.overlay_of(&it.id).await? {
                    let name = format!("homes/{}-{}-overlay.tar", step(&it.agent), it.id);
                    self.file_or_gap(&name, control.pack_home(&overlay.id)).await?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_one_step_of_a_path_in_the_zip() {
        assert_eq!(["../a", "C:\\b\n", ". .", "é.txt"].map(super::step), [".._a", "C__b_", "_", "é.txt"]);
    }
}
