//! Tries a provider before the operator relies on it.

use std::time::Duration;

use rowhouse_contract::json;
use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Api, CheckProviderReply, Fault, HistoryEvent, Model, UserMessage};
use rowhouse_llm::{Dialect, Prompt, REFUSAL_BYTES, Refusal, ReplyError, ReplyReader};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::inspect::{self, Entry};
use super::{CallError, Provider, Providers, Response};

/// One check. A local server may have to load its model first.
const CHECK_TIME: Duration = Duration::from_secs(50);

/// A provider's list of models, as JSON and as names.
const LIST_BYTES: usize = 8 << 20;
const LISTED_MODELS: usize = 2000;
const MODEL_NAME_BYTES: usize = 256;

/// The least that every provider lets a call ask for.
const TRIAL_TOKENS: u32 = 16;

/// Makes one tiny call to `model`, unless that is empty. Returns the models that the provider lists, and what it
/// tells of those in `inspect`.
pub(crate) async fn check(
    providers: &Providers,
    provider: &Provider,
    model: &str,
    inspect: &[String],
) -> Result<CheckProviderReply, Fault> {
    let entries = try_and_list(providers, provider, model).await?;
    let facts = inspect::facts(providers, provider, &entries, inspect).await;
    Ok(CheckProviderReply { models: entries.into_iter().map(|entry| entry.id).collect(), facts })
}

async fn try_and_list(providers: &Providers, provider: &Provider, model: &str) -> Result<Vec<Entry>, Fault> {
    let steps = async {
        if model.is_empty() {
            return list(providers, provider).await;
        }
        try_model(providers, provider, model).await?;
        // A key that may call a model need not be one that may list them.
        Ok(list(providers, provider).await.unwrap_or_default())
    };
    tokio::time::timeout(CHECK_TIME, steps).await.unwrap_or_else(|_| {
        Err(Fault::new(
            format!("The provider at {} did not answer within {} s.", provider.address, CHECK_TIME.as_secs()),
            "If it is still loading the model, try again. Otherwise check its URL.",
        ))
    })
}

async fn list(providers: &Providers, provider: &Provider) -> Result<Vec<Entry>, Fault> {
    let response = match providers.list_models(provider).await {
        Err(CallError::Forbidden(_)) => return Ok(Vec::new()),
        other => other?,
    };
    match response.status().as_u16() {
        200..300 => Ok(entries(&response.short_body(LIST_BYTES).await)),
        // Not every server has a list.
        404 | 405 | 501 => Ok(Vec::new()),
        _ => {
            Err(Fault::new(refusal(response).await.fault("").cause, "Check the provider's URL, API and key."))
        }
    }
}

fn entries(body: &[u8]) -> Vec<Entry> {
    #[derive(Deserialize)]
    struct Page<'a> {
        #[serde(borrow)]
        data: Vec<&'a RawValue>,
    }
    let entries = json::from_slice(body).map(|Page { data }| data).or_else(|_| json::from_slice(body));
    let entries = entries.unwrap_or_default().into_iter().filter_map(|entry| Entry::read(entry.get()));
    entries.filter(|entry| (1..=MODEL_NAME_BYTES).contains(&entry.id.len())).take(LISTED_MODELS).collect()
}

/// Builds and reads the call as the harness does, so that what passes here works in a box.
async fn try_model(providers: &Providers, provider: &Provider, name: &str) -> Result<(), Fault> {
    let api = Api::from(provider.wire).into();
    let model = Model { name: name.to_owned(), api, max_output_tokens: TRIAL_TOKENS, ..Model::default() };
    let history = [HistoryEvent {
        seq: 1,
        kind: Some(Kind::User(UserMessage { text: "Say OK.".to_owned(), attachments: Vec::new() })),
    }];
    let prompt =
        Prompt { model: &model, system: "", tools: &[], history: &history, reply_limit: None, cache_key: "" };
    let mut dialect = Dialect::new(&model)?;
    loop {
        let response = providers.infer(provider, prompt.body(&dialect).to_string().into_bytes(), "").await?;
        if response.status().is_success() {
            return read_reply(response, provider).await.map_err(|error| error.fault(name));
        }
        let refusal = refusal(response).await;
        // Some reasoning models report running out of the trial's few tokens as an error.
        if refusal.is_output_limit() {
            return Ok(());
        }
        if dialect.adapt(&refusal, &prompt).is_none() {
            return Err(refusal.fault(name));
        }
    }
}

async fn read_reply(mut response: Response, provider: &Provider) -> Result<(), ReplyError> {
    let mut reader = ReplyReader::new(provider.wire, 0);
    while !reader.has_ended()
        && let Some(chunk) = response.chunk().await.map_err(|_| ReplyError::Cut)?
    {
        reader.push(&chunk)?;
    }
    reader.finish().map(drop)
}

async fn refusal(response: Response) -> Refusal {
    Refusal::new(response.status().as_u16(), &response.short_body(REFUSAL_BYTES).await)
}
