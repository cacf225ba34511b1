//! A web page as Markdown. A stranger wrote it, and the guest is PID 1, so neither the time that it takes nor the
//! depth of the converter's recursion is left to the page.

use std::time::{Duration, Instant};

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use html5ever::tendril::TendrilSink;
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use reqwest::Url;
use rowhouse_contract::text::head;

/// Its tree takes about twenty times as much memory.
const HTML_BYTES: usize = 3 << 20;

/// Parsing ends after this long, or where elements are nested this deep, as each tag costs time by its depth.
const PARSE_TIME: Duration = Duration::from_secs(15);
const PARSE_DEPTH: usize = 512;
const PARSE_STEP_BYTES: usize = 1024;

/// Of all attributes together. A long `base` is repeated in each address, and an open link in each paragraph.
const ATTRIBUTE_BYTES: usize = 4 * HTML_BYTES;

/// Deeper than this, only the text is kept.
const CONVERTED_DEPTH: usize = 80;

/// A longer row of a table lays out a page, and is not put on one line.
const ROW_BYTES: usize = 4096;

/// What is no part of a page's own text.
const LEFT_OUT: [&str; 10] =
    ["head", "script", "style", "noscript", "template", "svg", "iframe", "nav", "select", "dialog"];

pub(in crate::tools) struct Converted {
    pub(in crate::tools) text: String,
    pub(super) is_cut: bool,
}

pub(in crate::tools) fn convert(html: &str, url: &Url) -> Converted {
    let (document, parsed_bytes) = parse(html);
    let first = |tag: &str| descendants(&document).find(|node| name(node) == tag);
    let title = first("title").map(|title| text_of(&title)).unwrap_or_default();
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let base = first("base").and_then(|base| url.join(&attribute(&base, "href")?).ok());

    tidy(&document, base.as_ref().unwrap_or(url));
    let content = first("main").filter(|main| !text_of(main).trim().is_empty());
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let body = HtmlToMarkdown::builder()
        .options(options)
        // The converter's own tables lose each `th` that heads a row, and pad every cell to its column's widest.
        .add_handler(vec!["table", "thead", "tbody", "tfoot"], rows)
        .add_handler(vec!["tr"], row)
        .build()
        .tree_to_markdown(content.as_ref().unwrap_or(&document));
    let text =
        if title.is_empty() || body.trim().is_empty() { body } else { format!("Title: {title}\n\n{body}") };
    Converted { text, is_cut: parsed_bytes < html.len() }
}

fn rows(handlers: &dyn Handlers, element: Element<'_>) -> Option<HandlerResult> {
    let rows = handlers.walk_children(element.node).content;
    Some(if element.tag == "table" { format!("\n\n{}\n\n", rows.trim()) } else { rows }.into())
}

fn row(handlers: &dyn Handlers, element: Element<'_>) -> Option<HandlerResult> {
    let (mut cells, mut is_heading) = (Vec::new(), true);
    for child in element.node.children.borrow().iter() {
        let text = handlers.handle(child)?.content.trim().to_owned();
        if !text.is_empty() || matches!(name(child), "td" | "th") {
            is_heading &= text.is_empty() || name(child) == "th";
            cells.push(text);
        }
    }
    let bytes: usize = cells.iter().map(String::len).sum();
    if bytes == 0 {
        return None;
    }
    if bytes > ROW_BYTES || descendants(element.node).any(|node| matches!(name(&node), "table" | "pre")) {
        return Some(format!("\n\n{}\n\n", cells.join("\n\n").trim()).into());
    }
    let flat = |cell: &String| cell.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
    let rule = if is_heading { format!("|{}\n", " --- |".repeat(cells.len())) } else { String::new() };
    Some(format!("| {} |\n{rule}", cells.iter().map(flat).collect::<Vec<_>>().join(" | ")).into())
}

/// The document, and how much of `html` is in it.
fn parse(html: &str) -> (Handle, usize) {
    let (dom, began, mut parsed) = (RcDom::default(), Instant::now(), 0);
    let document = dom.document.clone();
    let open_elements =
        || std::iter::successors(Some(document.clone()), |node| node.children.borrow().last().cloned());
    let mut parser = html5ever::parse_document(dom, Default::default());
    while parsed < html.len().min(HTML_BYTES)
        && began.elapsed() < PARSE_TIME
        && open_elements().count() < PARSE_DEPTH
    {
        let piece = head(&html[parsed..], PARSE_STEP_BYTES);
        parser.process(piece.into());
        parsed += piece.len();
    }
    (parser.finish().document, parsed)
}

