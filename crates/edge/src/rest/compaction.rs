//! Compacting a conversation at a member's wish.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::conversations::{CompactionReceipt, NewCompaction};
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, Path, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(compact_conversation));
}

/// Compact a conversation
///
/// It starts a turn in which the model saves what matters to memory and writes a summary. From then on the model
/// is sent that in place of the messages so far. The log keeps them all.
#[utoipa::path(
    post, path = "/api/v1/conversations/{conversation}/compact",
    params(("conversation" = String, Path, description = "Its id.")),
    request_body = NewCompaction,
    responses((status = ACCEPTED, description = "The turn has started.", body = CompactionReceipt))
)]
async fn compact_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Input(input): Input<NewCompaction>,
) -> Result<(StatusCode, Json<CompactionReceipt>)> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    Ok((StatusCode::ACCEPTED, Json(edge.control.compact(&own, input).await?)))
}
