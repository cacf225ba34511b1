//! What the rules and policies say of one use, before any person is asked.

use rowhouse_contract::egress::{Line, Rules, Verdict};
use rowhouse_contract::hosts::Target;
use rowhouse_contract::ids::PolicyId;
use rowhouse_contract::proto::{Fault, Grant};

use super::Standing;
use crate::approvals::Ask;
use crate::policies::{PolicyEffect, PolicyKind};

pub(crate) enum Ruling {
    Allow(Cost),
    Ask(Cost),
    Refuse(Fault),
}

/// The rule and the policies of which a use takes one, if it is permitted.
#[derive(Default)]
pub(crate) struct Cost {
    pub(crate) rule: Option<String>,
    pub(crate) policies: Vec<PolicyId>,
}

impl Standing {
    pub(crate) fn rule_on(&self, ask: &Ask) -> Ruling {
        if let Some(fault) = self.outside_rights(ask) {
            return Ruling::Refuse(fault);
        }
        match (ask.kind.policy(), ask.target()) {
            (Some(kind), _) => self.rule_by_policy(kind, ask),
            (None, Some(target)) => self.rule_on_host(&target, ask),
            (None, None) => {
                Ruling::Refuse(Fault::new("The request names no host.", "Name a host and a port."))
            }
        }
    }

    fn rule_by_policy(&self, kind: PolicyKind, ask: &Ask) -> Ruling {
        let verdict = self.verdict(kind, &ask.subject);
        let cost = Cost { rule: None, policies: verdict.counted };
        match (verdict.effect, verdict.from) {
            (PolicyEffect::Allow, _) => Ruling::Allow(cost),
            (PolicyEffect::Ask, _) => Ruling::Ask(cost),
            (PolicyEffect::Deny, Some(scope)) => Ruling::Refuse(Fault::new(
                format!("{} is denied by the {scope}'s policy.", ask.what()),
                "Do without it, or tell your member: `rowhouse policy list` shows them that policy.",
            )),
            (PolicyEffect::Deny, None) => Ruling::Refuse(Fault::new(
                format!("{} is denied, as it would let the provider reach any host.", ask.what()),
                format!(
                    "Do without it, or ask your member for `rowhouse policy set {kind} {} allow`.",
                    ask.subject
                ),
            )),
        }
    }

    /// The broker has matched the rules too, but by a grant that may be older than this standing.
    fn rule_on_host(&self, target: &Target, ask: &Ask) -> Ruling {
        let rules = match Rules::of(&Grant { egress: Some(self.egress()), ..Grant::default() }) {
            Ok(rules) => rules,
            Err(fault) => return Ruling::Refuse(fault),
        };
        let line = ask.method.as_ref().zip(ask.path.as_ref()).map(|(method, path)| Line::new(method, path));
        match rules.decide(target, line.as_ref()) {
            Verdict::Allow(_) => Ruling::Allow(Cost::default()),
            Verdict::Counted(rule) => Ruling::Allow(Cost { rule: Some(rule.id.clone()), ..Cost::default() }),
            Verdict::Ask => Ruling::Ask(Cost::default()),
            Verdict::Closed if rules.is_confined => Ruling::Refuse(Fault::outside_grant(&ask.what())),
            Verdict::Closed => Ruling::Refuse(Fault::new(
                format!("{} is refused: this box's egress is closed, and no rule allows that.", ask.what()),
                format!("Ask your member to allow it with `rowhouse egress allow {}`.", target.host),
            )),
            Verdict::Deny(rule) => Ruling::Refuse(Fault::new(
                format!("{} is denied by the {}'s egress rules.", ask.what(), rule.scope),
                "Do without it, or tell your member: `rowhouse egress list` shows them that rule.",
            )),
        }
    }
}
