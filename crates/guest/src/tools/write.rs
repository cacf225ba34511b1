//! The `write` tool, and the saving that it shares with `edit`.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use rustix::fs::OFlags;

use super::{Call, success};
use crate::files::{self, Replacement};

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let path = call.dispatcher.home.resolve(call.arguments.text("path"));
    let content = call.arguments.text("content").to_owned();
    let done = success(format!("Wrote {} bytes to {}.", content.len(), path.display()));
    let turn = call.turn_to_change().await?;
    files::work_on(&path, move |path| {
        let _turn = turn;
        save(path, content.as_bytes())
    })
    .await?;
    Ok(done)
}

/// Saves as an editor does: the mode and all links stay, and a read-only file is refused.
pub(super) fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    match files::open(path, OFlags::WRONLY) {
        // A rename would part the file from its other names.
        Ok(mut file) if file.metadata()?.nlink() > 1 => {
            file.write_all(content)?;
            file.set_len(content.len() as u64)?;
            file.sync_all()
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => {
            let mut new = Replacement::begin(path, None)?;
            new.append(content)?;
            new.commit()
        }
    }
}
