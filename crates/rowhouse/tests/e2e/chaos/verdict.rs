//! Holding what a member was told against what is stored.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::errands::host_of;
use super::ledger::{Attempt, Ledger, Upload};
use super::outcome::{Outcome, text};

struct Verdict<'a> {
    ledger: &'a Ledger,
    outcome: &'a Outcome,
    flaws: Vec<String>,
}

pub(super) fn flaws(ledger: &Ledger, outcome: &Outcome) -> Vec<String> {
    let mut verdict = Verdict { ledger, outcome, flaws: ledger.flaws.clone() };
    verdict.messages();
    for (id, log) in &outcome.logs {
        verdict.log(id, log);
    }
    verdict.effects();
    verdict.uploads("file", &ledger.files, &outcome.files);
    verdict.uploads("attachment", &ledger.attachments, &outcome.attachments);
    verdict.secret();
    for fetch in &ledger.fetches {
        verdict.once("request", fetch, outcome.fetched.iter().filter(|path| **path == fetch.mark).count());
    }
    verdict.runs();
    verdict.flaws
}

impl Verdict<'_> {
    fn require(&mut self, holds: bool, flaw: impl FnOnce() -> String) {
        self.flaws.extend((!holds).then(flaw));
    }

    fn once(&mut self, what: &str, Attempt { mark, is_acknowledged }: &Attempt, times: usize) {
        self.require(times > 0 || !is_acknowledged, || format!("lost {what}: {mark}"));
        self.require(times < 2, || format!("doubled {what}: {mark}"));
    }

    fn messages(&mut self) {
        let (ledger, logs) = (self.ledger, &self.outcome.logs);
        let log = |id: &String| logs.get(id).map_or(&[][..], Vec::as_slice);
        for id in &ledger.conversations {
            self.require(logs.contains_key(id), || format!("lost conversation: {id}"));
        }
        for message in &ledger.messages {
            let is_it = |event: &&Value| event["type"] == "user" && event["text"] == message.text;
            let stored: Vec<_> = log(&message.conversation).iter().filter(is_it).collect();
            let attempt = Attempt { mark: message.text.clone(), is_acknowledged: message.receipt.is_some() };
            self.once("message", &attempt, stored.len());
            if let (Some(receipt), [event]) = (&message.receipt, &stored[..]) {
                let agrees = receipt["seq"] == event["seq"] && receipt["turn"] == event["turn"];
                self.require(agrees, || format!("wrong receipt: {receipt} for {event}"));
            }
        }
        for (id, event) in &ledger.seen {
            self.require(log(id).contains(event), || format!("lost event: {event} of {id}"));
        }
    }

    fn log(&mut self, id: &str, log: &[Value]) {
        self.require(log.iter().zip(1..).all(|(event, seq)| event["seq"] == seq), || format!("gap: in {id}"));
        for turn in log.chunk_by(|one, next| one["turn"] == next["turn"]) {
            let of_type = |kind: &'static str| turn.iter().filter(move |event| event["type"] == kind);
            let (end, shown) = (turn.last().unwrap(), || format!("{id} {}", Value::from(turn)));
            let has_ended = end["type"] == "turn_ended" && of_type("turn_ended").count() == 1;
            self.require(has_ended, || format!("not ended once: {}", shown()));
            let is_explained = ["cause", "remedy"].iter().all(|part| !text(&end[part]).is_empty());
            self.require(end["outcome"] == "completed" || is_explained, || {
                format!("unexplained: {}", shown())
            });

            let calls: Vec<_> = turn.iter().flat_map(calls_in).map(|call| &call["id"]).collect();
            let results: Vec<_> = of_type("tool_result").map(|result| &result["call_id"]).collect();
            self.require(calls == results, || format!("calls without one result each: {}", shown()));

            let last_message = of_type("user").next_back().map(|message| text(&message["text"]));
            if let Some(words) = last_message.and_then(|message| message.strip_prefix("say: "))
                && end["outcome"] == "completed"
            {
                let answers = of_type("assistant").filter(|reply| reply["text"] == words).count();
                self.require(answers == 1, || format!("not answered once: {}", shown()));
            }
        }
    }

    /// A tool has run if its result says so, and no more often than the log has calls of it.
    fn effects(&mut self) {
        let Outcome { logs, effects, .. } = self.outcome;
        let mark_in = |text: &str| Some(text.split_once("effects/")?.1.split_once('.')?.0.to_owned());
        let mut allowed = BTreeMap::<_, usize>::new();
        for (id, log) in logs {
            let mut called = BTreeSet::new();
            for mark in log.iter().flat_map(calls_in).filter_map(|call| mark_in(text(&call["arguments"]))) {
                self.require(called.insert(mark.clone()), || format!("doubled call: {mark} in {id}"));
                *allowed.entry(mark).or_default() += 1;
            }
            let made = log.iter().filter_map(|event| text(&event["output"]).lines().next());
            for file in made.filter(|line| line.starts_with("effects/")) {
                self.require(effects.iter().any(|it| it == file), || format!("lost effect: {file}"));
            }
        }
        for file in effects {
            let left = allowed.entry(mark_in(file).unwrap()).or_default();
            self.require(*left > 0, || format!("effect without a call of its own: {file}"));
            *left = left.saturating_sub(1);
        }
    }

    fn uploads(&mut self, what: &str, sent: &[Upload], stored: &[(String, String)]) {
        for Upload { attempt, .. } in sent {
            self.once(what, attempt, stored.iter().filter(|(name, _)| *name == attempt.mark).count());
        }
        for (name, digest) in stored {
            let is_whole = sent.iter().any(|upload| upload.attempt.mark == *name && upload.digest == *digest);
            self.require(is_whole, || format!("torn {what}: {name}"));
        }
    }

    /// A change and its audit record are one transaction.
    fn secret(&mut self) {
        let Outcome { secret_host, audited_hosts, .. } = self.outcome;
        for change in &self.ledger.changes {
            let host = host_of(&change.mark);
            self.once("audit record", change, audited_hosts.iter().filter(|it| **it == host).count());
        }
        let agrees = secret_host.as_ref() == audited_hosts.last();
        self.require(agrees, || format!("secret not as last audited: {secret_host:?}"));
    }

    fn runs(&mut self) {
        let Outcome { runs, inbox, logs, .. } = self.outcome;
        for id in &self.ledger.runs {
            self.require(runs.iter().any(|run| run["id"] == *id), || format!("lost run: {id}"));
        }
        let mut due = BTreeSet::new();
        for run in runs.iter().filter(|run| !self.ledger.runs.iter().any(|id| run["id"] == *id)) {
            self.flaws.extend(
                (!due.insert([text(&run["schedule"]), text(&run["due_at"])]))
                    .then(|| format!("doubled run: {run}")),
            );
        }
        for run in runs.iter().filter(|run| run["state"] != "skipped") {
            let log = logs.get(text(&run["conversation"]));
            let end = log.and_then(|log| log.last()).map(|end| &end["outcome"]);
            let is_as_logged = (run["state"] == "delivered") == end.is_some_and(|end| end == "completed");
            self.require(is_as_logged, || format!("run not as its turn ended: {run}, {end:?}"));
            let items = if run["state"] == "delivered" {
                inbox.iter().filter(|item| item["conversation"] == run["conversation"]).count()
            } else {
                // A schedule's latest failure takes the place of the one before.
                let names_it =
                    |item: &Value| text(&item["title"]).split(' ').any(|word| run["schedule"] == word);
                inbox.iter().filter(|item| item["kind"] == "failure" && names_it(item)).count()
            };
            self.require(items == 1, || format!("run not told once: {run}, {items} times"));
        }
    }
}

fn calls_in(event: &Value) -> impl Iterator<Item = &Value> {
    event["tool_calls"].as_array().into_iter().flatten()
}
