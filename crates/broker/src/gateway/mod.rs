//! The model gateway.
//!
//! A call is read and screened, checked against the box's grant and budgets, sent on with the key, and streamed back.

mod bill;
mod demand;
mod denial;
mod intake;
mod screen;

use std::sync::Arc;

use http::header::RETRY_AFTER;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::reserve_reply::Verdict;
use rowhouse_contract::proto::{GrantedModel, Model, Reservation};
use rowhouse_llm::{Meter, REFUSAL_BYTES, Refusal, Wire, gateway_error_body};

use self::bill::Bill;
use self::demand::Demand;
use self::denial::Denial;
pub(crate) use self::intake::Memory;
use self::intake::{Inference, Intake};
use crate::caller::Caller;
use crate::grants::Grants;
use crate::ledger::{Account, Ledger};
use crate::provider::{self, CallError, Provider, Providers};
use crate::reply::{BrokeOff, JSON, Response, full, respond};
use crate::vault::Vault;

pub(crate) struct Gateway {
    vault: Arc<Vault>,
    providers: Arc<Providers>,
    grants: Arc<Grants>,
    ledger: Ledger,
    intake: Intake,
}

impl Gateway {
    pub(crate) fn new(
        vault: Arc<Vault>,
        providers: Arc<Providers>,
        grants: Arc<Grants>,
        ledger: Ledger,
    ) -> Self {
        Self { vault, providers, grants, ledger, intake: Intake::new() }
    }

    pub(crate) async fn answer(&self, caller: &Caller, wire: Wire, request: Request<Incoming>) -> Response {
        self.forward(caller, wire, request).await.unwrap_or_else(deny)
    }

    async fn forward(
        &self,
        caller: &Caller,
        wire: Wire,
        request: Request<Incoming>,
    ) -> Result<Response, Denial> {
        let Inference { model, body, demand, uses, share } =
            self.intake.read(wire, request.into_body(), &caller.memory).await?;
        let (model, _) = self.granted(caller, wire, model).await?;
        for asked in uses {
            let permitted = self.grants.permit(caller, Subject::Gateway(asked.clone())).await;
            permitted.map_err(|refusal| Denial::NotPermitted { asked, refusal })?;
        }
        let (account, is_capped) = self.reserve(caller, &model, demand).await?;
        // A person or a budget can take minutes, in which the box may have lost the model.
        let provider = match self.granted(caller, wire, model.name).await? {
            (still, provider) if still.id == model.id => provider,
            _ => return Err(Denial::Busy),
        };

        let bill = Bill::open(account, Meter::new(wire, body.len()), is_capped.then_some(demand));
        let response = self.providers.infer(&provider, body).await;
        drop(share);
        match response {
            Ok(response) if response.status().is_success() => Ok(stream(response, bill)),
            Ok(response) => Ok(relay_refusal(response, bill).await),
            // The provider may have done the work, so the bill stands.
            Err(error @ CallError::NoAnswer(_)) => Err(Denial::Provider(error)),
            Err(error) => {
                bill.void();
                Err(Denial::Provider(error))
            }
        }
    }

    /// The call's account, and whether a budget binds it.
    async fn reserve(
        &self,
        caller: &Caller,
        model: &Model,
        demand: Demand,
    ) -> Result<(Account, bool), Denial> {
        let account = self.ledger.open_account().ok_or(Denial::Busy)?;
        let reservation = Reservation {
            box_id: caller.id.to_string(),
            model: Some(model.clone()),
            input_tokens: demand.input_tokens,
            output_tokens: demand.output_tokens,
            ..Reservation::default()
        };
        match self.ledger.reserve(&account, reservation).await.map_err(Denial::Unreserved)? {
            Verdict::Admitted(admitted) => Ok((account, admitted.capped)),
            Verdict::Refused(fault) => Err(Denial::OverBudget(fault)),
            Verdict::Crowded(fault) => Err(Denial::Crowded(fault)),
        }
    }

    async fn granted(&self, caller: &Caller, wire: Wire, name: String) -> Result<(Model, Provider), Denial> {
        let models = self.grants.of(caller).await.map_err(|_| Denial::GrantUnknown)?.grant.models.clone();
        let mut granted = Vec::new();
        for GrantedModel { model, provider, .. } in models {
            let (Some(model), Some(sealed)) = (model, provider) else { continue };
            if sealed.api() != wire.into() {
                continue;
            }
            if model.name == name {
                return Ok((model, Provider::open(&self.vault, &sealed).map_err(Denial::Sealed)?));
            }
            granted.push(model.name);
        }
        Err(Denial::NotGranted { model: name, granted })
    }
}

/// Passes each chunk on as it comes, and none of the provider's headers: they name the account.
/// If the box hangs up, this is dropped, and the provider's call with it.
fn stream(mut response: provider::Response, mut bill: Bill) -> Response {
    let content_type = if response.is_event_stream() { "text/event-stream" } else { JSON };
    let frames = async_stream::stream! {
        while let Some(chunk) = response.chunk().await.transpose() {
            let Ok(chunk) = chunk else {
                // An error makes hyper close the connection at once. This lets it write what it holds.
                tokio::task::yield_now().await;
                yield Err(BrokeOff);
                return;
            };
            bill.count(&chunk);
            yield Ok(Frame::data(chunk));
        }
        bill.close();
    };
    respond(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync())
}

async fn relay_refusal(response: provider::Response, bill: Bill) -> Response {
    let (status, retry_after) = (response.status(), response.retry_after());
    let body = response.short_body(REFUSAL_BYTES).await;
    // That one error comes after the model has done all the work that it was allowed.
    if !Refusal::new(status.as_u16(), &body).is_output_limit() {
        bill.void();
    }
    let mut refusal = respond(status, JSON, full(body));
    refusal.headers_mut().extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    refusal
}

fn deny(denial: Denial) -> Response {
    respond(denial.status(), JSON, full(gateway_error_body(&denial.into())))
}
