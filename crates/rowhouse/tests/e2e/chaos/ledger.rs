//! What the members asked for and what they were told, kept where no fault reaches it.

use std::collections::BTreeMap;

use serde_json::Value;

/// One member's.
#[derive(Default)]
pub(super) struct Ledger {
    pub(super) conversations: Vec<String>,
    pub(super) messages: Vec<Message>,
    /// The events that a stream has shown, each with its conversation.
    pub(super) seen: Vec<(String, Value)>,
    pub(super) files: Vec<Upload>,
    pub(super) attachments: Vec<Upload>,
    /// Changes of a secret, which are audited.
    pub(super) changes: Vec<Attempt>,
    /// Requests of their box to a site.
    pub(super) fetches: Vec<Attempt>,
    /// How many they have had.
    pub(super) schedules: usize,
    /// The ids of the runs that they started by hand.
    pub(super) runs: Vec<String>,
    pub(super) terminals: usize,
    pub(super) stops: usize,
    /// How often each thing went wrong that a fault may excuse.
    pub(super) troubles: BTreeMap<String, usize>,
    /// What no fault excuses.
    pub(super) flaws: Vec<String>,
    /// The era in which their latest completed turn began.
    pub(super) served_in: usize,
    pub(super) doing: String,
}

pub(super) struct Message {
    pub(super) conversation: String,
    pub(super) text: String,
    pub(super) receipt: Option<Value>,
}

/// One that was not acknowledged may have been carried out, but only whole and only once.
pub(super) struct Attempt {
    /// No other has the same.
    pub(super) mark: String,
    pub(super) is_acknowledged: bool,
}

pub(super) struct Upload {
    pub(super) attempt: Attempt,
    pub(super) digest: String,
}

impl Ledger {
    pub(super) fn note_trouble(&mut self, what: impl Into<String>) {
        *self.troubles.entry(what.into()).or_default() += 1;
    }

    pub(super) fn note_flaw(&mut self, what: String) {
        let flaw = format!("{what}, while {}", self.doing);
        // At once, so that it stands beside the fault that brought it about.
        eprintln!("FLAW: {flaw}");
        self.flaws.push(flaw);
    }

    /// How much of each kind was acknowledged.
    pub(super) fn totals(&self) -> [(&'static str, usize); 8] {
        let attempts = |all: &[Attempt]| all.iter().filter(|it| it.is_acknowledged).count();
        let uploads = |all: &[Upload]| all.iter().filter(|it| it.attempt.is_acknowledged).count();
        [
            ("messages", self.messages.iter().filter(|it| it.receipt.is_some()).count()),
            ("files", uploads(&self.files)),
            ("attachments", uploads(&self.attachments)),
            ("changes of a secret", attempts(&self.changes)),
            ("requests through the proxy", attempts(&self.fetches)),
            ("runs started by hand", self.runs.len()),
            ("terminals", self.terminals),
            ("boxes stopped or hibernated", self.stops),
        ]
    }
}
