//! A scope's settings and rules as a generation and a file have them.

use rowhouse_store::{RuleRow, ScopeRow, Whose, Writer};
use serde::{Deserialize, Serialize};

use super::{Approver, EgressMode, RuleDraft, RuleEffect, rules};
use crate::Result;
use crate::access::EditableScope;
use crate::generations::is_default;
use crate::scopes::Lifetime;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EgressSpec {
    pub(super) mode: Option<EgressMode>,
    pub(super) approver: Option<Approver>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) locked: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleSpec {
    pub(super) effect: RuleEffect,
    pub(super) host: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) methods: Vec<String>,
    pub(super) path: Option<String>,
}

impl EgressSpec {
    pub(crate) fn of(row: &ScopeRow) -> Self {
        Self {
            mode: row.mode.as_deref().map(EgressMode::of),
            approver: row.approver.as_deref().map(Approver::of),
            locked: row.locked,
        }
    }
}

impl RuleSpec {
    pub(crate) fn of(row: &RuleRow) -> Self {
        Self::of_columns(row.deny, &row.host, &row.methods, &row.path)
    }

    pub(super) fn of_columns(deny: bool, host: &str, methods: &str, path: &str) -> Self {
        Self {
            effect: if deny { RuleEffect::Deny } else { RuleEffect::Allow },
            host: host.to_owned(),
            methods: methods.split_whitespace().map(str::to_owned).collect(),
            path: Some(path.to_owned()).filter(|path| !path.is_empty()),
        }
    }

    /// As it would be stored.
    pub(crate) fn normal(&self) -> Result<Self> {
        Ok(RuleDraft::checked(self, Lifetime::default())?.spec())
    }

    /// All that it says.
    pub(crate) fn name(&self) -> String {
        let effect = if self.effect == RuleEffect::Deny { "deny" } else { "allow" };
        let methods: String = self.methods.iter().map(|method| format!("{method} ")).collect();
        format!("{effect} {methods}{}{}", self.host, self.path.as_deref().unwrap_or_default())
    }

    pub(crate) async fn put(
        &self,
        writer: &mut Writer,
        target: &EditableScope,
        lifetime: Lifetime,
    ) -> Result<()> {
        RuleDraft::checked(self, lifetime)?.store(writer, target).await.map(drop)
    }

    pub(crate) async fn remove(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        // As of the beginning of time, so that one which has expired is found too.
        let (live, spent) = writer.live_and_spent_rules(&Whose::with_every_agent(target.holder()), 0).await?;
        let found =
            live.into_iter().chain(spent).find(|row| row.scope_id == target.id() && Self::of(row) == *self);
        match found {
            Some(rule) => rules::remove(writer, target, &rule).await,
            None => Ok(()),
        }
    }
}
