//! The `edit` tool.
//!
//! It works on bytes, so all outside the replaced text stays as it was, whatever the encoding. Models write
//! `\n`, so a line end matches a line end of either kind, and new lines end as their neighbours do.

use std::io::Read;

use memchr::{memchr, memmem, memrchr};
use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use rustix::fs::OFlags;

use super::{BYTE_ORDER_MARK, Call, lines, success, write};
use crate::files;

/// The largest file that is edited, before and after: it is held in memory, three times over.
const FILE_BYTES: usize = 16 << 20;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let path = call.dispatcher.home.resolve(call.arguments.text("path"));
    let edit = Edit::new(call.arguments.text("old"), call.arguments.text("new"), call.arguments.flag("all"))?;
    let turn = call.turn_to_change().await?;
    let edited = files::work_on(&path, move |path| {
        let _turn = turn;
        let mut content = Vec::new();
        files::open(path, OFlags::RDONLY)?.take(FILE_BYTES as u64 + 1).read_to_end(&mut content)?;
        match lines::require_text(path, &content).and_then(|()| edit.apply(&content)) {
            Ok((content, count)) => write::save(path, &content).map(|()| Ok(count)),
            Err(fault) => Ok(Err(fault)),
        }
    });
    Ok(success(match edited.await?? {
        1 => format!("Edited {}.", path.display()),
        count => format!("Edited {} in {count} places.", path.display()),
    }))
}

/// Both texts have plain `\n` line ends.
pub(super) struct Edit {
    old: String,
    new: String,
    all: bool,
}

impl Edit {
    pub(super) fn new(old: &str, new: &str, all: bool) -> Result<Self, Fault> {
        let plain = |text: &str| text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
        let (old, new) = (plain(old), plain(new));
        if old.is_empty() {
            return Err(Fault::new(
                "`old` is empty.",
                "Give the text to replace, or use `write` for a whole file.",
            ));
        }
        if old == new {
            return Err(Fault::new("`old` and `new` are the same.", "Put the changed text in `new`."));
        }
        Ok(Self { old, new, all })
    }

    /// The new content, and the number of places that changed.
    pub(super) fn apply(&self, content: &[u8]) -> Result<(Vec<u8>, usize), Fault> {
        check_size(content)?;
        let plain = without_carriage_returns(content);
        self.check_matches(&plain)?;

        let new_with_crlf = self.new.replace('\n', "\r\n");
        let (mut edited, mut count, mut rest, mut passed) = (Vec::new(), 0, content, 0);
        let mut line = LineEnd::at(content, 0);
        for start in memmem::find_iter(&plain, &self.old) {
            edited.extend_from_slice(take(&mut rest, start - passed));
            let position = content.len() - rest.len();
            if position > line.position {
                line = LineEnd::at(content, position);
            }
            edited.extend_from_slice(if line.is_crlf { &new_with_crlf } else { &self.new }.as_bytes());
            check_size(&edited)?;
            take(&mut rest, self.old.len());
            passed = start + self.old.len();
            count += 1;
        }
        edited.extend_from_slice(rest);
        Ok((edited, count))
    }

    fn check_matches(&self, plain: &[u8]) -> Result<(), Fault> {
        let line_of = |position: usize| 1 + memchr::memchr_iter(b'\n', &plain[..position]).count();
        let Some(first) = memmem::find(plain, self.old.as_bytes()) else {
            let opening = self.old.lines().map(str::trim).find(|line| !line.is_empty());
            let remedy = match opening.and_then(|line| memmem::find(plain, line.as_bytes())) {
                Some(near) => format!(
                    "Read it from line {}, and copy the text with its spaces and tabs.",
                    line_of(near)
                ),
                None => "Read the file, and copy the text exactly.".to_owned(),
            };
            return Err(Fault::new("`old` is not in the file.", remedy));
        };
        // From the very next byte: two matches that overlap are as ambiguous as any.
        match memmem::find(&plain[first + 1..], self.old.as_bytes()) {
            Some(gap) if !self.all => Err(Fault::new(
                format!(
                    "`old` occurs more than once, first at lines {} and {}.",
                    line_of(first),
                    line_of(first + 1 + gap)
                ),
                "Add some of the text around it to `old` and `new`, or set `all` to true.",
            )),
            _ => Ok(()),
        }
    }
}

