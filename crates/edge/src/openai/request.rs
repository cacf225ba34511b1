//! From OpenAI's list of messages to a prompt.

use rowhouse_control::access::Caller;
use rowhouse_control::conversations::{EarlierMessage, NewMessage, Prompt};
use rowhouse_control::{Control, Error};
use serde::Deserialize;
use utoipa::ToSchema;

/// The pictures and files in all of a request's messages. Each is a write to the disk.
const FILES: usize = 100;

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

/// A part of the type `text`, or in a user's message `image_url` or `file`.
#[derive(Deserialize, ToSchema)]
struct ChatPart {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    image_url: Option<ChatImage>,
    file: Option<ChatFile>,
}

#[derive(Deserialize, ToSchema)]
struct ChatImage {
    /// A `data:` URL in base64.
    url: String,
}

#[derive(Deserialize, ToSchema)]
struct ChatFile {
    filename: Option<String>,
    /// A `data:` URL in base64.
    file_data: String,
}

impl ChatRequest {
    pub(super) fn is_streamed(&self) -> bool {
        self.stream == Some(true)
    }

    pub(super) fn wants_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    /// All user messages after the last reply are the prompt. Their files become attachments, and so do those of
    /// earlier messages, unless the conversation `is_continued` and has them already.
    pub(super) async fn into_prompt(
        self,
        control: &Control,
        caller: &Caller,
        is_continued: bool,
        as_is: bool,
    ) -> Result<Prompt, Error> {
        let (mut instructions, mut earlier, mut unanswered) =
            (Vec::new(), Vec::new(), Vec::<NewMessage>::new());
        let last_reply =
            self.messages.iter().rposition(|message| matches!(message.role, ChatRole::Assistant));
        let mut files_left = FILES;
        for (position, ChatMessage { role, content }) in self.messages.into_iter().enumerate() {
            let (text, files) = content.map(ChatContent::take_apart).transpose()?.unwrap_or_default();
            let text = Some(text).filter(|text| !text.trim().is_empty());
            match role {
                ChatRole::System | ChatRole::Developer => instructions.extend(text),
                ChatRole::User if is_continued && Some(position) < last_reply => {}
                ChatRole::User if text.is_none() && files.is_empty() => {}
                ChatRole::User => {
                    files_left = files_left.checked_sub(files.len()).ok_or_else(|| {
                        Error::invalid("messages", format!("must hold no more than {FILES} files"))
                    })?;
                    let mut attachments = Vec::new();
                    for ChatFile { filename, file_data } in files {
                        attachments
                            .push(control.upload_data_url(caller, filename.as_deref(), &file_data).await?.id);
                    }
                    unanswered.push(NewMessage { text: text.unwrap_or_default(), attachments });
                }
                ChatRole::Assistant => {
                    earlier.extend(unanswered.drain(..).map(EarlierMessage::User));
                    earlier.extend(text.map(EarlierMessage::Assistant));
                }
                ChatRole::Tool | ChatRole::Function => {}
            }
        }
        if unanswered.is_empty() {
            return Err(Error::invalid("messages", "must end with a user message that has text or a file"));
        }
        let instructions = (!instructions.is_empty()).then(|| instructions.join("\n\n"));
        let (texts, attachments): (Vec<_>, Vec<_>) =
            unanswered.into_iter().map(|it| (it.text, it.attachments)).unzip();
        Ok(Prompt {
            instructions,
            earlier,
            as_is,
            message: NewMessage { text: texts.join("\n\n"), attachments: attachments.concat() },
        })
    }
}

impl ChatContent {
    fn take_apart(self) -> Result<(String, Vec<ChatFile>), Error> {
        let parts = match self {
            Self::Text(text) => return Ok((text, Vec::new())),
            Self::Parts(parts) => parts,
        };
        let (mut texts, mut files) = (Vec::new(), Vec::new());
        for ChatPart { kind, text, image_url, file } in parts {
            match (kind.as_str(), text, image_url, file) {
                ("text", Some(text), ..) => texts.push(text),
                ("image_url", _, Some(ChatImage { url }), _) => {
                    files.push(ChatFile { filename: None, file_data: url })
                }
                ("file", _, _, Some(file)) => files.push(file),
                _ => {
                    return Err(Error::invalid(
                        "content",
                        "must hold only parts of the types `text`, `image_url` and `file`",
                    ));
                }
            }
        }
        Ok((texts.join("\n"), files))
    }
}
