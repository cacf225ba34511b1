//! The `search` tool: lines by a regular expression, or files by a glob.

use std::fmt::Display;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use ignore::WalkBuilder;
use ignore::overrides::{Override, OverrideBuilder};
use regex::bytes::Regex;
use rowhouse_contract::proto::Fault;
use rowhouse_contract::text;
use rowhouse_harness::ToolOutput;
use tokio_util::sync::CancellationToken;

use super::lines::Lines;
use super::{CONTENT_BYTES, Call, add_note, success};
use crate::files::{self, Home};

/// Lines or files in one result.
const RESULTS: usize = 200;

/// A search that takes longer gives what it has found so far.
const TIME: Duration = Duration::from_secs(30);

/// The part of a line that is searched, and the part around a match that is shown.
const LINE_BYTES: usize = 1 << 20;
const SHOWN_BYTES: usize = 300;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let home = call.dispatcher.home.clone();
    let root = home.resolve(call.arguments.text("path"));
    let pattern = pattern(call.arguments.text("pattern"))?;
    let glob = glob(&root, call.arguments.text("glob"))?;
    let cancel = call.cancel.clone();
    let search = files::work_on(&root, move |root| {
        // A model often starts in a new project by listing its files. A failure shows in the next line.
        _ = home.made_directory();
        root.metadata()?;
        let deadline = Instant::now() + TIME;
        Ok(Search { home, pattern, cancel, deadline, found: String::new(), count: 0 }.run(root, glob))
    });
    // Opening an ignore file that is a FIFO never returns, and the walk cannot look at its clock meanwhile.
    let stuck = |_| Fault::new("The search got stuck.", "Give a narrower path.");
    Ok(success(call.unless_cancelled(tokio::time::timeout(2 * TIME, search)).await?.map_err(stuck)??))
}

fn pattern(pattern: &str) -> Result<Option<Regex>, Fault> {
    (!pattern.is_empty()).then(|| Regex::new(pattern)).transpose().map_err(|error| {
        let remedy = "Put a backslash before each of ( ) [ ] { } . * + ? that means itself.";
        Fault::new(format!("`pattern` is not a valid regular expression: {error}."), remedy)
    })
}

fn glob(root: &Path, glob: &str) -> Result<Override, Fault> {
    OverrideBuilder::new(root).add(glob.trim_start_matches("./")).and_then(|globs| globs.build()).map_err(
        |error| {
            Fault::new(format!("`glob` is not valid: {error}."), "Write it like *.py or src/**/*.{js,ts}.")
        },
    )
}

struct Search {
    home: Home,
    pattern: Option<Regex>,
    cancel: CancellationToken,
    deadline: Instant,
    found: String,
    count: usize,
}

/// Why a search ended early.
enum Stop {
    Full,
    Late,
}

impl Search {
    fn run(mut self, root: &Path, glob: Override) -> String {
        let mut walk = WalkBuilder::new(root);
        walk.hidden(false).git_global(false).require_git(false).overrides(glob);
        walk.filter_entry(|entry| entry.file_name() != ".git").sort_by_file_name(Ord::cmp);
        // What cannot be read is passed over, as is all that is not a regular file.
        let end = walk.build().flatten().try_for_each(|entry| {
            self.check_time()?;
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                return ControlFlow::Continue(());
            }
            self.visit(entry.path()).unwrap_or(ControlFlow::Continue(()))
        });
        let note = match end.break_value() {
            Some(Stop::Full) => "There are more. Narrow the pattern, path or glob.",
            Some(Stop::Late) => "The search ran out of time. Give a narrower path or a glob.",
            None if self.count == 0 => "Nothing found.",
            None => return self.found,
        };
        add_note(&mut self.found, note);
        self.found
    }

    fn visit(&mut self, path: &Path) -> io::Result<ControlFlow<Stop>> {
        let name = self.home.shorten(path).display();
        if self.pattern.is_none() {
            return Ok(self.add(name));
        }
        let Ok(mut lines) = Lines::open(path, LINE_BYTES)? else { return Ok(ControlFlow::Continue(())) };
        let mut number = 0_u64;
        while let Some(line) = lines.next()? {
            number += 1;
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            let flow = match self.pattern.as_ref().and_then(|pattern| pattern.find(line)) {
                Some(hit) => self.add(format_args!("{name}:{number}:{}", around(line, hit.start()))),
                None => self.check_time(),
            };
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn add(&mut self, result: impl Display) -> ControlFlow<Stop> {
        let result = format!("{result}\n");
        if self.count == RESULTS || self.found.len() + result.len() > CONTENT_BYTES {
            return ControlFlow::Break(Stop::Full);
        }
        self.found.push_str(&result);
        self.count += 1;
        ControlFlow::Continue(())
    }

    fn check_time(&self) -> ControlFlow<Stop> {
        if self.cancel.is_cancelled() || Instant::now() > self.deadline {
            return ControlFlow::Break(Stop::Late);
        }
        ControlFlow::Continue(())
    }
}

/// A short line whole, and of a long one the part that holds the match.
fn around(line: &[u8], match_start: usize) -> String {
    if line.len() <= SHOWN_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let (before, after) = line.split_at(match_start);
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let lead = text::tail(&before, SHOWN_BYTES / 3);
    let rest = text::head(&after, SHOWN_BYTES - lead.len());
    let mark = |part: &str, whole: &str| if part.len() < whole.len() { "…" } else { "" };
    [mark(lead, &before), lead, rest, mark(rest, &after)].concat()
}
