//! Where boxes may go: each scope's settings and rules, and the operator's openings.

mod openings;
mod rules;
mod settings;
mod spec;
mod terms;

pub use openings::{NewOpening, Opening};
pub use rules::{EgressRule, NewEgressRule, RuleEffect};
pub(crate) use rules::{RuleDraft, counts};
pub use settings::{EgressSettings, ScopeChange, ScopeSettings};
pub(crate) use spec::{EgressSpec, RuleSpec};
#[cfg(test)]
pub(crate) use terms::tests::terms;
pub use terms::{Approver, EgressMode};
pub(crate) use terms::{Outlook, Terms};
