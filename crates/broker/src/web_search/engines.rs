//! How each search service is asked, and how it answers.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Request};
use percent_encoding::utf8_percent_encode;
use rowhouse_contract::proto::{Fault, WebResult, WebSearchKind};
use rowhouse_contract::text::head;
use serde_json::{Value, json};

use crate::provider::ApiKey;
use crate::scrub::IN_URL;

/// Each result costs a model about 150 tokens.
const RESULTS: usize = 8;
const TITLE_BYTES: usize = 200;
const EXCERPT_BYTES: usize = 400;

/// A result with a longer one is left out, as a cut URL leads nowhere.
const URL_BYTES: usize = 1000;

/// Brave escapes its excerpts as HTML. `&amp;` is last, so that nothing is unescaped twice.
const ESCAPES: [(&str, &str); 5] =
    [("&quot;", "\""), ("&#x27;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];

pub(super) struct Engine {
    /// Empty if everyone runs their own.
    pub(super) usual_url: &'static str,
    pub(super) route: &'static str,
    pub(super) needs_key: bool,
    /// The header for the key, and what precedes the key in it.
    key_header: (&'static str, &'static str),
    /// What follows the query in a GET. Without it, the query is posted as JSON.
    parameters: Option<&'static str>,
    /// Where the results are in an answer, and the field of each that has its excerpt.
    results: &'static str,
    excerpt: &'static str,
}

const BEARER: (&str, &str) = ("authorization", "Bearer ");

const SEARXNG: Engine = Engine {
    usual_url: "",
    route: "/search",
    needs_key: false,
    key_header: BEARER,
    parameters: Some("format=json"),
    results: "/results",
    excerpt: "content",
};

const BRAVE: Engine = Engine {
    usual_url: "https://api.search.brave.com",
    route: "/res/v1/web/search",
    needs_key: true,
    key_header: ("x-subscription-token", ""),
    parameters: Some("text_decorations=false"),
    results: "/web/results",
    excerpt: "description",
};

const TAVILY: Engine =
    Engine { usual_url: "https://api.tavily.com", needs_key: true, parameters: None, ..SEARXNG };

impl Engine {
    pub(super) fn of(kind: WebSearchKind) -> Result<&'static Self, Fault> {
        match kind {
            WebSearchKind::Searxng => Ok(&SEARXNG),
            WebSearchKind::Brave => Ok(&BRAVE),
            WebSearchKind::Tavily => Ok(&TAVILY),
            WebSearchKind::Unspecified => {
                Err(super::fault("is of no known kind", "Choose SearXNG, Brave or Tavily."))
            }
        }
    }

    pub(super) fn request(&self, base: &str, key: &ApiKey, query: &str) -> http::Result<Request<Bytes>> {
        let url = format!("{base}{}", self.route);
        let (mut request, body) = match self.parameters {
            Some(rest) => (
                Request::get(format!("{url}?q={}&{rest}", utf8_percent_encode(query, IN_URL))),
                String::new(),
            ),
            None => (
                Request::post(url).header(CONTENT_TYPE, "application/json"),
                json!({"query": query, "max_results": RESULTS}).to_string(),
            ),
        };
        if !key.expose().is_empty() {
            let (name, prefix) = self.key_header;
            let mut value = HeaderValue::try_from(format!("{prefix}{}", key.expose()))?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        request.header(ACCEPT, "application/json").body(body.into())
    }

    /// An answer without a list has found nothing.
    pub(super) fn results(&self, answer: &Value, scrub: impl Fn(&str) -> String) -> Vec<WebResult> {
        let line = |value: &Value, max_bytes| {
            let text = value.as_str().unwrap_or_default().to_owned();
            let text = scrub(&ESCAPES.iter().fold(text, |text, (escape, plain)| text.replace(escape, plain)));
            let words =
                text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
            head(&words.collect::<Vec<_>>().join(" "), max_bytes).to_owned()
        };
        let is_usable = |item: &&Value| {
            item["url"].as_str().is_some_and(|url| url.starts_with("http") && url.len() <= URL_BYTES)
        };
        let result = |item: &Value| WebResult {
            title: line(&item["title"], TITLE_BYTES),
            url: line(&item["url"], URL_BYTES),
            excerpt: line(&item[self.excerpt], EXCERPT_BYTES),
        };
        let items = answer.pointer(self.results).and_then(Value::as_array).into_iter().flatten();
        items.filter(is_usable).take(RESULTS).map(result).collect()
    }
}
