//! The WebSearch service. A search service's key is sealed with its address, and is opened only here.

mod engines;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use rowhouse_contract::json;
use rowhouse_contract::proto::web_search_server::WebSearch;
use rowhouse_contract::proto::{
    Fault, SealedWebSearch, WebQuery, WebResults, WebSearchBinding, WebSearchDraft,
};
use serde_json::{Value, json};
use tonic::{Code, Request, Response, Status};
use url::Url;
use zeroize::Zeroizing;

use self::engines::Engine;
use crate::dialer::Reach;
use crate::outbound::Outbound;
use crate::provider::ApiKey;
use crate::vault::Vault;

/// One search, from dialling to the last byte.
const SEARCH_TIME: Duration = Duration::from_secs(30);
const ANSWER_BYTES: usize = 2 << 20;

const SET_AGAIN: &str = "An owner should check the service's URL and key, and set it again.";

pub(crate) struct WebSearchService {
    pub(crate) vault: Arc<Vault>,
    pub(crate) outbound: Arc<Outbound>,
}

#[tonic::async_trait]
impl WebSearch for WebSearchService {
    async fn seal_web_search(
        &self,
        request: Request<WebSearchDraft>,
    ) -> Result<Response<SealedWebSearch>, Status> {
        self.seal(request.into_inner())
            .map(Response::new)
            .map_err(|fault| fault.into_status(Code::InvalidArgument))
    }

    async fn search_web(&self, request: Request<WebQuery>) -> Result<Response<WebResults>, Status> {
        let found = tokio::time::timeout(SEARCH_TIME, self.search(request.into_inner())).await;
        let found = found.unwrap_or_else(|_| Err(fault("did not answer in time", "Try again.")));
        found.map(Response::new).map_err(|fault| fault.into_status(Code::FailedPrecondition))
    }
}

impl WebSearchService {
    fn seal(&self, draft: WebSearchDraft) -> Result<SealedWebSearch, Fault> {
        let (mut binding, key) =
            (draft.binding.unwrap_or_default(), ApiKey::parse(&Zeroizing::new(draft.key))?);
        let engine = Engine::of(binding.kind())?;
        let has_key = !key.expose().is_empty();
        if engine.needs_key && !has_key {
            return Err(fault("needs a key", "Give the one from your account with it."));
        }
        binding.url = base_url(if binding.url.is_empty() { engine.usual_url } else { &binding.url }, engine)?;
        if has_key && binding.url.starts_with("http:") && !binding.may_be_private {
            return Err(fault("would be sent its key in the clear", "Give a URL that starts with https://."));
        }
        let sealed_key = self.vault.seal(&context(&binding), key.expose().as_bytes());
        Ok(SealedWebSearch { binding: Some(binding), sealed_key })
    }

    async fn search(&self, WebQuery { service, query }: WebQuery) -> Result<WebResults, Fault> {
        let SealedWebSearch { binding, sealed_key } = service.unwrap_or_default();
        let binding = binding.unwrap_or_default();
        let key = self.vault.open(&context(&binding), &sealed_key);
        let key = key.and_then(|key| ApiKey::parse(str::from_utf8(&key).ok()?).ok());
        let key = key.ok_or_else(|| {
            fault("has a key that was sealed with another master key or address", SET_AGAIN)
        })?;
        let engine = Engine::of(binding.kind())?;

        let request = engine
            .request(&binding.url, &key, &query)
            .map_err(|_| fault("has a URL that cannot be used", SET_AGAIN))?;
        let response = self.outbound.send(Reach::new(binding.may_be_private), request).await;
        let response = response.map_err(|error| match error.of_dialer() {
            Some(why) => fault(&format!("cannot be reached: {why}"), why.remedy()),
            None => fault(&format!("did not answer: {error}"), "Try again."),
        })?;
        if !response.status().is_success() {
            return Err(refusal(response.status(), engine));
        }
        let body = Limited::new(response.into_body(), ANSWER_BYTES).collect().await;
        let body = body.map_err(|_| fault("sent an answer that broke off or is too large", "Try again."))?;
        let answer = json::from_slice::<Value>(&body.to_bytes()).ok().filter(Value::is_object);
        let answer = answer.ok_or_else(|| fault("did not answer in JSON", SET_AGAIN))?;
        // After parsing, so that no escape hides the key, and before cutting, so that no part of it is left.
        let scrub = |text: &str| {
            let mut scrubber = key.scrubber();
            let pieces = [scrubber.push(Bytes::from(text.to_owned())), scrubber.finish()];
            String::from_utf8_lossy(&pieces.concat()).into_owned()
        };
        Ok(WebResults { results: engine.results(&answer, scrub) })
    }
}

fn context(WebSearchBinding { org_id, kind, url, may_be_private }: &WebSearchBinding) -> Value {
    json!(["web search key", org_id, kind, url, may_be_private])
}

/// In its one normal form. A fault never repeats `text`, as a mistaken URL may hold a key.
fn base_url(text: &str, engine: &Engine) -> Result<String, Fault> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && [url.password(), url.query(), url.fragment()] == [None; 3]
    };
    let url = Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        fault("needs a URL with no password and no query", "Give one such as https://search.example.com.")
    })?;
    let base = url.as_str().trim_end_matches('/');
    // People paste the route too. A host may have the route's name.
    let has_route = url.path().trim_end_matches('/').ends_with(engine.route);
    Ok(base.strip_suffix(engine.route).filter(|_| has_route).unwrap_or(base).to_owned())
}

/// The service's own words are withheld, as they often quote a part of the key.
fn refusal(status: StatusCode, engine: &Engine) -> Fault {
    let (what, remedy) = match status.as_u16() {
        403 if !engine.needs_key => (
            "refused the call",
            "Its administrator should add `json` to `search.formats` in its settings.yml.",
        ),
        300..=399 => ("answered with a redirect", "An owner should set its URL to the final address."),
        401 | 403 => ("refused the key", SET_AGAIN),
        402 | 429 | 432 | 433 => {
            ("allows no more searches for now", "Try later. An owner can check its plan and limits.")
        }
        400..=499 => ("refused the call", SET_AGAIN),
        _ => ("failed", "Try again."),
    };
    fault(&format!("{what} (status {})", status.as_u16()), remedy)
}

fn fault(what: &str, remedy: &str) -> Fault {
    Fault::new(format!("The search service {what}."), remedy)
}
