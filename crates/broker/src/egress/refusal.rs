//! All the ways in which the proxy says no, and their words.

use http::StatusCode;
use hyper::ext::ReasonPhrase;
use rowhouse_contract::hosts::Target;
use rowhouse_contract::proto::{EgressRule, Fault};

use crate::dialer::DialError;
use crate::grants::NoAnswer;
use crate::reply::{Response, refuse};

pub(super) struct Refusal {
    pub(super) status: StatusCode,
    /// For the log. A request that only failed has none.
    pub(super) reason: Option<&'static str>,
    pub(super) fault: Fault,
}

impl Refusal {
    pub(super) fn forbidden(reason: &'static str, fault: Fault) -> Self {
        Self { status: StatusCode::FORBIDDEN, reason: Some(reason), fault }
    }

    pub(super) fn malformed(fault: Fault) -> Self {
        Self { status: StatusCode::BAD_REQUEST, reason: None, fault }
    }

    pub(super) fn bad_reply(target: &Target, what: &str) -> Self {
        let fault =
            Fault::new(format!("{target} {what}."), "Try again. If it goes on, the fault is that server's.");
        Self { status: StatusCode::BAD_GATEWAY, reason: None, fault }
    }

    pub(super) fn by_rule(
        target: &Target,
        EgressRule { scope, host, methods, path, .. }: &EgressRule,
    ) -> Self {
        let rule = format!("{} {host}{path}", methods.join(","));
        let cause = format!("{target} is refused by the {scope}'s rule `deny {}`.", rule.trim_start());
        let remedy =
            "Do without it, or tell your member. `rowhouse egress list` shows them the rule and whose it is.";
        Self::forbidden("rule", Fault::new(cause, remedy))
    }

    pub(super) fn closed(target: &Target, is_confined: bool) -> Self {
        if is_confined {
            let fault = Fault::outside_grant(&format!("This request to {target}"));
            return Self::forbidden("outside its grant", fault);
        }
        let cause = format!(
            "This box may make only the requests that a rule allows, and none allows this one to {target}."
        );
        let remedy =
            format!("Ask your member for `rowhouse egress allow {target}`, which may take an admin.");
        Self::forbidden("closed mode", Fault::new(cause, remedy))
    }

    pub(super) fn misdirected(target: &Target) -> Self {
        let fault = Fault::new(
            format!("The connection is to {target}, but its TLS name or `Host` header names another host."),
            "Connect to each host by its own name.",
        );
        Self { status: StatusCode::MISDIRECTED_REQUEST, reason: Some("names another host"), fault }
    }

    pub(super) fn withdrawn(target: &Target) -> Self {
        let cause = format!("What allowed this request to {target} changed while it waited.");
        Self::forbidden("withdrawn", Fault::new(cause, "Send it again."))
    }

    pub(super) fn too_many_hosts(limit: usize) -> Self {
        let fault = Fault::new(
            format!("This box has gone to {limit} different hosts within a minute, which is the most."),
            "Wait a minute, and go on more slowly.",
        );
        Self { status: StatusCode::TOO_MANY_REQUESTS, reason: Some("too many hosts"), fault }
    }

    pub(super) fn too_many_sockets(limit: usize) -> Self {
        let cause =
            format!("This box has {limit} WebSockets open to hosts that have a secret, which is the most.");
        Self { status: StatusCode::TOO_MANY_REQUESTS, reason: None, fault: Fault::new(cause, "Close one.") }
    }

    pub(super) fn of_dialer(target: &Target, error: &DialError) -> Self {
        let fault = error.fault(target);
        match error {
            error if error.is_refusal() => Self::forbidden("not public", fault),
            DialError::TooSlow => Self { status: StatusCode::GATEWAY_TIMEOUT, reason: None, fault },
            _ => Self { status: StatusCode::BAD_GATEWAY, reason: None, fault },
        }
    }

    /// Of a refused CONNECT, programs show the status line at most. So that holds the words too.
    pub(super) fn response(&self) -> Response {
        let mut response = refuse(self.status, &self.fault);
        let words: Vec<u8> =
            self.fault.to_string().bytes().filter(|byte| matches!(byte, b' '..=b'~')).collect();
        if let Ok(phrase) = ReasonPhrase::try_from(words) {
            response.extensions_mut().insert(phrase);
        }
        response
    }
}

impl From<NoAnswer> for Refusal {
    fn from(error: NoAnswer) -> Self {
        Self { status: StatusCode::SERVICE_UNAVAILABLE, reason: None, fault: error.into() }
    }
}
