//! What a request was let through on, so that it can be cut when that is taken away.

use rowhouse_contract::egress::{Line, Verdict};
use rowhouse_contract::hosts::{HostPattern, Target};
use rowhouse_contract::proto::GrantedSecret;

use crate::grants::Held;

pub(super) struct Pass {
    pub(super) target: Target,
    pub(super) line: Option<Line>,
    pub(super) basis: Basis,
    /// What lets its connection go to an address that is not public.
    pub(super) openings: Vec<HostPattern>,
    pub(super) secrets: Vec<GrantedSecret>,
    /// Those of the box's mark, once that names the host.
    pub(super) clearings: Option<u64>,
}

pub(super) enum Basis {
    /// The grant allows it, for this reason.
    Standing(&'static str),
    /// A person allowed it, this once.
    Approved,
    /// It took one of the uses of the rule with this id.
    Counted(String),
}

impl Pass {
    pub(super) fn holds(&self, held: &Held) -> bool {
        let rules = &held.rules;
        let is_allowed = match (rules.decide(&self.target, self.line.as_ref()), &self.basis) {
            (Verdict::Deny(_), _) => false,
            (Verdict::Allow(_), _) => true,
            (_, Basis::Counted(rule_id)) => rules.stands_by(rule_id),
            (Verdict::Closed, _) | (_, Basis::Standing(_)) => false,
            (Verdict::Ask | Verdict::Counted(_), Basis::Approved) => true,
        };
        let is_granted = |sent: &GrantedSecret| {
            rules.secrets_for(&self.target).any(|now| {
                (&now.placeholder, &now.revision) == (&sent.placeholder, &sent.revision)
                    && (sent.checked || !now.checked)
                    && !now.denied
            })
        };
        is_allowed
            && (self.clearings.is_none() || self.clearings == held.clearings())
            && self.openings.iter().all(|opening| rules.openings.contains(opening))
            && self.secrets.iter().all(is_granted)
    }

    pub(super) fn reason(&self) -> &'static str {
        match self.basis {
            Basis::Standing(reason) => reason,
            Basis::Approved => "approved",
            Basis::Counted(_) => "rule",
        }
    }
}
