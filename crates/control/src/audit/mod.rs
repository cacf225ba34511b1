//! The record of who did what. It never holds content or secrets.
//!
//! Each record is signed by the broker and names the one before it, and the broker keeps the newest's place.
//! So whoever can write to the database still cannot change the past unnoticed.

mod export;
mod notary;
mod pruning;
mod search;
mod verification;

use rowhouse_contract::ids::OrgId;
use rowhouse_contract::proto::AuditRecord;
use rowhouse_contract::text::head;
use rowhouse_store::{BoxRow, ImageBuildRow, MemberRow, Writer};

pub use self::export::ExportFormat;
pub(crate) use self::export::inert;
pub(crate) use self::notary::BrokerNotary;
pub(crate) use self::search::search_text;
pub use self::search::{AuditEvent, AuditSearch};
pub use self::verification::{AuditProblem, AuditVerification};
use crate::Result;
use crate::access::Agency;
use crate::time::now;

/// Of a record's subject, and of its detail.
const TEXT_BYTES: usize = 1000;

/// Who did something. No member can have a name with `/` or `(`, so none can pass for the other kinds.
pub(crate) struct Actor<'a> {
    org: &'a OrgId,
    name: String,
}

impl<'a> Actor<'a> {
    /// Rowhouse, of its own accord.
    pub(crate) fn rowhouse(org: &'a OrgId) -> Self {
        Self { org, name: "(rowhouse)".into() }
    }

    /// A member, or an agent that acts for them.
    pub(crate) fn through(member: &'a MemberRow, agent: Option<&str>) -> Self {
        let agent = agent.map(|name| format!("/{name}")).unwrap_or_default();
        Self { org: &member.org_id, name: format!("{}{agent}", member.name) }
    }

    /// Someone who is not signed in.
    pub(crate) fn stranger(org: &'a OrgId) -> Self {
        Self { org, name: "(stranger)".into() }
    }
}

impl<'a> From<&'a MemberRow> for Actor<'a> {
    fn from(member: &'a MemberRow) -> Self {
        Self { org: &member.org_id, name: member.name.clone() }
    }
}

impl<'a> From<&'a BoxRow> for Actor<'a> {
    fn from(from: &'a BoxRow) -> Self {
        let connector = from.connector.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
        Self { org: &from.org_id, name: format!("{}/{}{connector}", from.member, from.agent) }
    }
}

impl<'a> From<&'a ImageBuildRow> for Actor<'a> {
    fn from(build: &'a ImageBuildRow) -> Self {
        Self { org: &build.org_id, name: format!("(build {})", build.name) }
    }
}

impl<'a> From<&'a Agency> for Actor<'a> {
    fn from(agency: &'a Agency) -> Self {
        let holder = agency.holder();
        Self { org: &holder.org_id, name: format!("{}/{}", holder.name, agency.agent().name) }
    }
}

/// Takes the transaction of the change itself, so that there is never one without the other. Its commit
/// then needs the broker, and must be polled to its end.
pub(crate) async fn record(
    writer: &mut Writer,
    actor: impl Into<Actor<'_>>,
    action: &str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    let Actor { org, name } = actor.into();
    // The store would alter a NUL after it was signed, and the others could steer a reader's terminal.
    let line = |text| head(text, TEXT_BYTES).replace(char::is_control, " ");
    let draft = AuditRecord {
        at: now(),
        actor: name,
        action: action.to_owned(),
        subject: line(subject),
        detail: line(detail),
        ..AuditRecord::default()
    };
    writer.add_audit(org, draft);
    Ok(())
}
