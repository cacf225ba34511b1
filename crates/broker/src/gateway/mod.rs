//! The model gateway.
//!
//! A call is read and screened, checked against the box's grant and budgets, queued if its provider is busy, sent
//! on with the key, and streamed back.

mod bill;
mod demand;
mod denial;
#[cfg(feature = "fuzz")]
pub(crate) mod fuzz;
mod intake;
mod queue;
mod relay;
mod screen;
mod shapes;
mod wishes;

use std::sync::Arc;
use std::time::Instant;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use rowhouse_contract::json;
use rowhouse_contract::metrics;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::reserve_reply::Verdict;
use rowhouse_contract::proto::{GrantedModel, Model, Reservation, SealedProvider};
use rowhouse_contract::sockets::GATEWAY_QUEUE_HEADER;
use rowhouse_llm::{Meter, REFUSAL_BYTES, Wire, gateway_error_body};
use serde_json::{Value, json};

use self::bill::Bill;
use self::demand::Demand;
use self::denial::Denial;
use self::intake::{Inference, Intake};
pub(crate) use self::intake::{Memory, count_values};
use self::queue::Queues;
use self::wishes::Wishes;
use crate::caller::Caller;
use crate::grants::Grants;
use crate::ledger::{Account, Ledger};
use crate::provider::{CallError, Provider, Providers};
use crate::reply::{JSON, Response, full, respond};
use crate::vault::Vault;

pub(crate) struct Gateway {
    vault: Arc<Vault>,
    providers: Arc<Providers>,
    grants: Arc<Grants>,
    ledger: Ledger,
    intake: Intake,
    queues: Arc<Queues>,
}

/// A [`GrantedModel`] that is whole.
struct Granted {
    model: Model,
    provider: SealedProvider,
    provider_id: String,
    concurrency: u32,
}

impl Gateway {
    pub(crate) fn new(
        vault: Arc<Vault>,
        providers: Arc<Providers>,
        grants: Arc<Grants>,
        ledger: Ledger,
    ) -> Self {
        metrics::REFUSALS.declare(&["gateway"]);
        metrics::PROVIDER_CALLS.declare(&["answered", "refused", "failed"]);
        Self { vault, providers, grants, ledger, intake: Intake::new(), queues: Arc::default() }
    }

    pub(crate) fn queues(&self) -> Arc<Queues> {
        Arc::clone(&self.queues)
    }

    pub(crate) async fn answer(&self, caller: &Caller, wire: Wire, request: Request<Incoming>) -> Response {
        self.forward(caller, wire, request).await.unwrap_or_else(deny)
    }

    /// Anthropic's count of a request's tokens, which is free.
    pub(crate) async fn answer_count(&self, caller: &Caller, request: Request<Incoming>) -> Response {
        self.count(caller, request).await.unwrap_or_else(deny)
    }

    /// The box's own models, in a form that the SDKs of OpenAI and of Anthropic both read.
    pub(crate) async fn answer_list(&self, caller: &Caller) -> Response {
        let entry = |Granted { model: Model { name, .. }, .. }| json!({"id": name, "object": "model", "type": "model", "display_name": name, "owned_by": "rowhouse"});
        self.granted(caller).await.map_or_else(deny, |granted| {
            let data: Value = granted.into_iter().map(entry).collect();
            respond(
                StatusCode::OK,
                JSON,
                full(json!({"object": "list", "data": data, "has_more": false}).to_string()),
            )
        })
    }

    async fn forward(
        &self,
        caller: &Caller,
        wire: Wire,
        request: Request<Incoming>,
    ) -> Result<Response, Denial> {
        let wishes = Wishes::read(request.headers());
        let (Inference { is_chore, body, demand, share, .. }, granted) =
            self.admit(caller, wire, &wishes, request.into_body()).await?;
        let (account, is_capped) = self.reserve(caller, &granted.model, demand).await?;
        let place = match granted.concurrency {
            0 => None,
            cap => {
                let place = self.queues.join(
                    &granted.provider_id,
                    cap,
                    &caller.id,
                    is_chore || wishes.is_background,
                )?;
                Some(place.wait(wishes.is_impatient).await?)
            }
        };
        let provider = self.open(caller, &granted.model).await?;

        let bill = Bill::open(account, Meter::new(wire, body.len()), is_capped.then_some(demand));
        let began = Instant::now();
        let response = self.providers.infer(&provider, body, &wishes.betas).await;
        drop(share);
        note_call(caller, response.as_ref().ok().map(|response| response.status()), began);
        match response {
            Ok(response) if response.status().is_success() => Ok(relay::stream(response, bill, place)),
            Ok(response) => Ok(relay::refusal(response, Some(bill)).await),
            // The provider may have done the work, so the bill stands.
            Err(error @ CallError::NoAnswer(_)) => Err(Denial::Provider(error)),
            Err(error) => {
                bill.void();
                Err(Denial::Provider(error))
            }
        }
    }

