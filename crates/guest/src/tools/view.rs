//! Pictures and PDFs, which a tool gives to the model to look at.

use std::io::{self, Read};
use std::path::Path;

use rowhouse_contract::media::{self, PDF, SNIFF_BYTES};
use rowhouse_contract::proto::{Attachment, Fault};
use rowhouse_harness::ToolOutput;
use rustix::fs::OFlags;

use super::success;
use crate::files;

/// `None` for any other file.
pub(super) fn open(path: &Path) -> io::Result<Option<Result<ToolOutput, Fault>>> {
    let (mut file, mut data) = (files::open(path, OFlags::RDONLY)?, Vec::new());
    file.by_ref().take(SNIFF_BYTES as u64).read_to_end(&mut data)?;
    let Some(media_type) = media::sniff(&data) else { return Ok(None) };
    file.take(media::shown_up_to(media_type).unwrap_or_default() as u64).read_to_end(&mut data)?;
    Ok(Some(show(path, media_type, data)))
}

pub(super) fn show(path: &Path, media_type: &str, data: Vec<u8>) -> Result<ToolOutput, Fault> {
    let (path, limit) = (path.display().to_string(), media::shown_up_to(media_type).unwrap_or_default());
    let (what, remedy) = match media_type {
        PDF => ("PDF", "Get its text with a command such as pdftotext, or split it."),
        _ => ("picture", "Make a smaller copy with a command, and read that."),
    };
    if data.len() > limit {
        return Err(Fault::new(
            format!("{path} is a {what} of over {limit} bytes, too large to look at."),
            remedy,
        ));
    }
    let mut output = success(format!("{path} is a {what} of {} bytes.", data.len()));
    output.attachments.push(Attachment {
        id: String::new(),
        path,
        media_type: media_type.to_owned(),
        data: data.into(),
    });
    Ok(output)
}
