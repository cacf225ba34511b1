//! Seals a provider's key together with its org and its address.
//!
//! Whoever holds the database can therefore neither read a key nor have it sent anywhere else.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use rowhouse_contract::ids::random_bytes;
use rowhouse_contract::proto::{Api, Fault, SealedProvider};
use rowhouse_llm::Wire;
use zeroize::Zeroizing;

use crate::master_key::MasterKey;
use crate::provider::{Address, ApiKey, Provider};

/// Starts a sealed key. What follows is the Base64 of a nonce and an XChaCha20-Poly1305 ciphertext.
const VERSION: &str = "v1.";

const NONCE_BYTES: usize = 24;

pub(crate) struct Vault {
    key: MasterKey,
}

impl Vault {
    pub(crate) fn new(key: MasterKey) -> Self {
        Self { key }
    }

    pub(crate) fn seal(&self, org_id: &str, provider: &Provider) -> SealedProvider {
        let nonce = random_bytes::<NONCE_BYTES>();
        let aad = associated_data(org_id, provider.wire, &provider.address);
        let payload = Payload { msg: provider.key.expose().as_bytes(), aad: aad.as_bytes() };
        let ciphertext =
            self.cipher().encrypt(&nonce.into(), payload).expect("a key is short enough to seal");
        SealedProvider {
            org_id: org_id.to_owned(),
            api: Api::from(provider.wire).into(),
            url: provider.address.to_string(),
            sealed_key: format!("{VERSION}{}", URL_SAFE_NO_PAD.encode([&nonce[..], &ciphertext].concat())),
        }
    }

    pub(crate) fn open(&self, sealed: &SealedProvider) -> Result<Provider, Fault> {
        self.try_open(sealed).ok_or_else(|| {
            Fault::new(
                "The provider's key cannot be unsealed: it was sealed with another master key, or for another \
                 address.",
                "The operator should enter the provider's key again.",
            )
        })
    }

    fn try_open(&self, sealed: &SealedProvider) -> Option<Provider> {
        let (wire, address) = (Wire::try_from(sealed.api()).ok()?, Address::parse(&sealed.url).ok()?);
        let bytes = URL_SAFE_NO_PAD.decode(sealed.sealed_key.strip_prefix(VERSION)?).ok()?;
        let (nonce, ciphertext) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let aad = associated_data(&sealed.org_id, wire, &address);
        let payload = Payload { msg: ciphertext, aad: aad.as_bytes() };
        let key = Zeroizing::new(self.cipher().decrypt(&(*nonce).into(), payload).ok()?);
        Some(Provider { wire, address, key: ApiKey::parse(str::from_utf8(&key).ok()?).ok()? })
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.key).into())
    }
}

/// As a JSON list, no two sets of fields give the same text. The first keeps other kinds of secret apart.
fn associated_data(org_id: &str, wire: Wire, address: &Address) -> String {
    serde_json::json!(["provider key", VERSION, org_id, Api::from(wire) as i32, address.to_string()])
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(key: &str) -> Provider {
        let address = Address::parse("https://models.test/v1").unwrap();
        Provider { wire: Wire::OpenAi, address, key: ApiKey::parse(key).unwrap() }
    }

    #[test]
    fn a_sealed_key_opens_and_shows_nothing() {
        let vault = Vault::new([1; 32].into());
        for key in ["sk-secret-value", ""] {
            let sealed = vault.seal("org", &provider(key));
            assert_eq!(vault.open(&sealed).unwrap().key.expose(), key);
            assert_ne!(sealed, vault.seal("org", &provider(key)), "each seal has its own nonce");
            assert!(!format!("{sealed:?}").contains("secret"));
        }
    }

    #[test]
    fn any_change_or_another_master_key_keeps_it_shut() {
        let vault = Vault::new([1; 32].into());
        let sealed = vault.seal("org", &provider("sk-secret-value"));
        let changes: [fn(&mut SealedProvider); 8] = [
            |sealed| sealed.org_id.push('2'),
            |sealed| sealed.set_api(Api::Anthropic),
            |sealed| sealed.url = "https://other.test/v1".to_owned(),
            |sealed| sealed.url = "http://models.test/v1".to_owned(),
            |sealed| sealed.url.push_str("/more"),
            |sealed| sealed.sealed_key.replace_range(..2, "v2"),
            |sealed| sealed.sealed_key.replace_range(40..52, "AAAAAAAAAAAA"),
            |sealed| sealed.sealed_key.truncate(7),
        ];
        for change in changes {
            let mut changed = sealed.clone();
            change(&mut changed);
            assert!(vault.open(&changed).is_err(), "{changed:?}");
        }
        assert!(Vault::new([2; 32].into()).open(&sealed).is_err());
    }
}