    async fn count(&self, caller: &Caller, request: Request<Incoming>) -> Result<Response, Denial> {
        let wishes = Wishes::read(request.headers());
        let (Inference { body, share: _share, .. }, granted) =
            self.admit(caller, Wire::Anthropic, &wishes, request.into_body()).await?;
        let provider = self.open(caller, &granted.model).await?;
        let response =
            self.providers.count_tokens(&provider, body, &wishes.betas).await.map_err(Denial::Provider)?;
        if !response.status().is_success() {
            return Ok(relay::refusal(response, None).await);
        }
        // The number alone, so that a server which answers every route with a reply gives none away unbilled.
        let answer: Value = json::from_slice(&response.short_body(REFUSAL_BYTES).await).unwrap_or_default();
        Ok(respond(
            StatusCode::OK,
            JSON,
            full(json!({"input_tokens": answer["input_tokens"].as_u64()}).to_string()),
        ))
    }

    /// Reads a request, finds its model, and gets leave for all in it that reaches out.
    async fn admit(
        &self,
        caller: &Caller,
        wire: Wire,
        wishes: &Wishes,
        body: Incoming,
    ) -> Result<(Inference, Granted), Denial> {
        let mut granted = self.granted(caller).await?;
        granted.retain(|it| it.provider.api() == wire.into());
        let names: Vec<_> = granted.iter().map(|it| it.model.name.clone()).collect();
        let inference = self.intake.read(wire, body, &caller.memory, names.clone()).await?;
        let is_meant = |Granted { model, .. }: &Granted| {
            model.name == inference.model && wishes.model_id.as_ref().is_none_or(|id| *id == model.id)
        };
        let Some(meant) = granted.into_iter().find(is_meant) else {
            return Err(Denial::NotGranted { model: inference.model, granted: names });
        };
        for asked in &inference.uses {
            let permitted = self.grants.permit(caller, Subject::Gateway(asked.clone())).await;
            permitted.map_err(|refusal| Denial::NotPermitted { asked: asked.clone(), refusal })?;
        }
        Ok((inference, meant))
    }

    /// A person, a budget or a queue can take minutes, in which the box may have lost the model.
    async fn open(&self, caller: &Caller, model: &Model) -> Result<Provider, Denial> {
        let granted = self.granted(caller).await?;
        let Some(still) = granted.iter().find(|it| it.model.id == model.id) else {
            let granted = granted.into_iter().filter(|it| it.model.api == model.api).map(|it| it.model.name);
            return Err(Denial::NotGranted { model: model.name.clone(), granted: granted.collect() });
        };
        Provider::open(&self.vault, &still.provider).map_err(Denial::Sealed)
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

    async fn granted(&self, caller: &Caller) -> Result<Vec<Granted>, Denial> {
        let models = self.grants.of(caller).await.map_err(|_| Denial::GrantUnknown)?.grant.models.clone();
        let whole = |GrantedModel { model, provider, provider_id, concurrency }| {
            Some(Granted { model: model?, provider: provider?, provider_id, concurrency })
        };
        Ok(models.into_iter().filter_map(whole).collect())
    }
}

/// `status` is the provider's, if the call got one.
fn note_call(caller: &Caller, status: Option<StatusCode>, began: Instant) {
    let outcome = match status {
        Some(status) if status.is_success() => "answered",
        Some(status) if !status.is_server_error() => "refused",
        _ => "failed",
    };
    metrics::PROVIDER_CALLS.count(outcome);
    let (status, millis) = (status.map(|status| status.as_u16()), began.elapsed().as_millis() as u64);
    tracing::info!(box_id = %caller.id, outcome, status, millis, "a model was called");
}

fn deny(denial: Denial) -> Response {
    // The edge counts those that it decides.
    if matches!(denial, Denial::WayOut(_) | Denial::NotGranted { .. }) {
        metrics::REFUSALS.count("gateway");
    }
    let ahead = if let Denial::Queued(ahead) = denial { Some(ahead) } else { None };
    let mut response = respond(denial.status(), JSON, full(gateway_error_body(&denial.into())));
    if let Some(ahead) = ahead {
        response.headers_mut().insert(GATEWAY_QUEUE_HEADER, ahead.into());
    }
    response
}
