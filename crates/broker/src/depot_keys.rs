//! The keys with which the edge encrypts checkpoints. Unlike a secret, such a key is given back in the clear, so it
//! is made here and sealed in a context that nothing else has.

use rowhouse_contract::proto::{DepotKey, SealedDepotKey};
use serde_json::{Value, json};

use crate::key_file::new_key;
use crate::vault::Vault;

pub(crate) fn make(vault: &Vault, whose: SealedDepotKey) -> SealedDepotKey {
    SealedDepotKey { sealed_key: vault.seal(&context(&whose), &*new_key()), ..whose }
}

pub(crate) fn open(vault: &Vault, sealed: &SealedDepotKey) -> DepotKey {
    let key = vault.open(&context(sealed), &sealed.sealed_key);
    DepotKey { key: key.map(|key| key.to_vec()).unwrap_or_default() }
}

fn context(whose: &SealedDepotKey) -> Value {
    json!(["checkpoint depot", whose.holder, whose.depot_id])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_depots_key_opens_only_for_its_holder_and_no_secret_opens_as_one() {
        let vault = Vault::new(new_key());
        let whose =
            SealedDepotKey { holder: "ada".into(), depot_id: "one".into(), sealed_key: String::new() };
        let made = make(&vault, whose.clone());
        assert_eq!(open(&vault, &made).key.len(), 32);
        assert_ne!(open(&vault, &made).key, open(&vault, &make(&vault, whose)).key);

        let secret = vault.seal(&json!(["secret", "ada", "one"]), b"value");
        for other in [
            SealedDepotKey { holder: "bob".into(), ..made.clone() },
            SealedDepotKey { depot_id: "two".into(), ..made.clone() },
            SealedDepotKey { sealed_key: secret, ..made },
        ] {
            assert!(open(&vault, &other).key.is_empty());
        }
    }
}
