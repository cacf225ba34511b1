//! Policies: whether a tool, a connector, a secret or a feature of the gateway is allowed, asked for or denied.

mod spec;
mod verdict;

use rowhouse_contract::CORE_TOOLS;
use rowhouse_contract::ids::PolicyId;
use rowhouse_store::{PolicyRow, Whose, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use spec::PolicySpec;
pub(crate) use verdict::{Policies, Verdict};
use verdict::{has_lapsed, is_direct};

use crate::access::{Caller, EditableScope};
use crate::egress::Outlook;
use crate::grants::Bar;
use crate::scopes::{Lifetime, Origin, Scope, list_key};
use crate::time::now;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields, secrets};

const POLICIES_PER_SCOPE: usize = 500;

/// A connector chooses its tools' names.
const TOOL_NAME_CHARS: usize = 256;

pub(crate) const PROVIDER_TOOLS: &str = "provider_tools";
pub(crate) const REMOTE_INPUTS: &str = "remote_inputs";

words! {
    /// What a policy is about. A `tool` runs inside the box, so a policy on one is a courtesy.
    pub enum PolicyKind {
        Tool = "tool",
        Connector = "connector",
        Secret = "secret",
        Gateway = "gateway",
    }
}

words! {
    pub enum PolicyEffect {
        Allow = "allow",
        Ask = "ask",
        Deny = "deny",
    }
}

#[derive(Serialize, ToSchema)]
pub struct Policy {
    id: String,
    scope: Scope,
    #[schema(required)]
    agent: Option<String>,
    kind: PolicyKind,
    subject: String,
    effect: PolicyEffect,
    locked: bool,
    #[schema(required)]
    expires_at: Option<Timestamp>,
    #[schema(required)]
    uses_left: Option<u32>,
    /// It has expired or is used up, or a wider scope keeps it from counting.
    void: bool,
    editable: bool,
    /// The member's name at the time.
    created_by: String,
    created_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPolicy {
    /// `member` by default.
    scope: Option<Scope>,
    /// With the scope `agent`, its name.
    agent: Option<String>,
    kind: PolicyKind,
    /// A core tool, `CONNECTOR` or `CONNECTOR/TOOL`, a secret's name, `provider_tools` or `remote_inputs`.
    subject: String,
    effect: PolicyEffect,
    /// Narrower scopes can then only tighten it.
    #[serde(default)]
    locked: bool,
    expires_in_s: Option<u32>,
    uses: Option<u32>,
}

/// A policy whose fields have been checked.
pub(crate) struct PolicyDraft {
    kind: PolicyKind,
    subject: String,
    effect: PolicyEffect,
    locked: bool,
    lifetime: Lifetime,
    origin: Origin,
}

impl Control {
    /// Those that apply to the caller with any agent, the widest scope first.
    pub async fn policies(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Policy>> {
        let mut reader = self.store.read();
        let mut all = reader.policies(&Whose::with_every_agent(caller.member())).await?;
        all.retain(|policy| !is_spent_approval(policy));
        let outlook = Outlook::load(&mut reader, caller.member()).await?;
        let page = page.slice(all.clone(), |it| list_key(&it.scope, it.created_at, it.id.as_str()));
        Ok(page.map(|policy| {
            let void = has_lapsed(&policy, now()) || admitted(&policy, &all, &outlook).is_err();
            view(policy, caller, void)
        }))
    }

    pub async fn add_policy(&self, caller: &Caller, request: NewPolicy) -> Result<Policy> {
        let NewPolicy { scope, agent, kind, subject, effect, locked, expires_in_s, uses } = request;
        let target = self.editable_scope(caller, scope, agent.as_deref()).await?;
        if locked && target.scope() == Scope::Member {
            return Err(Error::invalid("locked", "can be set only for an org, a team or an agent"));
        }
        let subject = checked_subject(kind, &subject)?;
        let lifetime = Lifetime::checked(expires_in_s, uses, effect == PolicyEffect::Allow)?;
        let draft = PolicyDraft { kind, subject, effect, locked, lifetime, origin: Origin::Direct };
        let mut writer = self.store.write().await?;
        let policy = draft.store(&mut writer, &target).await?;
        self.commit_grant_change(writer, Some(target.id())).await?;
        Ok(view(policy, caller, false))
    }

    pub async fn remove_policy(&self, caller: &Caller, id: &str) -> Result<()> {
        let mut writer = self.store.write().await?;
        let all = writer.policies(&Whose::with_every_agent(caller.member())).await?;
        let policy =
            all.into_iter().find(|policy| policy.id.as_str() == id).ok_or(Error::NotFound("policy"))?;
        let target =
            self.editable_scope(caller, Some(Scope::of(&policy.scope)), policy.agent.as_deref()).await?;
        remove(&mut writer, &target, &policy).await?;
        self.commit_grant_change(writer, Some(target.id())).await
    }
}

impl PolicyDraft {
    /// The policy that an approval makes.
    pub(crate) fn allowing(kind: PolicyKind, subject: String, lifetime: Lifetime, origin: Origin) -> Self {
        Self { kind, subject, effect: PolicyEffect::Allow, locked: false, lifetime, origin }
    }

