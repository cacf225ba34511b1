//! From OpenAI's list of messages to a prompt.

use rowhouse_control::Error;
use rowhouse_control::conversations::{EarlierMessage, Prompt};
use serde::Deserialize;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
pub(super) struct ChatRequest {
    /// An agent's name.
    pub(super) model: String,
    /// The last is from the user.
    messages: Vec<ChatMessage>,
    stream: Option<bool>,
    stream_options: Option<ChatStreamOptions>,
}

#[derive(Deserialize, ToSchema)]
struct ChatStreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
struct ChatMessage {
    role: ChatRole,
    content: Option<ChatContent>,
}

/// `system` and `developer` add to the agent's persona. `tool` and `function` are left out.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ChatRole {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    Function,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "`content` must be a string or a list of parts")]
enum ChatContent {
    Text(String),
    Parts(Vec<ChatPart>),
}

/// Only parts of the type `text` are taken.
#[derive(Deserialize, ToSchema)]
struct ChatPart {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
}

impl ChatRequest {
    pub(super) fn is_streamed(&self) -> bool {
        self.stream == Some(true)
    }

    pub(super) fn wants_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    /// All user messages after the last reply are the prompt.
    pub(super) fn into_prompt(self) -> Result<Prompt, Error> {
        let (mut instructions, mut earlier, mut unanswered) = (Vec::new(), Vec::new(), Vec::new());
        for ChatMessage { role, content } in self.messages {
            let text =
                content.map(ChatContent::into_text).transpose()?.filter(|text| !text.trim().is_empty());
            match role {
                ChatRole::System | ChatRole::Developer => instructions.extend(text),
                ChatRole::User => unanswered.extend(text),
                ChatRole::Assistant => {
                    earlier.extend(unanswered.drain(..).map(EarlierMessage::User));
                    earlier.extend(text.map(EarlierMessage::Assistant));
                }
                ChatRole::Tool | ChatRole::Function => {}
            }
        }
        if unanswered.is_empty() {
            return Err(Error::invalid("messages", "must end with a user message that has text"));
        }
        let instructions = (!instructions.is_empty()).then(|| instructions.join("\n\n"));
        Ok(Prompt { instructions, earlier, text: unanswered.join("\n\n") })
    }
}

impl ChatContent {
    fn into_text(self) -> Result<String, Error> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Parts(parts) => {
                let texts: Option<Vec<_>> =
                    parts.into_iter().map(|part| part.text.filter(|_| part.kind == "text")).collect();
                Ok(texts
                    .ok_or_else(|| Error::invalid("content", "must hold only parts of the type `text`"))?
                    .join("\n"))
            }
        }
    }
}
