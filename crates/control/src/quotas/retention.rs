//! Deleting conversations and audit records once they have been kept for long enough.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rowhouse_store::{IdleConversation, TeamOfOrg};

use super::table::Table;
use super::{Holder, QuotaName};
use crate::audit::{self, Actor};
use crate::edges::Change;
use crate::time::{DAY, now};
use crate::{Control, Result};

const SWEEP_INTERVAL: Duration = Duration::from_hours(1);

/// The conversations in one transaction, for which every other change waits.
const BATCH: usize = 20;

impl Control {
    pub(crate) async fn keep_to_retention(self: Arc<Self>) {
        self.edges.do_alone("retention", || self.keep_sweeping()).await;
    }

    async fn keep_sweeping(&self) {
        let mut changes = self.quota_tables.changes();
        loop {
            for outcome in
                [self.sweep_conversations().await, self.sweep_inboxes().await, self.sweep_audit().await]
            {
                outcome.unwrap_or_else(|error| tracing::warn!(%error, "old records are not deleted yet"));
            }
            _ = tokio::time::timeout(SWEEP_INTERVAL, changes.changed()).await;
        }
    }

    async fn sweep_conversations(&self) -> Result<()> {
        let name = QuotaName::ConversationDays;
        for team in self.store.read().teams_with_quota(name.name()).await? {
            let Some(least) = self.quota_table(&team.org_id).await?.least(name) else { continue };
            self.delete_expired_evaluations(&team, days_ago(least)).await?;
            let (before, mut after, mut deleted) = (days_ago(least), (i64::MIN, String::new()), 0);
            loop {
                let mut reader = self.store.read();
                let idle =
                    reader.idle_conversations(&team.team_id, before, (after.0, &after.1), BATCH).await?;
                let Some(last) = idle.last() else { break };
                after = (last.updated_at, last.id.to_string());
                deleted += self.delete_expired(&team, idle).await?;
            }
            if deleted > 0 {
                self.delete_abandoned_attachments(None).await;
            }
        }
        Ok(())
    }

    /// The quota and each conversation are read again in the transaction, as what is deleted cannot be brought back.
    async fn delete_expired(&self, team: &TeamOfOrg, mut idle: Vec<IdleConversation>) -> Result<usize> {
        let has_expired = |table: &Table, it: &IdleConversation| {
            let holder = Holder { org: &team.org_id, team: &team.team_id, id: it.member_id.as_str() };
            table
                .amount(QuotaName::ConversationDays, holder)
                .is_some_and(|days| it.updated_at < days_ago(days))
        };
        let known = self.quota_table(&team.org_id).await?;
        idle.retain(|it| has_expired(&known, it));
        if idle.is_empty() {
            return Ok(0);
        }
        let (mut writer, mut gone) = (self.store.write().await?, Vec::new());
        let present = Table::new(writer.quotas(&team.org_id).await?);
        for it in idle.iter().filter(|it| has_expired(&present, it)) {
            let row = writer.conversation(&it.id).await?;
            if row.is_some_and(|row| row.updated_at == it.updated_at && row.open_turn.is_none()) {
                writer.remove_conversation(&it.id).await?;
                gone.push(it.id.to_string());
            }
        }
        let count = gone.len();
        if count > 0 {
            let (actor, detail) = (Actor::rowhouse(&team.org_id), format!("{count} deleted"));
            audit::record(&mut writer, actor, "conversation.expire", team.team_id.as_str(), &detail).await?;
            writer.commit().await?;
        }
        gone.into_iter().for_each(|id| self.announce(Change::Removed(id)));
        Ok(count)
    }

    /// They quote the answers of their cases' conversations, so they are kept no longer than those.
    async fn delete_expired_evaluations(&self, team: &TeamOfOrg, before: i64) -> Result<()> {
        let mut writer = self.store.write().await?;
        let table = Table::new(writer.quotas(&team.org_id).await?);
        for row in writer.evaluations_before(&team.team_id, before).await? {
            let holder = Holder { org: &team.org_id, team: &team.team_id, id: row.member_id.as_str() };
            if table
                .amount(QuotaName::ConversationDays, holder)
                .is_some_and(|days| row.created_at < days_ago(days))
            {
                writer.remove_evaluation(&row.id).await?;
            }
        }
        Ok(writer.commit().await?)
    }

    async fn sweep_audit(&self) -> Result<()> {
        let name = QuotaName::AuditDays;
        let teams = self.store.read().teams_with_quota(name.name()).await?;
        for org in teams.into_iter().map(|team| team.org_id).collect::<BTreeSet<_>>() {
            if let Some(days) = self.quota_table(&org).await?.least(name) {
                // By whole days, as each pruning adds a record.
                self.prune_audit(&org, days_ago(days) / DAY * DAY).await?;
            }
        }
        Ok(())
    }
}

fn days_ago(days: u32) -> i64 {
    now() - i64::from(days) * DAY
}
