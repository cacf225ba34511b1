//! The HTTP client that `openidconnect` is given: through the dialer, and bounded in size and time.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use openidconnect::{AccessToken, AsyncHttpClient, HttpRequest, HttpResponse};
use rowhouse_contract::json;
use rowhouse_contract::proto::Fault;
use serde::de::DeserializeOwned;

use super::{ASK_AN_OWNER, REQUEST_TIME, fault};
use crate::dialer::Reach;
use crate::outbound::Outbound;

/// It has room for a token that lists thousands of groups.
const REPLY_BYTES: usize = 512 << 10;

const LATER: &str = "Try again later.";

pub(super) struct Http {
    pub(super) outbound: Arc<Outbound>,
    pub(super) may_be_private: bool,
}

impl Http {
    /// On plain HTTP, anyone on the path could sign anyone in.
    pub(super) fn require_safe(&self, scheme: &str) -> Result<(), Fault> {
        if scheme == "https" || scheme == "http" && self.may_be_private {
            return Ok(());
        }
        Err(fault(
            "has an address that is not HTTPS",
            "Use HTTPS. Only the operator may add a provider without.",
        ))
    }

    /// `what` completes "did not give …".
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        what: &str,
        url: &str,
        token: Option<&AccessToken>,
    ) -> Result<T, Fault> {
        let missing = |why: &str| fault(&format!("did not give {what} ({why})"), ASK_AN_OWNER);
        let mut request = Request::get(url).header(ACCEPT, "application/json");
        if let Some(token) = token {
            request = request.header(AUTHORIZATION, format!("Bearer {}", token.secret()));
        }
        let response = self.send(request.body(Vec::new()).map_err(|_| missing("no usable address"))?).await?;
        if response.status() != StatusCode::OK {
            return Err(missing(&format!("status {}", response.status().as_u16())));
        }
        serde_json::from_slice(response.body()).map_err(|_| missing("not the JSON that was expected"))
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        self.require_safe(request.uri().scheme_str().unwrap_or_default())?;
        let exchange = async {
            let sent = self.outbound.send(Reach::new(self.may_be_private), request.map(Bytes::from)).await;
            let response = sent.map_err(|error| match error.of_dialer() {
                Some(why) => fault(&format!("cannot be reached: {why}"), why.remedy()),
                None => fault(&format!("did not answer: {error}"), LATER),
            })?;
            let (head, body) = response.into_parts();
            // Whatever the body of such a reply says, it is no verdict on anyone.
            if head.status.is_server_error() || head.status == StatusCode::TOO_MANY_REQUESTS {
                return Err(fault(&format!("is out of order (status {})", head.status.as_u16()), LATER));
            }
            let body = Limited::new(body, REPLY_BYTES).collect().await;
            let body = body.map_err(|_| fault("sent an answer that broke off or is too large", LATER))?;
            let body = body.to_bytes().to_vec();
            json::check(&body)
                .map_err(|key| fault(&format!("sent an answer in which {key}"), ASK_AN_OWNER))?;
            Ok(Response::from_parts(head, body))
        };
        let answered = tokio::time::timeout(REQUEST_TIME, exchange).await;
        answered.unwrap_or_else(|_| Err(fault("did not answer in time", LATER)))
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Fault;
    type Future = BoxFuture<'c, Result<HttpResponse, Fault>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
