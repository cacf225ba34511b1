//! The `web_fetch` tool. It goes through the box's proxy as any program would, and so can do nothing that `curl`
//! could not.

mod charset;
mod markdown;
mod request;

use std::fs;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::{media, text};
use rowhouse_harness::ToolOutput;

use self::request::Fetched;
use super::{Call, add_note, failure, success, view};
use crate::{blocking, files, process};

/// One part of a page: about 5,000 tokens.
const PART_BYTES: usize = 20_000;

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
    let offset =
        call.arguments.count("offset").map_or(0, |offset| usize::try_from(offset).unwrap_or(usize::MAX));
    Ok(success(heading + &part(&page?, offset)?))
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

/// The part of `page` that starts at the byte `offset`. It ends with a line, unless that would halve it.
fn part(page: &str, offset: usize) -> Result<String, Fault> {
    if offset >= page.len() {
        return Err(Fault::new(
            format!("The page ends at {}.", page.len()),
            "Give a smaller offset, or none.",
        ));
    }
    let start = page.floor_char_boundary(offset);
    let mut part = text::head(&page[start..], PART_BYTES);
    if start + part.len() == page.len() {
        return Ok(part.to_owned());
    }
    if let Some(end) = part.rfind('\n').filter(|end| *end > PART_BYTES / 2) {
        part = &part[..=end];
    }
    let next = start + part.len();
    Ok(format!("{part}\n[Bytes {start} to {next} of {}. Go on with offset={next}.]", page.len()))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_parts_of_a_page_add_up_to_it(line in "[a取\n]{1,9}", length in 1..30_000_usize) {
            let (page, mut joined) = (line.repeat(length), String::new());
            while joined.len() < page.len() {
                let part = part(&page, joined.len()).unwrap();
                let (content, note) = part.split_once("\n[Bytes").unwrap_or((&part, ""));
                joined.push_str(content);
                let next = format!("offset={}.]", joined.len());
                prop_assert!(content.len() <= PART_BYTES && (note.ends_with(&next) || joined == page));
            }
            prop_assert!(joined == page);
        }
    }
}
