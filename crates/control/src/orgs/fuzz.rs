//! A fuzz target for lists of people, coming in and going out.

use super::sheet::{read, write};

/// A file yields people or a reason. As a cell of ours it is no formula, whatever a spreadsheet splits rows at.
pub fn sheet(file: &[u8]) {
    let sheet = read(file);
    assert!(!sheet.entries.is_empty() || !sheet.problems.is_empty());
    assert!(sheet.entries.is_sorted_by(|one, next| one.line < next.line), "{sheet:?}");
    assert!(sheet.problems.iter().all(|problem| !problem.cause.contains(char::is_control)), "{sheet:?}");

    let text = String::from_utf8_lossy(file);
    let written = write([[&*text, &*text]]).expect("memory takes it");
    for delimiter in *b",;\t" {
        let mut format = csv::ReaderBuilder::new();
        let rows =
            format.has_headers(false).flexible(true).delimiter(delimiter).from_reader(written.as_bytes());
        for row in rows.into_records().flatten() {
            assert!(row.iter().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])), "{row:?}");
        }
    }
}
