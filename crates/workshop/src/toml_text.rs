//! Reading TOML whose tables become JSON.

use rowhouse_contract::json::{RESERVED_KEY, ReservedKey};
use serde::de::{DeserializeOwned, Error as _};
use toml::de::{DeTable, DeValue, Error};

/// It refuses the key that [`rowhouse_contract::json`] refuses, and for the same reason.
pub(crate) fn read<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    if has_reserved_key(&DeValue::Table(DeTable::parse(text)?.into_inner())) {
        return Err(Error::custom(ReservedKey));
    }
    toml::from_str(text)
}

fn has_reserved_key(value: &DeValue<'_>) -> bool {
    match value {
        DeValue::Array(items) => items.iter().any(|item| has_reserved_key(item.get_ref())),
        DeValue::Table(table) => table
            .iter()
            .any(|(key, value)| *key.get_ref() == RESERVED_KEY || has_reserved_key(value.get_ref())),
        _ => false,
    }
}
