//! Secrets. A value passes through here once, on its way to the broker, and comes back sealed.

mod binding;
mod git;
mod held;
mod names;

use rowhouse_contract::ids::{ConnectorId, SecretId, random_bytes};
use rowhouse_contract::proto::{SealedSecret, SecretDraft};
use rowhouse_store::{MemberRow, Reader, SecretRow, Whose, Writer};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use binding::sealed;
pub use git::{GitIdentity, Preset};
pub(crate) use git::{GitRole, environment};
pub(crate) use held::{Audience, explain_hold};
pub use held::{HeldCredential, SuggestedSecret};
pub(crate) use names::check as check_name;

use crate::access::{Caller, EditableScope};
use crate::egress::Outlook;
use crate::fields::{folded, nullable};
use crate::grants::GrantError;
use crate::scopes::{Origin, Scope};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit};

/// Each is a variable in every program's environment, and a pattern that the broker scrubs replies of.
const SECRETS_PER_SCOPE: usize = 100;

/// All that is ever shown of a secret.
#[derive(Serialize, ToSchema)]
pub struct Secret {
    id: String,
    /// The variable that holds its placeholder in a box.
    name: String,
    scope: Scope,
    hosts: Vec<String>,
    #[schema(required)]
    header: Option<String>,
    #[schema(required)]
    query: Option<String>,
    plain_http: bool,
    #[schema(required)]
    preset: Option<Preset>,
    /// Null for every agent.
    #[schema(required)]
    agents: Option<Vec<String>>,
    /// The local connectors whose boxes get it.
    connectors: Vec<String>,
    /// False if a wider scope's settings keep it from allowing its hosts.
    hosts_allowed: bool,
    editable: bool,
    created_at: Timestamp,
    updated_at: Timestamp,
}

/// Makes a secret or rotates it. On rotation, an absent field keeps its value.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretInput {
    /// `org`, `team` or, by default, `member`.
    pub(crate) scope: Option<Scope>,
    #[schema(value_type = String, format = Password)]
    pub(crate) value: SecretString,
    /// Where it may be sent. With a preset, those of a server of your own, its git host first.
    pub(crate) hosts: Option<Vec<String>>,
    /// The header in which it is swapped in: `authorization` by default.
    pub(crate) header: Option<String>,
    /// A query parameter, in place of a header.
    pub(crate) query: Option<String>,
    /// Whether it may be sent without TLS.
    pub(crate) plain_http: Option<bool>,
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Preset>)]
    pub(crate) preset: Option<Option<Preset>>,
    /// The agents whose boxes get it. Null for all, which is the default.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Vec<String>>)]
    pub(crate) agents: Option<Option<Vec<String>>>,
    /// The local connectors whose boxes get it.
    pub(crate) connectors: Option<Vec<String>>,
}

/// Changes which boxes get a secret. An absent field keeps its value.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretChange {
    /// The scope that the secret is in: `member` by default.
    scope: Option<Scope>,
    /// Null for all.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Vec<String>>)]
    agents: Option<Option<Vec<String>>>,
    connectors: Option<Vec<String>>,
}

