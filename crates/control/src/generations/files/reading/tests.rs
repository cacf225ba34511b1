use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::instructions::InstructionsSpec;

const FILE: &str = r#"[egress]
mode = "closed"

[[rule]]
effect = "allow"
host = "example.com"
methods = ["GET"]

[[policy]]
kind = "tool"
subject = "shell"
effect = "ask"
"#;

fn reread(text: &str) -> Result<String, String> {
    let items = read("org.toml", text, &Place::default()).map_err(|error| error.to_string())?;
    Ok(items.iter().map(|(spec, _)| spec.toml()).collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    for (old, new, expected) in [
        ("\"closed\"", "\"shut\"", "line 2: This cannot be read: unknown variant `shut`"),
        ("\"closed\"", "“closed”", "Use straight quotes"),
        (FILE, " \n", "line 1: The file is empty"),
        ("[egress]", "Our rules\n[egress]", "put `#` before a title"),
        ("[egress]", "```toml\n[egress]", "Markdown fence"),
        ("[egress]", "; ours\n[egress]", "Start a comment with `#`"),
        ("[[rule]]", "<<<<<<< HEAD\n[[rule]]", "merge conflict"),
        ("\"closed\"", "\"closed\";", "Take out the `;`"),
        ("\"closed\"", "closed", "Put text in quotes"),
        ("\"closed\"", "0,5", "no commas"),
        ("\"shell\"", "\"C:\\Users\"", "each backslash twice"),
        ("mode = \"closed\"", "locked = \"yes\"", "expected `true` or `false`"),
        ("[\"GET\"]", "\"GET\"", "expected a list"),
        ("methods", "method", "line 7: This cannot be read: unknown field `method`"),
        ("\"GET\"", "\"G E T\"", "line 7: `methods` must be"),
        ("host = \"example.com\"\n", "", "line 4: This cannot be read: missing field `host`"),
        ("[[policy]]", "[[policies]]", "line 9: `policies` is no table"),
        ("[egress]", "[agent]", "line 1: `agent` is no table"),
        ("mode = \"closed\"", "mode = \"closed\"\nMode = \"open\"", "`mode` is given twice"),
        ("\"shell\"", "\"fly\"", "line 11: `subject` must be one of"),
        ("kind = \"tool\"", "token = \"PLANTED\"", "line 10: `token` is a secret"),
    ] {
        let refusal = reread(&FILE.replace(old, new)).unwrap_err();
        assert!(refusal.starts_with("org.toml, line ") && refusal.contains(expected), "{refusal}");
        assert!(!refusal.contains("PLANTED"), "{refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_file_reads_the_same_however_it_is_saved(
        mark in "\u{feff}?",
        end in "\n|\r\n|\r",
        lines in prop::collection::vec((any::<bool>(), "[ \t]{0,3}", "( *# [a-zé\"\\[]{0,8})?", 1..3_usize), 12),
    ) {
        let saved = FILE.lines().zip(lines).map(|(line, (capitals, indent, comment, ends))| {
            format!("{indent}{}{comment}{}", if capitals { line.to_uppercase() } else { line.into() }, end.repeat(ends))
        });
        prop_assert_eq!(reread(&(mark + &saved.collect::<String>())), Ok(FILE.to_owned()));
    }

    #[test]
    fn any_text_comes_back_as_it_was_written(text in "([\"'\\\\\n\t #=\\[\u{1}\u{7f}]|\\PC){0,40}") {
        let spec = Spec::Instructions(InstructionsSpec { text });
        let items = read("org.toml", &spec.toml(), &Place::default()).unwrap();
        prop_assert!(matches!(&items[..], [(only, _)] if *only == spec));
    }

    #[test]
    fn whatever_is_refused_has_a_line(at in 0..FILE.len(), junk in "\\PC{0,4}|[\\[\\]\"=\n.]{1,3}") {
        if let Err(refusal) = reread(&format!("{}{junk}{}", &FILE[..at], &FILE[at + 1..])) {
            prop_assert!(refusal.starts_with("org.toml, line "), "{}", refusal);
        }
    }
}
