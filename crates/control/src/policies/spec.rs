//! A policy as a generation and a file have it.

use rowhouse_store::{PolicyRow, Whose, Writer};
use serde::{Deserialize, Serialize};

use super::{PolicyDraft, PolicyEffect, PolicyKind, checked_subject, remove};
use crate::access::EditableScope;
use crate::generations::is_default;
use crate::scopes::{Lifetime, Origin};
use crate::{Error, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PolicySpec {
    kind: PolicyKind,
    subject: String,
    effect: PolicyEffect,
    #[serde(default, skip_serializing_if = "is_default")]
    locked: bool,
}

impl PolicySpec {
    pub(crate) fn of(row: &PolicyRow) -> Self {
        let (kind, effect) = (PolicyKind::of(&row.kind), PolicyEffect::of(&row.effect));
        Self { kind, subject: row.subject.clone(), effect, locked: row.locked }
    }

    /// As it would be stored.
    pub(crate) fn normal(&self) -> Result<Self> {
        let subject = match self.kind {
            PolicyKind::Tool | PolicyKind::Gateway => self.subject.to_ascii_lowercase(),
            PolicyKind::Secret => self.subject.to_ascii_uppercase(),
            PolicyKind::Connector => self.subject.clone(),
        };
        let subject = checked_subject(self.kind, &self.subject)
            .or_else(|_| checked_subject(self.kind, subject.trim()))?;
        Ok(Self { subject, ..*self })
    }

    /// What it is about.
    pub(crate) fn name(&self) -> String {
        format!("{} {}", self.kind, self.subject)
    }

    pub(crate) async fn put(
        &self,
        writer: &mut Writer,
        target: &EditableScope,
        lifetime: Lifetime,
    ) -> Result<()> {
        let Self { kind, subject, effect, locked } = self.normal()?;
        let draft = PolicyDraft { kind, subject, effect, locked, lifetime, origin: Origin::Direct };
        draft.store(writer, target).await.map(drop)
    }

    pub(crate) async fn remove(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let all = writer.policies(&Whose::with_every_agent(target.holder())).await?;
        let found = all.into_iter().find(|row| row.scope_id == target.id() && Self::of(row) == *self);
        remove(writer, target, &found.ok_or(Error::NotFound("policy"))?).await
    }
}
