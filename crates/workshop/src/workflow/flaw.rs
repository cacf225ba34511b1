//! What is wrong with a definition, or with the values that it is given.

use std::fmt;

use rowhouse_contract::text::head;

/// A message may quote the definition, which may be all one word.
const CAUSE_BYTES: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Counted from 1. `None` if it is about no one place.
    pub line: Option<usize>,
    pub cause: String,
    pub remedy: String,
}

impl Flaw {
    pub(super) fn new(cause: impl AsRef<str>, remedy: impl AsRef<str>) -> Self {
        let fitted = |words: &str| head(words, CAUSE_BYTES).replace(char::is_control, " ");
        Self { line: None, cause: fitted(cause.as_ref()), remedy: fitted(remedy.as_ref()) }
    }

    /// `offset` is in bytes.
    pub(super) fn at(self, text: &str, offset: usize) -> Self {
        Self { line: self.line.or(Some(head(text, offset).matches('\n').count() + 1)), ..self }
    }

    /// The cause, after its line.
    pub fn placed_cause(&self) -> String {
        match self.line {
            Some(line) => format!("Line {line}: {}", self.cause),
            None => self.cause.clone(),
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.placed_cause(), self.remedy)
    }
}

impl std::error::Error for Flaw {}
