//! Model providers. A key passes through here once, on its way to the broker, and comes back sealed.

mod checks;
mod keys;
mod presets;
mod spec;

use std::ops::RangeInclusive;

use rowhouse_contract::ids::ProviderId;
use rowhouse_contract::proto::{self, ModelFacts};
use rowhouse_store::{ProviderRow, Writer};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::checks::{ProviderCheck, ProviderCheckRequest};
pub use self::keys::FoundKey;
pub(crate) use self::keys::sealed;
pub use self::presets::{PRESETS, ProviderPreset};
pub(crate) use self::spec::ProviderSpec;
use crate::access::{Caller, EditableProvider, EditableScope};
use crate::fields::{nullable, within};
use crate::models::{self, Registry};
use crate::scopes::Scope;
use crate::time::now;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields};

const PROVIDERS_PER_SCOPE: usize = 64;
const CONCURRENCY: RangeInclusive<u32> = 1..=1000;

words! {
    /// The wire format that a provider speaks.
    pub enum Api {
        Anthropic = "anthropic",
        /// OpenAI's Responses API.
        Responses = "responses",
        /// OpenAI's chat completions.
        OpenAi = "openai",
    }
}

impl Api {
    fn wire(self) -> i32 {
        match self {
            Self::Anthropic => proto::Api::Anthropic.into(),
            Self::Responses => proto::Api::Responses.into(),
            Self::OpenAi => proto::Api::Openai.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Provider {
    id: String,
    name: String,
    scope: Scope,
    api: Api,
    url: String,
    /// The operator chose the URL, so it may lead to an address that is not public.
    may_be_private: bool,
    has_key: bool,
    /// The most calls that it gets at once. Null for no cap.
    #[schema(required)]
    concurrency: Option<u32>,
    models: Vec<String>,
    /// False while the org's rules let its scope have no providers.
    allowed: bool,
    editable: bool,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProvider {
    name: String,
    /// `org` by default. The org's rules must allow `team` and `member`.
    scope: Option<Scope>,
    api: Api,
    /// As that API's own SDK takes it.
    url: String,
    #[schema(value_type = Option<String>, format = Password)]
    key: Option<SecretString>,
    /// The `variable` of a found key, in place of `key`. For the operator.
    found_key: Option<String>,
    /// The most calls that it gets at once. More wait in a queue.
    concurrency: Option<u32>,
    models: Vec<String>,
    /// Whether to make one tiny call to the first model, and to ask about all, before anything is stored.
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
    /// Null for no cap.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<u32>)]
    concurrency: Option<Option<u32>>,
    models: Option<Vec<String>>,
    check: Option<bool>,
}

impl Control {
    /// The caller's own, and for an admin also the org's and the team's.
    pub async fn providers(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Provider>> {
        let registry = self.registry(caller.member()).await?;
        let is_shown = |it: &&ProviderRow| Scope::of(&it.scope) == Scope::Member || caller.admin().is_ok();
        let key = |it: &&ProviderRow| format!("{}.{}", Scope::of(&it.scope) as u8, it.name);
        let page = page.slice(registry.providers.iter().filter(is_shown).collect(), key);
        Ok(page.map(|provider| view(&registry, provider, caller)))
    }

    pub async fn add_provider(&self, caller: &Caller, request: NewProvider) -> Result<Provider> {
        let target = self.provider_scope(caller, request.scope).await?;
        let (name, models) = (fields::name(&request.name)?, models::checked_names(&request.models)?);
        let concurrency = checked_concurrency(request.concurrency)?;
        let key = keys::given(request.key, request.found_key)?;
        let has_key = keys::is_set(key.as_ref());
        let sealing = self.sealing().await?;
        let proto::SealedProvider { url, may_be_private, sealed_key, .. } =
            self.seal(caller, &target, request.api, &request.url, key).await?;
        let provider = ProviderRow {
            id: ProviderId::random(),
            org_id: caller.member().org_id.clone(),
            scope: target.scope().to_string(),
            scope_id: target.id().to_owned(),
            name,
            api: request.api.to_string(),
            url,
            may_be_private,
            sealed_key,
            has_key,
            key_set_at: now(),
            concurrency,
            created_at: now(),
        };
        let facts = match request.check {
            Some(true) => self.try_models(caller, &provider, &models, models.clone()).await?,
            _ => Vec::new(),
        };

        let mut writer = sealing.write().await?;
        require_room(&writer.providers(caller.member()).await?, &provider)?;
        audit_provider(&mut writer, &target, "provider.add", &provider, &provider.url).await?;
        self.commit_provider(writer, caller, &provider, &models, &facts).await
    }

    pub async fn change_provider(
        &self,
        target: &EditableProvider,
        change: ProviderChange,
    ) -> Result<Provider> {
        // The sealed key is stored again below, even if it stays the same, so it is read after this.
        let sealing = self.sealing().await?;
        let (caller, scope) = (target.caller(), target.scope());
        let registry = self.registry(caller.member()).await?;
        registry.require_open(scope.scope())?;
        let mut provider = same(&registry.providers, target)?.clone();
        let models = match &change.models {
            Some(names) => models::checked_names(names)?,
            None => registry.models_of(&provider).map(|model| model.name.clone()).collect(),
        };
        provider.concurrency = checked_concurrency(change.concurrency.unwrap_or(provider.concurrency))?;
        let key = keys::given(change.key, change.found_key)?;
        let url = change.url.filter(|url| *url != provider.url);
        if url.is_some() && key.is_none() && provider.has_key {
            let rule = "must be given again with a new `url`, as it is sealed to its address";
            return Err(Error::invalid("key", rule));
        }
        let seals_anew = url.is_some() || key.is_some();
        if seals_anew {
            (provider.has_key, provider.key_set_at) = (keys::is_set(key.as_ref()), now());
            let url = url.as_ref().unwrap_or(&provider.url);
            let sealed = self.seal(caller, scope, Api::of(&provider.api), url, key).await?;
            (provider.url, provider.may_be_private, provider.sealed_key) =
                (sealed.url, sealed.may_be_private, sealed.sealed_key);
        }
        let mut unknown = models.clone();
        unknown.retain(|name| {
            !registry.models_of(&provider).any(|model| model.name == *name && model.context_tokens.is_some())
        });
        let facts = match change.check {
            Some(true) => self.try_models(caller, &provider, &models, unknown).await?,
            _ => Vec::new(),
        };

        let mut writer = sealing.write().await?;
        // A check can take a minute, in which the provider may have been changed or removed.
        let registry = Registry::load(&mut writer, caller.member()).await?;
        let present = same(&registry.providers, target)?;
        let concurrency =
            if change.concurrency.is_some() { provider.concurrency } else { present.concurrency };
        let provider = ProviderRow { concurrency, ..if seals_anew { provider } else { present.clone() } };
        let models = if change.models.is_some() {
            models
        } else {
            registry.models_of(&provider).map(|model| model.name.clone()).collect()
        };
        audit_provider(&mut writer, scope, "provider.change", &provider, &provider.url).await?;
        self.commit_provider(writer, caller, &provider, &models, &facts).await
    }

    pub async fn remove_provider(&self, target: &EditableProvider) -> Result<()> {
        let (provider, mut writer) = (target.row(), self.store.write().await?);
        models::replace(&mut writer, target.caller().member(), provider, &[], &[]).await?;
        writer.remove_provider(&provider.id).await?;
        audit_provider(&mut writer, target.scope(), "provider.remove", provider, "").await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(())
    }

    /// The scope that a new provider is for, if the caller and the org's rules allow one there.
    async fn provider_scope(&self, caller: &Caller, scope: Option<Scope>) -> Result<EditableScope> {
        if scope == Some(Scope::Agent) {
            return Err(Error::invalid("scope", "must be `org`, `team` or `member`"));
        }
        let target = self.editable_scope(caller, scope.or(Some(Scope::Org)), None).await?;
        self.registry(caller.member()).await?.require_open(target.scope())?;
        Ok(target)
    }

    async fn commit_provider(
        &self,
        mut writer: Writer,
        caller: &Caller,
        provider: &ProviderRow,
        models: &[String],
        facts: &[ModelFacts],
    ) -> Result<Provider> {
        writer.put_provider(provider).await?;
        models::replace(&mut writer, caller.member(), provider, models, facts).await?;
        let registry = Registry::load(&mut writer, caller.member()).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(view(&registry, provider, caller))
    }
}

/// Audits a change to the org's or a team's models. A member's own are nobody else's to see.
pub(crate) async fn audit_shared(
    writer: &mut Writer,
    scope: &EditableScope,
    action: &str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    let detail = match scope.scope() {
        Scope::Member => return Ok(()),
        Scope::Org => detail.to_owned(),
        _ => format!("of {}; {detail}", scope.label()),
    };
    audit::record(writer, scope.actor(), action, subject, &detail).await
}

/// That a member has a provider is recorded, as content goes there. Which one is not.
async fn audit_provider(
    writer: &mut Writer,
    scope: &EditableScope,
    action: &str,
    provider: &ProviderRow,
    detail: &str,
) -> Result<()> {
    match scope.scope() {
        Scope::Member => audit::record(writer, scope.actor(), action, "their own", "").await,
        _ => audit_shared(writer, scope, action, &provider.name, detail).await,
    }
}

fn require_room(all: &[ProviderRow], new: &ProviderRow) -> Result<()> {
    let others: Vec<_> = all.iter().filter(|other| other.scope_id == new.scope_id).collect();
    if others.iter().any(|other| other.name == new.name) {
        return Err(Error::NameTaken { what: "provider", name: new.name.clone() });
    }
    if others.len() >= PROVIDERS_PER_SCOPE {
        return Err(Error::TooMany { what: "providers", limit: PROVIDERS_PER_SCOPE });
    }
    Ok(())
}

fn same<'a>(providers: &'a [ProviderRow], target: &EditableProvider) -> Result<&'a ProviderRow> {
    providers.iter().find(|provider| provider.id == target.row().id).ok_or(Error::NotFound("provider"))
}

fn checked_concurrency(calls: Option<u32>) -> Result<Option<u32>> {
    calls.map(|calls| within("concurrency", calls, CONCURRENCY)).transpose()
}

fn view(registry: &Registry, provider: &ProviderRow, caller: &Caller) -> Provider {
    let scope = Scope::of(&provider.scope);
    Provider {
        id: provider.id.to_string(),
        name: provider.name.clone(),
        scope,
        api: Api::of(&provider.api),
        url: provider.url.clone(),
        may_be_private: provider.may_be_private,
        has_key: provider.has_key,
        concurrency: provider.concurrency,
        models: registry.models_of(provider).map(|model| model.name.clone()).collect(),
        allowed: registry.is_open(scope),
        editable: scope.is_editable_by(caller),
        created_at: Timestamp(provider.created_at),
    }
}
