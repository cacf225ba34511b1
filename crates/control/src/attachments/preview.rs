//! An attachment in the form in which a browser may show it. The front adds the policy that holds it in.

use futures::{StreamExt, stream};
use rowhouse_contract::media::PDF;

use super::{AttachmentError, kinds};
use crate::access::OwnAttachment;
use crate::boxes::Upload;
use crate::{Control, Result};

/// Text is read whole, and a browser is slow to lay out more.
const TEXT_BYTES: u64 = 4 << 20;

/// No content security policy stops `<link rel=preconnect>`, whose host name could carry data out, and a frame
/// could hold such a link in its `srcdoc`.
const CONNECTING_TAGS: [&str; 2] = ["link", "iframe"];

pub struct Preview {
    pub content_type: String,
    pub is_pdf: bool,
    pub bytes: Upload,
}

impl Control {
    pub async fn preview_attachment(&self, own: &OwnAttachment) -> Result<Preview> {
        let row = own.row();
        let is_text = [kinds::HTML, kinds::SVG, kinds::TEXT].contains(&row.media_type.as_str());
        if row.media_type == kinds::OTHER || is_text && row.size > TEXT_BYTES {
            return Err(AttachmentError::NoPreview.into());
        }
        if !is_text {
            let bytes = self.download_attachment(own).await?;
            return Ok(Preview {
                content_type: row.media_type.clone(),
                is_pdf: row.media_type == PDF,
                bytes,
            });
        }
        // In any other encoding, a browser could see tags where we see none.
        let text = String::from_utf8_lossy(&self.attachment_bytes(row).await?).into_owned();
        // An SVG is shown inside a page too, as XML has ways to spell a tag that HTML lacks.
        let (media_type, text) = match row.media_type.as_str() {
            kinds::TEXT => (kinds::TEXT, text),
            _ => (kinds::HTML, disarm(&text)),
        };
        let bytes = stream::iter([Ok(text.into())]).boxed();
        Ok(Preview { content_type: format!("{media_type}; charset=utf-8"), is_pdf: false, bytes })
    }
}

/// Renames the tags that make a connection. HTML has no way to escape a letter of a tag's name.
fn disarm(html: &str) -> String {
    let connects = |rest: &str| {
        CONNECTING_TAGS
            .iter()
            .any(|tag| rest.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag)))
    };
    let mut pieces = html.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        safe.extend([if connects(piece) { "<wbr data-" } else { "<" }, piece]);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tags_that_connect_are_renamed() {
        assert_eq!(
            disarm("a<<LiNk rel=preconnect><li>取<iframe/srcdoc='&lt;link'><"),
            "a<<wbr data-LiNk rel=preconnect><li>取<wbr data-iframe/srcdoc='&lt;link'><"
        );
    }
}
