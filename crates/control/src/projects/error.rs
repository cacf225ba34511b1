//! Why a conversation cannot go into a project.

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ProjectError {
    /// Holds the project's agent.
    OtherAgent(String),
    TurnRunning,
}

impl ProjectError {
    pub(crate) fn explain(&self) -> Explanation {
        let (code, cause, remedy) = match self {
            Self::OtherAgent(agent) => (
                "other_agent",
                format!("The project's folder is in your box with the agent `{agent}`."),
                format!("Start a conversation with `{agent}`, or choose a project of this agent."),
            ),
            Self::TurnRunning => (
                "turn_running",
                "A turn is running in this conversation, and works in its present folder.".into(),
                "Wait for it to end, or stop it, and try again.".into(),
            ),
        };
        Explanation { kind: ErrorKind::Conflict, code, cause, remedy }
    }
}

impl From<ProjectError> for Error {
    fn from(error: ProjectError) -> Self {
        Self::Project(error)
    }
}
