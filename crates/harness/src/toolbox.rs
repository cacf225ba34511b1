//! Which of a turn's tools a request describes. The others cost a line in `find_tools` until they are needed.
//!
//! What is loaded follows from the calls in the context, so it is the same in the next turn with nothing stored.

use std::cmp::Reverse;

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{HistoryEvent, ToolCall};
use rowhouse_contract::{CONNECTOR_TOOL_SEPARATOR, text};
use rowhouse_llm::{ToolSpec, parse_arguments};
use serde_json::{Value, json};

use crate::context::{Window, tokens};

pub(crate) const FIND_TOOLS: &str = "find_tools";

/// All that a small window is told of at the start.
const LEAN_TOOLS: [&str; 5] = ["shell", "read", "write", "edit", "memory"];

/// Connectors' tools that take no more than this together cost less than finding them would.
const FEW_TOKENS: usize = 230;

/// The names in the description of `find_tools`, which keeps that tool under 1 KB.
const INDEX_BYTES: usize = 600;

/// The tools that one search loads, and the part of its description that the result quotes for each.
const FOUND_TOOLS: usize = 5;
const QUOTE_BYTES: usize = 120;

/// Loaded tools take a quarter of the input, and at most this. Those that were used longest ago make way.
const LOADED_TOKENS: usize = 12_000;

/// Any of its tools may be called, whether or not it is described.
pub(crate) struct Toolbox(Vec<ToolSpec>);

impl Toolbox {
    pub(crate) fn new(specs: Vec<ToolSpec>) -> Self {
        Self(specs)
    }

    pub(crate) fn all(&self) -> &[ToolSpec] {
        &self.0
    }

    pub(crate) fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|spec| wanted(&spec.name)).cloned().collect())
    }

    /// The tools of the request that follows `events`.
    pub(crate) fn offer(&self, events: &[HistoryEvent], window: &Window) -> Vec<ToolSpec> {
        let (described, hidden) = self.split(window);
        let finder = (!hidden.is_empty()).then(|| finder(&hidden));
        let loaded = loaded(&hidden, events, (window.input() / 4).min(LOADED_TOKENS));
        described.into_iter().cloned().chain(finder).chain(loaded.into_iter().cloned()).collect()
    }

    /// The names that a request starts with.
    pub(crate) fn names(&self, window: &Window) -> Vec<&str> {
        let (described, hidden) = self.split(window);
        let finder = (!hidden.is_empty()).then_some(FIND_TOOLS);
        described.into_iter().map(|spec| spec.name.as_str()).chain(finder).collect()
    }

    /// The result of `find_tools`.
    pub(crate) fn find(&self, arguments: &Value, window: &Window) -> Result<String, String> {
        let hidden = self.split(window).1;
        let found = search(&hidden, arguments);
        if found.is_empty() {
            let index = index(&hidden, 4 * INDEX_BYTES);
            return Err(format!(
                "No tool matches. Give as `query` words for what you need, or a name: {index}"
            ));
        }
        let line = |spec: &&ToolSpec| {
            format!(
                "\n{}: {}",
                spec.name,
                text::head(spec.description.lines().next().unwrap_or_default(), QUOTE_BYTES)
            )
        };
        Ok(format!("You can now call these:{}", found.iter().map(line).collect::<String>()))
    }

    fn split(&self, window: &Window) -> (Vec<&ToolSpec>, Vec<&ToolSpec>) {
        let is_connectors = |spec: &ToolSpec| spec.name.contains(CONNECTOR_TOOL_SEPARATOR);
        let are_few =
            self.0.iter().filter(|it| is_connectors(it)).map(tokens::of_tool).sum::<usize>() <= FEW_TOKENS;
        self.0.iter().partition(|spec| match window.is_small() {
            true => LEAN_TOOLS.contains(&spec.name.as_str()),
            false => are_few || !is_connectors(spec),
        })
    }
}

fn finder(hidden: &[&ToolSpec]) -> ToolSpec {
    let query = json!({"type": "string", "description": "Words for what you need, or names of tools."});
    ToolSpec {
        name: FIND_TOOLS.to_owned(),
        description: format!(
            "Load more tools, so that you can call them. There are: {}",
            index(hidden, INDEX_BYTES)
        ),
        parameters: json!({"type": "object", "properties": {"query": query}, "required": ["query"]}),
    }
}

/// Each connector with as many of its tools' names as its share of `bytes` holds.
fn index(hidden: &[&ToolSpec], bytes: usize) -> String {
    fn parts(spec: &ToolSpec) -> (&str, &str) {
        spec.name.split_once(CONNECTOR_TOOL_SEPARATOR).unwrap_or(("built in", &spec.name))
    }
    let groups: Vec<_> = hidden.chunk_by(|one, next| parts(one).0 == parts(next).0).collect();
    let share = bytes / groups.len().max(1);
    let describe = |group: &[&ToolSpec]| {
        let mut line = format!("{} ({}):", parts(group[0]).0, group.len());
        for name in group.iter().map(|spec| parts(spec).1) {
            if line.len() + name.len() + " ...; ".len() >= share {
                return line + " ...";
            }
            line.extend([" ", name]);
        }
        line
    };
    text::head(&groups.into_iter().map(describe).collect::<Vec<_>>().join("; "), bytes).to_owned()
}

