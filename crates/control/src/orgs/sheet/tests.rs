use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn problem(file: &str) -> (usize, String) {
    let LineProblem { line, cause } = read(file.as_bytes()).problems.remove(0);
    (line, cause)
}

#[test]
fn a_problem_names_the_line_that_an_editor_shows() {
    for (file, line, cause) in [
        ("Staff\r\n\r\nname,note\r\nada,\"two\r\nlines\"\r\n\r\n\r\nbob,x,y\r\n", 8, "3 cells"),
        ("name,note\rada,\"open\rbob,x\r", 2, "never closed"),
        ("\n\nname,role,Role\nada", 3, "repeats"),
        ("name;email\nada;ada at example.com", 2, "not an email address"),
        ("ada,admin\nbob,member", 1, "heading"),
        ("name\n\n", 1, "Nobody"),
        ("PK\x03\x04\0\0", 1, "not a CSV file"),
        (&format!("name\n{}", "ada\n".repeat(ROWS + 1)), ROWS + 2, "Split it"),
    ] {
        let found = problem(file);
        assert!(found.0 == line && found.1.contains(cause), "{file:.80}: {found:?}");
    }
}

#[test]
fn one_column_reads_the_same_with_empty_ones_beside_it() {
    let plain = read(b"Staff\nE-Mail\nada@example.com\n\nbob@example.com\n");
    assert_eq!(plain.entries.len(), 2);
    for delimiter in DELIMITERS.map(char::from) {
        let file = "Staff;2026\nE-Mail;\nada@example.com;\n;\nbob@example.com;\n"
            .replace(';', &delimiter.to_string());
        assert_eq!(read(file.as_bytes()), plain, "{file}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn however_a_list_is_saved_it_reads_the_same(
        people in prop::collection::vec(("[a-cé]{1,6}", "[a-c,;\t\"\n]{0,6}", 0..3_usize), 1..6),
        delimiter in prop::sample::select(DELIMITERS.to_vec()),
        title in prop::sample::select(vec!["", "Member\n", "Staff, 2026; all\n\n", "sep=;\n"]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        encoding in 0..4,
    ) {
        let (mut text, mut expected) = (title.to_owned(), Vec::new());
        let append = |text: &mut String, cells: [&str; 3]| {
            let mut file = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
            file.write_record(cells).unwrap();
            text.push_str(&String::from_utf8(file.into_inner().unwrap()).unwrap());
        };
        append(&mut text, ["Note", " NAME ", "Role"]);
        for (name, note, blank_lines) in &people {
            text.push_str(&"\n".repeat(*blank_lines));
            let (line, role) = (text.matches('\n').count() + 1, "admin".to_owned());
            expected.push(Entry { line, name: name.clone(), email: String::new(), role, team: String::new() });
            append(&mut text, [note, name, "admin"]);
        }
        let text = text.replace('\n', line_end);
        let file: Vec<u8> = match encoding {
            0 => text.into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            2 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
        };
        let wanted = Sheet { entries: expected, problems: Vec::new(), ignored_columns: vec!["Note".into()] };
        prop_assert_eq!(read(&file), wanted);
    }

    #[test]
    fn any_file_gives_people_or_a_problem(start in "(name[,;\n])?", rest in prop::collection::vec(any::<u8>(), 0..40)) {
        let sheet = read(&[start.as_bytes(), &rest].concat());
        prop_assert!(!sheet.entries.is_empty() || !sheet.problems.is_empty());
    }
}
