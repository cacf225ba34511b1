//! Whoever edits an agent or its models can steer its boxes and read what is said, so its members are told.

use std::time::Duration;

use rowhouse_store::ProviderRow;
use url::Url;

use super::Turn;
use crate::conversations::EventBody;
use crate::scopes::Scope;
use crate::time::{millis, now};
use crate::{Result, harnesses};

/// How long after a change of harness or image a new conversation still tells of it.
const NEWS_TIME: Duration = Duration::from_hours(7 * 24);

impl Turn {
    pub(super) async fn tell_of_changes(&self) -> Result<()> {
        // Nobody may read it here, and what has been told once is not told again.
        if self.open.confinement().is_some() {
            return Ok(());
        }
        self.tell_of_new_programs().await?;
        // What a member has been told goes by their own providers, of which a shared box has none.
        if self.open.holder().is_shared() { Ok(()) } else { self.tell_of_new_providers().await }
    }

    /// Of those since the member last wrote in this conversation.
    async fn tell_of_new_programs(&self) -> Result<()> {
        let agent = self.open.agent();
        let news = [harnesses::news(agent), self.control.image_news(agent).await?];
        if news.iter().all(Option::is_none) {
            return Ok(());
        }
        let last_written = self.control.store.read().last_written_before(&self.live.id, &self.id).await?;
        let since = last_written.unwrap_or_else(|| now() - millis(NEWS_TIME));
        for (_, text) in news.into_iter().flatten().filter(|(changed_at, _)| *changed_at >= since) {
            self.tell(text).await?;
        }
        Ok(())
    }

    /// Compares addresses, as a name, a default, a namesake or a fallback can each lead to another server.
    async fn tell_of_new_providers(&self) -> Result<()> {
        let (member, agent) = (self.open.caller().member(), self.open.agent());
        let registry = self.control.registry(member).await?;
        let mut providers = registry.providers_of_agent(agent);
        providers.retain(|provider| Scope::of(&provider.scope) != Scope::Member);
        let urls: Vec<&str> = providers.iter().map(|provider| provider.url.as_str()).collect();
        let known = self.control.store.read().known_providers(&member.id, &agent.id).await?;
        if known.as_ref().is_some_and(|known| *known == urls) {
            return Ok(());
        }

        // A member's first turn is expected to go to the org's provider.
        let is_news = |provider: &ProviderRow| match &known {
            Some(known) => !known.contains(&provider.url),
            None => Scope::of(&provider.scope) != Scope::Org,
        };
        for provider in providers.iter().filter(|provider| is_news(provider)) {
            self.tell(format!("What you say to this agent can now go to {}.", describe(provider))).await?;
        }
        let mut writer = self.control.store.write().await?;
        writer.set_known_providers(&member.id, &agent.id, &urls).await?;
        Ok(writer.commit().await?)
    }

    pub(super) async fn tell(&self, text: String) -> Result<()> {
        self.store(EventBody::Notice { text }.into()).await.map(drop)
    }
}

/// An address that the operator entered may be private, and is not for members.
fn describe(provider: &ProviderRow) -> String {
    let url = Url::parse(&provider.url).ok().filter(|_| !provider.may_be_private);
    let place = url.as_ref().and_then(Url::host_str).unwrap_or("an address that the operator chose");
    format!("the {}'s provider `{}`, at {place}", Scope::of(&provider.scope), provider.name)
}