/// The best matches first. A query that names tools finds those alone.
fn search<'a>(hidden: &[&'a ToolSpec], arguments: &Value) -> Vec<&'a ToolSpec> {
    let query = arguments["query"].as_str().unwrap_or_default().to_lowercase();
    let terms: Vec<&str> = query.split(|c: char| c.is_whitespace() || c == ',').collect();
    let is_named = |spec: &&ToolSpec| terms.iter().any(|term| spec.name.eq_ignore_ascii_case(term));
    let named: Vec<_> = hidden.iter().copied().filter(is_named).take(FOUND_TOOLS).collect();
    if named.len() == terms.iter().filter(|term| !term.is_empty()).count() {
        return named;
    }
    // "issues" is to find `create_issue`.
    let words =
        query.split(|c: char| !c.is_alphanumeric()).map(|word| word.strip_suffix('s').unwrap_or(word));
    let words: Vec<&str> = words.filter(|word| word.len() > 1).collect();
    let score = |spec: &ToolSpec| {
        let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
        let hits = |text: &str| words.iter().filter(|word| text.contains(**word)).count();
        let own_name = name.rsplit(CONNECTOR_TOOL_SEPARATOR).next().unwrap_or_default();
        let is_meant = terms.contains(&name.as_str()) || terms.contains(&own_name);
        (is_meant, 3 * hits(&name) + hits(&description))
    };
    let mut scored: Vec<_> =
        hidden.iter().map(|spec| (score(spec), *spec)).filter(|it| it.0 > (false, 0)).collect();
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().take(FOUND_TOOLS).map(|(_, spec)| spec).collect()
}

/// Those that were found or called, in the toolbox's order. The one that was wanted last is there whatever it costs.
fn loaded<'a>(hidden: &[&'a ToolSpec], events: &[HistoryEvent], most: usize) -> Vec<&'a ToolSpec> {
    let calls = events.iter().rev().flat_map(|event| match &event.kind {
        Some(Kind::Assistant(reply)) => reply.tool_calls.as_slice(),
        _ => &[],
    });
    let wanted_by = |call: &ToolCall| match call.name.as_str() {
        FIND_TOOLS => search(hidden, &parse_arguments(&call.arguments).unwrap_or_default()),
        name => hidden.iter().copied().filter(|spec| spec.name == name).collect(),
    };
    let (mut names, mut cost) = (Vec::new(), 0);
    for spec in calls.flat_map(wanted_by) {
        if !names.contains(&&spec.name) {
            cost += tokens::of_tool(spec);
            if cost > most && !names.is_empty() {
                break;
            }
            names.push(&spec.name);
        }
    }
    hidden.iter().copied().filter(|spec| names.contains(&&spec.name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(name: &str, description: &str) -> ToolSpec {
        ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters: json!({}) }
    }

    #[test]
    fn a_search_puts_names_before_descriptions() {
        let specs = [
            spec("git__comment", "Comment on an issue."),
            spec("git__create_issue", "Open one."),
            spec("crm__list", "List the contacts."),
        ];
        for (query, expected) in [
            ("Create issues", &["git__create_issue", "git__comment"][..]),
            ("crm__list, git__comment", &["git__comment", "crm__list"]),
            ("list", &["crm__list"]),
            ("weather", &[]),
            ("", &[]),
        ] {
            let found = search(&specs.each_ref(), &json!({ "query": query }));
            assert_eq!(found.iter().map(|spec| &spec.name).collect::<Vec<_>>(), expected, "{query}");
        }
    }

    #[test]
    fn the_tools_that_were_used_longest_ago_make_way() {
        let specs = ["crm__a", "crm__b", "crm__c"].map(|name| spec(name, &"word ".repeat(1000)));
        let events = specs.each_ref().map(|spec| {
            let tool_calls = vec![ToolCall { name: spec.name.clone(), ..ToolCall::default() }];
            let reply = rowhouse_contract::proto::AssistantMessage { tool_calls, ..Default::default() };
            HistoryEvent { seq: 1, kind: Some(Kind::Assistant(reply)) }
        });
        let all: usize = specs.iter().map(tokens::of_tool).sum();
        for (room, first) in [(all, "crm__a"), (all - 1, "crm__b")] {
            assert_eq!(loaded(&specs.each_ref(), &events, room)[0].name, first);
        }
    }

    #[test]
    fn the_index_is_bounded_however_the_tools_are_spread() {
        for connectors in [1, 5, 200] {
            let name = |at: usize| format!("connector{}__tool_{at}", at * connectors / 200);
            let specs: Vec<_> = (0..200).map(|at| spec(&name(at), "")).collect();
            let index = index(&Vec::from_iter(&specs), INDEX_BYTES);
            assert!(index.len() <= INDEX_BYTES && index.contains("connector0 ("), "{index}");
            assert_eq!(index.contains("connector4 (40): tool_160 "), connectors == 5, "{index}");
        }
    }
}
