//! A harness's question whether it may run a tool. The policy on our tool of the same kind answers it, and so a
//! person does if that policy is `ask`.

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use rowhouse_contract::proto::TurnStart;

/// The tools of ours that every harness has its own versions of.
pub(super) const OWN_TOOLS: [&str; 5] = ["shell", "read", "write", "edit", "search"];

/// What the agent's tool list and the policies come to for one tool, from the most lenient on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Leave {
    Allow,
    /// Each call is put to the policy.
    Ask,
    Deny,
}

pub(super) fn leave(start: &TurnStart, tool: &str) -> Leave {
    let has = |tools: &[String]| tools.iter().any(|name| name == tool);
    match &start.settings {
        _ if !has(&start.tools) => Leave::Deny,
        Some(settings) if has(&settings.checked_tools) => Leave::Ask,
        _ => Leave::Allow,
    }
}

/// Dropped without an answer, it tells the harness that the prompt was cancelled.
pub(super) struct Question {
    options: Vec<PermissionOption>,
    responder: Option<Responder<RequestPermissionResponse>>,
}

impl Question {
    pub(super) fn new(
        options: Vec<PermissionOption>,
        responder: Responder<RequestPermissionResponse>,
    ) -> Self {
        Self { options, responder: Some(responder) }
    }

    /// It says "always" only where there is no "once": a harness that remembered would miss a change of policy.
    pub(super) fn answer(mut self, is_allowed: bool) {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
        let kinds = if is_allowed { [AllowOnce, AllowAlways] } else { [RejectOnce, RejectAlways] };
        let option = kinds.iter().find_map(|kind| self.options.iter().find(|option| option.kind == *kind));
        if let Some(id) = option.map(|option| option.option_id.clone()) {
            self.respond(RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id)));
        }
    }

    fn respond(&mut self, outcome: RequestPermissionOutcome) {
        if let Some(responder) = self.responder.take() {
            // If the program is gone, its prompt fails and says so.
            _ = responder.respond(RequestPermissionResponse::new(outcome));
        }
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        self.respond(RequestPermissionOutcome::Cancelled);
    }
}
