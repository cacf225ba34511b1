//! Counts the tokens of a call: as the provider reports them, or else from the length of the text.

use std::ops::RangeInclusive;

use rowhouse_contract::json;
use rowhouse_contract::proto::Usage;
use serde_json::Value;

use crate::Wire;
use crate::sse::{Decoder, Event};

/// About right for English and for code.
const BYTES_PER_TOKEN: usize = 4;

/// The fields, on any wire, whose text the model wrote.
const WRITTEN_FIELDS: [&str; 9] = [
    "content",
    "text",
    "refusal",
    "reasoning",
    "reasoning_content",
    "thinking",
    "name",
    "arguments",
    "partial_json",
];

/// Anthropic counts these apart; their sum is the input.
const ANTHROPIC_INPUT_FIELDS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

/// Reads the usage from a response as it passes by, streamed or not, and keeps none of its content.
pub struct Meter {
    /// Gone after an event that was too large to hold.
    decoder: Option<Decoder>,
    tally: Tally,
}

impl Meter {
    pub fn new(wire: Wire, request_bytes: usize) -> Self {
        Self { decoder: Some(Decoder::default()), tally: Tally::new(wire, request_bytes) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let mut events = Vec::new();
        if self.decoder.as_mut().is_none_or(|decoder| decoder.push(bytes, &mut events).is_err()) {
            self.decoder = None;
            self.tally.written_bytes += bytes.len();
        }
        events.iter().for_each(|event| self.see(event));
    }

    /// The usage of the call, however much of the response has come.
    pub fn finish(self) -> Usage {
        self.into_tally().usage()
    }

    /// The same, but never too little. Input that the provider did not report counts as `input_tokens`, and
    /// output as a token for each byte that was written, within `output_tokens`. A stream that brought only
    /// an error is estimated as usual, as that is how some providers say that they are busy.
    pub fn finish_strictly(self, input_tokens: u64, output_tokens: RangeInclusive<u64>) -> Usage {
        let tally = self.into_tally();
        let (usual, (least, most)) = (tally.usage(), output_tokens.into_inner());
        if tally.has_error && tally.written_bytes == 0 {
            return usual;
        }
        let written = (tally.written_bytes as u64).min(most).max(least).max(usual.output_tokens);
        Usage {
            input_tokens: tally.reported_input().unwrap_or(input_tokens),
            output_tokens: tally.output.unwrap_or(written),
            ..usual
        }
    }

    fn into_tally(mut self) -> Tally {
        if let Some(event) = self.decoder.as_mut().and_then(Decoder::finish) {
            self.see(&event);
        }
        self.tally
    }

    fn see(&mut self, event: &Event) {
        // The box gets it all the same.
        if json::check(event.data.as_bytes()).is_err() {
            self.tally.written_bytes += event.data.len();
        }
        self.tally.see(&json::from_str(&event.data).unwrap_or_default());
    }
}

pub(crate) struct Tally {
    wire: Wire,
    request_bytes: usize,
    written_bytes: usize,
    input: [u64; ANTHROPIC_INPUT_FIELDS.len()],
    output: Option<u64>,
    has_error: bool,
}

impl Tally {
    pub(crate) fn new(wire: Wire, request_bytes: usize) -> Self {
        Self { wire, request_bytes, written_bytes: 0, input: [0; _], output: None, has_error: false }
    }

    pub(crate) fn see(&mut self, event: &Value) {
        let event = self.count_written(event);
        self.has_error |= event["error"].is_object() || event["type"] == "error";
        // Anthropic opens with the input count and a placeholder for the output, which is left alone.
        let (opening, usage) = (&event["message"]["usage"], &event["usage"]);
        let (input_fields, output_field) = match self.wire {
            Wire::OpenAi => (&["prompt_tokens"][..], "completion_tokens"),
            Wire::Anthropic => (&ANTHROPIC_INPUT_FIELDS[..], "output_tokens"),
            Wire::Responses => (&["input_tokens"][..], "output_tokens"),
        };
        for (count, field) in self.input.iter_mut().zip(input_fields) {
            *count = reported(&usage[field]).or(reported(&opening[field])).unwrap_or(*count);
        }
        self.output = reported(&usage[output_field]).or(self.output);
    }

    /// Gives the part of the event that may hold the usage or an error.
    fn count_written<'a>(&mut self, event: &'a Value) -> &'a Value {
        if self.wire != Wire::Responses {
            self.written_bytes += written_bytes(event);
            return event;
        }
        // Its events repeat the request and one another, so the whole output counts only in place of its pieces.
        let response = event.get("response").unwrap_or(event);
        self.written_bytes += crate::text_of(&event["delta"]).len();
        self.written_bytes = self.written_bytes.max(written_bytes(&response["output"]));
        response
    }

    pub(crate) fn usage(&self) -> Usage {
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let input = self.reported_input();
        Usage {
            input_tokens: input.unwrap_or(estimate(self.request_bytes)),
            output_tokens: self.output.unwrap_or(estimate(self.written_bytes)),
            estimated: input.is_none() || self.output.is_none(),
        }
    }

    fn reported_input(&self) -> Option<u64> {
        self.input.into_iter().reduce(u64::saturating_add).filter(|&count| count > 0)
    }
}

/// Servers that do not count send zeros.
fn reported(count: &Value) -> Option<u64> {
    count.as_u64().filter(|&count| count > 0)
}

fn written_bytes(value: &Value) -> usize {
    let of_field = |(name, value): (&String, &Value)| match value {
        Value::String(text) if WRITTEN_FIELDS.contains(&name.as_str()) => text.len(),
        _ => written_bytes(value),
    };
    match value {
        Value::Array(items) => items.iter().map(written_bytes).sum(),
        Value::Object(fields) => fields.iter().map(of_field).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_provider_keeps_back_is_counted_strictly() {
        let text = |bytes| format!(r#"{{"choices": [{{"delta": {{"content": "{}"}}}}]}}"#, "a".repeat(bytes));
        let error = r#"{"error": {"message": "Overloaded"}}"#.to_owned();
        let usage = r#"{"usage": {"prompt_tokens": 3, "completion_tokens": 2}}"#.to_owned();
        let cases = [
            (vec![text(20), usage], (3, 2)),
            (vec![], (500, 10)),
            (vec![text(20)], (500, 20)),
            (vec![text(80)], (500, 50)),
            (vec![text(400)], (500, 100)),
            (vec![text(20), error.clone()], (500, 20)),
            (vec![error], (100, 0)),
        ];
        for (events, expected) in cases {
            let mut meter = Meter::new(Wire::OpenAi, 400);
            events.iter().for_each(|event| meter.push(format!("data: {event}\n\n").as_bytes()));
            let usage = meter.finish_strictly(500, 10..=50);
            assert_eq!((usage.input_tokens, usage.output_tokens), expected, "{events:?}");
        }
    }
}
