//! The model gateway: all that a box can reach on its link.
//!
//! A call is read and screened, checked against the box's grant, sent on with the key, and streamed back.

mod bill;
mod denial;
mod intake;
mod screen;

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{Fault, GrantedModel, Model};
use rowhouse_contract::sockets::{GATEWAY_ANTHROPIC_PATH, GATEWAY_OPENAI_PATH};
use rowhouse_llm::{Meter, REFUSAL_BYTES, Wire, gateway_error_body};
use tonic::Code;

use self::bill::Bill;
use self::denial::Denial;
use self::intake::{Inference, Intake, Memory};
use crate::control::Control;
use crate::provider::{self, BrokeOff, CallError, Provider, Providers};
use crate::vault::Vault;

type Response = http::Response<UnsyncBoxBody<Bytes, BrokeOff>>;

const JSON: &str = "application/json";

/// The box at the other end of a link.
pub(crate) struct Caller {
    id: BoxId,
    memory: Memory,
}

impl Caller {
    pub(crate) fn new(id: BoxId) -> Self {
        Self { id, memory: Memory::for_one_box() }
    }
}

pub(crate) struct Gateway {
    vault: Arc<Vault>,
    providers: Arc<Providers>,
    control: Control,
    intake: Intake,
}

impl Gateway {
    pub(crate) fn new(vault: Arc<Vault>, providers: Arc<Providers>, control: Control) -> Self {
        Self { vault, providers, control, intake: Intake::new() }
    }

    pub(crate) async fn answer(&self, caller: &Caller, request: Request<Incoming>) -> Response {
        self.forward(caller, request).await.unwrap_or_else(deny)
    }

    async fn forward(&self, caller: &Caller, request: Request<Incoming>) -> Result<Response, Denial> {
        let wire = route(&request).ok_or(Denial::NoInternet)?;
        let Inference { model, body, share } =
            self.intake.read(wire, request.into_body(), &caller.memory).await?;
        let (model, provider) = self.granted(&caller.id, wire, model).await?;

        let slot = self.control.report_slot().ok_or(Denial::Busy)?;
        let bill = Bill::open(slot, &caller.id, model, Meter::new(wire, body.len()));
        let response = self.providers.infer(&provider, body).await;
        drop(share);
        match response {
            Ok(response) if response.status().is_success() => Ok(stream(response, bill)),
            Ok(response) => {
                bill.void();
                Ok(relay_refusal(response).await)
            }
            // The provider may have done the work, so the bill stands.
            Err(error @ CallError::NoAnswer(_)) => Err(Denial::Provider(error)),
            Err(error) => {
                bill.void();
                Err(Denial::Provider(error))
            }
        }
    }

    async fn granted(&self, id: &BoxId, wire: Wire, name: String) -> Result<(Model, Provider), Denial> {
        let models = match self.control.grant(id).await {
            Ok(grant) => grant.models,
            Err(status) if status.code() == Code::NotFound => Vec::new(),
            Err(_) => return Err(Denial::GrantUnknown),
        };
        let mut granted = Vec::new();
        for GrantedModel { model, provider } in models {
            let (Some(model), Some(sealed)) = (model, provider) else { continue };
            if sealed.api() != wire.into() {
                continue;
            }
            if model.name == name {
                return Ok((model, self.vault.open(&sealed).map_err(Denial::Sealed)?));
            }
            granted.push(model.name);
        }
        Err(Denial::NotGranted { model: name, granted })
    }
}

/// A request that names a host is meant for a proxy, whatever its path. A query is not forwarded.
fn route(request: &Request<Incoming>) -> Option<Wire> {
    match (request.method(), request.uri().authority(), request.uri().path()) {
        (&Method::POST, None, GATEWAY_OPENAI_PATH) => Some(Wire::OpenAi),
        (&Method::POST, None, GATEWAY_ANTHROPIC_PATH) => Some(Wire::Anthropic),
        _ => None,
    }
}

/// Passes each chunk on as it comes. If the box hangs up, this is dropped, and the provider's call with it.
fn stream(mut response: provider::Response, mut bill: Bill) -> Response {
    let content_type = if response.is_event_stream() { "text/event-stream" } else { JSON };
    let frames = async_stream::stream! {
        while let Some(chunk) = response.chunk().await.transpose() {
            match &chunk {
                Ok(chunk) => bill.count(chunk),
                // An error makes hyper close the connection at once. This lets it write what it holds.
                Err(BrokeOff) => tokio::task::yield_now().await,
            }
            yield chunk.map(Frame::data);
        }
    };
    respond(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync())
}

async fn relay_refusal(response: provider::Response) -> Response {
    let (status, retry_after) = (response.status(), response.retry_after());
    let mut refusal = whole(status, JSON, response.short_body(REFUSAL_BYTES).await);
    refusal.headers_mut().extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    refusal
}

fn deny(denial: Denial) -> Response {
    let (status, for_a_proxy_client) = (denial.status(), matches!(denial, Denial::NoInternet));
    let fault = Fault::from(denial);
    if !for_a_proxy_client {
        return whole(status, JSON, gateway_error_body(&fault).into());
    }
    // After a refused CONNECT most programs show only the status line.
    let mut response = whole(status, "text/plain; charset=utf-8", format!("{fault}\n").into());
    response.extensions_mut().insert(hyper::ext::ReasonPhrase::from_static(b"Boxes have no internet access"));
    response
}

fn whole(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Response {
    respond(status, content_type, Full::from(body).map_err(|never| match never {}).boxed_unsync())
}

/// None of the provider's own headers is passed on: they name the account, and may echo the key.
fn respond(status: StatusCode, content_type: &'static str, body: UnsyncBoxBody<Bytes, BrokeOff>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
