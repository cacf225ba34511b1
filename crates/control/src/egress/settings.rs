//! Each scope's mode, approver and lock.

use rowhouse_store::{ScopeRow, Whose, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Approver, EgressMode, EgressSpec, Outlook, Terms};
use crate::access::{Caller, EditableScope};
use crate::scopes::Scope;
use crate::{Control, Error, Result, audit};

/// What holds for the caller with one agent.
#[derive(Serialize, ToSchema)]
pub struct EgressSettings {
    mode: EgressMode,
    /// Null for the default.
    #[schema(required)]
    mode_from: Option<Scope>,
    approver: Approver,
    #[schema(required)]
    approver_from: Option<Scope>,
    /// The narrowest scope that is locked.
    #[schema(required)]
    locked_by: Option<Scope>,
    /// What each scope has set, widest first.
    scopes: Vec<ScopeSettings>,
}

#[derive(Serialize, ToSchema)]
pub struct ScopeSettings {
    scope: Scope,
    #[schema(required)]
    mode: Option<EgressMode>,
    #[schema(required)]
    approver: Option<Approver>,
    locked: bool,
    editable: bool,
}

/// Replaces all that a scope has set. What is null or absent is left to the wider scopes.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScopeChange {
    /// `member` by default.
    scope: Option<Scope>,
    /// With the scope `agent`, its name.
    agent: Option<String>,
    mode: Option<EgressMode>,
    approver: Option<Approver>,
    /// Narrower scopes can then only tighten.
    #[serde(default)]
    locked: bool,
}

impl Control {
    /// Without `agent`, the default one.
    pub async fn egress_settings(&self, caller: &Caller, agent: Option<&str>) -> Result<EgressSettings> {
        let agent = self.team_agent(caller, agent).await?;
        let rows = self.store.read().scopes(&Whose::with_agent(caller.member(), &agent.id)).await?;
        let terms = Terms::new(&rows, Some(agent.id.as_str()));
        let settings = |scope: Scope| {
            let row = terms.row(&rows, scope);
            ScopeSettings {
                scope,
                mode: row.and_then(|row| row.mode.as_deref()).map(EgressMode::of),
                approver: row.and_then(|row| row.approver.as_deref()).map(Approver::of),
                locked: row.is_some_and(|row| row.locked),
                editable: scope.is_editable_by(caller),
            }
        };
        Ok(EgressSettings {
            mode: terms.in_force.mode,
            mode_from: terms.in_force.mode_from,
            approver: terms.in_force.approver,
            approver_from: terms.in_force.approver_from,
            locked_by: terms.in_force.lock.map(|lock| lock.by),
            scopes: Scope::ALL.map(settings).into(),
        })
    }

    pub async fn set_egress_settings(&self, caller: &Caller, change: ScopeChange) -> Result<()> {
        let ScopeChange { scope, agent, mode, approver, locked } = change;
        let target = self.editable_scope(caller, scope, agent.as_deref()).await?;
        let scope = target.scope();
        if scope == Scope::Member && (approver.is_some() || locked) {
            let field = if locked { "locked" } else { "approver" };
            return Err(Error::invalid(field, "can be set only for an org, a team or an agent"));
        }

        let mut writer = self.store.write().await?;
        EgressSpec { mode, approver, locked }.put(&mut writer, &target).await?;
        self.commit_grant_change(writer, Some(target.id())).await
    }
}

impl EgressSpec {
    pub(crate) async fn put(&self, writer: &mut Writer, target: &EditableScope) -> Result<()> {
        let (Self { mode, approver, locked }, scope) = (*self, target.scope());
        Outlook::load(writer, target.holder()).await?.admits(scope, target.id(), |terms| {
            mode.map_or(Ok(()), |mode| terms.may_set_mode(scope, mode))?;
            approver.map_or(Ok(()), |approver| terms.may_set_approver(scope, approver))
        })?;
        let (mode, approver) = (mode.map(|it| it.to_string()), approver.map(|it| it.to_string()));
        let detail = format!(
            "mode {}, approver {}{}",
            mode.as_deref().unwrap_or("inherited"),
            approver.as_deref().unwrap_or("inherited"),
            if locked { ", locked" } else { "" }
        );
        target.ensure(writer).await?;
        writer.set_egress_settings(&ScopeRow { mode, approver, locked, ..target.row() }).await?;
        audit::record(writer, target.actor(), "egress.settings", &target.label(), &detail).await
    }
}
