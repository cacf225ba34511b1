//! Ranked full-text search, on FTS5 or on a GIN index of `tsvector`s.
//!
//! The databases only say which entries have a term; `terms` and `ranking` do the rest alike for both. In the
//! index each term starts with a tag for its owner, so a search reads nothing of other owners' entries.

mod purge;
mod ranking;
mod snippet;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use rowhouse_contract::ids::{AgentId, ConversationId, MemberId};
use sha2::{Digest, Sha256};

use self::ranking::{Tally, Wanted};
pub use self::snippet::{Stretch, snippet};
use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

/// The terms of one entry: about 9,000 different words. Words that first appear after those are not found.
const ENTRY_BYTES: usize = 64 << 10;

/// A term is kept this often for each entry. More would hardly change its rank.
const REPEATS: usize = 4;

/// The entries that are ranked: the newest that have all terms and, if any will do, the newest with each.
const CANDIDATES: usize = 400;
const CANDIDATES_OF_A_TERM: usize = 100;

/// Entries are counted up to here. A term that is in more is simply common.
const COUNTED: usize = 2000;

pub struct SearchEntry<'a> {
    /// Whose it is, in any form that tells owners apart.
    pub owner: &'a str,
    pub kind: &'a str,
    pub id: &'a str,
    /// For a thing that has several texts.
    pub part: u64,
    pub text: &'a str,
    /// The entry is removed with any of these three.
    pub member: Option<&'a MemberId>,
    pub agent: Option<&'a AgentId>,
    pub conversation: Option<&'a ConversationId>,
}

pub struct Search<'a> {
    pub owners: &'a [&'a str],
    pub kinds: &'a [&'a str],
    /// Words. Nothing in it is an operator.
    pub query: &'a str,
    pub needs: Needs,
    pub limit: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    AllWords,
    AnyWord,
}

#[derive(Debug, PartialEq)]
pub struct SearchHit {
    pub owner: String,
    pub kind: String,
    pub id: String,
    pub part: u64,
}

record! {
    struct Candidate {
        number: u64,
        owner: String,
        kind: String,
        id: String,
        part: u64,
        terms: String,
        length: u64,
    }
}

/// How one database is asked. `$1` is an expression, and `$2` a limit.
struct Dialect {
    count: &'static str,
    newest: &'static str,
    quote: char,
    start: &'static str,
    and: &'static str,
    or: &'static str,
}

const SQLITE: Dialect = Dialect {
    count: "SELECT COUNT(*) AS number FROM (SELECT 1 FROM search_index($1) LIMIT $2)",
    newest: "SELECT number, owner, kind, id, part, terms, length FROM search_entries
             WHERE number IN (SELECT rowid FROM search_index($1) ORDER BY rowid DESC LIMIT $2)",
    quote: '"',
    start: "*",
    and: " AND ",
    or: " OR ",
};

const POSTGRES: Dialect = Dialect {
    count: "SELECT COUNT(*) AS number FROM (SELECT 1 FROM search_matches($1) LIMIT $2) AS found",
    newest: "SELECT number, owner, kind, id, part, terms, length FROM search_entries
             WHERE number = ANY (ARRAY (SELECT found FROM search_matches($1) AS found ORDER BY found DESC LIMIT $2))",
    quote: '\'',
    start: ":*",
    and: " & ",
    or: " | ",
};

impl Dialect {
    /// For the entries under any of the tags that have all of `wanted`.
    fn expression(&self, tags: &[String], wanted: &[Wanted]) -> String {
        let under = |tag: &String| {
            let term = |Wanted { term, is_start, .. }: &Wanted| {
                format!("{0}{tag}{term}{0}{1}", self.quote, if *is_start { self.start } else { "" })
            };
            format!("({})", wanted.iter().map(term).collect::<Vec<_>>().join(self.and))
        };
        tags.iter().map(under).collect::<Vec<_>>().join(self.or)
    }
}

impl Reader {
    /// The best first. A word that no entry has is taken for the start of one.
    pub async fn search(&mut self, search: Search<'_>) -> Result<Vec<SearchHit>> {
        let Search { owners, kinds, query, needs, limit } = search;
        let dialect = if self.is_postgres() { &POSTGRES } else { &SQLITE };
        let (tags, all_entries) = self.tags_in_use(owners, kinds).await?;
        if tags.is_empty() {
            return Ok(Vec::new());
        }
        let mut wanted = Vec::new();
        for term in terms::of_query(query) {
            match self.look_up(dialect, &tags, term).await? {
                Some(term) => wanted.push(term),
                None if needs == Needs::AllWords => return Ok(Vec::new()),
                None => {}
            }
        }
        if wanted.is_empty() {
            return Ok(Vec::new());
        }

        let mut asks = vec![(dialect.expression(&tags, &wanted), CANDIDATES)];
        if needs == Needs::AnyWord && wanted.len() > 1 {
            asks.extend(wanted.chunks(1).map(|one| (dialect.expression(&tags, one), CANDIDATES_OF_A_TERM)));
        }
        let mut found = BTreeMap::new();
        for (expression, most) in asks {
            let candidates: Vec<Candidate> = self.all_slowly(dialect.newest, &[&expression, &most]).await?;
            for Candidate { number, owner, kind, id, part, terms, length } in candidates {
                // Two owners' tags could be the same.
                if owners.contains(&owner.as_str()) && kinds.contains(&kind.as_str()) {
                    let hit = || (SearchHit { owner, kind, id, part }, Tally::new(&terms, length, &wanted));
                    found.entry(number).or_insert_with(hit);
                }
            }
        }
        let mut hits = ranking::rank(found.into_values().rev().collect(), &wanted, all_entries);
        hits.truncate(limit);
        Ok(hits)
    }

