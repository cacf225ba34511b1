//! The most that a call can use, read from its request.

use std::time::Duration;

use serde_json::Value;

use super::denial::Denial;

/// What a provider adds to a request's own text: its chat template, and its instructions for using tools.
const TEMPLATE_TOKENS: u64 = 1024;

/// What is allowed for the input that a provider fetches itself, which no request bounds.
const FETCHED_TOKENS: u64 = 200_000;

/// What is assumed of a reply whose request sets no limit.
const UNLIMITED_OUTPUT_TOKENS: u64 = 128_000;

/// No model writes a longer reply, whatever a request allows.
const LONGEST_OUTPUT_TOKENS: u64 = 1_000_000;

/// The replies that one request may ask for, which is OpenAI's own limit.
const CHOICES: u64 = 128;

/// How fast a model is assumed to write what it does not show, such as its reasoning.
const UNSEEN_TOKENS_PER_SECOND: u64 = 300;

#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
    choices: u64,
    streamed: bool,
}

impl Demand {
    /// `bytes` is the length of `body` as text. No token is shorter than a byte.
    pub(super) fn of(body: &Value, bytes: usize, fetches: bool) -> Result<Self, Denial> {
        let choices = match &body["n"] {
            Value::Null => 1,
            n => n
                .as_u64()
                .filter(|n| (1..=CHOICES).contains(n))
                .ok_or_else(|| Denial::Malformed(format!("`n` is not a whole number from 1 to {CHOICES}")))?,
        };
        // Servers differ in which of them they heed, and some read 0 or -1 as no limit.
        let limits = ["max_tokens", "max_completion_tokens", "max_output_tokens"].map(|name| &body[name]);
        let limits = limits.into_iter().filter(|limit| !limit.is_null());
        // Some would take `9e5` or `"900000"` at its word.
        if !limits.clone().all(|limit| limit.is_u64() || limit.is_i64()) {
            return Err(Denial::Malformed("the limit on output tokens is not a whole number".to_owned()));
        }
        let longest = limits
            .map(|limit| limit.as_u64().filter(|&limit| limit > 0).unwrap_or(UNLIMITED_OUTPUT_TOKENS))
            .max();
        Ok(Self {
            input_tokens: bytes as u64 + TEMPLATE_TOKENS + if fetches { FETCHED_TOKENS } else { 0 },
            output_tokens: choices * longest.unwrap_or(UNLIMITED_OUTPUT_TOKENS).min(LONGEST_OUTPUT_TOKENS),
            choices,
            streamed: body["stream"] == true,
        })
    }

    /// The output that a provider may have written unseen, in a call that lasted this long. Only by writing to
    /// a stream does it notice that its caller has gone, so without one it may go on to the limit.
    pub(super) fn unseen_output(&self, lasted: Duration, was_cut: bool) -> u64 {
        if was_cut && !self.streamed {
            return self.output_tokens;
        }
        ((lasted.as_secs() + 1) * UNSEEN_TOKENS_PER_SECOND * self.choices).min(self.output_tokens)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_way_of_writing_a_limit_reserves_too_little() {
        let cases = [
            (json!({"max_tokens": 9, "max_completion_tokens": null}), Some(9)),
            (json!({"max_tokens": 9, "max_completion_tokens": 90}), Some(90)),
            (json!({"max_tokens": 9, "n": 3}), Some(27)),
            (json!({"max_output_tokens": 9}), Some(9)),
            (json!({}), Some(UNLIMITED_OUTPUT_TOKENS)),
            (json!({"max_tokens": 0}), Some(UNLIMITED_OUTPUT_TOKENS)),
            (json!({"max_tokens": -1, "max_completion_tokens": 1}), Some(UNLIMITED_OUTPUT_TOKENS)),
            (json!({"max_tokens": "9000"}), None),
            (json!({"max_completion_tokens": 9e5}), None),
            (json!({"max_tokens": u64::MAX, "n": 2}), Some(2 * LONGEST_OUTPUT_TOKENS)),
            (json!({"n": "3"}), None),
            (json!({"n": 0}), None),
        ];
        for (body, output) in cases {
            assert_eq!(Demand::of(&body, 0, false).ok().map(|demand| demand.output_tokens), output, "{body}");
        }
    }
}
