//! `AGENTS.md`: the instructions that a turn's directory holds for whoever works in it.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use rowhouse_contract::proto::{Fault, TurnStart};
use rowhouse_contract::text::head;
use rowhouse_library::text::decode;
use rustix::fs::OFlags;

use crate::files::{self, Home};

const NAME: &str = "AGENTS.md";

/// What a prompt gets of it.
const PROMPT_BYTES: usize = 32 << 10;

/// A larger file is not read.
const FILE_BYTES: usize = 1 << 20;

/// The entries among which its name is sought in another letter case.
const ENTRIES: usize = 10_000;

/// Adds it to the end of the system prompt. Gives a notice for the member if not all of it is there.
pub(crate) async fn heed(home: &Home, start: &mut TurnStart) -> Option<String> {
    let path = home.within(&start.directory).resolve(NAME);
    let loaded = files::work_on(&path, read).await.map_err(Fault::from).and_then(|bytes| {
        if bytes.len() > FILE_BYTES {
            return Err(Fault::new(format!("It is larger than {} MiB.", FILE_BYTES >> 20), "Shorten it."));
        }
        decode(NAME, &bytes).map_err(|refusal| refusal.fault())
    });
    let text = match &loaded {
        Ok(text) => text.trim(),
        Err(fault) => return Some(format!("The agent did not get `{NAME}`. {fault}")),
    };
    if !text.is_empty() {
        start.system_prompt.extend([
            "\n\n# From ",
            NAME,
            " in the working folder\n",
            head(text, PROMPT_BYTES),
        ]);
    }
    let kib = PROMPT_BYTES >> 10;
    (text.len() > PROMPT_BYTES)
        .then(|| format!("The agent got only the first {kib} KiB of `{NAME}`. Shorten it."))
}

/// Empty if there is none.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let opened = files::open(path, OFlags::RDONLY).or_else(|error| {
        let entries = path.parent().into_iter().flat_map(fs::read_dir).flatten().take(ENTRIES).flatten();
        let alike = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(NAME));
        files::open(&alike.map(|entry| entry.path()).min().ok_or(error)?, OFlags::RDONLY)
    });
    let mut bytes = Vec::new();
    match opened {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(bytes),
        opened => opened?.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes),
    }
}
