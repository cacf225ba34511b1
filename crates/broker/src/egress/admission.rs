//! Letting a request through: the rules, then a person if need be, then the dialer.
//!
//! No name is looked up before it is allowed, as a lookup alone carries data out.

use rowhouse_contract::egress::{Line, Rules, Verdict};
use rowhouse_contract::hosts::{HostPattern, Target};
use rowhouse_contract::proto::note_request::Kind;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{Destination, HostUse};

use super::pass::{Basis, Pass};
use super::refusal::Refusal;
use super::session::Session;
use crate::dialer::Dialed;
use crate::grants::Held;
use crate::stream::Stream;

impl Session {
    pub(super) async fn grant(&self) -> Result<Held, Refusal> {
        Ok(self.proxy.grants.of(&self.caller).await?)
    }

    /// Refuses what no request to `target` could get past.
    pub(super) fn screen(&self, target: &Target, rules: &Rules) -> Result<(), Refusal> {
        match (rules.at_best(target), self.proxy.dialer.refuses_outright(target, &rules.openings)) {
            (Verdict::Deny(rule), _) => Err(Refusal::by_rule(target, rule)),
            (_, Some(error)) => Err(Refusal::of_dialer(target, &error)),
            (Verdict::Closed, None) => Err(Refusal::closed(target, rules.is_confined)),
            _ => Ok(()),
        }
    }

    /// `destination` is what a person is shown, should one be asked.
    pub(super) async fn admit(
        &self,
        target: &Target,
        line: Option<Line>,
        destination: &Destination,
    ) -> Result<Pass, Refusal> {
        let held = self.grant().await?;
        let verdict = held.rules.decide(target, line.as_ref());
        if !matches!(verdict, Verdict::Allow(_)) {
            self.screen(target, &held.rules)?;
        }
        let ask = async |rule_id: &str, otherwise| {
            let host = HostUse { destination: Some(destination.clone()), rule_id: rule_id.to_owned() };
            let permitted = self.proxy.grants.permit(&self.caller, Subject::Host(host)).await;
            permitted.map_err(|fault| Refusal::forbidden("not approved", fault))?;
            // An approval may have made a rule, with which the request then stands and falls.
            Ok::<_, Refusal>(match self.grant().await?.rules.decide(target, line.as_ref()) {
                Verdict::Allow(_) => Basis::Standing("approved"),
                _ => otherwise,
            })
        };
        let basis = match verdict {
            Verdict::Allow(reason) => Basis::Standing(reason),
            Verdict::Counted(rule) => ask(&rule.id, Basis::Counted(rule.id.clone())).await?,
            Verdict::Ask => ask("", Basis::Approved).await?,
            Verdict::Closed => return Err(Refusal::closed(target, held.rules.is_confined)),
            Verdict::Deny(rule) => return Err(Refusal::by_rule(target, rule)),
        };
        Ok(Pass {
            target: target.clone(),
            line,
            basis,
            openings: Vec::new(),
            secrets: Vec::new(),
            clearings: None,
        })
    }

    /// Marks the box. Call it once the server is reached, and before anything is sent to it or passed on from it.
    pub(super) async fn take_in(&self, pass: &mut Pass) -> Result<(), Refusal> {
        let host = Kind::Host(pass.target.host.to_string());
        pass.clearings = self.proxy.grants.note(&self.caller, host).await?;
        Ok(())
    }

    /// A connection, and the openings that it rests on.
    pub(super) async fn dial(&self, pass: &Pass) -> Result<(Stream, Vec<HostPattern>), Refusal> {
        let (target, held) = (&pass.target, self.confirm(pass).await?);
        let dialed =
            self.proxy.dialer.dial_for_box(target, &held.rules.openings, &self.caller.egress.lookups);
        let Dialed { stream, private } = dialed.await.map_err(|error| Refusal::of_dialer(target, &error))?;
        let opens = |opening: &&HostPattern| {
            private.iter().any(|&address| {
                opening.matches(target)
                    || opening.matches(&Target { host: address.into(), port: target.port })
            })
        };
        Ok((stream, held.rules.openings.iter().filter(opens).cloned().collect()))
    }

    /// The grant, if it still allows this. Call it after each wait.
    pub(super) async fn confirm(&self, pass: &Pass) -> Result<Held, Refusal> {
        let held = self.grant().await?;
        if pass.holds(&held) { Ok(held) } else { Err(Refusal::withdrawn(&pass.target)) }
    }
}

/// As far as it is known without reading a request.
pub(super) fn destination(target: &Target) -> Destination {
    Destination { host: target.host.to_string(), port: target.port.into(), ..Destination::default() }
}
