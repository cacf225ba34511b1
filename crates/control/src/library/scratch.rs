//! The library of a scratch box: its org's, team's and agent's bundles, and one skill that it is given.

use std::collections::BTreeMap;

use rowhouse_contract::ids::{BoxId, BundleId};
use rowhouse_library::SKILLS;
use rowhouse_store::{BundleRow, Whose};
use sha2::{Digest, Sha256};

use super::{BundleKind, folder};
use crate::access::{OpenBox, OwnBox};
use crate::scopes::Scope;
use crate::scratch::{AddedSkill, ScratchError};
use crate::{Control, Error, Result};

impl Control {
    /// What any box has, by folder.
    pub(super) async fn library_in(&self, open: &OpenBox) -> Result<BTreeMap<String, BundleRow>> {
        let mut library = self.library_of(&open.whose()).await?;
        let added = match open.confinement().and_then(|it| it.skill.as_ref()) {
            Some(AddedSkill::Stored(id)) => {
                let own = self.store.read().bundles(&Whose::with_every_agent(open.caller().member())).await?;
                own.into_iter().find(|row| row.id == *id).ok_or(Error::NotFound("skill"))?
            }
            Some(AddedSkill::Draft { name, description }) => {
                on_trial(&self.zip_on_trial(open.id()).await?, name, description)
            }
            None => return Ok(library),
        };
        library.insert(folder(&added), added);
        Ok(library)
    }

    /// The one of that name in the member's own box.
    pub(crate) async fn skill_of(&self, own: &OwnBox, name: &str) -> Result<BundleRow> {
        self.library_of(&own.whose())
            .await?
            .remove(&format!("{SKILLS}/{name}"))
            .ok_or(Error::NotFound("skill"))
    }

    /// For the one draft that a box's library can have.
    pub(super) async fn zip_on_trial(&self, id: &BoxId) -> Result<Vec<u8>> {
        let stored = self.store.read().scratch_skill(id).await?.ok_or(ScratchError::Gone)?;
        hex::decode(stored).map_err(|error| Error::Internal(error.to_string()))
    }
}

/// It has no object. Its hash is its zip's all the same, as that is checked on arrival.
fn on_trial(zip: &[u8], name: &str, description: &str) -> BundleRow {
    BundleRow {
        id: BundleId::random(),
        scope_id: String::new(),
        scope: Scope::Member.to_string(),
        agent: None,
        kind: BundleKind::Skill.to_string(),
        name: name.to_owned(),
        description: description.to_owned(),
        draft: true,
        owner: String::new(),
        hash: hex::encode(Sha256::digest(zip)),
        digest: String::new(),
        size: 0,
        file_count: 0,
        created_by: String::new(),
        created_at: 0,
    }
}
