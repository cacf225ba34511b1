//! Why there is no screen to see.

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ScreenError {
    /// With how to install the programs in this box.
    NotInstalled(String),
    Off,
    Asleep,
}

impl ScreenError {
    pub(crate) fn explain(&self) -> Explanation {
        let start = "Start it in the Screen tab or with `rowhouse screen start`, or ask the agent to use it.";
        let (code, cause, remedy) = match self {
            Self::NotInstalled(remedy) => ("no_desktop", "This box has no desktop.", remedy.as_str()),
            Self::Off => ("screen_off", "The desktop is not running.", start),
            Self::Asleep => ("screen_asleep", "The box is asleep, and its screen with it.", start),
        };
        Explanation { kind: ErrorKind::Conflict, code, cause: cause.into(), remedy: remedy.into() }
    }
}

impl From<ScreenError> for Error {
    fn from(error: ScreenError) -> Self {
        Self::Screen(error)
    }
}
