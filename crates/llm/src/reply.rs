//! Reads a response body into a reply.

use rowhouse_contract::json;
use rowhouse_contract::limits::{REPLY_BYTES, TOOL_CALLS_PER_REPLY};
use rowhouse_contract::proto::{Delta, Fault};
use serde_json::Value;

use crate::draft::Draft;
use crate::sse::{Decoder, Event};
use crate::usage::Tally;
use crate::{Refusal, Reply, Wire, anthropic, openai, responses};

/// Why a response whose status was a success holds no reply.
#[derive(Clone, Debug, PartialEq)]
pub enum ReplyError {
    /// The stream held an error.
    Refused(Refusal),
    /// The stream stopped before the reply's end.
    Cut,
    /// The stream held no reply at all.
    Empty,
    Malformed,
    TooLarge,
    TooManyCalls,
}

impl ReplyError {
    /// Cause and remedy, for a call to the model called `model`.
    pub fn fault(&self, model: &str) -> Fault {
        const CHECK_PROVIDER: &str =
            "Try again. If it goes on, whoever added the provider should check its URL and API.";
        const SMALLER_STEPS: &str = "Ask for the work in smaller steps.";
        match self {
            Self::Refused(refusal) => refusal.fault(model),
            Self::Cut => Fault::new("The model's reply broke off before its end.", "Try again."),
            Self::Empty => Fault::new("The provider's response held no reply.", CHECK_PROVIDER),
            Self::Malformed => {
                Fault::new("The provider's response is not in the form of its API.", CHECK_PROVIDER)
            }
            Self::TooLarge => Fault::new(
                format!("The model's reply is larger than {} MiB.", REPLY_BYTES >> 20),
                SMALLER_STEPS,
            ),
            Self::TooManyCalls => Fault::new(
                format!("The model made more than {TOOL_CALLS_PER_REPLY} tool calls in one reply."),
                SMALLER_STEPS,
            ),
        }
    }
}

enum Assembler {
    OpenAi(openai::Assembler),
    Anthropic(anthropic::Assembler),
    Responses(responses::Assembler),
}

/// Takes a body in chunks of any size. The reply does not depend on where they are split.
pub struct ReplyReader {
    decoder: Decoder,
    assembler: Assembler,
    draft: Draft,
    tally: Tally,
}

impl ReplyReader {
    /// `request_bytes` is what the input is estimated from if the provider does not count it.
    pub fn new(wire: Wire, request_bytes: usize) -> Self {
        let assembler = match wire {
            Wire::OpenAi => Assembler::OpenAi(openai::Assembler::default()),
            Wire::Anthropic => Assembler::Anthropic(anthropic::Assembler::default()),
            Wire::Responses => Assembler::Responses(responses::Assembler::default()),
        };
        let tally = Tally::new(wire, request_bytes);
        Self { decoder: Decoder::default(), assembler, draft: Draft::default(), tally }
    }

    /// Returns the text and reasoning that `bytes` adds.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Delta>, ReplyError> {
        let mut events = Vec::new();
        let decoded = self.decoder.push(bytes, &mut events);
        events.iter().try_for_each(|event| self.read(event))?;
        if decoded.is_err() && !self.has_ended() {
            return Err(ReplyError::TooLarge);
        }
        Ok(self.draft.take_deltas())
    }

    /// Whether the model has written anything yet.
    pub fn has_begun(&self) -> bool {
        self.draft.bytes() > 0
    }

    /// Whether the server has marked the end, so that nothing more need be read.
    pub fn has_ended(&self) -> bool {
        self.draft.ended
    }

    /// The reply, and the deltas that only the end of the body brought.
    pub fn finish(mut self) -> Result<(Reply, Vec<Delta>), ReplyError> {
        match self.decoder.finish().map(|event| self.read(&event)) {
            // Half an event. Whether the reply is whole without it is for the draft to say.
            Some(Err(ReplyError::Malformed)) if self.draft.stop.is_some() => {}
            Some(Err(ReplyError::Malformed)) => return Err(ReplyError::Cut),
            Some(Err(error)) => return Err(error),
            Some(Ok(())) | None => {}
        }
        let replay = match self.assembler {
            Assembler::OpenAi(assembler) => assembler.into_replay(&self.draft),
            Assembler::Anthropic(assembler) => assembler.into_replay(),
            Assembler::Responses(assembler) => assembler.into_replay(),
        };
        let deltas = self.draft.take_deltas();
        Ok((self.draft.finish(replay, self.tally.usage())?, deltas))
    }

    fn read(&mut self, event: &Event) -> Result<(), ReplyError> {
        self.draft.ended |= event.data.trim() == "[DONE]";
        if self.draft.ended || event.name == "ping" {
            return Ok(());
        }
        let json = json::from_str::<Value>(&event.data);
        if event.name == "error" || json.as_ref().is_ok_and(is_error) {
            return Err(ReplyError::Refused(Refusal::in_stream(&event.data)));
        }
        let json = json.map_err(|_| ReplyError::Malformed)?;
        // The rest of that event repeats the request, in which a refusal's phrases could stand.
        if json["type"] == "response.failed" {
            let error = serde_json::json!({"error": json["response"]["error"]});
            return Err(ReplyError::Refused(Refusal::in_stream(&error.to_string())));
        }
        self.tally.see(&json);
        match &mut self.assembler {
            Assembler::OpenAi(assembler) => assembler.read(&json, &mut self.draft),
            Assembler::Anthropic(assembler) => assembler.read(&json, &mut self.draft),
            Assembler::Responses(assembler) => assembler.read(&json, &mut self.draft),
        }
    }
}

fn is_error(event: &Value) -> bool {
    let has_error = event["error"].is_object() || !crate::text_of(&event["error"]).is_empty();
    has_error
        || event["object"] == "error"
        || event["type"] == "error"
        || event["choices"][0]["finish_reason"] == "error"
}
