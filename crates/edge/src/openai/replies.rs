//! The shapes in which OpenAI's API answers.

use std::time::SystemTime;

use axum::response::sse::Event;
use futures::Stream;
use rowhouse_contract::ids::random_bytes;
use rowhouse_control::agents::Agent;
use rowhouse_control::conversations::TokenUsage;
use serde::Serialize;
use utoipa::ToSchema;

use super::answer::{Answer, Piece};
use crate::problem::{Problem, Result};

#[derive(Serialize, ToSchema)]
pub(crate) struct OpenAiError {
    error: OpenAiErrorDetail,
}

#[derive(Serialize, ToSchema)]
struct OpenAiErrorDetail {
    /// The cause and the remedy.
    message: String,
    #[serde(rename = "type")]
    kind: &'static str,
    #[schema(required)]
    param: Option<String>,
    code: &'static str,
}

impl From<Problem> for OpenAiError {
    fn from(problem: Problem) -> Self {
        let kind = match problem.status {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let message = format!("{} {}", problem.detail, problem.remedy);
        Self { error: OpenAiErrorDetail { message, kind, param: None, code: problem.code } }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct OpenAiModels {
    object: &'static str,
    data: Vec<OpenAiModel>,
}

impl From<Vec<OpenAiModel>> for OpenAiModels {
    fn from(data: Vec<OpenAiModel>) -> Self {
        Self { object: "list", data }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct OpenAiModel {
    /// The agent's name.
    id: String,
    object: &'static str,
    created: i64,
    owned_by: &'static str,
}

impl From<Agent> for OpenAiModel {
    fn from(agent: Agent) -> Self {
        Self { id: agent.name, object: "model", created: agent.created_at.seconds(), owned_by: "rowhouse" }
    }
}

/// What a completion and each of its chunks have in common.
#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Reply {
    id: String,
    created: u64,
    model: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ChatCompletion {
    #[serde(flatten)]
    #[schema(inline)]
    reply: Reply,
    object: &'static str,
    choices: Vec<ChatChoice>,
    usage: ChatUsage,
}

#[derive(Serialize, ToSchema)]
struct ChatChoice {
    index: u32,
    message: ChatText,
    finish_reason: FinishReason,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ChatCompletionChunk {
    #[serde(flatten)]
    #[schema(inline)]
    reply: Reply,
    object: &'static str,
    choices: Vec<ChatChunkChoice>,
    /// Only in the last chunk, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<ChatUsage>,
}

#[derive(Serialize, ToSchema)]
struct ChatChunkChoice {
    index: u32,
    delta: ChatText,
    #[schema(required)]
    finish_reason: Option<FinishReason>,
}

#[derive(Default, Serialize, ToSchema)]
struct ChatText {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
}

/// `length` is the agent's step limit.
#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum FinishReason {
    Stop,
    Length,
}

/// Of all of a turn's steps.
#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub(super) struct ChatUsage {
    prompt_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
}

impl ChatUsage {
    pub(super) fn add(&mut self, step: &TokenUsage) {
        self.prompt_tokens += step.input_tokens;
        self.completion_tokens += step.output_tokens;
        self.total_tokens = self.prompt_tokens + self.completion_tokens;
    }
}

impl Reply {
    pub(super) fn new(model: &str) -> Self {
        let created = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self {
            id: format!("chatcmpl-{}", hex::encode(random_bytes::<12>())),
            created,
            model: model.to_owned(),
        }
    }

    pub(super) async fn whole(self, mut answer: Answer) -> Result<ChatCompletion> {
        let mut content = String::new();
        loop {
            match answer.next().await? {
                Piece::Text(text) => content.push_str(&text),
                Piece::End(finish_reason, usage) => {
                    let message = ChatText { role: Some("assistant"), content: Some(content) };
                    let choices = vec![ChatChoice { index: 0, message, finish_reason }];
                    return Ok(ChatCompletion { reply: self, object: "chat.completion", choices, usage });
                }
            }
        }
    }

    pub(super) fn chunks(
        self,
        mut answer: Answer,
        with_usage: bool,
    ) -> impl Stream<Item = std::result::Result<Event, axum::Error>> {
        let chunk = move |choices, usage| {
            let chunk =
                ChatCompletionChunk { reply: self.clone(), object: "chat.completion.chunk", choices, usage };
            Event::default().json_data(chunk)
        };
        let choice = |delta, finish_reason| vec![ChatChunkChoice { index: 0, delta, finish_reason }];
        async_stream::stream! {
            yield chunk(choice(ChatText { role: Some("assistant"), content: Some(String::new()) }, None), None);
            loop {
                match answer.next().await {
                    Ok(Piece::Text(text)) => yield chunk(choice(ChatText { role: None, content: Some(text) }, None), None),
                    Ok(Piece::End(reason, usage)) => {
                        yield chunk(choice(ChatText::default(), Some(reason)), None);
                        if with_usage {
                            yield chunk(Vec::new(), Some(usage));
                        }
                        break;
                    }
                    Err(problem) => {
                        yield Event::default().json_data(OpenAiError::from(problem));
                        break;
                    }
                }
            }
            yield Ok(Event::default().data("[DONE]"));
        }
    }
}