/// Drops what is not content, makes addresses whole, and flattens what is too deep.
fn tidy(document: &Handle, base: &Url) {
    let (mut waiting, mut bytes) = (vec![(document.clone(), 0)], 0);
    while let Some((node, depth)) = waiting.pop() {
        if let NodeData::Element { attrs, .. } = &node.data {
            attrs.borrow_mut().retain_mut(|attribute| {
                if bytes > ATTRIBUTE_BYTES {
                    return false;
                }
                bytes += attribute.value.len();
                if !matches!(&*attribute.name.local, "href" | "src") {
                    return true;
                }
                bytes += base.as_str().len();
                // A `data:` picture can be most of a page's bytes, and tells a model nothing.
                let url = base.join(&attribute.value).ok();
                let url = url.filter(|url| !matches!(url.scheme(), "data" | "javascript"));
                url.map(|url| attribute.value = url.as_str().into()).is_some()
            });
        }
        node.children.borrow_mut().retain(|child| !LEFT_OUT.contains(&name(child)));
        if depth < CONVERTED_DEPTH {
            waiting.extend(node.children.borrow().iter().map(|child| (child.clone(), depth + 1)));
        } else {
            let contents = std::cell::RefCell::new(text_of(&node).into());
            *node.children.borrow_mut() = vec![htmd::Node::new(NodeData::Text { contents })];
        }
    }
}

/// In the document's order, without recursion.
fn descendants(root: &Handle) -> impl Iterator<Item = Handle> + use<> {
    let mut waiting = vec![root.clone()];
    std::iter::from_fn(move || {
        let node = waiting.pop()?;
        waiting.extend(node.children.borrow().iter().rev().cloned());
        Some(node)
    })
}

fn text_of(root: &Handle) -> String {
    let text = |node: Handle| match &node.data {
        NodeData::Text { contents } => Some(contents.borrow().to_string()),
        _ => None,
    };
    descendants(root).filter_map(text).collect::<Vec<_>>().join(" ")
}

/// Empty for what is no element.
fn name(node: &Handle) -> &str {
    match &node.data {
        NodeData::Element { name, .. } => &name.local,
        _ => "",
    }
}

fn attribute(node: &Handle, wanted: &str) -> Option<String> {
    let NodeData::Element { attrs, .. } = &node.data else { return None };
    attrs
        .borrow()
        .iter()
        .find(|attribute| &*attribute.name.local == wanted)
        .map(|attribute| attribute.value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(html: &str) -> Converted {
        convert(html, &"https://example.com/a/page".parse().unwrap())
    }

    #[test]
    fn a_page_is_its_main_text_with_whole_addresses() {
        let html = "<title> Tea\n&amp; cake</title><base href=/docs/><style>p{}</style><header>Menu</header>\
                    <main><nav>Up</nav><h1>Tea</h1><script>x()</script><p>See <a href=green>green</a>\
                    <img src='data:image/png;base64,AAAA'><ul><li>one<li>two</ul></main>";
        assert_eq!(
            converted(html).text,
            "Title: Tea & cake\n\n# Tea\n\nSee [green](https://example.com/docs/green)\n\n- one\n- two"
        );
    }

    #[test]
    fn a_table_keeps_every_cell_and_pads_none() {
        for (html, expected) in [
            (
                "<table><thead><tr><td><th>Price</thead>\n<tr> <th>Green tea</th> <td>3|4<tr><th>Rum<td><p>a<p>b</table>",
                "|  | Price |\n| --- | --- |\n| Green tea | 3\\|4 |\n| Rum | a b |",
            ),
            ("<table><tr><th>Born<td>1815</table>", "| Born | 1815 |"),
            ("<table><tr><td><h1>Tea</h1><td><table><tr><td>a<td>b</table></table>", "# Tea\n\n| a | b |"),
        ] {
            assert_eq!(converted(html).text, expected);
        }
    }

    #[test]
    fn addresses_cannot_swell_a_page_without_bound() {
        let html = format!("<base href=/{}/>{}", "a".repeat(100_000), "<a href=b>link</a> ".repeat(500));
        let text = converted(&html).text;
        assert!(text.len() < ATTRIBUTE_BYTES + html.len() && text.matches("link").count() == 500);
    }

    #[test]
    fn nesting_without_end_overflows_nothing() {
        for opening in ["<div>", "<b><i>", "<ul><li>", "<table><td>", "<blockquote>"] {
            let page = converted(&format!("{}deep{}", opening.repeat(100), opening.repeat(100_000)));
            assert!(page.is_cut && page.text.contains("deep"), "{opening}");
        }
    }
}
