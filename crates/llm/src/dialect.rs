//! The ways in which servers of one wire differ, as data.
//!
//! A box does not know which provider is behind a model, and a list of providers would be out of date
//! within a month. So a request starts with what most servers take, and a refusal says what to change.

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Fault, Model};

use crate::attachments::Sight;
use crate::effort::Phrasing;
use crate::{Prompt, Refusal, Wire};

/// Anthropic requires an output limit. Its current models allow this one; older ones name theirs.
const ANTHROPIC_OUTPUT_TOKENS: u32 = 32_000;

/// The limit to fall back to when a refusal names no ceiling.
const MODEST_OUTPUT_TOKENS: u32 = 4096;

/// OpenAI's newer models refuse `max_tokens`; other servers refuse or ignore `max_completion_tokens`.
/// The first row whose prefix starts the model's name says whether to send the latter.
const COMPLETION_TOKENS_BY_NAME: [(&str, bool); 5] =
    [("gpt-oss", false), ("gpt-", true), ("o1", true), ("o3", true), ("o4", true)];

#[derive(Clone, Copy)]
enum Change {
    /// To the number that follows this text.
    LimitAfter(&'static str),
    ModestLimit,
    RenameLimit,
    NoStreamOptions,
    NoCacheMark,
    NoCacheKey,
    JoinUserMessages,
    ReplyAfterResults,
    NumberCalls,
    StandInSignatures,
    StandInReasoning,
    NoEncryptedReasoning,
}

/// If a refusal has all of a row's phrases, its change is tried. The first that changes anything wins.
const QUIRKS: [(&[&str], Change); 20] = [
    (&["maximum allowed number of output tokens"], Change::LimitAfter(" > ")),
    (&["completion tokens", "supports at most"], Change::LimitAfter("supports at most ")),
    (&["max_completion_tokens", "not supported"], Change::RenameLimit),
    (&["max_completion_tokens", "not permitted"], Change::RenameLimit),
    (&["max_completion_tokens", "unrecognized"], Change::RenameLimit),
    (&["max_tokens"], Change::ModestLimit),
    (&["max_completion_tokens"], Change::ModestLimit),
    (&["max_output_tokens"], Change::ModestLimit),
    (&["encrypted content is not supported"], Change::NoEncryptedReasoning),
    (&["stream_options"], Change::NoStreamOptions),
    (&["include_usage"], Change::NoStreamOptions),
    (&["cache_control"], Change::NoCacheMark),
    (&["prompt_cache_key"], Change::NoCacheKey),
    (&["roles must alternate"], Change::JoinUserMessages),
    (&["roles must alternate"], Change::ReplyAfterResults),
    (&["role 'user' after role 'tool'"], Change::ReplyAfterResults),
    (&["tool call id", "length of 9"], Change::NumberCalls),
    (&["missing a thought_signature"], Change::StandInSignatures),
    (&["reasoning_content", "must be passed back"], Change::StandInReasoning),
    (&["reasoning_content", "missing"], Change::StandInReasoning),
];

/// How to phrase requests to one model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub(crate) wire: Wire,
    pub(crate) output_tokens: Option<u32>,
    pub(crate) says_completion_tokens: bool,
    limit_renamed: bool,
    pub(crate) stream_options: bool,
    pub(crate) cache_mark: bool,
    pub(crate) cache_key: bool,
    pub(crate) join_user_messages: bool,
    /// Whether a reply is made up between a call's result and a user's message.
    pub(crate) reply_after_results: bool,
    /// For servers that want of another model's calls what only their own have: Mistral its form of id, Gemini
    /// a signature, and DeepSeek reasoning.
    pub(crate) number_calls: bool,
    pub(crate) stand_in_signatures: bool,
    pub(crate) stand_in_reasoning: bool,
    pub(crate) sight: Sight,
    pub(crate) effort: Phrasing,
    /// Whether the Responses API is asked for reasoning in the form that can be sent back.
    pub(crate) encrypted_reasoning: bool,
    /// The first event of the history whose replay data is sent.
    pub(crate) replay_from: usize,
}

/// What [`Dialect::adapt`] changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adaptation {
    /// Only the form of the request.
    Rephrased,
    /// The model no longer gets its earlier reasoning back.
    ReplayStripped,
    /// The model is no longer told how long to think.
    EffortDropped,
}

