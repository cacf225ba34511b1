//! Why something that is asked of a scratch box is refused.

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ScratchError {
    Gone,
    /// A member has written in the conversation of a run or a case.
    OnlyToRead,
    /// Its conversation was to be branched, or moved to a project.
    Apart,
    NoModel,
    /// The sentence that says why.
    ModelBeyond(String),
}

impl ScratchError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Gone => of(Kind::Conflict, "scratch_gone",
                "The box for this work has been deleted, as the work has ended.",
                "Start it again from the Workshop, which makes a new box."),
            Self::OnlyToRead => of(Kind::Conflict, "only_to_read",
                "This conversation is the record of a workflow's step or of a case, and takes no messages.",
                "Start a conversation of your own."),
            Self::Apart => of(Kind::Conflict, "scratch_conversation",
                "This conversation belongs to a scratch box, and nothing of it may enter your own box by itself.",
                "Copy what you need into a conversation of your own."),
            Self::NoModel => of(Kind::Conflict, "no_granted_model",
                "The grant of this box names no model that you may use.",
                "Add `models = [\"default\"]` to the `[grant]`, and see that the agent has a model."),
            Self::ModelBeyond(why) => of(Kind::Invalid, "model_beyond", why,
                "Name one from `rowhouse model list`. An owner can let members choose among the org's models."),
        }
    }
}

impl From<ScratchError> for Error {
    fn from(error: ScratchError) -> Self {
        Self::Scratch(error)
    }
}
