//! Events as Markdown. Messages and replies stay as they were written; all else is made to stay text.

use super::{Conversation, Event, EventBody, Outcome, ToolCall};

pub(super) fn heading(about: &Conversation) -> String {
    let title = if about.title.is_empty() { "Untitled" } else { &about.title };
    format!("# {}\n\nWith {}, from {}.\n", plain(title), plain(&about.agent), about.created_at.day())
}

pub(super) fn event(event: &Event, agent: &str) -> String {
    let speaker =
        |name: &str| format!("\n## {}, {}\n", plain(name), event.at.instant().strftime("%F %R UTC"));
    let call = |ToolCall { name, arguments, .. }: &ToolCall| {
        format!("\nCalled {}:\n{}", plain(name), fenced(arguments))
    };
    match &event.body {
        EventBody::User { author, text, attachments } => {
            let files = attachments.iter().map(|file| remark(&format!("Attached: {}", file.name)));
            speaker(author) + &quoted(text) + &files.collect::<String>()
        }
        EventBody::Assistant { text, tool_calls, .. } => {
            let said = if text.trim().is_empty() { String::new() } else { closed(text) };
            speaker(agent) + &said + &tool_calls.iter().map(call).collect::<String>()
        }
        EventBody::SideCall { call: made, .. } => call(made),
        EventBody::ToolResult { output, is_error, .. } | EventBody::SideResult { output, is_error, .. } => {
            format!("\n{}:\n{}", if *is_error { "It failed" } else { "Result" }, fenced(output))
        }
        EventBody::Shared { file } => remark(&format!("Shared: {}", file.name)),
        EventBody::Compaction(compaction) => {
            remark("From here on, the model had this summary in place of earlier messages.")
                + &quoted(&compaction.summary)
        }
        EventBody::Notice { text } => remark(text),
        EventBody::TurnEnded { outcome: Outcome::Completed, .. } => String::new(),
        EventBody::TurnEnded { cause, .. } => remark(cause.as_deref().unwrap_or("Stopped.")),
    }
}

fn remark(text: &str) -> String {
    format!("\n*{}*\n", plain(text.trim()))
}

/// One line, in which nothing is markup.
fn plain(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        line.extend("\\`*_[]<>#&~!".contains(c).then_some('\\'));
        line.push(if c.is_control() { ' ' } else { c });
    }
    line
}

/// Whatever a message opens ends with the quotation.
fn quoted(text: &str) -> String {
    let lines = text.trim_end().lines().flat_map(|line| line.split('\r'));
    lines.fold("\n".to_owned(), |quoted, line| quoted + "> " + line + "\n")
}

/// In a fence that is longer than any run of backticks in the text.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n{fence}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// A reply that was cut inside a block of code would swallow the rest of the file.
fn closed(reply: &str) -> String {
    let mut open: Option<&str> = None;
    for line in reply.lines().filter(|line| !line.starts_with("    ")) {
        let bare = line.trim();
        let Some(mark) = bare.chars().next().filter(|first| matches!(first, '`' | '~')) else { continue };
        let (fence, rest) = bare.split_at(bare.len() - bare.trim_start_matches(mark).len());
        match open {
            None if fence.len() >= 3 && !rest.contains('`') => open = Some(fence),
            Some(opener) if fence.starts_with(opener) && rest.is_empty() => open = None,
            _ => {}
        }
    }
    format!("\n{}\n{}", reply.trim_end(), open.map(|fence| format!("{fence}\n")).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_reaches_beyond_its_place() {
        assert_eq!(plain("<b>#1\n[a](b)"), r"\<b\>\#1 \[a\](b)");
        assert_eq!(quoted("```\r# no\r\nend\n"), "\n> ```\n> # no\n> end\n");
        assert_eq!(fenced("a ```` b\n"), "\n`````\na ```` b\n`````\n");
        assert_eq!(closed("````md\n```\ncut"), "\n````md\n```\ncut\n````\n");
        assert_eq!(closed("```a```\n~~~\nwhole\n~~~"), "\n```a```\n~~~\nwhole\n~~~\n");
    }
}
