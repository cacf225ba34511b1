//! A member's choice of the model that reviews each action of theirs that is held.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Caller;
use crate::models::Registry;
use crate::scopes::Scope;
use crate::{Control, Error, Result};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reviewer {
    /// The id of one of your models. Null to have a card reviewed only when you ask.
    #[schema(required)]
    model: Option<String>,
}

impl Control {
    pub async fn reviewer(&self, caller: &Caller) -> Result<Reviewer> {
        let model = self.store.read().reviewer(caller.member().membership_id.as_str()).await?;
        Ok(Reviewer { model: model.map(|id| id.to_string()) })
    }

    /// The model may also be given by its name.
    pub async fn set_reviewer(&self, caller: &Caller, Reviewer { model }: Reviewer) -> Result<Reviewer> {
        let scope = self.editable_scope(caller, None, None).await?;
        let mut writer = self.store.write().await?;
        let registry = Registry::load(&mut writer, caller.member()).await?;
        let choose = |name: String| match registry.find(&name) {
            // Where members have no choice, the model that they are given can still review.
            Ok(found) if registry.in_effect(None).is_some_and(|given| given.id == found.id) => {
                Ok(found.id.clone())
            }
            Ok(found) => Ok(registry.choose("model", found.id.as_str(), Scope::Member)?.id.clone()),
            Err(Error::NotFound(_)) => Err(Error::invalid("model", "must be one of your models")),
            Err(error) => Err(error),
        };
        let model = model.map(choose).transpose()?;
        scope.ensure(&mut writer).await?;
        writer.set_reviewer(scope.id(), model.as_ref()).await?;
        writer.commit().await?;
        Ok(Reviewer { model: model.map(|id| id.to_string()) })
    }
}
