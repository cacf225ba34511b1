//! A provider as a generation and a file have it: without its key.

use rowhouse_contract::ids::ProviderId;
use rowhouse_store::{ProviderRow, Writer};
use serde::{Deserialize, Serialize};

use super::{Api, audit_provider, checked_concurrency, require_room};
use crate::access::EditableScope;
use crate::generations::{GenerationError, Leeway};
use crate::models::{self, Registry};
use crate::time::now;
use crate::{Control, Error, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProviderSpec {
    pub(crate) name: String,
    api: Api,
    url: String,
    concurrency: Option<u32>,
}

impl ProviderSpec {
    pub(crate) fn of(row: &ProviderRow) -> Self {
        let (name, url) = (row.name.clone(), row.url.clone());
        Self { name, api: Api::of(&row.api), url, concurrency: row.concurrency }
    }

    /// It keeps its key for as long as its API and its address stay.
    pub(crate) async fn put(
        &self,
        control: &Control,
        writer: &mut Writer,
        target: &EditableScope,
        leeway: Leeway,
    ) -> Result<()> {
        let registry = Registry::load(writer, target.holder()).await?;
        registry.require_open(target.scope())?;
        let concurrency = checked_concurrency(self.concurrency)?;
        // Only the broker knows the normal form of an address.
        let sealed =
            control.seal_with_reach(target, self.api, &self.url, None, leeway.may_be_private).await?;
        let keyless = ProviderRow {
            id: ProviderId::random(),
            org_id: target.holder().org_id.clone(),
            scope: target.scope().to_string(),
            scope_id: target.id().to_owned(),
            name: self.name.clone(),
            api: self.api.to_string(),
            url: sealed.url,
            may_be_private: sealed.may_be_private,
            sealed_key: sealed.sealed_key,
            has_key: false,
            key_set_at: now(),
            concurrency,
            created_at: now(),
        };
        let (action, provider) = match self.find(&registry.providers, target) {
            None => require_room(&registry.providers, &keyless).map(|()| ("provider.add", keyless))?,
            Some(row) if (&row.api, &row.url) == (&keyless.api, &keyless.url) => {
                ("provider.change", ProviderRow { concurrency, ..row.clone() })
            }
            Some(row) if row.has_key && !leeway.may_drop_credential => {
                return Err(GenerationError::Sealed { what: "provider", credential: "key" }.into());
            }
            Some(row) => {
                ("provider.change", ProviderRow { id: row.id.clone(), created_at: row.created_at, ..keyless })
            }
        };
        writer.put_provider(&provider).await?;
        audit_provider(writer, target, action, &provider, &provider.url).await
    }

    pub(crate) async fn remove(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let all = writer.providers(target.holder()).await?;
        let provider = self.find(&all, target).ok_or(Error::NotFound("provider"))?;
        models::replace(writer, target.holder(), provider, &[], &[]).await?;
        writer.remove_provider(&provider.id).await?;
        audit_provider(writer, target, "provider.remove", provider, "").await
    }

    fn find<'a>(&self, all: &'a [ProviderRow], target: &EditableScope) -> Option<&'a ProviderRow> {
        all.iter().find(|row| row.scope_id == target.id() && row.name == self.name)
    }
}
