//! Holds `commands.txt` to the parser. The tests of compatibility and of the manual read that file.
//!
//! A line is a command, or after a colon something that it takes or needs. `<1>` is its first positional argument.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

/// The flags that `root` gives to every command are listed once.
fn list(root: &Command, command: &Command, path: &str, lines: &mut String) {
    _ = writeln!(lines, "{path}");
    let is_roots = |it: &Arg| it.is_global_set() && root.get_arguments().any(|other| other == it);
    let is_own = |argument: &&Arg| path == "rowhouse" || !is_roots(argument);
    for argument in command.get_arguments().filter(is_own).filter(|it| it.get_id() != "help") {
        for fact in facts(argument) {
            _ = writeln!(lines, "{path}: {fact}");
        }
    }
    if command.is_subcommand_required_set() {
        _ = writeln!(lines, "{path}: needs a command");
    }
    for next in command.get_subcommands().filter(|it| it.get_name() != "help") {
        for name in next.get_all_aliases().chain([next.get_name()]) {
            list(root, next, &format!("{path} {name}"), lines);
        }
    }
}

fn facts(argument: &Arg) -> Vec<String> {
    let name = match (argument.get_index(), argument.get_long()) {
        (Some(index), _) => format!("<{index}>"),
        (None, Some(long)) => format!("--{long}"),
        (None, None) => format!("-{}", argument.get_short().unwrap_or_default()),
    };
    let values = argument.get_num_args().unwrap_or_default();
    let mut facts = Vec::new();
    if values.min_values() == 0 {
        facts.push(name.clone());
    }
    if values.takes_values() {
        facts.push(format!("{name} VALUE"));
        if values.max_values() > 1 || matches!(argument.get_action(), clap::ArgAction::Append) {
            facts.push(format!("{name} VALUE…"));
        }
        facts.extend(argument.get_possible_values().iter().map(|it| format!("{name} {}", it.get_name())));
        facts.extend(argument.get_default_values().iter().map(|it| format!("{name} is {it:?} by default")));
    }
    facts.extend(argument.get_short().map(|letter| format!("-{letter} is {name}")));
    facts.extend(argument.get_all_aliases().into_iter().flatten().map(|it| format!("--{it} is {name}")));
    facts.extend(argument.get_env().map(|variable| format!("${} is {name}", variable.display())));
    facts.extend(argument.is_required_set().then(|| format!("needs {name}")));
    facts
}

#[test]
fn the_committed_commands_are_the_parsers() {
    let (mut command, mut lines) = (crate::Arguments::command(), String::new());
    command.build();
    list(&command, &command, "rowhouse", &mut lines);
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/commands.txt");
    if std::env::var_os("UPDATE_COMMANDS").is_some() {
        std::fs::write(file, &lines).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == lines,
        "the commands have changed: run `UPDATE_COMMANDS=1 cargo test --workspace --bins committed_commands`"
    );
}
