//! Running one statement on a connection. All of it blocks; `pool` decides on which thread.

use std::time::{Duration, Instant};

use rusqlite::types::{ToSqlOutput, Value as Cell, ValueRef};
use rusqlite::{Connection, Error, Result, ToSql};

use crate::values::{Row, Value};

/// How long a query may keep its caller's thread.
const BRIEF_TIME: Duration = Duration::from_millis(1);

/// The steps of SQLite's virtual machine between two looks at the clock.
const STEPS: i32 = 500;

/// What a statement returned.
#[derive(Default)]
pub(crate) struct Rows {
    names: Vec<String>,
    /// Row after row.
    cells: Vec<Cell>,
}

impl Rows {
    pub(crate) fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        self.cells.chunks(self.names.len().max(1)).map(|cells| Row::Sqlite { names: &self.names, cells })
    }
}

pub(super) fn only_reads(connection: &Connection, sql: &str) -> bool {
    connection.prepare_cached(sql).is_ok_and(|statement| statement.readonly())
}

/// Fails once it has taken `BRIEF_TIME`. It must only read, as SQLite ends the transaction of a write that is cut off.
pub(super) fn run_briefly(connection: &mut Connection, sql: &str, params: &[Value]) -> Result<Rows> {
    let deadline = Instant::now() + BRIEF_TIME;
    let is_late = move || Instant::now() > deadline;
    connection.progress_handler(STEPS, Some(is_late))?;
    // A few steps can return megabytes.
    let rows = run_unless(is_late, connection, sql, params);
    connection.progress_handler(0, None::<fn() -> bool>)?;
    rows
}

pub(super) fn run(connection: &Connection, sql: &str, params: &[Value]) -> Result<Rows> {
    run_unless(|| false, connection, sql, params)
}

fn run_unless(
    is_late: impl Fn() -> bool,
    connection: &Connection,
    sql: &str,
    params: &[Value],
) -> Result<Rows> {
    let mut statement = connection.prepare_cached(sql)?;
    // To SQLite `$2` is only a name, and names are numbered as they first appear.
    for place in 1..=statement.parameter_count() {
        let name = statement.parameter_name(place).unwrap_or_default();
        let number = name.strip_prefix('$').and_then(|number| number.parse::<usize>().ok());
        let param = number.and_then(|number| params.get(number.checked_sub(1)?));
        let param = param.ok_or_else(|| Error::InvalidParameterName(name.to_owned()))?;
        statement.raw_bind_parameter(place, param)?;
    }
    let (mut found, mut rows) = (Rows::default(), statement.raw_query());
    while let Some(row) = rows.next()? {
        if found.names.is_empty() {
            found.names = row.as_ref().column_names().map(str::to_owned).collect();
        } else if is_late() {
            let cut_off = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_INTERRUPT);
            return Err(Error::SqliteFailure(cut_off, None));
        }
        for column in 0..found.names.len() {
            found.cells.push(row.get(column)?);
        }
    }
    Ok(found)
}

impl ToSql for Value {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
            Self::Number(Some(number)) => ValueRef::Integer(*number),
            Self::Text(None) | Self::Number(None) => ValueRef::Null,
        }))
    }
}
