//! An error that a provider or the gateway sent, and what it means.

use rowhouse_contract::proto::Fault;
use rowhouse_contract::{json, text};
use serde_json::{Value, json};

use crate::text_of;

/// The part of an error response that is read.
pub const REFUSAL_BYTES: usize = 64 << 10;

/// The part of a provider's own words that a person is shown.
const QUOTE_BYTES: usize = 500;

/// The `type` of the errors that the gateway writes itself.
const GATEWAY_ERROR: &str = "rowhouse_gateway_error";

/// Where servers put the message of an error, best first.
const MESSAGE_PLACES: [&str; 5] = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];

const OVERFLOW_PHRASES: [&str; 11] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context limit",
    "context size",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
    "request_too_large",
];

const NO_CREDIT_PHRASES: [&str; 3] =
    ["insufficient_quota", "credit balance is too low", "insufficient balance"];

const UNKNOWN_MODEL_PHRASES: [&str; 4] =
    ["model_not_found", "invalid model", "unknown model", "not a valid model"];

/// An error inside a stream has no status of its own, so its type stands for one.
const STATUS_BY_TYPE: [(&str, u16); 6] = [
    ("invalid_request_error", 400),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("api_error", 500),
    ("server_error", 500),
    ("overloaded_error", 529),
];

/// The body of an error that the gateway writes. The SDKs of every wire read this shape.
pub fn gateway_error_body(fault: &Fault) -> String {
    let error = json!({"type": GATEWAY_ERROR, "message": fault.to_string(), "cause": fault.cause, "remedy": fault.remedy});
    json!({"type": "error", "error": error}).to_string()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    status: Option<u16>,
    message: String,
    /// The whole body in lower case, as servers put their codes in different fields.
    searchable: String,
    from_gateway: Option<Fault>,
}

impl Refusal {
    /// Reads a response whose status is not a success.
    pub fn new(status: u16, body: &[u8]) -> Self {
        Self { status: Some(status), ..Self::in_stream(&String::from_utf8_lossy(body)) }
    }

    pub(crate) fn in_stream(body: &str) -> Self {
        let json: Value = json::from_str(body).unwrap_or_default();
        let error = if json["error"].is_object() { &json["error"] } else { &json };
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let by_type =
            STATUS_BY_TYPE.iter().find(|(name, _)| error["type"] == *name || error["code"] == *name);
        let message = MESSAGE_PLACES.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body);
        Self {
            status: code.filter(|code| (400..600).contains(code)).or(by_type.map(|&(_, status)| status)),
            message: message.to_owned(),
            searchable: body.to_lowercase(),
            from_gateway: (error["type"] == GATEWAY_ERROR)
                .then(|| Fault::new(text_of(&error["cause"]), text_of(&error["remedy"]))),
        }
    }

    /// Whether the same request may well succeed a little later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, Some(408 | 429 | 500 | 502..))
            && !self.is_out_of_credit()
            && !self.is_context_overflow()
    }

    /// Whether the trouble is this model's or its provider's, so that another might take the same request.
    /// What the gateway refuses by a rule or a budget, it means to refuse.
    pub fn blames_provider(&self) -> bool {
        match self.from_gateway {
            Some(_) => matches!(self.status, Some(401 | 424 | 502 | 529)),
            None if self.is_context_overflow() => false,
            None => {
                matches!(self.status, None | Some(404 | 408 | 429 | 500..))
                    || self.is_out_of_credit()
                    || self.mentions_any(&UNKNOWN_MODEL_PHRASES)
            }
        }
    }

    pub fn is_context_overflow(&self) -> bool {
        // A limit on tokens a minute is worded much like one on tokens a request.
        self.from_gateway.is_none()
            && self.status != Some(429)
            && (self.status == Some(413) || self.mentions_any(&OVERFLOW_PHRASES))
    }

    /// Whether the model ran and only met its limit on output, which OpenAI can report as an error.
    pub fn is_output_limit(&self) -> bool {
        self.mentions("output limit was reached")
    }

    /// Cause and remedy, for a call to the model called `model`.
    pub fn fault(&self, model: &str) -> Fault {
        if let Some(fault) = &self.from_gateway {
            return fault.clone();
        }
        let (cause, remedy) = self.diagnosis(model);
        let status = self.status.map(|status| format!(" (status {status})")).unwrap_or_default();
        let quote = text::head(&self.message, QUOTE_BYTES).split_whitespace().collect::<Vec<_>>().join(" ");
        let said = if quote.is_empty() { quote } else { format!(" It said: \"{quote}\"") };
        Fault::new(format!("{cause}{status}.{said}"), remedy)
    }

    fn diagnosis(&self, model: &str) -> (String, &'static str) {
        if self.is_context_overflow() {
            return (
                format!("The conversation is too long for the context window of the model `{model}`"),
                "Start a new conversation, or give the agent a model with a larger context window.",
            );
        }
        if self.status == Some(404) || self.mentions_any(&UNKNOWN_MODEL_PHRASES) {
            return (
                format!("The provider does not know the model `{model}` at this address"),
                "Whoever added the provider should check the model's name and its URL, which usually ends in \
                 `/v1` for the OpenAI API and does not for the Anthropic API.",
            );
        }
        let (cause, remedy) = match self.status {
            _ if self.is_out_of_credit() => (
                "The account at the provider is out of credit",
                "Whoever pays for it should add credit or raise its quota.",
            ),
            Some(429) => ("The provider is limiting the rate of calls", "Wait a minute, then try again."),
            Some(503 | 529) => ("The provider is overloaded", "Wait a minute, then try again."),
            Some(400..500) => (
                "The provider refused the request",
                "Try a new conversation. If that fails too, whoever added the provider should check it.",
            ),
            _ => ("The provider reported an error", "Try again. If it goes on, check the provider's status."),
        };
        (cause.to_owned(), remedy)
    }

    /// Whether a request that is phrased differently might be taken.
    pub(crate) fn blames_request(&self) -> bool {
        matches!(self.status, Some(400 | 422)) && self.from_gateway.is_none() && !self.is_out_of_credit()
    }

    pub(crate) fn mentions(&self, phrase: &str) -> bool {
        self.searchable.contains(phrase)
    }

    /// The rest of the body, in lower case.
    pub(crate) fn text_after(&self, marker: &str) -> Option<&str> {
        Some(self.searchable.split_once(marker)?.1)
    }

    pub(crate) fn number_after(&self, marker: &str) -> Option<u32> {
        let (_, rest) = self.message.split_once(marker)?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    fn is_out_of_credit(&self) -> bool {
        self.status == Some(402) || self.mentions_any(&NO_CREDIT_PHRASES)
    }

    fn mentions_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.mentions(phrase))
    }
}
