//! A request of a box on trial, which is read whole and answered by the edge.

use std::time::Duration;

use http::request::Parts;
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use rowhouse_contract::limits::STAND_IN_SENT_BYTES;
use rowhouse_contract::proto::{Destination, StandInRequest, StandInResponse};
use tokio::time::timeout;

use super::refusal::Refusal;
use super::session::Session;
use crate::reply::{Response, full};

/// The time that a box has to send the body.
const BODY_TIME: Duration = Duration::from_secs(30);

impl Session {
    pub(super) async fn answer_on_trial(
        &self,
        destination: Destination,
        tls: bool,
        request: &Parts,
        body: Incoming,
    ) -> Result<Response, Refusal> {
        let _room = self.caller.tool_calls.acquire().await;
        let body = timeout(BODY_TIME, Limited::new(body, STAND_IN_SENT_BYTES).collect()).await;
        let body = body.ok().and_then(Result::ok).map(|body| body.to_bytes().into());
        let first_value = |name: &HeaderName| {
            Some((name.to_string(), request.headers.get(name)?.to_str().ok()?.to_owned()))
        };
        let request = StandInRequest {
            box_id: self.caller.id.to_string(),
            destination: Some(destination),
            tls,
            headers: request.headers.keys().filter_map(first_value).collect(),
            body,
        };
        self.caller.take_turn().await;
        let answer =
            self.proxy.grants.ask_stand_ins(|mut edge| async move { edge.ask_stand_in_host(request).await });
        // No reason, so no line in the log of traffic: none of this is real.
        answer.await.map(response).map_err(|fault| Refusal {
            status: StatusCode::FORBIDDEN,
            reason: None,
            fault,
        })
    }
}

fn response(StandInResponse { status, headers, body }: StandInResponse) -> Response {
    let mut response = Response::new(full(body));
    let status = u16::try_from(status).ok().and_then(|status| StatusCode::from_u16(status).ok());
    *response.status_mut() = status.unwrap_or(StatusCode::BAD_GATEWAY);
    response.headers_mut().extend(headers.into_iter().filter_map(|(name, value)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    }));
    response
}
