//! The tool `history`, by which an agent searches and reads its own conversations with its member.

use rowhouse_contract::text::head;
use rowhouse_store::{ConversationRow, Needs};
use serde::Deserialize;
use serde_json::Value;

use super::search::{FoundIn, said};
use super::{Event, EventBody, log};
use crate::access::Agency;
use crate::{Control, Error, Result, Timestamp};

/// Of a search, and of the list of the latest conversations.
const RESULTS: usize = 10;

/// One reading ends with the message that reaches this size, so that it suits a small context window.
const READING_BYTES: usize = 6 << 10;
const READING_EVENTS: usize = 200;

/// What a reading shows of its first message, and of each later one.
const FIRST_MESSAGE_BYTES: usize = 32 << 10;
const MESSAGE_BYTES: usize = 2 << 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Arguments {
    query: String,
    conversation: String,
    from: u64,
}

impl Control {
    pub(crate) async fn run_history_tool(&self, agency: &Agency, arguments: Value) -> Result<String> {
        let Arguments { query, conversation, from } = serde_json::from_value(arguments).map_err(|_| {
            Error::invalid("arguments", "must be a `query`, or a `conversation` and perhaps a number `from`")
        })?;
        match (conversation.trim(), query.trim()) {
            ("", "") => self.list_latest(agency).await,
            ("", query) => self.recall(agency, query).await,
            (id, _) => self.read_back(&self.conversation_of(agency, id).await?, from.max(1)).await,
        }
    }

    async fn list_latest(&self, agency: &Agency) -> Result<String> {
        let (member, agent) = (&agency.holder().id, &agency.agent().id);
        let rows = self.store.read().latest_conversations(member, agent, RESULTS).await?;
        let line = |row: &ConversationRow| {
            format!("conversation={} ({}) {}\n", row.id, Timestamp(row.updated_at).day(), row.title)
        };
        Ok(format!("The latest conversations:\n{}", rows.iter().map(line).collect::<String>()))
    }

    /// Any word will do, as models ask in whole sentences.
    async fn recall(&self, agency: &Agency, query: &str) -> Result<String> {
        // The question that led to this search would be its best match.
        let question = match agency.conversation() {
            Some(row) => Some((row.id.as_str(), self.store.read().last_seq_of_kind(&row.id, "user").await?)),
            None => None,
        };
        let agents = std::slice::from_ref(&agency.agent().id);
        let mut hits = self.hits(&agency.holder().id, agents, query, Needs::AnyWord).await?;
        let mut lines = Vec::new();
        while lines.len() < RESULTS
            && let Some(found) = hits.next().await?
        {
            let (id, title) = (found.conversation.id.as_str(), &found.conversation.title);
            if question != Some((id, found.seq)) {
                let (from, day, who) = (found.seq.unwrap_or(1), found.at.day(), label(found.found_in));
                let snippet: String = found.snippet.iter().map(|stretch| stretch.text.as_str()).collect();
                lines.push(format!("conversation={id} from={from} ({day}) {title}\n  {who}: {snippet}"));
            }
        }
        Ok(if lines.is_empty() { "Nothing was found. Try other words.".to_owned() } else { lines.join("\n") })
    }

    async fn read_back(&self, row: &ConversationRow, from: u64) -> Result<String> {
        let events = log::page(&mut self.store.read(), &row.id, from..=row.last_seq, READING_EVENTS).await?;
        let mut text = format!("{} ({})\n", row.title, Timestamp(row.created_at).day());
        let (mut read_through, mut room) = (row.last_seq, FIRST_MESSAGE_BYTES);
        for event in events {
            read_through = event.seq;
            if let Some(line) = line(&event, room) {
                text.push_str(&line);
                room = MESSAGE_BYTES;
            }
            if text.len() >= READING_BYTES {
                break;
            }
        }
        if read_through < row.last_seq {
            text.push_str(&format!("It goes on at from={}.", read_through + 1));
        }
        Ok(text)
    }
}

fn line(Event { seq, body, .. }: &Event, max_bytes: usize) -> Option<String> {
    let mut line = String::new();
    if let Some((who, text)) = said(body) {
        let rest = if text.len() > max_bytes { "… (cut)" } else { "" };
        line = format!("[{seq}] {}: {}{rest}\n", label(who), head(text, max_bytes));
    }
    if let EventBody::Assistant { tool_calls, .. } = body {
        line.extend(tool_calls.iter().map(|call| format!("[{seq}] (called {})\n", call.name)));
    }
    Some(line).filter(|line| !line.is_empty())
}

fn label(found_in: FoundIn) -> &'static str {
    match found_in {
        FoundIn::Title => "title",
        FoundIn::User => "user",
        FoundIn::Assistant => "assistant",
    }
}
