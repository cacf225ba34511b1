//! The system prompt. Providers cache a request's prefix, so it is the same from turn to turn unless someone
//! changes a part, and the parts that change most come last.

use super::Turn;
use crate::Result;

impl Turn {
    pub(super) async fn system_prompt(&self, project: String) -> Result<String> {
        let parts = [
            self.own.agent().persona.clone(),
            self.control.instructions_prompt(&self.own).await?,
            self.control.library_prompt(&self.own).await?,
            project,
            self.control.store.read().instructions(&self.live.id).await?,
            self.control.profile_prompt(&self.own).await?,
        ];
        let parts: Vec<&str> = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
        Ok(parts.join("\n\n"))
    }
}
