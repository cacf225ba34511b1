//! Shows that PostgreSQL takes every SQL statement of the store, though only some tests run there.
//!
//! Most statements are put together by macros, so they are read from what `rustc --emit mir` writes. One that no test
//! has run is prepared, which checks all but the types of the values that it will be given.

use std::collections::BTreeSet;

/// For the server. Each line of its log then starts with an SQLSTATE.
pub(crate) const LOGGING: [&str; 3] =
    ["--log_statement=all", "--log_parameter_max_length=0", "--log_line_prefix=%e "];

/// Of a hundred statements, at least so many must be run.
const LEAST_RUN: usize = 85;

const VERBS: [&str; 5] = ["SELECT ", "INSERT ", "UPDATE ", "DELETE ", "WITH "];

/// A statement with one of these is for SQLite alone or, with the last, asks about the server and not for rows.
const LEFT_OUT: [&str; 6] =
    ["search_index(", "INTO search_index", "sqlite_", "pragma_", "total_changes(", "has_schema_privilege("];

/// What the store can read. A sum of `bigint`, for one, is `numeric`.
const COLUMN_TYPES: [&str; 3] = ["text", "bigint", "integer"];

/// All that is wrong. `column_types` prepares a statement, and gives the server's complaint if that fails.
pub(crate) fn check(
    code: &str,
    log: &str,
    column_types: impl Fn(&str) -> Result<Vec<String>, String>,
) -> Vec<String> {
    let (all, mut run, mut faults) = (in_code(code), BTreeSet::new(), Vec::new());
    let mut entries = entries(log).peekable();
    while let Some(entry) = entries.next() {
        // This class has wrong syntax, names and types. Work in the background can fail so without failing its test.
        // Its 42501 is a lack of rights, which dropping a test's database can meet with while that is vacuumed.
        if entry.starts_with("42") && !entry.starts_with("42501") && entry.contains(" ERROR: ") {
            faults
                .push(format!("PostgreSQL refused a statement:\n{entry}\n{}", entries.peek().unwrap_or(&"")));
        } else if let Some(logged) = entry.strip_prefix("00000 LOG:  ") {
            run.extend(logged.split_once(": ").map(|(_, sql)| sql));
        }
    }
    let run: BTreeSet<String> = run.into_iter().map(on_one_line).collect();
    let not_run: Vec<&String> = all.difference(&run).collect();
    println!("Of the store's {} statements, these {} were only prepared:", all.len(), not_run.len());
    for sql in &not_run {
        println!("  {sql:.150}");
        let is_unreadable = |kind: &&String| !COLUMN_TYPES.contains(&kind.as_str());
        faults.extend(match column_types(sql) {
            Ok(types) => types.iter().find(is_unreadable).map(|kind| format!("A column is {kind} in: {sql}")),
            Err(complaint) => Some(format!("PostgreSQL cannot prepare: {sql}\n{complaint}")),
        });
    }
    if all.is_empty() || (all.len() - not_run.len()) * 100 < all.len() * LEAST_RUN {
        faults.push(format!(
            "Under {LEAST_RUN}% of the statements were run. Add tests that run more to xtask/on-postgres.txt."
        ));
    }
    faults
}

fn in_code(code: &str) -> BTreeSet<String> {
    let texts = code.split("const \"").skip(1).map(|rest| on_one_line(&unquoted(rest)));
    let is_statement = |text: &String| VERBS.iter().any(|verb| text.starts_with(verb));
    texts.filter(is_statement).filter(|sql| !LEFT_OUT.iter().any(|word| sql.contains(word))).collect()
}

/// The rest of a Rust string, up to its closing quote.
fn unquoted(rest: &str) -> String {
    let (mut text, mut letters) = (String::new(), rest.chars());
    while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
        text.extend(match letter {
            '\\' => letters.next().map(|escaped| if matches!(escaped, 'n' | 't') { ' ' } else { escaped }),
            plain => Some(plain),
        });
    }
    text
}

/// The further lines of an entry start with a tab.
fn entries(mut log: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut ends = memchr::memchr_iter(b'\n', log.as_bytes());
        let end = ends.find(|&end| !log[end + 1..].starts_with('\t'))?;
        let entry = &log[..end];
        log = &log[end + 1..];
        Some(entry)
    })
}

fn on_one_line(sql: &str) -> String {
    sql.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use rowhouse_testkit::Postgres;

    use super::*;

    #[tokio::test]
    async fn statements_that_are_wrong_or_too_seldom_run_are_found() {
        if !Postgres::is_installed() {
            return;
        }
        let mut server = Postgres::start().await;
        server.start_again_with(&LOGGING).await;
        server.sql("CREATE TABLE notes (size BIGINT, name TEXT)");
        server.sql("SELECT name\n    FROM notes WHERE name LIKE 'a' ESCAPE '\\'");
        let ran = r#"_1 = const "SELECT name\n  FROM notes WHERE name LIKE \'a\' ESCAPE \'\\\'";"#;
        let faults = |code: &str| check(code, &server.log(), |sql| server.column_types(sql));
        assert!(faults(&format!(r#"{ran} [const "SELECT 1 FROM sqlite_schema", const "other"]"#)).is_empty());
        assert!(faults("")[0].starts_with("Under 85%"));

        let unrun = r#"const "DELETE FROM notes WHERE name = $1" const "SELECT SUM(size) FROM notes"
                       const "SELECT size FROM notes WHERE name = $1" const "UPDATE notes SET size = MAX(1, 2)""#;
        let found = faults(&format!("{ran} {unrun}"));
        let expected = ["A column is numeric", "PostgreSQL cannot prepare: UPDATE", "Under 85%"];
        assert_eq!(found.len(), expected.len(), "{found:?}");
        assert!(found.iter().zip(expected).all(|(fault, start)| fault.starts_with(start)), "{found:?}");
        // That refusal is in the log by now.
        assert!(faults(ran)[0].starts_with("PostgreSQL refused a statement"));
    }
}