impl Dialect {
    pub fn new(model: &Model) -> Result<Self, Fault> {
        let wire = Wire::try_from(model.api())?;
        let output_tokens = match (model.max_output_tokens, wire) {
            (0, Wire::OpenAi | Wire::Responses) => None,
            (0, Wire::Anthropic) => Some(ANTHROPIC_OUTPUT_TOKENS),
            (chosen, _) => Some(chosen),
        };
        let by_name = COMPLETION_TOKENS_BY_NAME.iter().find(|(prefix, _)| model.name.starts_with(prefix));
        Ok(Self {
            wire,
            output_tokens,
            says_completion_tokens: by_name.is_some_and(|&(_, says)| says),
            limit_renamed: false,
            stream_options: wire == Wire::OpenAi,
            cache_mark: wire == Wire::Anthropic,
            // Only to OpenAI's own models, as many other servers refuse a field that they do not know.
            cache_key: wire != Wire::Anthropic && by_name.is_some_and(|&(_, is_openai)| is_openai),
            join_user_messages: false,
            reply_after_results: false,
            number_calls: false,
            stand_in_signatures: false,
            stand_in_reasoning: false,
            sight: if model.takes_pictures { Sight::PicturesAndPdfs } else { Sight::Nothing },
            effort: if model.reasoning_effort.is_empty() { Phrasing::Unsaid } else { Phrasing::Newest },
            encrypted_reasoning: wire == Wire::Responses,
            replay_from: 0,
        })
    }

    pub fn wire(&self) -> Wire {
        self.wire
    }

    /// Changes what `refusal` objects to, if it can. Each change is made once or lowers a number, so
    /// a caller that tries again for as long as this returns something comes to an end.
    pub fn adapt(&mut self, refusal: &Refusal, prompt: &Prompt<'_>) -> Option<Adaptation> {
        if !refusal.blames_request() {
            return None;
        }
        if let Some(effort) = self.effort.after(refusal, self.wire) {
            self.effort = effort;
            let is_dropped = effort == Phrasing::Unsaid;
            return Some(if is_dropped { Adaptation::EffortDropped } else { Adaptation::Rephrased });
        }
        let before = self.clone();
        for (phrases, change) in QUIRKS {
            if phrases.iter().all(|phrase| refusal.mentions(phrase)) {
                self.apply(change, refusal);
                if *self != before {
                    return Some(Adaptation::Rephrased);
                }
            }
        }
        if let Some(sight) = self.sight.after(refusal, prompt.history, self.replays(prompt)) {
            self.sight = sight;
            return Some(Adaptation::Rephrased);
        }
        // Providers object to replayed reasoning in too many ways to list, so any other refusal will do.
        if refusal.is_context_overflow() || !self.replays(prompt) {
            return None;
        }
        // One stale signature should not cost the model its later reasoning; a second refusal does.
        self.replay_from = if self.replay_from == 0 { prompt.history.len() } else { usize::MAX };
        Some(Adaptation::ReplayStripped)
    }

    fn apply(&mut self, change: Change, refusal: &Refusal) {
        match change {
            Change::LimitAfter(marker) => self.lower_limit(refusal.number_after(marker)),
            Change::ModestLimit => self.lower_limit(Some(MODEST_OUTPUT_TOKENS)),
            Change::RenameLimit if self.limit_renamed || self.output_tokens.is_none() => {}
            Change::RenameLimit => {
                self.limit_renamed = true;
                self.says_completion_tokens = !self.says_completion_tokens;
            }
            Change::NoStreamOptions => self.stream_options = false,
            Change::NoEncryptedReasoning => self.encrypted_reasoning = false,
            Change::NoCacheMark => self.cache_mark = false,
            Change::NoCacheKey => self.cache_key = false,
            Change::JoinUserMessages => self.join_user_messages = true,
            Change::ReplyAfterResults => self.reply_after_results = true,
            Change::NumberCalls => self.number_calls = true,
            Change::StandInSignatures => self.stand_in_signatures = true,
            Change::StandInReasoning => self.stand_in_reasoning = true,
        }
    }

    pub(crate) fn lower_limit(&mut self, ceiling: Option<u32>) {
        if let (Some(limit), Some(ceiling @ 1..)) = (&mut self.output_tokens, ceiling) {
            *limit = ceiling.min(*limit);
        }
    }

    fn replays(&self, prompt: &Prompt<'_>) -> bool {
        prompt.history.iter().skip(self.replay_from).any(|event| match &event.kind {
            Some(Kind::Assistant(reply)) => reply.model_id == prompt.model.id && !reply.replay.is_empty(),
            _ => false,
        })
    }
}
