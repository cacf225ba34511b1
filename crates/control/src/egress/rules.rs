//! Rules that allow or deny hosts, and perhaps only some methods and paths there.

use rowhouse_contract::hosts::HostPattern;
use rowhouse_contract::ids::RuleId;
use rowhouse_contract::paths::PathPattern;
use rowhouse_store::{RuleRow, Whose, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Outlook, RuleSpec, Terms};
use crate::access::{Caller, EditableScope};
use crate::grants::{Bar, GrantError};
use crate::scopes::{Lifetime, Origin, Scope, list_key};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit};

/// The broker goes through a box's rules for each request.
const RULES_PER_SCOPE: usize = 500;

const METHODS_PER_RULE: usize = 16;
const METHOD_BYTES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleEffect {
    Allow,
    Deny,
}

#[derive(Serialize, ToSchema)]
pub struct EgressRule {
    id: String,
    scope: Scope,
    #[schema(required)]
    agent: Option<String>,
    effect: RuleEffect,
    host: String,
    /// Empty for any.
    methods: Vec<String>,
    #[schema(required)]
    path: Option<String>,
    #[schema(required)]
    expires_at: Option<Timestamp>,
    #[schema(required)]
    uses_left: Option<u32>,
    /// A wider scope's settings keep it from counting.
    void: bool,
    editable: bool,
    /// The member's name at the time.
    created_by: String,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEgressRule {
    /// `member` by default.
    scope: Option<Scope>,
    /// With the scope `agent`, its name.
    agent: Option<String>,
    effect: RuleEffect,
    /// `example.com`, `*.example.com` or `*`, each with a `:PORT` or for every port.
    host: String,
    methods: Option<Vec<String>>,
    /// It and all beneath it. A `*` stands for any part of one segment.
    path: Option<String>,
    expires_in_s: Option<u32>,
    uses: Option<u32>,
}

/// A rule whose fields have been checked.
pub(crate) struct RuleDraft {
    deny: bool,
    host: HostPattern,
    methods: String,
    path: String,
    lifetime: Lifetime,
    origin: Origin,
}

impl Control {
    /// Those that apply to the caller with any agent, the widest scope first.
    pub async fn egress_rules(&self, caller: &Caller, page: &PageRequest) -> Result<Page<EgressRule>> {
        let mut reader = self.store.read();
        let rules = reader.rules(&Whose::with_every_agent(caller.member()), now()).await?;
        let outlook = Outlook::load(&mut reader, caller.member()).await?;
        Ok(page.slice(rules, |rule| list_key(&rule.scope, rule.created_at, rule.id.as_str())).map(|rule| {
            let admitted =
                outlook.admits(Scope::of(&rule.scope), &rule.scope_id, |terms| counts(&rule, terms));
            view(rule, caller, admitted.is_err())
        }))
    }

    pub async fn add_egress_rule(&self, caller: &Caller, request: NewEgressRule) -> Result<EgressRule> {
        let target = self.editable_scope(caller, request.scope, request.agent.as_deref()).await?;
        let NewEgressRule { effect, host, methods, path, expires_in_s, uses, .. } = request;
        let lifetime = Lifetime::checked(expires_in_s, uses, effect == RuleEffect::Allow)?;
        let draft = RuleDraft::checked(
            &RuleSpec { effect, host, methods: methods.unwrap_or_default(), path },
            lifetime,
        )?;
        let mut writer = self.store.write().await?;
        let rule = draft.store(&mut writer, &target).await?;
        self.commit_grant_change(writer, Some(target.id())).await?;
        Ok(view(rule, caller, false))
    }

    pub async fn remove_egress_rule(&self, caller: &Caller, id: &str) -> Result<()> {
        let mut writer = self.store.write().await?;
        let rules = writer.rules(&Whose::with_every_agent(caller.member()), now()).await?;
        let rule = rules.into_iter().find(|rule| rule.id.as_str() == id).ok_or(Error::NotFound("rule"))?;
        let target = self.editable_scope(caller, Some(Scope::of(&rule.scope)), rule.agent.as_deref()).await?;
        remove(&mut writer, &target, &rule).await?;
        self.commit_grant_change(writer, Some(target.id())).await
    }
}

pub(super) async fn remove(writer: &mut Writer, target: &EditableScope, rule: &RuleRow) -> Result<()> {
    writer.remove_rule(&rule.id).await?;
    audit::record(writer, target.actor(), "rule.remove", &rule.host, &describe(rule, target)).await
}

impl RuleDraft {
    pub(super) fn checked(rule: &RuleSpec, lifetime: Lifetime) -> Result<Self> {
        let path = rule.path.as_deref().map(str::parse::<PathPattern>).transpose();
        Ok(Self {
            deny: rule.effect == RuleEffect::Deny,
            host: rule.host.parse().map_err(GrantError::Malformed)?,
            methods: checked_methods(&rule.methods)?,
            path: path.map_err(GrantError::Malformed)?.map(|path| path.to_string()).unwrap_or_default(),
            lifetime,
            origin: Origin::Direct,
        })
    }

