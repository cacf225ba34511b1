//! Files that the browser saves. Each has a random name until it is whole, and then never takes another's place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rowhouse_contract::text;
use serde_json::{Value, json};

use super::events::string;

pub(super) const FOLDER: &str = "~/Downloads";

/// Further ones are saved too, but keep their random names.
const MOST_AT_ONCE: usize = 64;

/// Of a name before its extension, and of that. Together with a number they fit any file system.
const STEM_BYTES: usize = 180;
const EXTENSION_BYTES: usize = 40;

pub(super) struct Downloads {
    folder: PathBuf,
    /// By their random names.
    running: BTreeMap<String, Download>,
    pub(super) begun: u64,
    pub(super) failed: u64,
}

struct Download {
    name: String,
    bytes: u64,
}

impl Downloads {
    pub(super) fn to(folder: PathBuf) -> Self {
        Self { folder, running: BTreeMap::new(), begun: 0, failed: 0 }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn are_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn progress(&self) -> impl Iterator<Item = String> {
        let describe = |Download { name, bytes }: &Download| {
            format!("{name} is still being downloaded: {bytes} bytes so far. `wait` waits for it.")
        };
        self.running.values().map(describe)
    }

    pub(super) fn begin(&mut self, event: &Value) {
        self.begun += 1;
        if self.running.len() < MOST_AT_ONCE {
            let name = plain_name(&string(&event["suggestedFilename"]));
            self.running.insert(string(&event["guid"]), Download { name, bytes: 0 });
        }
    }

    /// Gives the news of one that has ended.
    pub(super) fn advance(&mut self, event: &Value) -> Option<String> {
        let (id, bytes) =
            (string(&event["guid"]), event["receivedBytes"].as_f64().unwrap_or_default() as u64);
        if event["state"] == "inProgress" {
            self.running.get_mut(&id)?.bytes = bytes;
            return None;
        }
        let name = self.running.remove(&id)?.name;
        if event["state"] != "completed" {
            self.failed += 1;
            return Some(format!(
                "The download of {name} failed: it was refused or cut off, or the disk is full."
            ));
        }
        let name = self.rename(&id, &name).unwrap_or(id);
        Some(format!("Downloaded {FOLDER}/{name} ({bytes} bytes)."))
    }

    fn rename(&self, id: &str, name: &str) -> io::Result<String> {
        let (stem, extension) = split(name);
        let numbered = (2..10_000).map(|number| format!("{stem} ({number}){extension}"));
        let is_free = |name: &String| self.folder.join(name).symlink_metadata().is_err();
        let free = std::iter::once(name.to_owned()).chain(numbered).find(is_free);
        let free = free.ok_or(io::ErrorKind::AlreadyExists)?;
        fs::rename(self.folder.join(id), self.folder.join(&free)).map(|()| free)
    }
}

/// A site chose it. It must name a file in the folder, and not a hidden one.
pub(super) fn plain_name(suggested: &str) -> String {
    let name = suggested.replace(|it: char| it == '/' || it.is_control(), "_");
    let (stem, extension) = split(name.trim_start_matches(['.', ' ']));
    let stem = if stem.is_empty() { "download" } else { stem };
    [text::head(stem, STEM_BYTES), text::head(extension, EXTENSION_BYTES)].concat()
}

/// The extension has its dot.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind(".tar.").or(name.rfind('.')).unwrap_or(name.len()))
}

/// The command that lets a paused response go on. To be saved, a good one is marked as an attachment.
pub(super) fn go_on(paused: &Value, saves: bool) -> (&'static str, Value) {
    let (id, status) = (&paused["requestId"], paused["responseStatusCode"].as_u64().unwrap_or_default());
    if !saves || !(200..300).contains(&status) {
        return ("Fetch.continueRequest", json!({ "requestId": id }));
    }
    let headers = paused["responseHeaders"].as_array().cloned().unwrap_or_default();
    let (old, mut headers): (Vec<_>, Vec<_>) =
        headers.into_iter().partition(|it| string(&it["name"]).eq_ignore_ascii_case("content-disposition"));
    let old = old.first().map(|header| string(&header["value"])).unwrap_or_default();
    let file_name = old.find(';').map_or("", |at| &old[at..]);
    headers.push(json!({"name": "Content-Disposition", "value": format!("attachment{file_name}")}));
    ("Fetch.continueResponse", json!({"requestId": id, "responseCode": status, "responseHeaders": headers}))
}
