//! Full-text search of a member's conversations: what they and their agents wrote, and titles.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::{AgentId, ConversationId, MemberId};
use rowhouse_contract::text::head;
use rowhouse_store::{ConversationRow, Needs, Search, SearchEntry, SearchHit, Writer};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Conversation, EventBody, log};
use crate::access::Caller;
use crate::slots::SEARCHES;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp};

const KIND: &str = "conversation";

/// The part of a conversation that is its title. Each other part is an event's `seq`.
pub(super) const TITLE: u64 = 0;

/// What is indexed of one text. Everyone's writes wait for that, and a reply may be eight times as long.
const SEARCHED_BYTES: usize = 256 << 10;

const SNIPPET_BYTES: usize = 240;

/// When the words of what was deleted are erased from the index: soon after a start, and then at intervals.
const FIRST_PURGE: Duration = Duration::from_mins(10);
const PURGE_INTERVAL: Duration = Duration::from_hours(1);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ConversationSearch {
    /// Words, all of which must be in one message or title. Nothing in it is an operator.
    q: String,
    /// Only conversations with the agent of this name.
    #[param(nullable = false)]
    agent: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ConversationMatch {
    pub(super) conversation: Conversation,
    pub(super) found_in: FoundIn,
    /// Of the message. Null for a title.
    #[schema(required)]
    pub(super) seq: Option<u64>,
    pub(super) at: Timestamp,
    /// One line of plain text, in pieces.
    pub(super) snippet: Vec<Stretch>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FoundIn {
    Title,
    User,
    Assistant,
}

#[derive(Serialize, ToSchema)]
pub struct Stretch {
    pub(super) text: String,
    is_match: bool,
}

/// The entries that a search found, the best first.
pub(super) struct Hits<'a> {
    control: &'a Control,
    query: &'a str,
    rest: std::vec::IntoIter<SearchHit>,
}

impl Control {
    /// The best first, archived conversations too.
    pub async fn search_conversations(
        &self,
        caller: &Caller,
        search: &ConversationSearch,
        page: &PageRequest,
    ) -> Result<Page<ConversationMatch>> {
        let (me, start) = (caller.member(), page.parsed_cursor()?.unwrap_or(0_usize));
        let _slot = self.slots.take(&me.id, SEARCHES)?;
        let agents = match &search.agent {
            Some(name) => vec![self.team_agent(caller, Some(name)).await?],
            None => self.store.read().agents(&me.team_id).await?,
        };
        let agents: Vec<AgentId> = agents.into_iter().map(|agent| agent.id).collect();
        let mut hits = self.hits(&me.id, &agents, &search.q, Needs::AllWords).await?;
        let all = hits.rest.len();
        hits.rest.by_ref().take(start).for_each(drop);
        let mut items = Vec::new();
        while items.len() < page.limit()
            && let Some(found) = hits.next().await?
        {
            items.push(found);
        }
        let left = hits.rest.len();
        Ok(Page { items, next_cursor: (left > 0).then(|| (all - left).to_string()) })
    }

    pub(crate) async fn tend_search_index(self: Arc<Self>) {
        tokio::time::sleep(FIRST_PURGE).await;
        loop {
            if let Err(error) = self.store.purge_search_index().await {
                Error::from(error).log();
            }
            tokio::time::sleep(PURGE_INTERVAL).await;
        }
    }

    pub(super) async fn hits<'a>(
        &'a self,
        member: &MemberId,
        agents: &[AgentId],
        query: &'a str,
        needs: Needs,
    ) -> Result<Hits<'a>> {
        let owners: Vec<String> = agents.iter().map(|agent| owner(member, agent)).collect();
        let owners: Vec<&str> = owners.iter().map(String::as_str).collect();
        let search = Search { owners: &owners, kinds: &[KIND], query, needs, limit: usize::MAX };
        let rest = self.store.read().search(search).await?.into_iter();
        Ok(Hits { control: self, query, rest })
    }
}

impl Hits<'_> {
    pub(super) async fn next(&mut self) -> Result<Option<ConversationMatch>> {
        while let Some(hit) = self.rest.next() {
            if let Some(found) = self.open(hit).await? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// `None` for what has been deleted since the search.
    async fn open(&self, hit: SearchHit) -> Result<Option<ConversationMatch>> {
        let mut reader = self.control.store.read();
        let Ok(id) = hit.id.parse::<ConversationId>() else { return Ok(None) };
        let Some(row) = reader.conversation(&id).await? else { return Ok(None) };
        let (found_in, seq, at, text) = if hit.part == TITLE {
            (FoundIn::Title, None, Timestamp(row.updated_at), row.title.clone())
        } else {
            let event = log::page(&mut reader, &id, hit.part..=hit.part, 1).await?.pop();
            let Some(event) = event else { return Ok(None) };
            let Some((found_in, text)) = said(&event.body) else { return Ok(None) };
            (found_in, Some(event.seq), event.at, head(text, SEARCHED_BYTES).to_owned())
        };
        let query = self.query.to_owned();
        let snippet =
            tokio::task::spawn_blocking(move || rowhouse_store::snippet(&text, &query, SNIPPET_BYTES));
        let snippet = snippet.await.map_err(|error| Error::Internal(error.to_string()))?;
        let snippet =
            snippet.into_iter().map(|it| Stretch { text: it.text, is_match: it.is_match }).collect();
        Ok(Some(ConversationMatch { conversation: row.into(), found_in, seq, at, snippet }))
    }
}

/// What is searched of an event. Tools' output would bury what people said under logs and listings.
pub(super) fn said(event: &EventBody) -> Option<(FoundIn, &str)> {
    let said = match event {
        EventBody::User { text, .. } => (FoundIn::User, text.as_str()),
        EventBody::Assistant { text, .. } => (FoundIn::Assistant, text.as_str()),
        _ => return None,
    };
    Some(said).filter(|(_, text)| !text.is_empty())
}

/// In the transaction that stores the text, so that what is on disk can be found.
pub(super) async fn index(writer: &mut Writer, id: &ConversationId, part: u64, text: &str) -> Result<()> {
    let ConversationRow { holder, agent_id, scratch_id, .. } =
        writer.conversation(id).await?.ok_or(Error::NotFound("conversation"))?;
    // What is said in a room or a scratch box is in nobody's own search.
    let Some(member) = holder.member().filter(|_| scratch_id.is_none()) else { return Ok(()) };
    let entry = SearchEntry {
        owner: &owner(member, &agent_id),
        kind: KIND,
        id: id.as_str(),
        part,
        text: head(text, SEARCHED_BYTES),
        member: None,
        agent: None,
        conversation: Some(id),
    };
    Ok(writer.put_search_entry(entry).await?)
}

/// Each agent's conversations are apart, so that not even the order of an agent's results tells of another's.
fn owner(member: &MemberId, agent: &AgentId) -> String {
    format!("{member}/{agent}")
}
