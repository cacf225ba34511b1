//! A command that a page or a message of the product mentions in passing exists, with its flags.

use std::collections::BTreeSet;

use super::{commands, pages, root};
use crate::programs::on_the_host;

/// The first word or flag that `commands.txt` does not have. `mention` is what follows `rowhouse`.
fn unknown<'a>(known: &BTreeSet<&str>, mention: &'a str) -> Option<&'a str> {
    let mut command = "rowhouse".to_owned();
    let ends_it =
        |word: &&str| ["--", "#", "|", "&&", ">", ">>", "<"].contains(word) || word.starts_with('{');
    let mut words = mention.split_whitespace().take_while(|word| !ends_it(word));
    while let Some(word) = words.next() {
        let has = |command: &str, fact: &str| known.contains(format!("{command}: {fact}").as_str());
        let takes = |fact: &str| has(&command, fact) || has("rowhouse", fact);
        let is_plain = word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
        if !is_plain || word == "--help" {
            continue;
        }
        if word.starts_with("--") {
            if !takes(word) && !takes(&format!("{word} VALUE")) {
                return Some(word);
            } else if !takes(word) {
                words.next();
            }
        } else if known.contains(format!("{command} {word}").as_str()) {
            command = format!("{command} {word}");
        } else if has(&command, "needs a command") && !word.starts_with('-') {
            return Some(word);
        }
    }
    None
}

#[test]
fn every_command_that_is_mentioned_exists() {
    let list = std::fs::read_to_string(root().join("crates/rowhouse/commands.txt")).unwrap();
    let known = list.lines().collect();
    assert_eq!(unknown(&known, "--team lab member add ada --role admin"), None);
    assert_eq!(unknown(&known, "member hire ada"), Some("hire"));
    assert_eq!(unknown(&known, "member add ada --rank admin"), Some("--rank"));

    let sources = "grep -rhoI '`rowhouse [^`]*`' crates/*/src crates/web/app/src deploy";
    let mut mentions = Vec::new();
    for (name, text) in pages().into_iter().chain([("the code".to_owned(), on_the_host(&root(), sources))]) {
        let inline = text.split("`rowhouse ").skip(1).map(|rest| rest.split('`').next().unwrap().to_owned());
        let in_blocks =
            commands(&text).into_iter().filter_map(|it| Some(it.strip_prefix("rowhouse ")?.to_owned()));
        mentions.extend(inline.chain(in_blocks).map(|mention| (name.clone(), mention)));
    }
    // This is the context of a key.
    mentions.retain(|(_, mention)| mention != "checkpoints 1 sealing");
    let wrong: Vec<_> = mentions.iter().filter(|(_, mention)| unknown(&known, mention).is_some()).collect();
    assert!(mentions.len() > 500 && wrong.is_empty(), "of {}: {wrong:#?}", mentions.len());
}
