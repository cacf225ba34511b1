//! The list of boxes, with what each uses.

use std::collections::HashMap;

use rowhouse_contract::proto::RunningBox;
use rowhouse_store::{BoxFilter, BoxRow};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::Audience;
use crate::audit::search_text;
use crate::quotas::QuotaName;
use crate::{Control, Page, PageRequest, Result, Timestamp};

/// Only the orchestrator knows a box's state, so it is asked about this many at a time until a page is full.
const BOXES_IN_A_CALL: usize = 1000;

#[derive(Serialize, ToSchema)]
pub struct BoxInfo {
    id: String,
    /// Its holder: a member's name, `(team NAME)` or `(room SLUG)`.
    member: String,
    /// `(workbench)` or `(rooms)` for those, which have none.
    agent: String,
    kind: BoxKind,
    state: BoxState,
    /// A turn, a command or a terminal is using it.
    busy: bool,
    #[schema(required)]
    started_at: Option<Timestamp>,
    /// Since it started. Null when stopped, and where CPU time is not accounted.
    #[schema(required)]
    cpu_seconds: Option<f64>,
    /// Null when stopped, and where memory is not accounted.
    #[schema(required)]
    memory_bytes: Option<u64>,
    /// Null until it has been measured. On Kubernetes it is the box's own word, and null when stopped.
    #[schema(required)]
    disk_bytes: Option<u64>,
    #[schema(required)]
    disk_quota_bytes: Option<u64>,
    /// It had root when it last started, and keeps what was changed outside its home. `disk_bytes` includes that.
    has_overlay: bool,
}

/// `shared` is an agent's box that serves rooms. `rooms` never runs: it stands for the files in `/rooms`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoxKind {
    Own,
    Shared,
    Workbench,
    Rooms,
}

impl From<&BoxRow> for BoxKind {
    fn from(row: &BoxRow) -> Self {
        match row {
            _ if row.is_tree() => Self::Rooms,
            _ if row.is_workbench() => Self::Workbench,
            _ if row.holder.is_shared() => Self::Shared,
            _ => Self::Own,
        }
    }
}

/// A `hibernated` box is frozen with its processes kept, and wakes when it is next used.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoxState {
    Running,
    Hibernated,
    Stopped,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BoxSearch {
    /// A part of the member's or the agent's name.
    #[param(nullable = false)]
    q: Option<String>,
    #[param(nullable = false, inline)]
    state: Option<BoxState>,
}

impl Control {
    /// By the names of the member and the agent.
    pub async fn boxes(
        &self,
        audience: &Audience,
        search: &BoxSearch,
        page: &PageRequest,
    ) -> Result<Page<BoxInfo>> {
        let (org, words) = (&audience.caller().member().org_id, search_text("q", search.q.as_deref())?);
        let filter = BoxFilter { team: audience.team(), holder: audience.member(), words: &words };
        let batch = if search.state.is_some() { BOXES_IN_A_CALL } else { page.rows() };
        let (mut found, mut after) = (Vec::new(), page.after().to_owned());
        while found.len() < page.rows() {
            let rows =
                self.store.read().boxes(&filter, after.split_once('/').unwrap_or_default(), batch).await?;
            let next = rows.last().filter(|_| rows.len() == batch).map(cursor);
            let boxes = self.with_runs(rows).await?.into_iter();
            found.extend(
                boxes.filter(|(_, run)| search.state.is_none_or(|state| state == state_of(run.as_ref()))),
            );
            let Some(next) = next else { break };
            after = next;
        }

        let page = page.cut(found, |(row, _)| cursor(row));
        let mut sizes = self.home_sizes(&page.items).await?.into_iter();
        let quotas = self.quota_table(org).await?;
        let overlaid = self.store.read().boxes_with_overlays(audience.team()).await?;
        Ok(page.map(|(row, run)| BoxInfo {
            has_overlay: overlaid.contains(&row.id),
            state: state_of(run.as_ref()),
            busy: run.as_ref().is_some_and(|run| run.busy),
            started_at: run.as_ref().map(|run| Timestamp::from_seconds(run.started_at)),
            cpu_seconds: run
                .as_ref()
                .and_then(|run| run.cpu_millis_used)
                .map(|millis| millis as f64 / 1000.0),
            memory_bytes: run.as_ref().and_then(|run| run.memory_bytes),
            disk_bytes: sizes.next().and_then(|size| size.disk_bytes).or_else(|| run.as_ref()?.disk_bytes),
            disk_quota_bytes: quotas
                .amount(QuotaName::DiskMib, (&row).into())
                .map(|mib| u64::from(mib) << 20),
            kind: BoxKind::from(&row),
            id: row.id.to_string(),
            member: row.member,
            agent: row.agent,
        }))
    }

    async fn with_runs(&self, rows: Vec<BoxRow>) -> Result<Vec<(BoxRow, Option<RunningBox>)>> {
        let running = self.inspect(rows.iter().map(|row| row.id.to_string()).collect()).await?;
        let mut runs: HashMap<_, _> = running.into_iter().map(|run| (run.box_id.clone(), run)).collect();
        Ok(rows
            .into_iter()
            .map(|row| (runs.remove(row.id.as_str()), row))
            .map(|(run, row)| (row, run))
            .collect())
    }
}

fn state_of(run: Option<&RunningBox>) -> BoxState {
    match run {
        Some(run) if run.hibernated => BoxState::Hibernated,
        Some(_) => BoxState::Running,
        None => BoxState::Stopped,
    }
}

fn cursor(row: &BoxRow) -> String {
    format!("{}/{}", row.member, row.agent)
}
