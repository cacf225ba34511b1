//! The files as people and their editors save them.

use std::fs;

use super::{config, configured, edit, expect_config};

const FILES: [&str; 3] =
    ["git/org.toml", "git/teams/default/team.toml", "git/teams/default/agents/coder/agent.toml"];

/// Those lines that are a heading or start with a key, changed.
fn with_keys(text: &str, change: fn(&str) -> String) -> Vec<u8> {
    let line = |line: &str| match line.split_once(" = ") {
        Some((key, value)) if key != "Level" => format!("{} = {value}\n", change(key)),
        None if line.starts_with('[') => change(line) + "\n",
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect::<String>().into_bytes()
}

#[tokio::test]
async fn toml_reads_the_same_however_it_is_saved_or_the_line_and_the_cause_are_named() {
    let (stack, _model) = configured().await;
    expect_config(&stack, "export git", 0, "");
    let originals = FILES.map(|path| fs::read_to_string(stack.scratch().join(path)).unwrap());
    type Saving = fn(&str) -> Vec<u8>;
    let ways: [(&str, Saving); 9] = [
        ("a BOM and CRLF", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("a title and blank lines", |text| {
            format!("\n# Our set-up\n \n{}\n\n", text.replace("\n[", "\n\n\n[")).into()
        }),
        ("no last line end", |text| text.trim_end().into()),
        ("capitals", |text| with_keys(text, str::to_uppercase)),
        ("hyphens and indents", |text| with_keys(text, |key| format!("\t{}", key.replace('_', "-")))),
        ("capitals in words", |text| {
            let words =
                ["openai", "closed", "allow", "example.com", "shell", "ask", "admin", "coder", "tickets"];
            let capitals = |text: String, word| {
                text.replace(&format!("\"{word}\""), &format!("{word:?}").to_uppercase())
            };
            words.into_iter().fold(text.to_owned(), capitals).into()
        }),
        ("as it was", |text| text.into()),
    ];
    for (way, save) in ways {
        for (path, text) in FILES.iter().zip(&originals) {
            fs::write(stack.scratch().join(path), save(text)).unwrap();
        }
        let (code, printed) = config(&stack, "diff git --prune");
        assert_eq!(code, 0, "with {way}: {printed}");
    }

    let coder = FILES[2];
    for (old, new, expected) in [
        ("[agent]", "Our coder\n[agent]", "line 1: This is not valid TOML"),
        ("\"admin\"", "“admin”", "line 3: This is not valid TOML"),
        ("cpus = 0.5", "cpus = 0,5", "line 9: This is not valid TOML"),
        ("step_limit = 50", "step_limit = 50;", "line 7: This is not valid TOML"),
        (
            "= 50",
            "= \"50\"",
            "line 7: This cannot be read: invalid type: string \"50\", expected a whole number",
        ),
        ("\"admin\"", "\"Two\nlines\"", "line 3: This is not valid TOML: the quote is not closed"),
        ("[agent]", "[rule]\n[rule]\n[agent]", "line 2: This is not valid TOML: duplicate key. Give each"),
        ("step_limit", "steps", "line 7: This cannot be read: unknown field `steps`"),
    ] {
        edit(&stack, coder, old, new);
        expect_config(&stack, "diff git", 1, &format!("coder/agent.toml, {expected}"));
        fs::write(stack.scratch().join(coder), &originals[2]).unwrap();
    }
    let latin1: Vec<_> = originals[2].chars().map(|letter| u8::try_from(letter).unwrap()).collect();
    fs::write(stack.scratch().join(coder), latin1).unwrap();
    expect_config(&stack, "diff git", 1, "line 15: This is not UTF-8 text");
}
