//! The `read` tool. It gives the text as it is, with no line numbers, so that `edit` can be given a copy.

use std::borrow::Cow;
use std::io;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text;
use rowhouse_harness::ToolOutput;
use tokio_util::sync::CancellationToken;

use super::lines::Lines;
use super::{CONTENT_BYTES, Call, add_note, failure, success, view};
use crate::files;

const DEFAULT_LINES: u64 = 2000;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let path = call.dispatcher.home.resolve(call.arguments.text("path"));
    let first = call.arguments.count("offset").unwrap_or(1);
    let limit = call.arguments.count("limit").unwrap_or(DEFAULT_LINES);
    let cancel = call.cancel.clone();
    let read = files::work_on(&path, move |path| {
        if let Some(viewed) = view::open(path)? {
            return Ok(viewed);
        }
        // One byte more than fits, so that a line that was cut is known by its length.
        match Lines::open(path, CONTENT_BYTES + 1)? {
            Ok(lines) => page(lines, first, limit, &cancel).map(Ok),
            Err(not_text) => Ok(Err(not_text)),
        }
    });
    call.unless_cancelled(read).await??
}

fn page(mut lines: Lines, first: u64, limit: u64, cancel: &CancellationToken) -> io::Result<ToolOutput> {
    let (mut text, mut number, mut is_lossy, mut rest) = (String::new(), 0, false, None);
    while let Some(line) = lines.next()?.filter(|_| !cancel.is_cancelled()) {
        number += 1;
        if number < first {
            continue;
        }
        let line = String::from_utf8_lossy(line);
        let fits = text.len() + line.len() <= CONTENT_BYTES;
        if number == first && !fits {
            text.push_str(text::head(&line, CONTENT_BYTES));
            let next = number + 1;
            rest =
                Some(format!("Line {number} is cut: use `shell` to see its end. Go on with offset={next}."));
            break;
        }
        if number - first == limit || !fits {
            rest = Some(format!("Lines {first} to {}. Go on with offset={number}.", number - 1));
            break;
        }
        is_lossy |= matches!(line, Cow::Owned(_));
        text.push_str(&line);
    }
    if number == 0 {
        return Ok(success("[The file is empty.]"));
    }
    if number < first {
        return Ok(failure(format!("The file ends at line {number}. Give an offset from 1 to {number}.")));
    }
    if is_lossy {
        add_note(&mut text, "Bytes that are not UTF-8 show as \u{fffd}. `iconv` converts other encodings.");
    }
    if let Some(note) = rest {
        add_note(&mut text, &note);
    }
    Ok(success(text))
}
