//! `skill`. It runs at the edge, but for reading a folder that is to be a draft.

use std::fs::File;

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use rowhouse_library::text::decode;
use rowhouse_library::{DRAFT_BYTES, Files, Refusal, SKILL_FILE};
use rustix::fs::OFlags;
use serde_json::{Map, Value, json};

use super::{Call, platform};
use crate::files;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let (action, text) = (call.arguments.text("action"), call.arguments.text("text"));
    let arguments = match call.arguments.text("path") {
        path if action == "draft" && !path.is_empty() && text.is_empty() => {
            let path = call.dispatcher.home.resolve(path);
            let read = files::work_on(&path, |path| {
                Ok(if path.is_dir() {
                    Files::from_folder(path)
                } else {
                    alone(files::open(path, OFlags::RDONLY)?)
                })
            });
            json!({ "action": action, "files": texts(&read.await?.map_err(|refusal| refusal.fault())?)? })
        }
        path if action == "draft" && !path.is_empty() => {
            return Err(Fault::new("A draft has both `text` and `path`.", "Give one of the two."));
        }
        _ => json!({ "action": action, "text": text }),
    };
    platform::ask(&call, "skill", arguments).await
}

fn alone(skill_file: File) -> Result<Files, Refusal> {
    let mut files = Files::default();
    files.add(SKILL_FILE, skill_file, false).map(|()| files)
}

/// A member is to read all of a draft before accepting it, so it holds nothing but text.
fn texts(files: &Files) -> Result<Map<String, Value>, Fault> {
    if files.size() > DRAFT_BYTES {
        let cause = format!("The files come to more than {} KiB.", DRAFT_BYTES >> 10);
        return Err(Fault::new(cause, "Name a folder that holds only the skill."));
    }
    let texts = files.iter().map(|(path, file)| Ok((path.to_owned(), decode(path, &file.bytes)?.into())));
    texts.collect::<Result<_, Refusal>>().map_err(|refusal| {
        Fault::new(refusal.fault().cause, "A draft holds only text, so take that file out of the folder.")
    })
}
