//! A provider's key is sealed together with its org and its address.

use rowhouse_contract::proto::{Api, Fault, SealedProvider};
use rowhouse_llm::Wire;
use serde_json::{Value, json};

use super::{Address, ApiKey, Provider};
use crate::dialer::Reach;
use crate::vault::Vault;

impl Provider {
    pub(crate) fn seal(&self, vault: &Vault, org_id: &str) -> SealedProvider {
        let mut sealed = SealedProvider {
            org_id: org_id.to_owned(),
            api: Api::from(self.wire).into(),
            url: self.address.to_string(),
            sealed_key: String::new(),
            may_be_private: self.reach == Reach::Private,
        };
        sealed.sealed_key = vault.seal(&context(&sealed), self.key.expose().as_bytes());
        sealed
    }

    pub(crate) fn open(vault: &Vault, sealed: &SealedProvider) -> Result<Self, Fault> {
        let open = || {
            let key = vault.open(&context(sealed), &sealed.sealed_key)?;
            Some(Self {
                wire: Wire::try_from(sealed.api()).ok()?,
                address: Address::parse(&sealed.url).ok()?,
                key: ApiKey::parse(str::from_utf8(&key).ok()?).ok()?,
                reach: Reach::new(sealed.may_be_private),
            })
        };
        open().ok_or_else(|| {
            Fault::new(
                "The provider's key cannot be unsealed: it was sealed with another master key, or for another \
                 address.",
                "Whoever added the provider should enter its key again.",
            )
        })
    }
}

fn context(SealedProvider { org_id, api, url, may_be_private, sealed_key: _ }: &SealedProvider) -> Value {
    json!(["provider key", org_id, api, url, may_be_private])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(key: &str) -> Provider {
        let address = Address::parse("https://models.test/v1").unwrap();
        Provider { wire: Wire::OpenAi, address, key: ApiKey::parse(key).unwrap(), reach: Reach::Public }
    }

    #[test]
    fn a_sealed_key_opens_and_shows_nothing() {
        let vault = Vault::new([1; 32].into());
        for key in ["sk-secret-value", ""] {
            let sealed = provider(key).seal(&vault, "org");
            assert_eq!(Provider::open(&vault, &sealed).unwrap().key.expose(), key);
            assert_ne!(sealed, provider(key).seal(&vault, "org"), "each seal has its own nonce");
            assert!(!format!("{sealed:?}").contains("secret"));
        }
    }

    #[test]
    fn any_change_or_another_master_key_keeps_it_shut() {
        let vault = Vault::new([1; 32].into());
        let sealed = provider("sk-secret-value").seal(&vault, "org");
        let changes: [fn(&mut SealedProvider); 9] = [
            |sealed| sealed.may_be_private = true,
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
            assert!(Provider::open(&vault, &changed).is_err(), "{changed:?}");
        }
        assert!(Provider::open(&Vault::new([2; 32].into()), &sealed).is_err());
    }
}
