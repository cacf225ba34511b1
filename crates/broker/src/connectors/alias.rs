//! The names under which a model knows connectors' tools.
//!
//! Providers take only `[A-Za-z0-9_-]{1,64}`. An alias is `CONNECTOR__TOOL` where that fits, and otherwise has
//! a digest in place of what was lost. It depends on nothing but the two names, so it is the same in every
//! turn of a conversation.

use rowhouse_contract::CONNECTOR_TOOL_SEPARATOR as SEPARATOR;
use rowhouse_contract::text::head;
use sha2::{Digest, Sha256};

const ALIAS_BYTES: usize = 64;

/// The connector's part, which leaves the larger part for the tool.
const PREFIX_BYTES: usize = 24;

/// Starts a digest. Connectors' names have no capitals, so none can pass for another's shortened form.
const DIGEST_MARK: &str = "-X";
const DIGEST_BYTES: usize = 4;

pub(super) fn of(connector: &str, tool: &str) -> String {
    let prefix = prefix(connector);
    let room = ALIAS_BYTES - prefix.len() - SEPARATOR.len();
    let fits = tool.len() <= room && tool.chars().all(is_allowed);
    format!("{prefix}{SEPARATOR}{}", if fits { tool.to_owned() } else { shortened(tool, room, '_') })
}

/// No connector can give a tool a name that leads to another connector.
pub(super) fn belongs_to(alias: &str, connector: &str) -> bool {
    alias.split_once(SEPARATOR).is_some_and(|(start, _)| start == prefix(connector))
}

/// The connector and the tool, if neither name was shortened.
pub(super) fn guess(alias: &str) -> (String, String) {
    let alias = head(alias, ALIAS_BYTES);
    let (connector, tool) = alias.split_once(SEPARATOR).unwrap_or((alias, ""));
    (connector.to_owned(), tool.to_owned())
}

fn prefix(connector: &str) -> String {
    let ends_at_separator = !connector.contains(SEPARATOR) && !connector.ends_with('_');
    if ends_at_separator && connector.len() <= PREFIX_BYTES && connector.chars().all(is_allowed) {
        connector.to_owned()
    } else {
        shortened(connector, PREFIX_BYTES, '-')
    }
}

fn shortened(name: &str, room: usize, filler: char) -> String {
    let digest = hex::encode(&Sha256::digest(name)[..DIGEST_BYTES]);
    let readable = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { filler });
    let readable: String = readable.take(room - DIGEST_MARK.len() - digest.len()).collect();
    format!("{readable}{DIGEST_MARK}{digest}")
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_alias_stays_readable() {
        assert_eq!(of("github", "create_issue"), "github__create_issue");
        assert!(of("crm", "admin.tools.list").starts_with("crm__admin_tools_list-X"));
        assert!(of("my.crm", "list").starts_with("my-crm-X"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn an_alias_is_valid_unique_and_leads_back(
            connectors in prop::array::uniform2("a([a_.-]{0,3}|[a_]{22,47})"),
            tools in prop::array::uniform2("[a_./取]{1,3}|a{36,70}[_.]"),
        ) {
            let alias = of(&connectors[0], &tools[0]);
            prop_assert!(alias.len() <= ALIAS_BYTES && alias.chars().all(is_allowed), "{}", alias);
            prop_assert!(belongs_to(&alias, &connectors[0]));
            prop_assert_eq!(belongs_to(&alias, &connectors[1]), connectors[0] == connectors[1]);
            prop_assert_eq!(alias == of(&connectors[0], &tools[1]), tools[0] == tools[1]);
        }
    }
}
