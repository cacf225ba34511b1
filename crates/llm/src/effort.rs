//! How long a model is to think, as each wire says it.

use serde_json::{Value, json};

use crate::{Dialect, Refusal, Wire};

/// Anthropic takes no smaller budget for thinking.
const LEAST_BUDGET: u32 = 1024;

/// For Anthropic's older models, which take a number of tokens. Any other effort gets all that it can.
const BUDGETS: [(&str, u32); 4] =
    [("minimal", LEAST_BUDGET), ("low", 2048), ("medium", 8192), ("high", 16_384)];

/// What servers say when they object to it. A bare "thinking" or "reasoning" could also mean what is replayed.
const OBJECTIONS: [&str; 10] = [
    "effort",
    "adaptive",
    "output_config",
    "budget_tokens",
    "reasoning.summary",
    "reasoning summaries",
    "'reasoning'",
    "support thinking",
    "invalid reasoning value",
    "invalid think value",
];

/// The forms that are tried, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phrasing {
    Newest,
    /// Anthropic's with a budget, and that of the Responses API without a summary, which not every account gets.
    Older,
    Unsaid,
}

impl Phrasing {
    /// The next to try, if `refusal` objects to this one.
    pub(crate) fn after(self, refusal: &Refusal, wire: Wire) -> Option<Self> {
        match self {
            _ if refusal.is_context_overflow() || !OBJECTIONS.iter().any(|it| refusal.mentions(it)) => None,
            Self::Newest if wire != Wire::OpenAi => Some(Self::Older),
            Self::Newest | Self::Older => Some(Self::Unsaid),
            Self::Unsaid => None,
        }
    }
}

pub(crate) fn add(body: &mut Value, effort: &str, dialect: &Dialect) {
    match (dialect.wire, dialect.effort) {
        (_, Phrasing::Unsaid) => {}
        (Wire::OpenAi, _) => body["reasoning_effort"] = effort.into(),
        (Wire::Responses, Phrasing::Newest) if effort != "none" => {
            body["reasoning"] = json!({"effort": effort, "summary": "auto"});
        }
        (Wire::Responses, _) => body["reasoning"] = json!({ "effort": effort }),
        (Wire::Anthropic, _) if effort == "none" => body["thinking"] = json!({"type": "disabled"}),
        (Wire::Anthropic, Phrasing::Newest) => {
            body["thinking"] = json!({"type": "adaptive"});
            body["output_config"] = json!({"effort": if effort == "minimal" { "low" } else { effort }});
        }
        (Wire::Anthropic, Phrasing::Older) => {
            let wanted =
                BUDGETS.iter().find(|(name, _)| *name == effort).map_or(u32::MAX, |&(_, tokens)| tokens);
            // Thinking counts as output, and must leave room for the answer.
            let budget = wanted.min(dialect.output_tokens.unwrap_or_default() / 4 * 3);
            if budget >= LEAST_BUDGET {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
            }
        }
    }
}
