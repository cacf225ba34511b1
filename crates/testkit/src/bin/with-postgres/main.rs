//! Runs a command, such as the end-to-end tests, with every stack that it starts on one PostgreSQL server.
//!
//! With `--statements FILE`, it then checks the store's [`statements`] too.

mod statements;

use std::process::{Command, ExitCode};

use rowhouse_testkit::{POSTGRES_VARIABLE, Postgres, Stack};

const USAGE: &str = "usage: with-postgres [--statements FILE] COMMAND [ARGUMENT]...";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1).peekable();
    let code = words.next_if(|word| word == "--statements").map(|_| words.next().expect(USAGE));
    let code = code.map(|file| std::fs::read_to_string(file).expect("the store's intermediate code"));
    let mut command = Command::new(words.next().expect(USAGE));
    let mut server = Postgres::start().await;
    if code.is_some() {
        server.start_again_with(&statements::LOGGING).await;
    }
    let status = command.args(words).env(POSTGRES_VARIABLE, server.socket_url()).status();
    let mut has_passed = status.expect("the command starts").success();
    if let Some(code) = code {
        // It leaves the schema behind.
        drop(Stack::plan().database(&server.socket_url()).start().await);
        let faults = statements::check(&code, &server.log(), |sql| server.column_types(sql));
        faults.iter().for_each(|fault| eprintln!("\n{fault}"));
        has_passed &= faults.is_empty();
    }
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
