//! Lists of people as spreadsheets save them, and as they can safely open them.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use rowhouse_library::text::{abridged, of_bytes, tidy};
use serde::Serialize;
use utoipa::ToSchema;

use crate::audit::inert;
use crate::{Error, Result};

/// They are entered in one transaction, for which every other change waits.
const ROWS: usize = 2000;

/// The headings are among so many of the first rows that are not blank.
const HEADING_ROWS: usize = 20;

const DELIMITERS: [u8; 4] = *b",;\t|";
const EMAIL_BYTES: usize = 254;
const IGNORED_COLUMNS_TOLD: usize = 50;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Sheet {
    pub(super) entries: Vec<Entry>,
    pub(super) problems: Vec<LineProblem>,
    pub(super) ignored_columns: Vec<String>,
}

/// One row. What it lacks is empty.
#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) line: usize,
    pub(super) name: String,
    pub(super) email: String,
    pub(super) role: String,
    pub(super) team: String,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct LineProblem {
    /// Of the file, from 1.
    pub(super) line: usize,
    pub(super) cause: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Username,
    Name,
    Email,
    Role,
    Team,
}

impl Column {
    fn of(heading: &str) -> Option<Self> {
        let letters: String = heading.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
        Some(match letters.as_str() {
            "username" | "login" => Self::Username,
            "name" | "member" => Self::Name,
            "email" | "emailaddress" | "mail" => Self::Email,
            "role" | "roles" => Self::Role,
            "team" | "teams" | "teamname" => Self::Team,
            _ => return None,
        })
    }
}

/// A row that is not blank, without the empty cells at its end.
struct Row {
    line: usize,
    cells: Vec<String>,
    /// With those empty cells, which are all that shows the delimiter of a list with one column.
    width: usize,
    /// A quote is opened and not closed, so the lines after it have been taken for part of a cell.
    runs_on: bool,
}

pub(super) fn read(file: &[u8]) -> Sheet {
    read_or_refuse(file).unwrap_or_else(|problem| Sheet { problems: vec![problem], ..Sheet::default() })
}

fn read_or_refuse(file: &[u8]) -> Result<Sheet, LineProblem> {
    let refusal = |line, cause: &str| LineProblem { line, cause: cause.into() };
    let text = tidy(&of_bytes(file).unwrap_or_else(|| encoding_rs::WINDOWS_1252.decode(file).0));
    if text.contains('\0') {
        return Err(refusal(1, "This is not a CSV file. In the spreadsheet, save it as CSV UTF-8."));
    }
    let (delimiter, headings) = find_headings(&text).ok_or_else(|| {
        refusal(
            1,
            "No row has the heading `name` or `email`. Put one above the people, such as `name,role,team`.",
        )
    })?;
    let columns: Vec<_> = headings.cells.iter().map(|heading| Column::of(heading)).collect();
    let is_repeat = |at: &usize| columns[*at].is_some() && columns[..*at].contains(&columns[*at]);
    if let Some(at) = (0..columns.len()).find(is_repeat) {
        let cause =
            format!("The column `{}` repeats an earlier one. Remove either.", shown(&headings.cells[at]));
        return Err(refusal(headings.line, &cause));
    }

    let mut sheet = Sheet::default();
    let ignored =
        headings.cells.iter().filter(|heading| !heading.is_empty() && Column::of(heading).is_none());
    sheet.ignored_columns = ignored.take(IGNORED_COLUMNS_TOLD).map(|heading| shown(heading)).collect();
    // Lists that were pasted together repeat their headings.
    let people = rows(&text, delimiter).filter(|row| row.line > headings.line && row.cells != headings.cells);
    for (count, row) in people.enumerate() {
        if count == ROWS {
            return Err(refusal(row.line, &format!("A file can have {ROWS} people. Split it here.")));
        }
        match entry(&row, &columns) {
            Ok(entry) => sheet.entries.push(entry),
            Err(cause) => sheet.problems.push(LineProblem { line: row.line, cause }),
        }
    }
    if sheet.entries.is_empty() && sheet.problems.is_empty() {
        return Err(refusal(headings.line, "Nobody is listed below the headings."));
    }
    Ok(sheet)
}

