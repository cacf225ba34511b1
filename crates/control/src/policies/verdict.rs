//! How the policies of four scopes become one effect.

use rowhouse_contract::ids::PolicyId;
use rowhouse_store::PolicyRow;

use super::{PolicyEffect, PolicyKind};
use crate::egress::Terms;
use crate::grants::Bar;
use crate::scopes::{Origin, Scope};

/// What the policies say of one subject.
pub(crate) struct Verdict {
    pub(crate) effect: PolicyEffect,
    /// `None` for the default.
    pub(crate) from: Option<Scope>,
    /// The policies of which a use takes one.
    pub(crate) counted: Vec<PolicyId>,
    /// Time or use can change it, with nobody changing a policy.
    pub(crate) may_lapse: bool,
    /// The narrowest, and the effect that cannot be loosened beneath it.
    lock: Option<(Scope, PolicyEffect)>,
}

impl Verdict {
    pub(crate) fn locked_by(&self) -> Option<Scope> {
        self.lock.map(|(scope, _)| scope)
    }
}

/// The policies of one member with one agent, at one time.
pub(crate) struct Policies<'a> {
    /// Of scopes that apply to the member. They may be any agent's.
    pub(crate) rows: &'a [PolicyRow],
    pub(crate) terms: &'a Terms,
    pub(crate) now: i64,
}

impl Policies<'_> {
    pub(crate) fn verdict(&self, kind: PolicyKind, subject: &str) -> Verdict {
        self.verdict_of(&Scope::ALL, kind, subject)
    }

    /// Whether such a policy of `scope` counts.
    pub(crate) fn may_set(
        &self,
        scope: Scope,
        kind: PolicyKind,
        subject: &str,
        effect: PolicyEffect,
        origin: Origin,
    ) -> Result<(), Bar> {
        let above = self.verdict_of(&Scope::ALL[..scope as usize], kind, subject);
        self.admits(&above, scope, kind, effect, origin)
    }

    fn verdict_of(&self, scopes: &[Scope], kind: PolicyKind, subject: &str) -> Verdict {
        let effect = if kind == PolicyKind::Gateway { PolicyEffect::Deny } else { PolicyEffect::Allow };
        let mut verdict = Verdict { effect, from: None, counted: Vec::new(), may_lapse: false, lock: None };
        for &scope in scopes {
            self.take(&mut verdict, scope, kind, subject);
        }
        verdict
    }

    fn take(&self, verdict: &mut Verdict, scope: Scope, kind: PolicyKind, subject: &str) {
        let covering = self.rows.iter().filter(|row| {
            row.kind == kind.name()
                && row.scope == scope.name()
                && self.terms.covers(scope, &row.scope_id)
                && subject
                    .strip_prefix(&row.subject)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        });
        let (lapsed, mut live): (Vec<_>, Vec<_>) = covering.partition(|row| has_lapsed(row, self.now));
        verdict.may_lapse |= live.iter().any(|row| row.expires_at.is_some() || row.uses_left.is_some());
        let mut locked = live.iter().any(|row| row.locked);
        live.retain(|row| {
            self.admits(verdict, scope, kind, PolicyEffect::of(&row.effect), Origin::of(&row.origin)).is_ok()
        });

        // An approval lies over the policy that asked for it.
        let winner = live.into_iter().max_by_key(|row| (row.subject.len(), !is_direct(row), row.created_at));
        if let Some(winner) = winner {
            // Whoever could not lift a wider scope's limit does not escape it by allowing the same again.
            if scope != Scope::Member && verdict.lock.is_none() {
                verdict.counted.clear();
            }
            verdict.counted.extend(winner.uses_left.map(|_| winner.id.clone()));
            (verdict.effect, verdict.from) = (PolicyEffect::of(&winner.effect), Some(scope));
        } else if verdict.from.is_none()
            && lapsed.iter().any(|row| is_direct(row))
            && self.admits(verdict, scope, kind, PolicyEffect::Ask, Origin::Direct).is_ok()
        {
            // "Allow three times" would mean nothing if the fourth fell to the default, which allows.
            (verdict.effect, verdict.from) = (PolicyEffect::Ask, Some(scope));
            locked |= lapsed.iter().any(|row| row.locked && row.effect == PolicyEffect::Allow.name());
        }
        if locked {
            verdict.lock = Some((scope, verdict.effect));
        }
    }

    fn admits(
        &self,
        above: &Verdict,
        scope: Scope,
        kind: PolicyKind,
        effect: PolicyEffect,
        origin: Origin,
    ) -> Result<(), Bar> {
        match (above.lock, above.from) {
            (Some((by, locked)), _) if effect < locked => Err(Bar::PolicyLocked { by, effect: locked }),
            _ if effect >= above.effect => Ok(()),
            (_, Some(by)) if scope == Scope::Member && above.effect == PolicyEffect::Deny => {
                Err(Bar::Denied { by })
            }
            // A provider that fetches for a box reaches any host, past every rule.
            _ if kind == PolicyKind::Gateway => {
                self.terms.may_allow_all(scope, origin).map_err(|bar| match bar {
                    Bar::ModeLocked { by, .. } | Bar::TooSweeping { by } => Bar::WayOut { by },
                    other => other,
                })
            }
            _ => self.terms.may_loosen(scope, origin),
        }
    }
}

pub(super) fn has_lapsed(row: &PolicyRow, now: i64) -> bool {
    row.expires_at.is_some_and(|at| at <= now) || row.uses_left == Some(0)
}

pub(super) fn is_direct(row: &PolicyRow) -> bool {
    Origin::of(&row.origin) == Origin::Direct
}

#[cfg(test)]
mod tests;
