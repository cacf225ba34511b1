//! The commands in the README and the docs work as they are written there.

mod mentions;
mod surroundings;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rowhouse_testkit::{World, needs_program};
use serde::Deserialize;

use self::surroundings::Surroundings;

/// No other program is run, whatever a page says: the tests have root.
const PROGRAMS: [&str; 7] = ["rowhouse", "curl", "ssh", "scp", "git", "printenv", "export"];

/// `pages.toml`. A command is named by its first words.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Directions {
    /// Commands that are not run here, each with the test that runs its like.
    elsewhere: BTreeMap<String, String>,
    /// Commands that no test runs, each with the reason.
    untried: BTreeMap<String, String>,
    /// Commands that do not end. They must print something, and then still run.
    lasting: Vec<String>,
    page: BTreeMap<String, Page>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Page {
    /// A script that makes what the page takes its reader to have.
    before: String,
    /// What the reader would put in the place of a part of a command.
    fill: BTreeMap<String, String>,
    /// Scripts that run ahead of one command.
    ahead_of: BTreeMap<String, String>,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// By their files' names.
fn pages() -> BTreeMap<String, String> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let files = docs.filter(|path| path.extension() == Some("md".as_ref())).chain([root().join("README.md")]);
    let name = |path: &Path| path.file_name().unwrap().display().to_string();
    files.map(|path| (name(&path), fs::read_to_string(&path).unwrap())).collect()
}

/// Those of a page's `sh` blocks, and those after a `$` in its `console` blocks.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let mut commands = Vec::new();
    for (language, block) in blocks {
        let block = block.replace("\\\n", "");
        let lines = block.lines().map(str::trim).filter_map(|line| match language {
            "sh" => Some(line).filter(|line| !line.is_empty() && !line.starts_with('#')),
            "console" => line.strip_prefix("$ "),
            _ => None,
        });
        commands.extend(lines.map(str::to_owned));
    }
    commands
}

/// The first word that sets no variable, if there is one.
fn program(command: &str) -> Option<&str> {
    let command =
        command.split_once("$(").filter(|(start, _)| start.contains('=')).map_or(command, |it| it.1);
    command.split_whitespace().find(|word| !word.contains('='))
}

impl Directions {
    /// `used` gets the names of the directions that applied.
    fn script(&self, name: &str, commands: &[String], used: &mut BTreeSet<String>) -> Option<String> {
        let no_page = Page::default();
        let page = self.page.get(name).unwrap_or(&no_page);
        let mut steps = Vec::new();
        for command in commands {
            let applies = |start: &&String| command.starts_with(*start);
            if let Some(start) = self.elsewhere.keys().chain(self.untried.keys()).find(applies) {
                used.insert(start.clone());
                continue;
            }
            let lasting = self.lasting.iter().find(applies);
            used.extend(lasting.cloned());
            let filled = page.fill.iter().fold(command.clone(), |text, (part, by)| text.replace(part, by));
            let is_known = program(command).is_none_or(|program| PROGRAMS.contains(&program));
            assert!(is_known, "{name}: pages.toml does not say what to do with `{command}`");
            steps.extend(page.ahead_of.iter().filter(|(start, _)| applies(start)).map(|it| it.1.clone()));
            let quoted = filled.replace('\'', r"'\''");
            steps.push(format!("{} '{quoted}'", if lasting.is_some() { "begin" } else { "try" }));
        }
        (!steps.is_empty()).then(|| format!("{}\n{}", page.before, steps.join("\n")))
    }
}

#[tokio::test]
async fn every_command_of_the_manual_works_or_is_accounted_for() {
    let Some(world) = World::enter().filter(|_| ["git", "jq", "ssh"].into_iter().all(needs_program)) else {
        return;
    };
    let directions = fs::read_to_string(root().join("crates/rowhouse/tests/e2e/manual/pages.toml")).unwrap();
    let directions: Directions = toml::from_str(&directions).unwrap();
    let surroundings = Surroundings::set_up(&world).await;
    assert!(surroundings.run("wrong", "try 'rowhouse room show nowhere'").await.is_err());

    let (mut used, mut failures) = (BTreeSet::new(), Vec::new());
    let only = std::env::var("MANUAL_PAGES").ok();
    for (name, page) in pages() {
        let Some(script) = directions.script(&name, &commands(&page), &mut used) else { continue };
        if only.as_ref().is_none_or(|only| only.split(' ').any(|wanted| wanted == name)) {
            failures.extend(surroundings.run(&name, &script).await.err());
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));

    let listed = directions.elsewhere.keys().chain(directions.untried.keys()).chain(&directions.lasting);
    let stale: Vec<_> = listed.filter(|start| !used.contains(*start)).collect();
    assert!(stale.is_empty(), "no page has {stale:?}");
    let functions =
        crate::programs::on_the_host(&root(), "grep -rh --include=*.rs 'fn ' crates/*/tests xtask/src");
    for test in directions.elsewhere.values() {
        assert!(functions.contains(&format!("fn {test}(")), "there is no {test}");
    }
}
