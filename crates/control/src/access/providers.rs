//! Who may change a provider, or one of its models.

use rowhouse_store::{ModelRow, ProviderRow};

use super::{Caller, EditableScope};
use crate::fields::folded;
use crate::scopes::Scope;
use crate::{Control, Error, Result};

/// A provider in a scope that the caller may change. It is as it was when access was checked.
pub struct EditableProvider {
    caller: Caller,
    scope: EditableScope,
    row: ProviderRow,
}

impl EditableProvider {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn scope(&self) -> &EditableScope {
        &self.scope
    }

    pub(crate) fn row(&self) -> &ProviderRow {
        &self.row
    }
}

pub struct EditableModel {
    provider: EditableProvider,
    row: ModelRow,
}

impl EditableModel {
    pub(crate) fn provider(&self) -> &EditableProvider {
        &self.provider
    }

    pub(crate) fn row(&self) -> &ModelRow {
        &self.row
    }
}

impl Control {
    /// A name stands for the narrowest scope's provider. No role reaches another member's.
    pub async fn editable_provider(&self, caller: &Caller, name_or_id: &str) -> Result<EditableProvider> {
        let (all, wanted) = (self.store.read().providers(caller.member()).await?, folded(name_or_id));
        let found = all.into_iter().filter(|row| row.id.as_str() == wanted || row.name == wanted);
        let row = found.max_by_key(|row| Scope::of(&row.scope)).ok_or(Error::NotFound("provider"))?;
        let scope = self.editable_scope(caller, Some(Scope::of(&row.scope)), None).await?;
        Ok(EditableProvider { caller: caller.clone(), scope, row })
    }

    pub async fn editable_model(&self, caller: &Caller, name_or_id: &str) -> Result<EditableModel> {
        let row = self.registry(caller.member()).await?.find(name_or_id)?.clone();
        Ok(EditableModel { provider: self.editable_provider(caller, row.provider_id.as_str()).await?, row })
    }
}
