//! Suites of cases, and their evaluations.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use rowhouse_control::PageRequest;
use rowhouse_control::evaluations::{
    CaseDraft, CaseQuery, Evaluation, EvaluationResults, NewEvaluation, StoredSuite, SuiteSummary, SuiteText,
};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_suites));
    routes.add(routes!(get_suite, put_suite, remove_suite));
    routes.add(routes!(draft_case));
    routes.add(routes!(list_evaluations, start_evaluation));
    routes.add(routes!(get_evaluation, remove_evaluation));
    routes.add(routes!(get_evaluation_junit));
}

page!(SuitePage of SuiteSummary);
page!(EvaluationPage of Evaluation);

/// List the suites that you keep, by name
#[utoipa::path(
    get, path = "/api/v1/suites",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = SuitePage))
)]
async fn list_suites(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<SuitePage>> {
    Ok(Json(edge.control.suites(&caller, &page).await?.into()))
}

/// Get a suite
#[utoipa::path(
    get, path = "/api/v1/suites/{suite}",
    params(("suite" = String, Path, description = "Its id or name.")),
    responses((status = OK, description = "The suite.", body = StoredSuite))
)]
async fn get_suite(State(edge): Edge, caller: Who, Path(suite): Path) -> Result<Json<StoredSuite>> {
    Ok(Json(edge.control.own_suite(&caller, &suite).await?.into()))
}

/// Keep a suite, replace it, or add cases to it
#[utoipa::path(
    put, path = "/api/v1/suites/{suite}",
    params(("suite" = String, Path, description = "Its name.")),
    request_body = SuiteText,
    responses((status = OK, description = "The suite.", body = StoredSuite))
)]
async fn put_suite(
    State(edge): Edge,
    caller: Who,
    Path(suite): Path,
    Input(input): Input<SuiteText>,
) -> Result<Json<StoredSuite>> {
    Ok(Json(edge.control.put_suite(&caller, &suite, input).await?))
}

/// Delete a suite
#[utoipa::path(
    delete, path = "/api/v1/suites/{suite}",
    params(("suite" = String, Path, description = "Its id or name.")),
    responses((status = NO_CONTENT, description = "It is gone. Its evaluations stay."))
)]
async fn remove_suite(State(edge): Edge, caller: Who, Path(suite): Path) -> Result<StatusCode> {
    edge.control.remove_suite(&edge.control.own_suite(&caller, &suite).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Write a past turn as a case
#[utoipa::path(
    get, path = "/api/v1/conversations/{conversation}/case",
    params(("conversation" = String, Path, description = "Its id."), CaseQuery),
    responses((status = OK, description = "A case to read over. Nothing is stored.", body = CaseDraft))
)]
async fn draft_case(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Query(query): Query<CaseQuery>,
) -> Result<Json<CaseDraft>> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    Ok(Json(edge.control.draft_case(&own, query).await?))
}

/// List your evaluations, the latest first
#[utoipa::path(
    get, path = "/api/v1/evaluations",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = EvaluationPage))
)]
async fn list_evaluations(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<EvaluationPage>> {
    Ok(Json(edge.control.evaluations(&caller, &page).await?.into()))
}

/// Run a suite
///
/// The answer does not wait for the cases. Follow or cancel the evaluation by its `operation`, whose result is
/// `{"evaluation": ID}`.
#[utoipa::path(
    post, path = "/api/v1/evaluations",
    request_body = NewEvaluation,
    responses((status = ACCEPTED, description = "It has begun.", body = Evaluation))
)]
async fn start_evaluation(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewEvaluation>,
) -> Result<(StatusCode, Json<Evaluation>)> {
    Ok((StatusCode::ACCEPTED, Json(edge.control.start_evaluation(&caller, input).await?)))
}

/// Get an evaluation, with its results so far
#[utoipa::path(
    get, path = "/api/v1/evaluations/{evaluation}",
    params(("evaluation" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The evaluation.", body = EvaluationResults))
)]
async fn get_evaluation(State(edge): Edge, caller: Who, Path(id): Path) -> Result<Json<EvaluationResults>> {
    Ok(Json(edge.control.evaluation_results(&edge.control.own_evaluation(&caller, &id).await?).await?))
}

/// Delete an evaluation, and stop it if it runs
#[utoipa::path(
    delete, path = "/api/v1/evaluations/{evaluation}",
    params(("evaluation" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "It is gone."))
)]
async fn remove_evaluation(State(edge): Edge, caller: Who, Path(id): Path) -> Result<StatusCode> {
    edge.control.remove_evaluation(&edge.control.own_evaluation(&caller, &id).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download an evaluation's results as JUnit XML
#[utoipa::path(
    get, path = "/api/v1/evaluations/{evaluation}/junit",
    params(("evaluation" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The results.", body = String, content_type = "application/xml"))
)]
async fn get_evaluation_junit(State(edge): Edge, caller: Who, Path(id): Path) -> Result<impl IntoResponse> {
    let xml = edge.control.evaluation_junit(&edge.control.own_evaluation(&caller, &id).await?).await?;
    Ok((
        [(CONTENT_TYPE, "application/xml"), (CONTENT_DISPOSITION, "attachment; filename=\"junit.xml\"")],
        xml,
    ))
}
