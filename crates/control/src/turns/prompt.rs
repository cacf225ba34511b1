//! What a turn is told of where it works and for whom.

use std::collections::HashMap;

use super::{Brief, Turn};
use crate::Result;
use crate::secrets::{GitIdentity, GitRole};

const AS_ROOT: &str = "You are root in your box, and packages that you install last. It has no init system.";

impl Turn {
    /// Providers cache a request's prefix, so it is the same from turn to turn unless someone changes a part, and the
    /// parts that change most come last. `place` is that of the project or the room.
    pub(super) async fn system_prompt(&self, place: String) -> Result<String> {
        let profile = match self.open.as_own() {
            Some(own) => self.control.profile_prompt(&own).await?,
            None => String::new(),
        };
        let parts = [
            self.open.agent().persona.clone(),
            if self.open.agent().root { AS_ROOT.to_owned() } else { String::new() },
            self.control.instructions_prompt(&self.open).await?,
            self.control.library_prompt(&self.open).await?,
            place,
            self.control.store.read().instructions(&self.live.id).await?,
            profile,
        ];
        let parts: Vec<&str> = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
        Ok(parts.join("\n\n"))
    }

    /// The room's, or else what the conversation's project says now.
    pub(super) async fn brief(&self) -> Result<Brief> {
        let Some(own) = self.open.as_own() else { return Ok(self.brief.clone().unwrap_or_default()) };
        let project = self.control.project_setting(&own, &self.live.id).await?;
        Ok(Brief { directory: project.directory, prompt: project.prompt, no_tools: false })
    }

    /// In a room, a commit's author is who asked. It goes with the turn, as the box serves other people's meanwhile.
    pub(super) async fn commit_names(&self) -> Result<HashMap<String, String>> {
        if !self.open.holder().is_shared() {
            return Ok(HashMap::new());
        }
        let author = self.control.git_identity(self.open.caller()).await?.variables(GitRole::Author);
        let committer = GitIdentity::of_agent(&self.open.agent().name).variables(GitRole::Committer);
        Ok(author.into_iter().chain(committer).collect())
    }
}
