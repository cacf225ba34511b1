//! All the ways in which the gateway says no, and their words.

use http::StatusCode;
use rowhouse_contract::proto::{Fault, GatewayFeature, GatewayUse};
use rowhouse_contract::text;
use rowhouse_llm::REQUEST_BYTES;

use super::queue::LONGEST_WAIT;
use crate::provider::CallError;

/// The part of what was asked for that a refusal quotes.
const QUOTE_BYTES: usize = 200;

/// As Anthropic says it. Unlike a 503, it tells a harness that another provider may do.
const OVERLOADED: StatusCode = match StatusCode::from_u16(529) {
    Ok(status) => status,
    Err(_) => StatusCode::SERVICE_UNAVAILABLE,
};

#[derive(Debug)]
pub(super) enum Denial {
    TooLarge,
    TooComplex,
    TooSlow,
    /// The memory for requests, or the list of open calls, is full.
    Busy,
    /// What is wrong with the body.
    Malformed(String),
    /// A part of the body that the gateway does not know, or that no policy can allow.
    WayOut(String),
    NotPermitted {
        asked: GatewayUse,
        refusal: Fault,
    },
    NotGranted {
        model: String,
        granted: Vec<String>,
    },
    GrantUnknown,
    /// A budget is used up, or cannot be measured.
    OverBudget(Fault),
    /// Running calls hold all that is left of a budget.
    Crowded(Fault),
    /// The edge could not put the call in its books.
    Unreserved(Fault),
    /// The box asked to be told rather than wait behind so many calls.
    Queued(usize),
    QueueFull,
    QueuedTooLong,
    Sealed(Fault),
    Provider(CallError),
}

impl Denial {
    /// Clients try again after 408, 429 and 5xx, so those are kept for what may pass.
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::WayOut(_) | Self::NotPermitted { .. } | Self::NotGranted { .. } => StatusCode::FORBIDDEN,
            Self::OverBudget(_) => StatusCode::PAYMENT_REQUIRED,
            Self::Crowded(_) | Self::Queued(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::QueueFull | Self::QueuedTooLong => OVERLOADED,
            Self::TooLarge | Self::TooComplex => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::Busy | Self::GrantUnknown | Self::Unreserved(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Provider(CallError::KeyRefused(_)) => StatusCode::UNAUTHORIZED,
            Self::Provider(CallError::Forbidden(_)) => StatusCode::FORBIDDEN,
            Self::Provider(CallError::Unreachable(_) | CallError::NoAnswer(_)) => StatusCode::BAD_GATEWAY,
            Self::Provider(CallError::Unusable(_)) | Self::Sealed(_) => StatusCode::FAILED_DEPENDENCY,
        }
    }
}

impl From<Denial> for Fault {
    fn from(denial: Denial) -> Self {
        const SEND_LESS: &str = "Send less, or start a new conversation.";
        const RAISE_CAP: &str = "Try again later. If it goes on, the provider needs a higher `concurrency`.";
        match denial {
            Denial::Queued(_) => Self::new("The provider is busy.", "Send the call again, to wait for it."),
            Denial::QueueFull => Self::new("Too many calls are waiting for the provider.", RAISE_CAP),
            Denial::QueuedTooLong => Self::new(
                format!(
                    "The provider was busy with other calls for {} minutes.",
                    LONGEST_WAIT.as_secs() / 60
                ),
                RAISE_CAP,
            ),
            Denial::TooLarge => Self::new(
                format!("The request to the model is larger than {} MiB.", REQUEST_BYTES >> 20),
                SEND_LESS,
            ),
            Denial::TooComplex => Self::new("The request to the model has too many parts.", SEND_LESS),
            Denial::TooSlow => {
                Self::new("The request to the model did not arrive in time.", "Send it again.")
            }
            Denial::Busy => Self::new("The gateway has too many calls in hand.", "Try again in a moment."),
            Denial::Malformed(why) => Self::new(
                format!("The request to the model is malformed: {why}."),
                "Send a JSON object in the form of that API, with a `model`.",
            ),
            Denial::WayOut(part) => Self::new(
                format!(
                    "The gateway does not forward {part}. It refuses what it does not know, as that could make the \
                     provider fetch, run or open something, or use another model."
                ),
                "Leave it out. Send files inline, and run tools in the box.",
            ),
            Denial::NotPermitted { asked, refusal } => {
                let verb = if asked.feature() == GatewayFeature::ProviderTools { "run" } else { "fetch" };
                let what = text::head(&asked.detail, QUOTE_BYTES);
                Self::new(
                    format!("The request has the provider {verb} `{what}`. {}", refusal.cause),
                    refusal.remedy,
                )
            }
            Denial::NotGranted { model, granted } => Self::new(
                format!("This box may not use the model `{model}` on this API."),
                if granted.is_empty() {
                    "It has no model on this API. An admin chooses an agent's model.".to_owned()
                } else {
                    format!("Use `{}`, or ask an admin to change the agent's model.", granted.join("` or `"))
                },
            ),
            Denial::GrantUnknown => Self::new(
                "The gateway cannot learn which models this box may use, as the edge does not answer.",
                "Try again. If it goes on, the operator should look at the server's log.",
            ),
            Denial::OverBudget(fault)
            | Denial::Crowded(fault)
            | Denial::Unreserved(fault)
            | Denial::Sealed(fault) => fault,
            Denial::Provider(error) => error.into(),
        }
    }
}
