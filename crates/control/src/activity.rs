//! Where boxes went: into the audit log for owners, and into a list of their own for each member.

use std::time::Duration;

use rowhouse_contract::metrics;
use rowhouse_contract::proto::{self, TrafficReport};
use rowhouse_store::{BoxRow, VisitFilter, VisitRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::Caller;
use crate::audit::{self, search_text};
use crate::proposals::{Use, note_use};
use crate::time::{millis, now};
use crate::{Control, Page, PageRequest, Result, Timestamp, fields};

/// The visits that a member can look back on. The audit log keeps them all.
const VISITS_PER_MEMBER: usize = 10_000;

/// How long a report is recognised if it comes again. The broker sends one again as soon as it can.
const REPORT_MEMORY: Duration = Duration::from_hours(1);

/// Requests that were alike in all but their time and their path.
#[derive(Serialize, ToSchema)]
pub struct Visit {
    id: String,
    /// Of the first.
    at: Timestamp,
    agent: String,
    /// Set if they came from that local connector's box.
    #[schema(required)]
    connector: Option<String>,
    /// Empty, with a port of zero, for refusals of more hosts than are named one by one.
    host: String,
    port: u32,
    allowed: bool,
    /// A few words, such as `rule` or `not public`.
    reason: String,
    /// The names of the secrets that were sent.
    secrets: Vec<String>,
    count: u64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ActivitySearch {
    /// An agent's name. By default, all.
    #[param(nullable = false)]
    agent: Option<String>,
    /// Text to find in the host, the reason or a secret's name, in either case.
    #[param(nullable = false)]
    q: Option<String>,
}

impl Control {
    /// The caller's own, newest first.
    pub async fn activity(
        &self,
        caller: &Caller,
        search: &ActivitySearch,
        page: &PageRequest,
    ) -> Result<Page<Visit>> {
        let filter = VisitFilter {
            member: &caller.member().id,
            team: &caller.member().team_id,
            agent: search.agent.as_deref().map(fields::folded).filter(|name| !name.is_empty()),
            words: search_text("q", search.q.as_deref())?,
        };
        let before = page.parsed_cursor()?.unwrap_or(u64::MAX);
        let rows = self.store.read().visits(filter, before, page.rows()).await?;
        Ok(page.cut(rows, |row| row.seq.to_string()).map(|row| Visit {
            id: row.seq.to_string(),
            at: Timestamp(row.at),
            agent: row.agent,
            connector: row.connector,
            host: row.host,
            port: row.port,
            allowed: row.allowed,
            reason: row.reason,
            secrets: row.secrets.split_whitespace().map(str::to_owned).collect(),
            count: row.count,
        }))
    }

    pub(crate) async fn record_traffic(&self, report: TrafficReport) -> Result<()> {
        let mut writer = self.store.write().await?;
        if !writer.note_traffic_report(&report.report_id, now(), now() - millis(REPORT_MEMORY)).await? {
            return Ok(());
        }
        let refused: f64 = report.visits.iter().filter(|it| !it.allowed).map(|it| it.count as f64).sum();
        for visit in report.visits {
            let Ok(id) = visit.box_id.parse() else { continue };
            // Any other box that has been deleted since is nobody's any more.
            if let Some(from) = writer.find_box(&id).await? {
                record_visit(&mut writer, &from, visit).await?;
            } else if let Some(from) = writer.past_scratch_box(&id).await? {
                record_visit(&mut writer, &from, visit).await?;
            } else if let Some(build) = writer.image_build(&id).await? {
                audit_visit(&mut writer, &build, &visit).await?;
            }
        }
        writer.commit().await?;
        metrics::REFUSALS.add("egress", refused);
        Ok(())
    }
}

async fn audit_visit<'a>(
    writer: &mut Writer,
    from: impl Into<audit::Actor<'a>> + Copy,
    visit: &proto::Visit,
) -> Result<()> {
    let proto::Visit { host, port, allowed, reason, secrets, count, .. } = visit;
    let target = if host.is_empty() { "other hosts".to_owned() } else { format!("{host}:{port}") };
    let times = if *count > 1 { format!(", {count} times") } else { String::new() };
    let action = if *allowed { "egress.allow" } else { "egress.deny" };
    audit::record(writer, from, action, &target, &format!("{reason}{times}")).await?;
    for secret in secrets {
        audit::record(writer, from, "secret.use", secret, &format!("sent to {target}{times}")).await?;
    }
    Ok(())
}

async fn record_visit(writer: &mut Writer, from: &BoxRow, visit: proto::Visit) -> Result<()> {
    audit_visit(writer, from, &visit).await?;
    if visit.allowed {
        note_use(writer, from, Use::Visit(&visit)).await?;
    }
    let proto::Visit { host, port, allowed, reason, secrets, count, at, .. } = visit;
    // Where a shared box went is in the audit log alone.
    let Some(member) = from.holder.member() else { return Ok(()) };
    let row = VisitRow {
        member_id: member.clone(),
        seq: 0,
        team_id: from.team_id.clone(),
        at,
        agent: from.agent.clone(),
        connector: from.connector.clone(),
        host,
        port,
        allowed,
        reason,
        secrets: secrets.join(" "),
        count,
    };
    Ok(writer.add_visit(&row, VISITS_PER_MEMBER).await?)
}
