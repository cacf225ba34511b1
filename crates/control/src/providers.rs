//! Model providers. A key passes through here once, on its way to the broker, and comes back sealed.

use rowhouse_contract::ids::ProviderId;
use rowhouse_contract::proto::provider_draft::Key;
use rowhouse_contract::proto::{
    self, CheckProviderRequest, ListFoundKeysRequest, ProviderDraft, SealedProvider,
};
use rowhouse_store::{ModelRow, ProviderRow, Reader, Writer};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Admin, Operator, Owner};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields, models};

const PROVIDERS_PER_ORG: usize = 64;
const URL_CHARS: usize = 2000;

/// The wire format that a provider speaks.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    OpenAi,
    Anthropic,
}

impl Api {
    fn of(provider: &ProviderRow) -> Self {
        if provider.api == Self::Anthropic.name() { Self::Anthropic } else { Self::OpenAi }
    }

    fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    fn wire(self) -> i32 {
        match self {
            Self::OpenAi => proto::Api::Openai.into(),
            Self::Anthropic => proto::Api::Anthropic.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Provider {
    id: String,
    name: String,
    api: Api,
    url: String,
    /// The operator chose the URL, so it may lead to an address that is not public.
    may_be_private: bool,
    has_key: bool,
    models: Vec<String>,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProvider {
    name: String,
    api: Api,
    /// As that API's own SDK takes it.
    url: String,
    #[schema(value_type = Option<String>, format = Password)]
    key: Option<SecretString>,
    /// The `variable` of a found key, in place of `key`. For the operator.
    found_key: Option<String>,
    models: Vec<String>,
    /// Whether to make one tiny call to the first model before anything is stored.
    check: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderChange {
    /// A new one needs the key again.
    url: Option<String>,
    #[schema(value_type = Option<String>, format = Password)]
    key: Option<SecretString>,
    found_key: Option<String>,
    models: Option<Vec<String>>,
    check: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderCheckRequest {
    api: Api,
    url: String,
    #[schema(value_type = Option<String>, format = Password)]
    key: Option<SecretString>,
    found_key: Option<String>,
    /// With it, one tiny real call is made. Without it, the provider is only asked for its models.
    model: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ProviderCheck {
    /// What the provider lists, if it does.
    models: Vec<String>,
}

/// A key that `rowhouse up` found in its environment.
#[derive(Serialize, ToSchema)]
pub struct FoundKey {
    variable: String,
    api: Api,
    url: String,
}

impl Control {
    pub async fn providers(&self, admin: &Admin, page: &PageRequest) -> Result<Page<Provider>> {
        let (mut reader, org) = (self.store.read(), &admin.member().org_id);
        let (providers, models) = (reader.providers(org).await?, reader.models(org).await?);
        Ok(page.slice(providers, |provider| provider.name.clone()).map(|provider| view(provider, &models)))
    }

    pub async fn found_keys(&self, _: &Operator) -> Result<Vec<FoundKey>> {
        let reply = self
            .peers
            .ask_broker(|mut broker| async move { broker.list_found_keys(ListFoundKeysRequest {}).await });
        let view = |key: proto::FoundKey| {
            let api = if key.api() == proto::Api::Anthropic { Api::Anthropic } else { Api::OpenAi };
            FoundKey { variable: key.variable, api, url: key.url }
        };
        Ok(reply.await?.keys.into_iter().map(view).collect())
    }

    pub async fn check_provider(
        &self,
        owner: &Owner,
        request: ProviderCheckRequest,
    ) -> Result<ProviderCheck> {
        let key = key(request.key, request.found_key)?;
        let sealed = self.seal(owner, request.api, &request.url, key).await?;
        Ok(ProviderCheck { models: self.try_provider(sealed, request.model.unwrap_or_default()).await? })
    }

    pub async fn add_provider(&self, owner: &Owner, request: NewProvider) -> Result<Provider> {
        let (name, models) = (fields::name(&request.name)?, models::checked_names(&request.models)?);
        let key = key(request.key, request.found_key)?;
        let has_key = is_set(key.as_ref());
        let sealing = self.sealing().await?;
        let SealedProvider { url, may_be_private, sealed_key, .. } =
            self.seal(owner, request.api, &request.url, key).await?;
        let (id, org_id, api) =
            (ProviderId::random(), owner.member().org_id.clone(), request.api.name().into());
        let provider = ProviderRow {
            id,
            org_id,
            name,
            api,
            url,
            may_be_private,
            sealed_key,
            has_key,
            created_at: now(),
        };
        if request.check == Some(true) {
            self.try_provider(sealed(&provider), models[0].clone()).await?;
        }

        let mut writer = sealing.write().await?;
        let others = writer.providers(&provider.org_id).await?;
        if others.iter().any(|other| other.name == provider.name) {
            return Err(Error::NameTaken { what: "provider", name: provider.name });
        }
        if others.len() >= PROVIDERS_PER_ORG {
            return Err(Error::TooMany { what: "providers", limit: PROVIDERS_PER_ORG });
        }
        let provider = commit(writer, owner, "provider.add", provider, &models).await?;
        self.grants_changed().await;
        Ok(provider)
    }

    pub async fn change_provider(
        &self,
        owner: &Owner,
        name: &str,
        change: ProviderChange,
    ) -> Result<Provider> {
        // The sealed key is stored again below, even if it stays the same.
        let sealing = self.sealing().await?;
        let mut provider = find(&mut self.store.read(), owner, name).await?;
        let models = match &change.models {
            Some(names) => models::checked_names(names)?,
            None => view(provider.clone(), &self.store.read().models(&provider.org_id).await?).models,
        };
        let key = key(change.key, change.found_key)?;
        let url = change.url.filter(|url| *url != provider.url);
        if url.is_some() && key.is_none() && provider.has_key {
            return Err(Error::invalid(
                "key",
                "must be given again with a new `url`, as it is sealed to its address",
            ));
        }
        if url.is_some() || key.is_some() {
            provider.has_key = is_set(key.as_ref());
            let sealed =
                self.seal(owner, Api::of(&provider), url.as_ref().unwrap_or(&provider.url), key).await?;
            (provider.url, provider.may_be_private, provider.sealed_key) =
                (sealed.url, sealed.may_be_private, sealed.sealed_key);
        }
        if change.check == Some(true) {
            self.try_provider(sealed(&provider), models.first().cloned().unwrap_or_default()).await?;
        }

        let mut writer = sealing.write().await?;
        // It may have been removed while the broker was asked.
        find(&mut writer, owner, provider.id.as_str()).await?;
        let provider = commit(writer, owner, "provider.change", provider, &models).await?;
        self.grants_changed().await;
        Ok(provider)
    }

    pub async fn remove_provider(&self, owner: &Owner, name: &str) -> Result<()> {
        let mut writer = self.store.write().await?;
        let provider = find(&mut writer, owner, name).await?;
        models::replace(&mut writer, &provider, &[]).await?;
        writer.remove_provider(&provider.id).await?;
        audit::record(&mut writer, owner.member(), "provider.remove", &provider.name, "").await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(())
    }

    async fn seal(&self, owner: &Owner, api: Api, url: &str, key: Option<Key>) -> Result<SealedProvider> {
        if matches!(key, Some(Key::Found(_))) {
            owner.operator()?;
        }
        let draft = &ProviderDraft {
            org_id: owner.member().org_id.to_string(),
            api: api.wire(),
            url: fields::line("url", url, URL_CHARS)?,
            key: key.or(Some(Key::Typed(String::new()))),
            may_be_private: owner.operator().is_ok(),
        };
        self.peers.ask_broker(|mut broker| async move { broker.seal_provider(draft.clone()).await }).await
    }

    async fn try_provider(&self, provider: SealedProvider, model: String) -> Result<Vec<String>> {
        let request = &CheckProviderRequest { provider: Some(provider), model, inspect: Vec::new() };
        let reply =
            self.peers.ask_broker(|mut broker| async move { broker.check_provider(request.clone()).await });
        Ok(reply.await?.models)
    }
}

/// The provider as the broker needs it back.
pub(crate) fn sealed(provider: &ProviderRow) -> SealedProvider {
    SealedProvider {
        org_id: provider.org_id.to_string(),
        api: Api::of(provider).wire(),
        url: provider.url.clone(),
        sealed_key: provider.sealed_key.clone(),
        may_be_private: provider.may_be_private,
    }
}

fn key(typed: Option<SecretString>, found: Option<String>) -> Result<Option<Key>> {
    match (typed.as_ref().map(|key| key.expose_secret().trim()), found) {
        (None | Some(""), Some(variable)) => Ok(Some(Key::Found(variable))),
        (Some(_), Some(_)) => Err(Error::invalid("key", "must not be given together with `found_key`")),
        (typed, None) => Ok(typed.map(|key| Key::Typed(key.to_owned()))),
    }
}

fn is_set(key: Option<&Key>) -> bool {
    key.is_some_and(|(Key::Typed(text) | Key::Found(text))| !text.is_empty())
}

async fn find(reader: &mut Reader, owner: &Owner, name_or_id: &str) -> Result<ProviderRow> {
    let found = reader.provider(&owner.member().org_id, &fields::folded(name_or_id)).await?;
    found.ok_or(Error::NotFound("provider"))
}

async fn commit(
    mut writer: Writer,
    owner: &Owner,
    action: &str,
    provider: ProviderRow,
    models: &[String],
) -> Result<Provider> {
    writer.put_provider(&provider).await?;
    models::replace(&mut writer, &provider, models).await?;
    audit::record(&mut writer, owner.member(), action, &provider.name, &provider.url).await?;
    let models = writer.models(&provider.org_id).await?;
    writer.commit().await?;
    Ok(view(provider, &models))
}

fn view(provider: ProviderRow, models: &[ModelRow]) -> Provider {
    Provider {
        id: provider.id.to_string(),
        api: Api::of(&provider),
        models: models.iter().filter(|it| it.provider_id == provider.id).map(|it| it.name.clone()).collect(),
        name: provider.name,
        url: provider.url,
        may_be_private: provider.may_be_private,
        has_key: provider.has_key,
        created_at: Timestamp(provider.created_at),
    }
}
