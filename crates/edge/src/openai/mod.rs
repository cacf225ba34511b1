//! OpenAI's chat API, in which a model is one of the team's agents.

mod answer;
mod replies;
mod request;

use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::sse::KeepAlive;
use axum::response::{IntoResponse, Response, Sse};
use axum::{Extension, Json};
use rowhouse_control::conversations::Exchange;
use rowhouse_control::{Error, PageRequest};
use utoipa_axum::routes;

use self::answer::Answer;
pub(crate) use self::replies::OpenAiError;
use self::replies::{ChatCompletion, ChatCompletionChunk, OpenAiModel, OpenAiModels, Reply};
use self::request::ChatRequest;
use crate::Edge;
use crate::extract::{Input, Path, Who};
use crate::gate::{Patience, text};
use crate::problem::{Problem, Result};
use crate::site::Routes;

/// A request holds the whole history.
const REQUEST_BYTES: usize = 8 << 20;

const CONVERSATION: &str = "x-rowhouse-conversation";
const AS_IS: &str = "x-rowhouse-as-is";

pub(crate) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_openai_models));
    routes.add(routes!(get_openai_model));
    routes.add(routes!(create_chat_completion));
}

pub(crate) fn owns(path: &str) -> bool {
    path == "/v1" || path.starts_with("/v1/")
}

/// Gives a problem OpenAI's shape, whichever layer it came from.
pub(crate) fn reshape_problem(response: &mut Response) {
    let Some(problem) = response.extensions_mut().remove::<Problem>() else { return };
    if response.status() == StatusCode::UNPROCESSABLE_ENTITY {
        *response.status_mut() = StatusCode::BAD_REQUEST;
    }
    let headers = response.headers_mut();
    headers.remove(CONTENT_LENGTH);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    // OpenAI's clients repeat a failed request by themselves, which would run a turn's tools twice.
    if problem.status != StatusCode::TOO_MANY_REQUESTS {
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    *response.body_mut() = Json(OpenAiError::from(problem)).into_response().into_body();
}

/// List the team's agents as models
#[utoipa::path(get, path = "/v1/models", responses((status = OK, description = "All of them.", body = OpenAiModels)))]
async fn list_openai_models(State(edge): Edge, caller: Who) -> Result<Json<OpenAiModels>> {
    let (mut models, mut request) = (Vec::new(), PageRequest::default());
    loop {
        let page = edge.control.agents(&caller, &request).await?;
        models.extend(page.items.into_iter().map(OpenAiModel::from));
        request.cursor = page.next_cursor;
        if request.cursor.is_none() {
            return Ok(Json(models.into()));
        }
    }
}

/// Get an agent as a model
#[utoipa::path(
    get, path = "/v1/models/{agent}",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = OK, description = "The agent.", body = OpenAiModel))
)]
async fn get_openai_model(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<Json<OpenAiModel>> {
    Ok(Json(edge.control.agent(&caller, &agent).await.map_err(unknown_model)?.into()))
}

/// Run one turn
///
/// The agent uses its own tools in your box, and the answer is the text of all its steps. Fields that are not
/// listed, such as `tools` and `temperature`, are ignored.
#[utoipa::path(
    post, path = "/v1/chat/completions",
    params((
        "X-Rowhouse-Conversation" = Option<String>, Header, nullable = false,
        description = "Continues this conversation. Without it, the messages start a new one."
    ), (
        "X-Rowhouse-As-Is" = Option<bool>, Header, nullable = false,
        description = "Sends the messages even if something in them looks like a credential."
    )),
    request_body = ChatRequest,
    responses((
        status = OK, description = "The answer.",
        content((ChatCompletion = "application/json"), (ChatCompletionChunk = "text/event-stream")),
        headers(("X-Rowhouse-Conversation" = String, description = "The conversation that holds the turn."))
    ))
)]
async fn create_chat_completion(
    State(edge): Edge,
    caller: Who,
    patience: Extension<Patience>,
    headers: HeaderMap,
    Input(request): Input<ChatRequest, REQUEST_BYTES>,
) -> Result<Response> {
    let continued = match text(&headers, CONVERSATION).filter(|id| !id.is_empty()) {
        Some(id) => Some(edge.control.own_conversation(&caller, id).await?),
        None => None,
    };
    let own = edge.control.own_box(&caller, Some(&request.model)).await.map_err(unknown_model)?;
    let (reply, streamed, with_usage) =
        (Reply::new(&request.model), request.is_streamed(), request.wants_usage());
    let as_is = text(&headers, AS_IS).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let prompt = request.into_prompt(&edge.control, &caller, continued.is_some(), as_is).await?;
    let Exchange { conversation, frames } =
        edge.control.exchange(&own, continued, prompt).await.map_err(name_the_header)?;

    let answer = Answer::new(frames, streamed);
    let response = if streamed {
        Sse::new(reply.chunks(answer, with_usage)).keep_alive(KeepAlive::default()).into_response()
    } else {
        patience.wait_for(reply.whole(answer)).await?.map(Json).into_response()
    };
    Ok(([(CONVERSATION, conversation.to_string())], response).into_response())
}

fn name_the_header(error: Error) -> Problem {
    let is_held = matches!(error, Error::HoldsCredentials(_));
    let mut problem = Problem::from(error);
    if is_held {
        problem.remedy =
            "Take it out of every message: store it as a secret, and write its `$NAME`. Or send the \
                          header `X-Rowhouse-As-Is: true`."
                .into();
    }
    problem
}

fn unknown_model(error: Error) -> Problem {
    match error {
        Error::NotFound(_) => Problem::new(
            StatusCode::NOT_FOUND,
            "model_not_found",
            "Your team has no agent of that name.",
            "Give an agent's name as the model. GET /v1/models lists them.",
        ),
        other => other.into(),
    }
}
