//! Files in a request. Each is named by its path, so that tools can reach it, and the newest pictures and PDFs
//! are also shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use rowhouse_contract::limits::{SHOWN_BYTES, SHOWN_FILES};
use rowhouse_contract::media::{self, PDF};
use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Attachment, HistoryEvent};
use serde_json::{Value, json};

use crate::history::Message;
use crate::{Refusal, append_text};

/// What servers say when they object to a picture or a PDF.
const OBJECTIONS: [&str; 6] = ["image", "pdf", "document", "file", "vision", "multimodal"];

/// What a model is shown. Many servers take pictures and no PDFs, and none says so beforehand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sight {
    Nothing,
    Pictures,
    PicturesAndPdfs,
}

#[derive(Debug, PartialEq)]
pub(crate) struct File<'a> {
    pub(crate) attachment: &'a Attachment,
    pub(crate) is_shown: bool,
}

impl Sight {
    fn needed_for(attachment: &Attachment) -> Option<Self> {
        let size = 1..=media::shown_up_to(&attachment.media_type)?;
        let sight = if attachment.media_type == PDF { Self::PicturesAndPdfs } else { Self::Pictures };
        size.contains(&attachment.data.len()).then_some(sight)
    }

    /// The next to try after `refusal`, if showing less could help. The history keeps a file that a server
    /// refuses, so without this its conversation could never go on. `has_other_suspect` says that something
    /// else in the request could be what a vague refusal means.
    pub(crate) fn after(
        self,
        refusal: &Refusal,
        history: &[HistoryEvent],
        has_other_suspect: bool,
    ) -> Option<Self> {
        let attachments = history.iter().flat_map(|event| match &event.kind {
            Some(Kind::User(message)) => message.attachments.as_slice(),
            Some(Kind::ToolResult(result)) => &result.attachments,
            _ => &[],
        });
        let in_use = attachments.filter_map(Self::needed_for).filter(|needed| *needed <= self).max()?;
        match in_use {
            // One PDF can be longer than any window, and no compaction shortens it.
            Self::PicturesAndPdfs if refusal.is_context_overflow() => Some(Self::Pictures),
            _ if refusal.is_context_overflow() => None,
            _ if has_other_suspect && !OBJECTIONS.iter().any(|word| refusal.mentions(word)) => None,
            Self::PicturesAndPdfs => Some(Self::Pictures),
            _ => Some(Self::Nothing),
        }
    }

    /// Marks the newest files that can be shown, as many as one request may hold.
    pub(crate) fn choose(self, messages: &mut [Message<'_>]) {
        let (mut files_left, mut bytes_left) = (SHOWN_FILES, SHOWN_BYTES);
        for message in messages.iter_mut().rev() {
            let Message::Files(files) = message else { continue };
            for File { attachment, is_shown } in files {
                let is_seen = Self::needed_for(attachment).is_some_and(|needed| needed <= self);
                *is_shown = is_seen && files_left > 0 && attachment.data.len() <= bytes_left;
                if *is_shown {
                    (files_left, bytes_left) = (files_left - 1, bytes_left - attachment.data.len());
                }
            }
        }
    }
}

/// The message that follows a user's, or a reply's results, if they have any files.
pub(crate) fn message<'a>(attachments: impl IntoIterator<Item = &'a Attachment>) -> Option<Message<'a>> {
    let files: Vec<_> =
        attachments.into_iter().map(|attachment| File { attachment, is_shown: false }).collect();
    (!files.is_empty()).then_some(Message::Files(files))
}

impl File<'_> {
    pub(crate) fn caption(&self) -> String {
        let Attachment { path, media_type, .. } = self.attachment;
        let remark = match media::shown_up_to(media_type) {
            Some(_) if self.is_shown => "",
            Some(_) if self.is_pdf() => ". It is not shown to you; a command such as pdftotext can read it",
            Some(_) => ". It is not shown to you",
            None => "",
        };
        format!("[File: {path}{remark}]")
    }

    pub(crate) fn is_pdf(&self) -> bool {
        self.attachment.media_type == PDF
    }

    pub(crate) fn name(&self) -> &str {
        self.attachment.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn data_url(&self) -> String {
        let mut url = format!("data:{};base64,", self.attachment.media_type);
        BASE64_STANDARD.encode_string(&self.attachment.data, &mut url);
        url
    }
}

pub(crate) fn anthropic_blocks(files: &[File<'_>]) -> Vec<Value> {
    let mut blocks = Vec::new();
    for file in files {
        blocks.push(json!({"type": "text", "text": file.caption()}));
        if file.is_shown {
            let Attachment { media_type, data, .. } = file.attachment;
            let source =
                json!({"type": "base64", "media_type": media_type, "data": BASE64_STANDARD.encode(data)});
            blocks.push(json!({"type": if file.is_pdf() { "document" } else { "image" }, "source": source}));
        }
    }
    blocks
}

/// Only a user's message can hold a picture, so one that a tool has read follows the results.
pub(crate) fn add_to_openai(messages: &mut Vec<Value>, files: &[File<'_>]) {
    // Plain text suits more servers than parts do.
    if !files.iter().any(|file| file.is_shown) {
        return add_text_to_openai(messages, &files.iter().map(File::caption).collect::<Vec<_>>().join("\n"));
    }
    let mut parts =
        match messages.pop_if(|last| last["role"] == "user").map(|mut last| last["content"].take()) {
            Some(Value::Array(parts)) => parts,
            Some(text) => vec![json!({"type": "text", "text": text})],
            None => Vec::new(),
        };
    for file in files {
        parts.push(json!({"type": "text", "text": file.caption()}));
        parts.extend(file.is_shown.then(|| match file.is_pdf() {
            true => json!({"type": "file", "file": {"filename": file.name(), "file_data": file.data_url()}}),
            false => json!({"type": "image_url", "image_url": {"url": file.data_url()}}),
        }));
    }
    messages.push(json!({"role": "user", "content": parts}));
}

/// Adds to the last message if a user or a tool wrote it, and otherwise makes a user's.
pub(crate) fn add_text_to_openai(messages: &mut Vec<Value>, text: &str) {
    let last = messages.last_mut().filter(|last| last["role"] == "user" || last["role"] == "tool");
    match last.map(|last| &mut last["content"]) {
        Some(Value::Array(parts)) => parts.push(json!({"type": "text", "text": text})),
        Some(content) => append_text(content, &format!("\n\n{text}")),
        None => messages.push(json!({"role": "user", "content": text})),
    }
}
