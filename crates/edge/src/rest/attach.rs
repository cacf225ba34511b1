//! A command or a terminal in a member's box, over a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket};
use axum::http::StatusCode;
use axum::response::Response;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use rowhouse_control::Control;
use rowhouse_control::access::OpenBox;
use rowhouse_control::boxes::{self, Output, ProcessInput, ProcessOutput, Step};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Path, Who};
use crate::problem::{Problem, Result};
use crate::site::Routes;
use crate::socket::{self, Upgrade};

/// How long a client gets to say what to run.
const REQUEST_WAIT: Duration = Duration::from_secs(10);

/// The first byte of a binary message from the server.
const STDOUT: u8 = 1;
const STDERR: u8 = 2;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(attach));
}

/// A text message from the client of an `attach` socket, after its first.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum AttachInput {
    Resize {
        cols: u16,
        rows: u16,
    },
    /// Ends the program's input.
    Eof,
}

/// A text message from the server of an `attach` socket, while the box is slow to start.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum AttachProgress {
    Progress { text: String },
}

/// The server's last message on an `attach` socket.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum AttachEnd {
    Exit {
        exit_code: i32,
        #[schema(required)]
        note: Option<String>,
    },
    Error {
        problem: Problem,
    },
}

/// Run a command or a terminal in your box, over a WebSocket
///
/// The client first sends an `AttachRequest` as text, and then stdin as binary and `AttachInput` as text.
/// The server sends output as binary, whose first byte is 1 for stdout and 2 for stderr, and last an
/// `AttachEnd` as text. Closing the socket ends the command. Any `AttachProgress` comes before the output.
#[utoipa::path(
    get, path = "/api/v1/agents/{agent}/attach",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn attach(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let own = edge.control.own_box(&caller, Some(&agent)).await?;
    Ok(serve(edge.control.clone(), own.into(), upgrade?))
}

pub(super) fn serve(control: Arc<Control>, open: OpenBox, upgrade: Upgrade) -> Response {
    upgrade.0.on_upgrade(async move |mut socket| {
        let end = tokio::select! {
            biased;
            why = open.caller().revoked() => Err(why.into()),
            end = converse(&control, &open, &mut socket) => end,
        };
        let end = end.unwrap_or_else(|problem| Some(AttachEnd::Error { problem }));
        socket::close(socket, end.as_ref().map(socket::json)).await;
    })
}

/// `None` if the client has gone.
async fn converse(
    control: &Arc<Control>,
    open: &OpenBox,
    socket: &mut WebSocket,
) -> Result<Option<AttachEnd>> {
    let request = match tokio::time::timeout(REQUEST_WAIT, socket.recv()).await {
        Ok(Some(Ok(Message::Text(text)))) => parse(&text)?,
        Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) => return Ok(None),
        _ => {
            return Err(Problem::malformed(
                StatusCode::BAD_REQUEST,
                "The first message must say, as text, what to run",
            ));
        }
    };
    let mut steps = std::pin::pin!(boxes::steps(|progress| control.attach(open, request, progress)));
    let (input, output) = loop {
        match socket::pinging(socket, steps.next()).await.flatten() {
            Some(Step::Done(attached)) => break attached?,
            Some(Step::Progress(text)) => {
                if socket.send(socket::json(&AttachProgress::Progress { text })).await.is_err() {
                    return Ok(None);
                }
            }
            None => return Ok(None),
        }
    };
    // Apart, as a program may write only once it has read, or read only once it has written.
    let (sink, stream) = socket.split();
    tokio::select! {
        end = relay_output(output, sink) => end,
        end = relay_input(stream, input) => end.map(|()| None),
    }
}

async fn relay_input(mut client: SplitStream<&mut WebSocket>, input: ProcessInput) -> Result<()> {
    while let Some(Ok(message)) = client.next().await {
        match message {
            Message::Binary(bytes) => input.write(bytes).await,
            Message::Text(text) => match parse(&text)? {
                AttachInput::Resize { cols, rows } => input.resize(cols, rows).await,
                AttachInput::Eof => input.end().await,
            },
            Message::Close(_) => break,
            Message::Ping(_) | Message::Pong(_) => {}
        }
    }
    Ok(())
}

async fn relay_output(
    mut output: ProcessOutput,
    mut client: SplitSink<&mut WebSocket, Message>,
) -> Result<Option<AttachEnd>> {
    while let Some(next) = socket::pinging(&mut client, output.next()).await {
        let (stream, bytes) = match next? {
            Output::Stdout(bytes) => (STDOUT, bytes),
            Output::Stderr(bytes) => (STDERR, bytes),
            Output::Exit { exit_code, note } => return Ok(Some(AttachEnd::Exit { exit_code, note })),
        };
        if client.send(Message::binary([&[stream], &*bytes].concat())).await.is_err() {
            break;
        }
    }
    Ok(None)
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        Problem::malformed(StatusCode::BAD_REQUEST, &format!("A message is not valid: {error}"))
    })
}
