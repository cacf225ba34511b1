//! Slow work that goes on after its request has been answered: it has an id, reports progress, and leaves a result.
//!
//! The edge that accepts an operation runs it, and the database has all that anyone is told. So any edge can show
//! or cancel it, and can end it if its own edge has gone. Nothing of it is ever run again.

mod error;
mod following;
mod reporter;
mod running;
mod tending;
mod view;

use rowhouse_contract::ids::BoxId;
use rowhouse_store::OperationFilter;
use serde::Deserialize;
use utoipa::IntoParams;

pub use self::error::OperationError;
pub(crate) use self::following::Operations;
pub use self::following::{OperationEvent, OperationFrame};
pub(crate) use self::reporter::Reporter;
pub(crate) use self::view::Outcome;
pub use self::view::{Operation, OperationFault, OperationKind, OperationState};
use crate::access::{Caller, SeenOperation};
use crate::edges::Change;
use crate::fields::folded;
use crate::{Control, Error, Page, PageRequest, Result, audit};

pub(crate) struct NewOperation {
    kind: OperationKind,
    subject: String,
    box_id: Option<BoxId>,
    started_by: Option<String>,
    claim: Option<String>,
}

impl NewOperation {
    /// One that only the operator sees. `subject` names what it works on.
    pub(crate) fn for_operator(kind: OperationKind, subject: impl Into<String>) -> Self {
        Self { kind, subject: subject.into(), box_id: None, started_by: None, claim: None }
    }

    /// One that the box's holder sees, or all who share it. It goes with the box's row, which must be there.
    pub(crate) fn for_box(kind: OperationKind, subject: impl Into<String>, id: &BoxId) -> Self {
        Self { box_id: Some(id.clone()), ..Self::for_operator(kind, subject) }
    }

    pub(crate) fn by(self, caller: &Caller) -> Self {
        Self { started_by: Some(caller.member().name.clone()), ..self }
    }

    /// It is refused while another with the same claim runs, on any edge.
    pub(crate) fn alone(self, claim: impl Into<String>) -> Self {
        Self { claim: Some(claim.into()), ..self }
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OperationSearch {
    #[param(nullable = false)]
    state: Option<OperationState>,
    /// Only those of the box with this id.
    #[serde(rename = "box")]
    #[param(nullable = false)]
    box_id: Option<String>,
    /// Only those of boxes with the agent of this name.
    #[param(nullable = false)]
    agent: Option<String>,
}

impl Control {
    /// The latest first.
    pub async fn operations(
        &self,
        caller: &Caller,
        search: OperationSearch,
        page: &PageRequest,
    ) -> Result<Page<Operation>> {
        let agent = folded(search.agent.as_deref().unwrap_or_default());
        let filter = OperationFilter {
            id: "",
            box_id: search.box_id.as_deref().unwrap_or_default(),
            agent: &agent,
            state: search.state.map_or("", OperationState::name),
        };
        let (onlooker, before) = (caller.onlooker(), page.before()?);
        let rows = self.store.read().operations_seen_by(onlooker, filter, before, page.rows()).await?;
        Ok(page.cut(rows, |row| format!("{}.{}", row.started_at, row.id)).map(Operation::from))
    }

    /// Asks its edge to stop it, and does not wait for that. It may still end in another way.
    pub async fn cancel_operation(&self, seen: &SeenOperation) -> Result<Operation> {
        seen.caller().role().require_work()?;
        let id = &seen.row().id;
        let mut writer = self.store.write().await?;
        let mut row = writer.operation(id).await?.ok_or(Error::NotFound("operation"))?;
        match OperationState::of(&row.state) {
            OperationState::Cancelled => return Ok(row.into()),
            OperationState::Running if row.cancellable => {}
            OperationState::Running => return Err(OperationError::NotCancellable.into()),
            _ => return Err(OperationError::Ended.into()),
        }
        writer.ask_to_cancel_operation(id).await?;
        // Its subject can be a member's own words.
        audit::record(&mut writer, seen.caller().member(), "operation.cancel", id.as_str(), &row.kind)
            .await?;
        writer.commit().await?;
        self.announce(Change::Operation(id.clone()));
        row.cancelling = true;
        Ok(row.into())
    }
}
