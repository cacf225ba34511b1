//! Members as CSV files: in, and out.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use rowhouse_control::Error;
use rowhouse_control::orgs::{MemberImport, MemberSearch, SHEET_BYTES};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{self, Query, Who};
use crate::problem::Result;
use crate::rest::files::FileBytes;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(export_members, import_members));
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Import {
    /// Changes nothing, and lists every problem.
    #[serde(default)]
    preview: bool,
}

/// Export the members, by name (admin)
///
/// An apostrophe stands before whatever a spreadsheet could take for a formula.
#[utoipa::path(
    get, path = "/api/v1/members.csv",
    params(MemberSearch),
    responses((status = OK, description = "Everyone who matches.", body = String, content_type = "text/csv"))
)]
async fn export_members(
    State(edge): Edge,
    caller: Who,
    Query(search): Query<MemberSearch>,
) -> Result<Response> {
    let pieces = edge.control.export_members(&caller.admin()?, &search)?;
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, r#"attachment; filename="members.csv""#),
    ];
    Ok((headers, Body::from_stream(pieces.inspect_err(Error::log))).into_response())
}

/// Invite everyone in a CSV file, or nobody (admin)
///
/// The file has a column `name` or `email`, and may have `role` and `team`.
#[utoipa::path(
    post, path = "/api/v1/members.csv",
    params(Import),
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = OK, description = "What was done, or would be.", body = MemberImport))
)]
async fn import_members(
    State(edge): Edge,
    caller: Who,
    Query(import): Query<Import>,
    body: Body,
) -> Result<Json<MemberImport>> {
    let file = extract::read(body, SHEET_BYTES).await?;
    caller.confirm().await?;
    let admin = caller.admin()?;
    Ok(Json(if import.preview {
        edge.control.preview_import(&admin, &file).await?
    } else {
        edge.control.import_members(&admin, &file).await?
    }))
}
