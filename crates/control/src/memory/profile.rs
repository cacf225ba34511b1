//! The one note that is in every prompt.

use crate::access::OwnBox;
use crate::{Control, Result};

/// Of its title.
pub(super) const KEY: &str = "profile";

/// About 400 tokens, which every model call pays for.
pub(super) const BYTES: usize = 1500;

impl Control {
    /// Empty if there is no profile.
    pub(crate) async fn profile_prompt(&self, own: &OwnBox) -> Result<String> {
        let space = own.own_space();
        let profile = self.store.read().memory_by_key(space.sight(), space.id(), KEY).await?;
        let text = profile.map(|row| row.body).filter(|text| !text.is_empty());
        Ok(text
            .map(|text| format!("Your memory's note \"Profile\", about the user:\n{text}"))
            .unwrap_or_default())
    }
}