    /// Stores and audits it, if it would count.
    pub(crate) async fn store(self, writer: &mut Writer, target: &EditableScope) -> Result<PolicyRow> {
        let policy = PolicyRow {
            id: PolicyId::random(),
            scope_id: target.id().to_owned(),
            scope: target.scope().to_string(),
            agent: target.agent_name(),
            kind: self.kind.to_string(),
            subject: self.subject,
            effect: self.effect.to_string(),
            locked: self.locked,
            expires_at: self.lifetime.expires_at,
            uses_left: self.lifetime.uses,
            origin: self.origin.to_string(),
            created_by: target.actor().name.clone(),
            created_at: now(),
        };
        let all = writer.policies(&Whose::with_every_agent(target.holder())).await?;
        admitted(&policy, &all, &Outlook::load(writer, target.holder()).await?)?;

        // When an approval for a while has run out, the policy that asked for it must be there still.
        let overlays = !is_direct(&policy) && policy.expires_at.is_some();
        let (outdated, kept): (Vec<_>, Vec<_>) =
            all.iter().filter(|other| other.scope_id == policy.scope_id).partition(|other| {
                let is_alike = other.kind == policy.kind && other.subject == policy.subject;
                is_spent_approval(other) || (is_alike && !(overlays && is_direct(other)))
            });
        if kept.len() >= POLICIES_PER_SCOPE {
            return Err(Error::TooMany { what: "policies in a scope", limit: POLICIES_PER_SCOPE });
        }
        for other in outdated {
            writer.remove_policy(&other.id).await?;
        }
        target.ensure(writer).await?;
        writer.add_policy(&policy).await?;
        let detail = describe(&policy, target) + &self.lifetime.clause();
        audit::record(writer, target.actor(), "policy.set", &policy.subject, &detail).await?;
        Ok(policy)
    }
}

async fn remove(writer: &mut Writer, target: &EditableScope, policy: &PolicyRow) -> Result<()> {
    writer.remove_policy(&policy.id).await?;
    audit::record(writer, target.actor(), "policy.remove", &policy.subject, &describe(policy, target)).await
}

fn admitted(policy: &PolicyRow, rows: &[PolicyRow], outlook: &Outlook) -> Result<(), Bar> {
    let (scope, kind) = (Scope::of(&policy.scope), PolicyKind::of(&policy.kind));
    let (effect, origin) = (PolicyEffect::of(&policy.effect), Origin::of(&policy.origin));
    outlook.admits(scope, &policy.scope_id, |terms| {
        Policies { rows, terms, now: now() }.may_set(scope, kind, &policy.subject, effect, origin)
    })
}

/// Unlike a policy that was set by hand, it leaves no trace.
fn is_spent_approval(policy: &PolicyRow) -> bool {
    !is_direct(policy) && has_lapsed(policy, now())
}

/// A secret or a connector need not exist yet, so that a policy can be there before it is.
pub(crate) fn checked_subject(kind: PolicyKind, subject: &str) -> Result<String> {
    let one_of = |known: &[&str]| {
        let rule = || Error::invalid("subject", format!("must be one of {}", known.join(", ")));
        known.contains(&subject).then(|| subject.to_owned()).ok_or_else(rule)
    };
    match kind {
        PolicyKind::Tool => one_of(&CORE_TOOLS),
        PolicyKind::Gateway => one_of(&[PROVIDER_TOOLS, REMOTE_INPUTS]),
        PolicyKind::Secret => secrets::check_name(subject)
            .map(|()| subject.to_owned())
            .map_err(|_| Error::invalid("subject", "must be the name of a secret")),
        PolicyKind::Connector => {
            let (connector, tool) = subject.split_at(subject.find('/').unwrap_or(subject.len()));
            let is_tool =
                tool != "/" && tool.chars().count() <= TOOL_NAME_CHARS && !tool.contains(char::is_control);
            match fields::name(connector) {
                Ok(connector) if is_tool => Ok(connector + tool),
                _ => Err(Error::invalid("subject", "must be `CONNECTOR` or `CONNECTOR/TOOL`")),
            }
        }
    }
}

fn describe(policy: &PolicyRow, target: &EditableScope) -> String {
    let lock = if policy.locked { ", locked" } else { "" };
    format!("{} {} for {}{lock}", policy.effect, policy.kind, target.label())
}

fn view(policy: PolicyRow, caller: &Caller, void: bool) -> Policy {
    let scope = Scope::of(&policy.scope);
    Policy {
        id: policy.id.to_string(),
        scope,
        agent: policy.agent,
        kind: PolicyKind::of(&policy.kind),
        subject: policy.subject,
        effect: PolicyEffect::of(&policy.effect),
        locked: policy.locked,
        expires_at: policy.expires_at.map(Timestamp),
        uses_left: policy.uses_left,
        void,
        editable: scope.is_editable_by(caller),
        created_by: policy.created_by,
        created_at: Timestamp(policy.created_at),
    }
}
