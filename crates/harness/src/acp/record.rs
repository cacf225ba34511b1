//! What the box remembers of a harness's session between turns. Losing it costs only a transcript.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Fault, HistoryEvent};
use serde::{Deserialize, Serialize};

/// In the home: a folder for each preset, and one for each conversation in `conversations`.
pub(super) const FOLDER: &str = ".rowhouse/harnesses";

const FILE: &str = "session.json";

#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    pub(super) setting: Setting,
    pub(super) session: String,
    /// The newest user message that the session has been given. Zero in a new one.
    pub(super) through: u64,
    /// The instructions that it has been given in a prompt, for want of another way.
    pub(super) instructions: String,
}

/// A session is good only where it was made. Harnesses resume one with its old model, which the gateway refuses.
#[derive(Deserialize, PartialEq, Serialize)]
pub(super) struct Setting {
    pub(super) command: Vec<String>,
    pub(super) directory: PathBuf,
    pub(super) model: String,
    pub(super) api: i32,
}

impl Record {
    /// The record of a session that has all of `history` but its newest messages.
    pub(super) fn read(folder: &Path, setting: &Setting, history: &[HistoryEvent]) -> Option<Self> {
        let record: Self = serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()?;
        let is_anothers = |event: &HistoryEvent| match &event.kind {
            Some(Kind::Assistant(reply)) => reply.seen_through > record.through,
            Some(Kind::Compaction(_)) => event.seq > record.through,
            _ => false,
        };
        let is_behind_the_log = history.last().is_some_and(|newest| newest.seq > record.through);
        (record.setting == *setting && is_behind_the_log && !history.iter().any(is_anothers))
            .then_some(record)
    }

    /// Done as a prompt goes out: a harness that is killed in the middle of one may have saved any part of it.
    pub(super) fn remove(folder: &Path) {
        _ = fs::remove_file(folder.join(FILE));
    }

    pub(super) fn write(&self, folder: &Path) {
        if let Ok(json) = serde_json::to_string(self) {
            _ = write_whole(&folder.join(FILE), &json);
        }
    }
}

/// Replaces a file in one step, as the harness of another conversation may be reading it.
pub(super) fn write_whole(path: &Path, text: &str) -> Result<(), Fault> {
    let draft = path.with_added_extension("new");
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(&draft, text)?;
        fs::rename(&draft, path)
    };
    write().map_err(|error| unwritable(path, &error))
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Fault {
    Fault::new(
        format!("Cannot write {}: {error}.", path.display()),
        "Free some space in the box, or remove what is in the way.",
    )
}