impl Control {
    /// The org's, the team's and the caller's own, by name.
    pub async fn secrets(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Secret>> {
        let mut reader = self.store.read();
        let secrets = reader.secrets(&Whose::with_every_agent(caller.member())).await?;
        let context = Context::load(&mut reader, caller.member()).await?;
        let key = |secret: &SecretRow| format!("{}.{}", secret.name, Scope::of(&secret.scope) as u8);
        Ok(page.slice(secrets, key).map(|secret| context.view(secret, caller)))
    }

    pub async fn set_secret(&self, caller: &Caller, name: &str, input: SecretInput) -> Result<Secret> {
        let target = self.secret_scope(caller, input.scope).await?;
        names::check(name)?;
        let before = find(&mut self.store.read(), &target, name).await?;
        let (binding, preset) = binding::wanted(&target, name, &input, before.as_ref())?;
        let sealing = self.sealing().await?;
        let sealed = self.peers.ask_broker(|mut broker| {
            let draft =
                SecretDraft { binding: Some(binding.clone()), value: input.value.expose_secret().into() };
            async move { broker.seal_secret(draft).await }
        });
        let SealedSecret { binding, sealed_value } = sealed.await.map_err(GrantError::from_broker)?;

        // It may have been made, changed or removed while the broker was asked.
        let mut writer = sealing.write().await?;
        let (action, mut secret) = match find(&mut writer, &target, name).await? {
            Some(secret) => ("secret.rotate", secret),
            None => ("secret.add", blank(&mut writer, &target, name).await?),
        };
        binding::keep(&mut secret, binding.unwrap_or_default());
        secret.sealed_value = sealed_value;
        secret.preset = preset.map(|preset| preset.to_string());
        secret.revision = hex::encode(random_bytes::<8>());
        let change = SecretChange { scope: None, agents: input.agents, connectors: input.connectors };
        self.commit_secret(writer, caller, &target, action, secret, change).await
    }

    pub async fn change_secret(&self, caller: &Caller, name: &str, change: SecretChange) -> Result<Secret> {
        let target = self.secret_scope(caller, change.scope).await?;
        let mut writer = self.store.write().await?;
        let secret = find(&mut writer, &target, name).await?.ok_or(Error::NotFound("secret"))?;
        self.commit_secret(writer, caller, &target, "secret.grant", secret, change).await
    }

    pub async fn remove_secret(&self, caller: &Caller, name: &str, scope: Option<Scope>) -> Result<()> {
        let target = self.secret_scope(caller, scope).await?;
        let mut writer = self.store.write().await?;
        let secret = find(&mut writer, &target, name).await?.ok_or(Error::NotFound("secret"))?;
        writer.remove_secret(&secret.id).await?;
        audit::record(&mut writer, target.actor(), "secret.remove", name, &format!("of {}", target.label()))
            .await?;
        self.commit_grant_change(writer, Some(target.id())).await
    }

    async fn secret_scope(&self, caller: &Caller, scope: Option<Scope>) -> Result<EditableScope> {
        if scope == Some(Scope::Agent) {
            let rule = "must be `org`, `team` or `member`: `agents` grants a secret to some agents alone";
            return Err(Error::invalid("scope", rule));
        }
        self.editable_scope(caller, scope, None).await
    }

    async fn commit_secret(
        &self,
        mut writer: Writer,
        caller: &Caller,
        target: &EditableScope,
        action: &str,
        mut secret: SecretRow,
        change: SecretChange,
    ) -> Result<Secret> {
        let context = Context::load(&mut writer, target.holder()).await?;
        if let Some(agents) = change.agents {
            secret.agent_ids = agents.map(|names| context.agents.ids(&names)).transpose()?;
        }
        if let Some(names) = change.connectors {
            secret.connector_ids = context.connectors.ids(&names)?;
        }
        secret.updated_at = now();
        target.ensure(&mut writer).await?;
        writer.put_secret(&secret).await?;

        let view = context.view(secret, caller);
        let agents = view.agents.as_ref().map_or("all".into(), |agents| agents.join(" "));
        let detail = format!(
            "of {}; hosts: {}; agents: {agents}; connectors: {}",
            target.label(),
            view.hosts.join(" "),
            view.connectors.join(" ")
        );
        audit::record(&mut writer, target.actor(), action, &view.name, &detail).await?;
        self.commit_grant_change(writer, Some(target.id())).await?;
        Ok(view)
    }
}

/// Those of `secrets` that a box gets. Of one name, it is the narrowest scope's.
pub(crate) fn granted(secrets: &[SecretRow], is_granted: impl Fn(&SecretRow) -> bool) -> Vec<&SecretRow> {
    let mut granted: Vec<_> = secrets.iter().filter(|secret| is_granted(secret)).collect();
    granted.sort_by_key(|secret| (&secret.name, std::cmp::Reverse(Scope::of(&secret.scope))));
    granted.dedup_by(|wider, narrower| wider.name == narrower.name);
    granted
}

/// Whether one of a secret's lists of ids holds this one.
pub(crate) fn lists(ids: &str, id: &str) -> bool {
    ids.split_whitespace().any(|listed| listed == id)
}

async fn find(reader: &mut Reader, target: &EditableScope, name: &str) -> Result<Option<SecretRow>> {
    let secrets = reader.secrets(&Whose::with_every_agent(target.holder())).await?;
    Ok(secrets.into_iter().find(|secret| secret.scope_id == target.id() && secret.name == name))
}

/// A new secret that has no value yet, if there is room for one.
async fn blank(reader: &mut Reader, target: &EditableScope, name: &str) -> Result<SecretRow> {
    let others = reader.secrets(&Whose::with_every_agent(target.holder())).await?;
    if others.iter().filter(|other| other.scope_id == target.id()).count() >= SECRETS_PER_SCOPE {
        return Err(Error::TooMany { what: "secrets in a scope", limit: SECRETS_PER_SCOPE });
    }
    Ok(SecretRow {
        id: SecretId::random(),
        scope_id: target.id().to_owned(),
        scope: target.scope().to_string(),
        name: name.to_owned(),
        sealed_value: String::new(),
        hosts: String::new(),
        header: None,
        query: None,
        plain_http: false,
        preset: None,
        placeholder: format!("rhs_{}", hex::encode(random_bytes::<16>())),
        revision: String::new(),
        agent_ids: None,
        connector_ids: String::new(),
        created_at: now(),
        updated_at: now(),
    })
}

/// What a member's secrets are shown against.
struct Context {
    outlook: Outlook,
    agents: Directory,
    connectors: Directory,
}

impl Context {
    async fn load(reader: &mut Reader, member: &MemberRow) -> Result<Self> {
        let outlook = Outlook::load(reader, member).await?;
        let agents = outlook.agents.iter().map(|agent| (agent.id.to_string(), agent.name.clone())).collect();
        let connectors = connector_names(reader, member).await?;
        let connectors = connectors.into_iter().map(|(id, name)| (id.to_string(), name)).collect();
        Ok(Self {
            outlook,
            agents: Directory { of: "agent", entries: agents },
            connectors: Directory { of: "connector", entries: connectors },
        })
    }

