use proptest::prelude::*;

use super::{paths, seeded, zip};
use crate::{Files, Refusal, SKILL_FILE, Skill};

const PLAIN: &str = "---\nname: invoices\ndescription: Für Rechnungen.\n---\n# Steps\n";

fn load(bytes: impl AsRef<[u8]>) -> Result<Skill, Refusal> {
    Skill::load(Files::single(SKILL_FILE, bytes.as_ref())?, None)
}

#[test]
fn a_skill_loads_however_its_text_was_saved() {
    let marked = format!("\u{feff}{}", PLAIN.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
    let old_mac = PLAIN.replace('\n', "\r");
    for saved in [marked.as_bytes(), old_mac.as_bytes(), &utf16(u16::to_le_bytes), &utf16(u16::to_be_bytes)] {
        let skill = load(saved).unwrap();
        assert_eq!((&*skill.name, &*skill.description), ("invoices", "Für Rechnungen."));
        assert_eq!(skill.files, Files::single(SKILL_FILE, PLAIN.as_bytes()).unwrap());
    }
}

#[test]
fn front_matter_is_read_as_it_was_meant() {
    for (fields, description) in [
        ("name: pdf-forms\ndescription: Use when: x", "Use when: x"),
        ("name: pdf-forms\ndescription: >-\n  Use when\n\n  # of: x\nlicense: MIT", "Use when # of: x"),
        ("name: pdf-forms\ndescription: | # why\n\tone\n\t  two", "one two"),
        ("Name: PDF Forms\nDESCRIPTION:Fixes #12 [fast] {now}", "Fixes #12 [fast] {now}"),
        ("name: pdf_forms # old\n# description: no\ndescription:\n  one\n  two\n# end: x", "one two"),
        ("name: 'pdf-forms'\ndescription: \"Say \\\"hi\\\":\\n\\u00e9\" # why", "Say \"hi\": é"),
        ("name: pdf-forms\ndescription: 'It''s\n  so'", "It's so"),
        ("name: pdf-forms\ndescription: \"Deploy\" or \"ship\"", "\"Deploy\" or \"ship\""),
        (
            "name: pdf-forms\ndescription: wrapped by\nan editor: see\nhttps://a.test",
            "wrapped by an editor: see https://a.test",
        ),
        (
            "metadata:\n  name: other\n  description: other\nhint: [a] [b\nname: pdf-forms\ndescription: yes",
            "yes",
        ),
        ("  name: pdf-forms\n  \"description\" : *star", "*star"),
    ] {
        let skill = load(format!("\n--- \n{fields}\n---\t\nname: body\n---\n")).unwrap();
        assert_eq!((&*skill.name, &*skill.description), ("pdf-forms", description), "{fields}");
    }
    let long = load(format!("---\nname: 請求書\ndescription: {}\n---", "é".repeat(2000))).unwrap();
    assert_eq!((&*long.name, long.description.chars().count()), ("請求書", 1024));
}

#[test]
fn a_name_keeps_the_marks_of_its_letters() {
    for (given, name) in
        [("U\u{308}bersicht", "\u{fc}bersicht"), ("हिन्दी", "हिन्दी"), ("\u{2764}\u{fe0f} Notes", "notes")]
    {
        assert_eq!(crate::name(given).unwrap(), name);
    }
}

#[test]
fn what_cannot_load_says_why() {
    for (saved, reason) in [
        (&b"# Steps"[..], "does not start with a line `---`"),
        (b"", "does not start with a line `---`"),
        (b"---\nname: a\ndescription: b\n", "no second line `---`"),
        (b"---\nname: a\ndescription: \"\"\n---", "has no `description`"),
        (b"---\ndescription: b\n---", "has no `name`"),
        (b"---\nname: a\nname: b\ndescription: b\n---", "`name` twice"),
        (b"---\nname: ../..\ndescription: b\n---", "`../..` is no usable name"),
        (b"---\nname: a\ndescription: >x\n  b\n---", "not valid YAML"),
        (b"---\nname: a\ndescription: caf\xe9\n---", "not UTF-8"),
        (b"-\0-\0-\0", "not UTF-8"),
    ] {
        let said = load(saved).unwrap_err().to_string();
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn the_skill_is_the_folder_of_the_topmost_skill_file() {
    let load = |entries: &[(&str, &[u8])]| Skill::load(Files::from_zip(&zip(entries))?, Some("upload"));
    let nameless = b"---\ndescription: b\n---\n";
    let skill = load(&[
        ("repo-main/README.md", b""),
        ("repo-main/My Skill/Skill.MD", nameless),
        ("repo-main/My Skill/examples/SKILL.md", b"an example"),
    ])
    .unwrap();
    assert_eq!((&*skill.name, paths(&skill.files)), ("my-skill", vec!["SKILL.md", "examples/SKILL.md"]));
    assert_eq!(load(&[("skill.md", nameless)]).unwrap().name, "upload");
    assert!(matches!(load(&[("a/SKILL.md", b""), ("b/SKILL.md", b"")]), Err(Refusal::SeveralSkills(2))));
    assert!(matches!(load(&[("README.md", b"")]), Err(Refusal::NoSkill)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_loads_has_a_folders_name_and_one_line_of_description(
        name in "[-aZ9é_./ #'\"]{0,12}",
        description in "([>|\"'#:&*\\[{\\\\ \t\r\n\u{1b}é-]|a: |word){0,12}",
    ) {
        if let Ok(skill) = load(format!("---\nname: {name}\ndescription: {description}\n---\n")) {
            prop_assert!(skill.name.chars().all(|c| c == '-' || c.is_lowercase() || c.is_numeric()));
            prop_assert_eq!(crate::name(&skill.name).unwrap(), skill.name);
            prop_assert!(!skill.description.is_empty() && !skill.description.contains(char::is_control));
        }
    }
}
