//! A fuzz target for a file of the configuration.

use super::reading::read;
use crate::generations::item::{Named, Place};

/// As the org's, a team's and an agent's. What is taken is exported as a file that reads the same.
pub fn file(text: &str) {
    let named = || Some(Named { id: String::new(), name: "helper".into() });
    for place in
        [(None, None), (named(), None), (named(), named())].map(|(team, agent)| Place { team, agent })
    {
        let exported = |text: &str| {
            let items = read("file.toml", text, &place).map_err(|error| error.to_string())?;
            Ok::<_, String>(items.iter().map(|(spec, _)| spec.toml()).collect::<Vec<_>>())
        };
        // A list may give twice what can be there only once. That is refused later, and cannot be written.
        for table in exported(text).into_iter().flatten().filter(|_| place.agent.is_none()) {
            assert_eq!(exported(&table), Ok(vec![table]));
        }
    }
}
