//! Why something that is asked of an attachment is refused.

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum AttachmentError {
    NoRoom { files: usize, gib: u64 },
    Cut,
    NotInline,
    NoPreview,
    NoConversation,
}

impl AttachmentError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::NoRoom { files, gib } => of(Kind::NoSpace, "attachments_full",
                &format!("One member's conversations may hold {files} files and {gib} GiB, and there is no room left."),
                "Delete old conversations, or large files with `rowhouse attachment remove`."),
            Self::Cut => of(Kind::Invalid, "upload_cut",
                "The file broke off or came too slowly, so it was not kept.",
                "Send it again."),
            Self::NotInline => of(Kind::Invalid, "invalid",
                "A picture or file in a message is not a `data:` URL in base64, and Rowhouse fetches none.",
                "Send its bytes so, or put the address in the text for the agent to fetch."),
            Self::NoPreview => of(Kind::Conflict, "no_preview",
                "This file is too large for a preview, or of a kind that has none.",
                "Download it."),
            Self::NoConversation => of(Kind::Conflict, "no_conversation",
                "A file is handed over in a conversation, and this call is part of none.",
                "Give the member its path. They can get it with `rowhouse cp box:PATH .`"),
        }
    }
}

impl From<AttachmentError> for Error {
    fn from(error: AttachmentError) -> Self {
        Self::Attachment(error)
    }
}
