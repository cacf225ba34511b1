//! The `todo` tool. The list lives in the call, where the model, the member and a compaction all find it.

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;

use super::{Call, success};

const MOST_ITEMS: usize = 50;
const LIST_BYTES: usize = 4 << 10;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    progress(call.arguments.text("list")).map(success)
}

fn progress(list: &str) -> Result<String, Fault> {
    let marks: Vec<_> = list.lines().filter(|line| !line.trim().is_empty()).map(mark).collect();
    if marks.len() > MOST_ITEMS || list.len() > LIST_BYTES {
        let cause = format!("The list is over {MOST_ITEMS} items or {} KiB.", LIST_BYTES >> 10);
        return Err(Fault::new(cause, "Send fewer and shorter items."));
    }
    if let Some(at) = marks.iter().position(Option::is_none) {
        let remedy = "Start each line with `[ ]`, `[>]` or `[x]`, and send the whole list again.";
        return Err(Fault::new(format!("Item {} has no mark or no text.", at + 1), remedy));
    }
    let done = marks.iter().filter(|mark| matches!(mark, Some('x' | 'X'))).count();
    Ok(format!("{done} of {} done.", marks.len()))
}

/// Models write Markdown's bullets and numbers before it, whatever they are asked.
fn mark(line: &str) -> Option<char> {
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t-*+.)".contains(c));
    match line.strip_prefix('[')?.split_once(']')? {
        (_, text) if text.trim().is_empty() => None,
        ("", _) => Some(' '),
        (mark @ (" " | ">" | "x" | "X"), _) => mark.chars().next(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_models_write_it() {
        let many = "[ ] a\n".repeat(MOST_ITEMS + 1);
        for (list, expected) in [
            ("[x] a\n[>] b\n[ ] c", Ok("1 of 3 done.")),
            ("- [X] a\r\n\r\n  2. [] b [x]", Ok("1 of 2 done.")),
            ("", Ok("0 of 0 done.")),
            ("[x] a\nb", Err("Item 2 has no mark or no text.")),
            ("[ ] ", Err("Item 1 has no mark or no text.")),
            (&many, Err("The list is over 50 items or 4 KiB.")),
        ] {
            assert_eq!(progress(list).as_deref().map_err(|fault| fault.cause.as_str()), expected, "{list}");
        }
    }
}