/// Where a line ends, and how. A last line with no end counts as ending like the one before it.
struct LineEnd {
    position: usize,
    is_crlf: bool,
}

impl LineEnd {
    fn at(content: &[u8], inside: usize) -> Self {
        let own = memchr(b'\n', &content[inside..]).map(|offset| inside + offset);
        let model = own.or_else(|| memrchr(b'\n', content));
        Self {
            position: own.unwrap_or(content.len()),
            is_crlf: model.is_some_and(|end| content[..end].ends_with(b"\r")),
        }
    }
}

fn without_carriage_returns(content: &[u8]) -> Vec<u8> {
    let (mut plain, mut from) = (Vec::with_capacity(content.len()), 0);
    for end in memmem::find_iter(content, b"\r\n") {
        plain.extend_from_slice(&content[from..end]);
        from = end + 1;
    }
    plain.extend_from_slice(&content[from..]);
    plain
}

/// Splits off the start of `content` that is `plain_bytes` long when each CRLF counts as one byte.
fn take<'a>(content: &mut &'a [u8], plain_bytes: usize) -> &'a [u8] {
    let mut size = 0;
    for _ in 0..plain_bytes {
        size += if content[size..].starts_with(b"\r\n") { 2 } else { 1 };
    }
    let (start, rest) = content.split_at(size);
    *content = rest;
    start
}

fn check_size(content: &[u8]) -> Result<(), Fault> {
    if content.len() <= FILE_BYTES {
        return Ok(());
    }
    let cause = format!("`edit` handles files of up to {} MiB.", FILE_BYTES >> 20);
    Err(Fault::new(cause, "Use a command such as `sed -i`."))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded;

    fn edit(content: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, Fault> {
        Ok(Edit::new(old, new, all)?.apply(content)?.0)
    }

    #[test]
    fn a_file_keeps_its_form() {
        let cases: [(&[u8], &str, &str, &[u8]); 7] = [
            (b"alpha\r\nbeta\r\ngamma\r\n", "alpha\nbeta", "one\ntwo", b"one\r\ntwo\r\ngamma\r\n"),
            (b"alpha\nbeta\n", "alpha\r\nbeta", "one\r\ntwo", b"one\ntwo\n"),
            (b"a\r\nb\nc\r\n", "b", "1\n2", b"a\r\n1\n2\nc\r\n"),
            (b"a\r\nb", "b", "1\n2", b"a\r\n1\r\n2"),
            (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
            (b"\xef\xbb\xbfa\n", "\u{feff}a", "b", b"\xef\xbb\xbfb\n"),
            (b"caf\xe9 $1\n", "$1", "$2", b"caf\xe9 $2\n"),
        ];
        for (content, old, new, expected) in cases {
            assert_eq!(edit(content, old, new, false).unwrap(), expected, "{old:?}");
        }
    }

    #[test]
    fn a_refusal_says_where_to_look() {
        for (content, old, expected) in [
            ("x\ny\nx\n", "x", "first at lines 1 and 3"),
            ("xxx", "xx", "more than once"),
            ("if a:\n\treturn b\n", "    return b", "from line 2"),
            ("x", "y", "not in the file"),
            ("x", "", "is empty"),
            ("new", "new", "the same"),
        ] {
            let fault = edit(content.as_bytes(), old, "new", false).unwrap_err().to_string();
            assert!(fault.contains(expected), "{fault}");
        }
    }

    #[test]
    fn an_edit_cannot_grow_a_file_without_bound() {
        let fault = edit(&[b'x'; 1000], "x", &"y".repeat(1 << 20), true).unwrap_err();
        assert!(fault.cause.contains("16 MiB"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_edit_is_a_plain_replacement_in_either_form(
            content in "[aé\n]{0,20}\n[aé\n]{0,5}", old in "[aé\n]{1,3}", new in "[b\n]{0,3}",
        ) {
            prop_assume!(old != new && content.contains(&old));
            let expected = content.replace(&old, &new);
            for end in ["\n", "\r\n"] {
                let edited = edit(content.replace('\n', end).as_bytes(), &old, &new, true).unwrap();
                prop_assert_eq!(edited, expected.replace('\n', end).into_bytes());
            }
        }
    }
}