    pub(super) fn spec(&self) -> RuleSpec {
        RuleSpec::of_columns(self.deny, &self.host.to_string(), &self.methods, &self.path)
    }

    /// One that was removed, to count as it did.
    pub(crate) fn restoring(rule: &RuleSpec, origin: Origin) -> Result<Self> {
        Ok(Self { origin, ..Self::checked(rule, Lifetime::default())? })
    }

    /// The rule that an approval makes.
    pub(crate) fn allowing(host: HostPattern, lifetime: Lifetime, origin: Origin) -> Self {
        Self { deny: false, host, methods: String::new(), path: String::new(), lifetime, origin }
    }

    /// Stores and audits it, if it would count.
    pub(crate) async fn store(self, writer: &mut Writer, target: &EditableScope) -> Result<RuleRow> {
        let rule = RuleRow {
            id: RuleId::random(),
            scope_id: target.id().to_owned(),
            scope: target.scope().to_string(),
            agent: target.agent_name(),
            deny: self.deny,
            host: self.host.to_string(),
            methods: self.methods,
            path: self.path,
            expires_at: self.lifetime.expires_at,
            uses_left: self.lifetime.uses,
            origin: self.origin.to_string(),
            created_by: target.actor().name.clone(),
            created_at: now(),
        };
        let outlook = Outlook::load(writer, target.holder()).await?;
        outlook.admits(target.scope(), target.id(), |terms| counts(&rule, terms))?;
        target.ensure(writer).await?;
        writer.put_rule(&rule).await?;
        let all = writer.rules(&Whose::with_every_agent(target.holder()), now()).await?;
        if all.iter().filter(|other| other.scope_id == rule.scope_id).count() > RULES_PER_SCOPE {
            return Err(Error::TooMany { what: "egress rules in a scope", limit: RULES_PER_SCOPE });
        }
        let detail = describe(&rule, target) + &self.lifetime.clause();
        audit::record(writer, target.actor(), "rule.add", &rule.host, &detail).await?;
        Ok(rule)
    }
}

/// Whether a rule counts under these terms. A deny rule always does.
pub(crate) fn counts(rule: &RuleRow, terms: &Terms) -> Result<(), Bar> {
    let (scope, origin) = (Scope::of(&rule.scope), Origin::of(&rule.origin));
    match rule.host.parse() {
        _ if rule.deny => Ok(()),
        Ok(pattern) => terms.may_allow(scope, &pattern, origin),
        Err(_) => terms.may_allow_all(scope, origin),
    }
}

/// In capitals and in order, so that the same rule is stored the same.
fn checked_methods(methods: &[String]) -> Result<String> {
    let is_method = |method: &String| {
        (1..=METHOD_BYTES).contains(&method.len())
            && method.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
    };
    if methods.len() > METHODS_PER_RULE || !methods.iter().all(is_method) {
        let rule = format!("must be at most {METHODS_PER_RULE} HTTP methods, such as `GET`");
        return Err(Error::invalid("methods", rule));
    }
    let mut methods: Vec<_> = methods.iter().map(|method| method.to_ascii_uppercase()).collect();
    methods.sort();
    methods.dedup();
    Ok(methods.join(" "))
}

fn describe(rule: &RuleRow, target: &EditableScope) -> String {
    let words = [if rule.deny { "deny" } else { "allow" }, &rule.methods, &rule.path];
    let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
    format!("{} for {}", words.join(" "), target.label())
}

fn view(rule: RuleRow, caller: &Caller, void: bool) -> EgressRule {
    let scope = Scope::of(&rule.scope);
    EgressRule {
        id: rule.id.to_string(),
        scope,
        agent: rule.agent,
        effect: if rule.deny { RuleEffect::Deny } else { RuleEffect::Allow },
        host: rule.host,
        methods: rule.methods.split_whitespace().map(str::to_owned).collect(),
        path: Some(rule.path).filter(|path| !path.is_empty()),
        expires_at: rule.expires_at.map(Timestamp),
        uses_left: rule.uses_left,
        void,
        editable: scope.is_editable_by(caller),
        created_by: rule.created_by,
        created_at: Timestamp(rule.created_at),
    }
}
