//! Each check of the verdict fails on an outcome that has been tampered with.

use serde_json::{Value, json};

use super::ledger::Ledger;
use super::outcome::{Outcome, text};
use super::verdict::flaws;

type Forgery = fn(&mut Outcome);

const FORGERIES: [(&str, Forgery); 25] = [
    ("lost conversation", |it| it.logs.clear()),
    ("lost message", |it| change(it, "user", |message| message["text"] = json!("Another"))),
    ("doubled message", |it| double(it, "user")),
    ("wrong receipt", |it| change(it, "user", |message| message["turn"] = json!("another"))),
    ("lost event", |it| change(it, "assistant", |reply| reply["reasoning"] = json!("Another"))),
    ("gap", |it| remove(it, "assistant")),
    ("not ended once", |it| remove(it, "turn_ended")),
    ("not ended once", |it| double(it, "turn_ended")),
    ("unexplained", |it| change(it, "turn_ended", |end| end["outcome"] = json!("failed"))),
    ("calls without one result each", |it| remove(it, "tool_result")),
    ("not answered once", |it| double(it, "assistant")),
    ("doubled call", |it| double(it, "assistant")),
    ("lost effect", |it| it.effects.clear()),
    ("effect without a call of its own", |it| it.effects.extend_from_within(..)),
    ("lost file", |it| it.files.clear()),
    ("torn file", |it| it.files.iter_mut().for_each(|(_, digest)| digest.clear())),
    ("doubled attachment", |it| it.attachments.extend_from_within(..)),
    ("lost audit record", |it| it.audited_hosts.clear()),
    ("secret not as last audited", |it| it.secret_host = None),
    ("lost request", |it| it.fetched.clear()),
    ("doubled request", |it| it.fetched.extend_from_within(..)),
    ("lost run", |it| it.runs.clear()),
    ("doubled run", |it| it.runs.extend_from_within(..)),
    ("run not as its turn ended", |it| it.runs.iter_mut().for_each(|run| run["state"] = json!("failed"))),
    ("run not told once", |it| it.inbox.extend_from_within(..)),
];

/// The outcomes have no flaw.
pub(super) fn assert_each_is_found(members: &[(&Ledger, &Outcome)]) {
    for (flaw, forge) in FORGERIES {
        let is_found = members.iter().any(|&(ledger, outcome)| {
            let mut forged = outcome.clone();
            forge(&mut forged);
            flaws(ledger, &forged).iter().any(|found| found.starts_with(flaw))
        });
        assert!(is_found, "`{flaw}` would go unnoticed");
    }
}

fn change(outcome: &mut Outcome, kind: &str, change: fn(&mut Value)) {
    outcome.logs.values_mut().flatten().filter(|event| event["type"] == kind).for_each(change);
}

fn remove(outcome: &mut Outcome, kind: &str) {
    outcome.logs.values_mut().for_each(|log| log.retain(|event| event["type"] != kind));
}

fn double(outcome: &mut Outcome, kind: &str) {
    for log in outcome.logs.values_mut() {
        let times = |event: &Value| 1 + usize::from(text(&event["type"]) == kind);
        *log = log.iter().flat_map(|event| vec![event.clone(); times(event)]).collect();
    }
}
