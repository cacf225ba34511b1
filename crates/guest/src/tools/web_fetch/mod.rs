//! The `web_fetch` tool. It goes through the box's proxy as any program would, and so can do nothing that `curl`
//! could not.

pub(super) mod charset;
pub(super) mod markdown;
mod request;

use std::fs;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::{media, text};
use rowhouse_harness::ToolOutput;

use self::request::Fetched;
use super::parts::part;
use super::{Call, add_note, failure, success, view};
use crate::{blocking, files, process};

/// What is shown of the page that comes with an error status.
const ERROR_BYTES: usize = 2000;

/// The start of a body that tells whether it is text.
const SAMPLE_BYTES: usize = 1024;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let fetched = call.unless_cancelled(request::get(&call)).await??;
    if let Some(media_type) =
        media::sniff(&fetched.body).filter(|_| fetched.status.is_success() && !fetched.is_cut)
    {
        return save_and_view(fetched, media_type).await;
    }
    let (status, mut heading) = (fetched.status, String::new());
    if fetched.was_redirected {
        heading = format!("[Redirected to {}]\n", fetched.url);
    }
    let page = call.unless_cancelled(blocking::run(move || Ok(as_text(&fetched)))).await?;
    let page = page.map_err(|_| process::at_process_limit())?;
    if !status.is_success() {
        let page = page.unwrap_or_default();
        return Ok(failure(format!("{heading}The answer was {status}.\n{}", text::head(&page, ERROR_BYTES))));
    }
    Ok(success(heading + &part(&page?, call.arguments.count("offset"), "Go on with")?))
}

fn as_text(fetched: &Fetched) -> Result<String, Fault> {
    let Fetched { url, content_type, body, .. } = fetched;
    let mut page = charset::decode(body, content_type);
    let start = text::head(&page, SAMPLE_BYTES).trim_start().to_ascii_lowercase();
    if start.contains('\0') || media::sniff(body).is_some() {
        let cause = "It is no text, and no picture or PDF that is small enough to look at.";
        return Err(Fault::new(cause, "Download it with a command, such as: curl -LO URL"));
    }
    let is_html = match content_type.split(';').next().unwrap_or_default().trim() {
        "" => start.starts_with("<!doctype html") || start.starts_with("<html"),
        named => named == "text/html" || named == "application/xhtml+xml",
    };
    let mut is_cut = fetched.is_cut;
    if is_html {
        let converted = markdown::convert(&page, url);
        (page, is_cut) = (converted.text, is_cut || converted.is_cut);
    }
    if page.trim().is_empty() {
        add_note(&mut page, "The page has no text. It may need JavaScript, which this tool does not run.");
    }
    if is_cut {
        add_note(
            &mut page,
            "The page is too large to be read further. A command such as curl can get all of it.",
        );
    }
    Ok(page)
}

/// It is saved too, so that it can be worked on, and by a model that is shown no files.
async fn save_and_view(fetched: Fetched, media_type: &'static str) -> Result<ToolOutput, Fault> {
    let save = files::work_on(std::path::Path::new("/tmp"), move |folder| {
        let extension = format!(".{}", media_type.rsplit('/').next().unwrap_or_default());
        let (_, path) =
            tempfile::Builder::new().prefix("fetched-").suffix(&extension).tempfile_in(folder)?.keep()?;
        fs::write(&path, &fetched.body)?;
        Ok(view::show(&path, media_type, fetched.body))
    });
    save.await?
}