    /// With the number of entries under them.
    async fn tags_in_use(&mut self, owners: &[&str], kinds: &[&str]) -> Result<(Vec<String>, u64)> {
        // Only the index has that order. Without it, PostgreSQL may walk through everyone's entries.
        let sql = "SELECT COUNT(*) AS number FROM
                   (SELECT 1 FROM search_entries WHERE owner = $1 AND kind = $2 ORDER BY part LIMIT $3) AS own";
        let (mut tags, mut all_entries) = (Vec::new(), 0);
        for owner in owners {
            for kind in kinds {
                if let Some(Number { number: entries @ 1.. }) =
                    self.first(sql, &[owner, kind, &COUNTED]).await?
                {
                    tags.push(tag(owner, kind));
                    all_entries += entries;
                }
            }
        }
        Ok((tags, all_entries))
    }

    async fn look_up(&mut self, dialect: &Dialect, tags: &[String], term: String) -> Result<Option<Wanted>> {
        let mut wanted = Wanted { term, is_start: false, entries: 0 };
        loop {
            let expression = dialect.expression(tags, std::slice::from_ref(&wanted));
            match self.all_slowly(dialect.count, &[&expression, &COUNTED]).await?.pop() {
                Some(Number { number: entries @ 1.. }) => return Ok(Some(Wanted { entries, ..wanted })),
                _ if !wanted.is_start && terms::can_be_a_start(&wanted.term) => wanted.is_start = true,
                _ => return Ok(None),
            }
        }
    }
}

impl Writer {
    /// Takes the place of the entry of the same kind, id and part.
    pub async fn put_search_entry(&mut self, entry: SearchEntry<'_>) -> Result<()> {
        let SearchEntry { owner, kind, id, part, text, member, agent, conversation } = entry;
        let sql = "DELETE FROM search_entries WHERE kind = $1 AND id = $2 AND part = $3";
        self.run_on_one_row(sql, &[&kind, &id, &part]).await?;
        let (terms, length) = kept_terms(text);
        if terms.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO search_entries
                       (number, owner, kind, id, part, tag, terms, length, member_id, agent_id, conversation_id)
                   VALUES ((SELECT COALESCE(MAX(number), 0) + 1 FROM search_entries),
                           $1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let (tag, member, agent, conversation) =
            (tag(owner, kind), member.cloned(), agent.cloned(), conversation.cloned());
        self.run_on_one_row(
            sql,
            &[&owner, &kind, &id, &part, &tag, &terms, &length, &member, &agent, &conversation],
        )
        .await
    }

    /// With all of its parts.
    pub async fn remove_search_entry(&mut self, kind: &str, id: &str) -> Result<()> {
        self.run("DELETE FROM search_entries WHERE kind = $1 AND id = $2", &[&kind, &id]).await
    }

    pub async fn remove_search_owner(&mut self, owner: &str) -> Result<()> {
        self.run("DELETE FROM search_entries WHERE owner = $1", &[&owner]).await
    }
}

fn tag(owner: &str, kind: &str) -> String {
    hex::encode(&Sha256::digest(format!("{kind}\0{owner}"))[..6])
}

/// With the number of all terms. Where not everything fits, repeats are left out before any word is.
fn kept_terms(text: &str) -> (String, usize) {
    let (mut counts, mut firsts, mut repeats, mut length) = (HashMap::new(), Vec::new(), Vec::new(), 0);
    let mut bytes = 0;
    for term in terms::of_text(text) {
        length += 1;
        let count: &mut usize = counts.entry(term.text.clone()).or_default();
        *count += 1;
        if *count == 1 {
            bytes += term.text.len() + 1;
            if bytes > ENTRY_BYTES {
                return (firsts.join(" "), length);
            }
            firsts.push(term.text);
        } else if *count <= REPEATS {
            repeats.push(term.text);
        }
    }
    firsts.extend(repeats.into_iter().take_while(|term| {
        bytes += term.len() + 1;
        bytes <= ENTRY_BYTES
    }));
    (firsts.join(" "), length)
}