/// The row with the most headings that we know, under whichever delimiter gives it the most. So a title above it
/// is passed over even if it has a comma, or is the word "Member".
fn find_headings(text: &str) -> Option<(u8, Row)> {
    let known = |row: &Row| row.cells.iter().filter_map(|cell| Column::of(cell)).collect::<Vec<_>>();
    // In `bob,member`, that word is a role.
    let is_person = |row: &Row| {
        known(row).len() == 1 && row.cells.iter().skip(1).any(|cell| cell.eq_ignore_ascii_case("member"))
    };
    let names_people = |row: &Row| {
        !is_person(row)
            && known(row).iter().any(|it| matches!(it, Column::Username | Column::Name | Column::Email))
    };
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        rows(text, delimiter).take(HEADING_ROWS).filter(names_people).map(move |row| (delimiter, row))
    });
    candidates
        .min_by_key(|(_, row)| (Reverse(known(row).len()), row.line, Reverse((row.cells.len(), row.width))))
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut format = csv::ReaderBuilder::new();
    let mut reader =
        format.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let (mut record, mut start, mut line) = (csv::StringRecord::new(), 0, 1);
    let all = std::iter::from_fn(move || {
        // Text in memory, with rows of any length, leaves the reader nothing to fail at.
        reader.read_record(&mut record).ok().filter(|found| *found)?;
        // The reader's own line is that of the blank lines before a row.
        let end = usize::try_from(reader.position().byte()).ok()?;
        let raw = text.get(start..end)?;
        let first_line = line + raw.bytes().take_while(|byte| *byte == b'\n').count();
        (start, line) = (end, line + raw.matches('\n').count());
        let runs_on = record.iter().any(|cell| cell.contains('\n')) && raw.matches('"').count() % 2 == 1;
        let mut cells: Vec<String> = record.iter().map(cleaned).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Some(Row { line: first_line, cells, width: record.len(), runs_on })
    });
    all.filter(|row| !row.cells.is_empty())
}

/// Without the spaces and invisible marks that pasting leaves, and the quotes that a space before them kept.
fn cleaned(cell: &str) -> String {
    let is_padding =
        |c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}' | '\u{1a}');
    let cell = cell.trim_matches(is_padding);
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).to_owned()
}

fn entry(row: &Row, columns: &[Option<Column>]) -> Result<Entry, String> {
    if row.runs_on {
        return Err("A quote (\") is opened and never closed.".into());
    }
    if row.cells.len() > columns.len() {
        return Err(format!(
            "It has {} cells, but there are {} headings. Put a cell that has the separator in it in quotes.",
            row.cells.len(),
            columns.len()
        ));
    }
    let cell = |wanted| {
        let at = columns.iter().position(|column| *column == Some(wanted));
        at.and_then(|at| row.cells.get(at)).cloned().unwrap_or_default()
    };
    let email = cell(Column::Email);
    let is_address = email.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
        && email.len() <= EMAIL_BYTES
        && !email.contains(|c: char| c.is_whitespace() || c.is_control());
    if !email.is_empty() && !is_address {
        return Err(format!("`{}` is not an email address.", shown(&email)));
    }
    let name = cell(if columns.contains(&Some(Column::Username)) { Column::Username } else { Column::Name });
    Ok(Entry { line: row.line, name, email, role: cell(Column::Role), team: cell(Column::Team) })
}

/// A cell, fit to quote in a message.
pub(super) fn shown(cell: &str) -> String {
    abridged(&cell.replace(char::is_control, " "), 60)
}

/// Rows of a CSV file in which no cell is a formula.
pub(super) fn write<const N: usize>(rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> Result<String> {
    let failed = |error: &dyn std::error::Error| Error::Internal(error.to_string());
    let mut file = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        file.write_record(row.iter().map(|cell| inert(cell.as_ref()))).map_err(|error| failed(&error))?;
    }
    String::from_utf8(file.into_inner().map_err(|error| failed(error.error()))?)
        .map_err(|error| failed(&error))
}
