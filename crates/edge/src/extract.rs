//! Extractors that are bounded, and that refuse with a problem.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::{TryStream, TryStreamExt};
use rowhouse_contract::json;
use rowhouse_control::Error;
use rowhouse_control::access::Caller;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout, timeout_at};

use crate::problem::{Problem, Result};

/// A JSON body. It has room for a message of 256 KiB in which every character is escaped.
const JSON_BYTES: usize = 2 << 20;

/// A JSON body from someone who is not signed in.
pub(crate) const PUBLIC_JSON_BYTES: usize = 16 << 10;

/// How long a JSON body may take.
const BODY_WAIT: Duration = Duration::from_secs(60);

/// How long the rest of a refused body is read and dropped.
const DRAIN_WAIT: Duration = Duration::from_secs(5);

/// The calling member. Only routes behind the gate have one.
pub(crate) type Who = axum::Extension<Caller>;

/// A JSON request body. An empty one stands for `{}`.
pub(crate) struct Input<T, const MAX_BYTES: usize = JSON_BYTES>(pub(crate) T);

/// The one parameter in a route's path, or a tuple of several.
pub(crate) struct Path<T = String>(pub(crate) T);

pub(crate) struct Query<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned, const MAX_BYTES: usize> FromRequest<S> for Input<T, MAX_BYTES> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let body = read(body, MAX_BYTES).await?;
        if let Some(caller) = parts.extensions.get::<Caller>() {
            caller.confirm().await?;
        }
        json::check(&body).map_err(|key| {
            Problem::malformed(StatusCode::BAD_REQUEST, &format!("In the request's body, {key}"))
        })?;
        match axum::Json::from_bytes(if body.is_empty() { b"{}" } else { &body }) {
            Ok(axum::Json(input)) => Ok(Self(input)),
            Err(refusal) => Err(Problem::malformed(refusal.status(), &refusal.body_text())),
        }
    }
}

pub(crate) async fn read(body: Body, limit: usize) -> Result<Vec<u8>> {
    let (mut pieces, mut whole, deadline) = (body.into_data_stream(), Vec::new(), Instant::now() + BODY_WAIT);
    loop {
        match timeout_at(deadline, pieces.try_next()).await {
            Ok(Ok(Some(piece))) if whole.len() + piece.len() <= limit => whole.extend_from_slice(&piece),
            Ok(Ok(Some(_))) => {
                drain(pieces).await;
                return Err(Error::TooLarge { what: "request's body", limit }.into());
            }
            Ok(Ok(None)) => return Ok(whole),
            Ok(Err(_)) | Err(_) => return Err(Problem::cut_short()),
        }
    }
}

/// Closing a connection with input unread resets it, and the client would never see why it was refused.
pub(crate) async fn drain(rest: impl TryStream) {
    let _ = timeout(DRAIN_WAIT, rest.try_for_each(|_| std::future::ready(Ok(())))).await;
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(parameter)) => Ok(Self(parameter)),
            Err(refusal) => Err(Problem::malformed(refusal.status(), &refusal.body_text())),
        }
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(axum::extract::Query(query)) => Ok(Self(query)),
            Err(refusal) => Err(Problem::malformed(refusal.status(), &refusal.body_text())),
        }
    }
}
