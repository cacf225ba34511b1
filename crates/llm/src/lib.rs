//! Model wire formats and their quirks, without I/O.
//!
//! A [`Prompt`] becomes a request body, and a [`ReplyReader`] turns the bytes that come back into a
//! [`Reply`]. When a provider answers with a [`Refusal`], the [`Dialect`] says what to send instead.
#![forbid(unsafe_code)]

mod anthropic;
mod attachments;
mod caching;
mod dialect;
mod draft;
mod effort;
pub mod history;
mod openai;
mod overflow;
mod prompt;
mod refusal;
mod reply;
mod responses;
mod sse;
#[cfg(test)]
mod tests;
mod tool_less;
mod usage;

pub use dialect::{Adaptation, Dialect};
pub use draft::{Reply, Stop, parse_arguments};
pub use prompt::{Prompt, REQUEST_BYTES, ToolSpec};
pub use refusal::{REFUSAL_BYTES, Refusal, gateway_error_body};
pub use reply::{ReplyError, ReplyReader};
pub use usage::Meter;

use rowhouse_contract::proto::{Api, Fault};

/// A wire format: the contract's [`Api`] without its unspecified value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// OpenAI's chat completions, which most other providers also speak.
    OpenAi,
    /// Anthropic's messages.
    Anthropic,
    /// OpenAI's Responses API.
    Responses,
}

impl TryFrom<Api> for Wire {
    type Error = Fault;

    fn try_from(api: Api) -> Result<Self, Fault> {
        match api {
            Api::Openai => Ok(Self::OpenAi),
            Api::Anthropic => Ok(Self::Anthropic),
            Api::Responses => Ok(Self::Responses),
            Api::Unspecified => Err(Fault::new(
                "The provider's API is not set.",
                "Set it to `openai`, `responses` or `anthropic`.",
            )),
        }
    }
}

impl From<Wire> for Api {
    fn from(wire: Wire) -> Self {
        match wire {
            Wire::OpenAi => Self::Openai,
            Wire::Anthropic => Self::Anthropic,
            Wire::Responses => Self::Responses,
        }
    }
}

/// The text at `value`. Servers use `null`, `""` and an absent field alike.
fn text_of(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items at `value`, and none if it is not a list.
fn items_of(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to the text at `value`, which may not be there yet.
fn append_text(value: &mut serde_json::Value, more: &str) {
    match value {
        serde_json::Value::String(text) => text.push_str(more),
        _ => *value = more.into(),
    }
}