    fn view(&self, secret: SecretRow, caller: &Caller) -> Secret {
        let scope = Scope::of(&secret.scope);
        let allowed = self.outlook.admits(scope, &secret.scope_id, |terms| {
            let mut patterns = secret.hosts.split_whitespace().filter_map(|host| host.parse().ok());
            patterns.try_for_each(|pattern| terms.may_allow(scope, &pattern, Origin::Direct))
        });
        Secret {
            id: secret.id.to_string(),
            name: secret.name,
            scope,
            hosts: secret.hosts.split_whitespace().map(str::to_owned).collect(),
            header: secret.header,
            query: secret.query,
            plain_http: secret.plain_http,
            preset: secret.preset.as_deref().map(Preset::of),
            agents: secret.agent_ids.map(|ids| self.agents.names(&ids)),
            connectors: self.connectors.names(&secret.connector_ids),
            hosts_allowed: allowed.is_ok(),
            editable: scope.is_editable_by(caller),
            created_at: Timestamp(secret.created_at),
            updated_at: Timestamp(secret.updated_at),
        }
    }
}

/// The connectors that apply to a member, the narrowest scope's first.
pub(crate) async fn connector_names(
    reader: &mut Reader,
    member: &MemberRow,
) -> Result<Vec<(ConnectorId, String)>> {
    let mut connectors = reader.connectors(&Whose::with_every_agent(member)).await?;
    connectors.sort_by_key(|connector| std::cmp::Reverse(Scope::of(&connector.scope)));
    Ok(connectors.into_iter().map(|connector| (connector.id, connector.name)).collect())
}

/// Ids and names. A secret is granted by id, so that nothing gets it by taking another's name.
struct Directory {
    of: &'static str,
    entries: Vec<(String, String)>,
}

impl Directory {
    fn ids(&self, names: &[String]) -> Result<String> {
        let id = |name: String| self.entries.iter().find(|entry| entry.0 == name || entry.1 == name);
        let ids = names.iter().map(|name| Ok(id(folded(name)).ok_or(Error::NotFound(self.of))?.0.as_str()));
        let mut ids: Vec<_> = ids.collect::<Result<_>>()?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.join(" "))
    }

    fn names(&self, ids: &str) -> Vec<String> {
        self.entries.iter().filter(|(id, _)| lists(ids, id)).map(|(_, name)| name.clone()).collect()
    }
}
