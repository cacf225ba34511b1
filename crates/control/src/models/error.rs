//! Why something that is asked of a model or a provider is refused.

use crate::scopes::Scope;
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ModelError {
    ScopeClosed(Scope),
    NoChoice,
    InUse { model: String, agent: String },
    OwnHasNoPrice,
    NothingTold(String),
}

impl ModelError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::ScopeClosed(scope) => of(Kind::Forbidden, "scope_closed",
                &format!("The org does not let {scope}s have providers of their own."),
                &format!("An owner can allow it under Models in the web app, or with \
                          `rowhouse model rules --{scope}-providers true`.")),
            Self::NoChoice => of(Kind::Forbidden, "no_model_choice",
                "The org does not let members choose among its models.",
                "An owner can allow it under Models in the web app, or with \
                 `rowhouse model rules --member-choice true`."),
            Self::InUse { model, agent } => of(Kind::Conflict, "model_in_use",
                &format!("The agent `{agent}` uses the model `{model}`."),
                "Give that agent another model first, or retire the model with a replacement."),
            Self::OwnHasNoPrice => of(Kind::Invalid, "own_model",
                "A member's own model has no price, as no budget counts its calls.",
                "Set a limit at the provider instead."),
            Self::NothingTold(model) => of(Kind::Conflict, "nothing_told",
                &format!("The provider does not say how large the context window of `{model}` is."),
                "If it is still loading the model, try again. Otherwise look the window up, and set it yourself."),
        }
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
    }
}
