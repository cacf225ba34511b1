//! Why something cannot be done with a commission, said to its member or to the Builder.

use rowhouse_contract::proto::Fault;

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum BuilderError {
    Ended,
    NotProposed,
    /// The approval names another draft than the one that is proposed.
    OtherDraft,
    MemberAway,
    /// Something was handed in while the commission waits for the Evaluator or its member.
    NotWorking,
    NoCases,
    CasesFrozen,
    /// A sentence for each right.
    Beyond(Vec<String>),
    /// What was handed in cannot be used.
    Unfit(Fault),
}

impl BuilderError {
    pub(super) fn unfit(cause: impl Into<String>, remedy: &str) -> Error {
        Self::Unfit(Fault::new(cause.into(), remedy)).into()
    }

    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Ended => of(Kind::Conflict, "commission_ended",
                "This commission has been approved or cancelled.",
                "Ask the Builder anew."),
            Self::NotProposed => of(Kind::Conflict, "not_proposed",
                "There is nothing to approve: no draft that has passed every case is waiting.",
                "Wait for the Builder's proposal, or ask it for changes."),
            Self::OtherDraft => of(Kind::Conflict, "other_draft",
                "The draft that is proposed now is not the one that you have read.",
                "Read the proposal again."),
            Self::MemberAway => of(Kind::Forbidden, "forbidden",
                "You were suspended, or had no place in the team.",
                "Ask the Builder to go on once you are back."),
            Self::NotWorking => of(Kind::Conflict, "not_working",
                "Nothing can be handed in now: a draft is being tested or is proposed, or the tries are used up.",
                "End your turn. For more tries, your member chooses “Ask for changes”."),
            Self::NoCases => of(Kind::Conflict, "no_cases",
                "No cases have been handed in.",
                "Hand in the cases first, and then the draft."),
            Self::CasesFrozen => of(Kind::Conflict, "cases_frozen",
                "The cases were frozen with the first draft, and stay as they are.",
                "Make the draft pass them. If a case is wrong, tell your member, who can open them with “Ask for changes”."),
            Self::Beyond(reasons) => of(Kind::Forbidden, "rights_beyond",
                &format!("The draft asks for more than its member has. {}", reasons.join(" ")),
                "Do without that, or have it set up first."),
            Self::Unfit(fault) => of(Kind::Invalid, "invalid", &fault.cause, &fault.remedy),
        }
    }
}

impl From<BuilderError> for Error {
    fn from(error: BuilderError) -> Self {
        Self::Builder(error)
    }
}
