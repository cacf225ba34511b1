//! Importing the `mcpServers` file of another MCP client. Each server is imported whole, or not at all.

mod file;
#[cfg(feature = "fuzz")]
pub mod fuzz;

use std::collections::BTreeMap;

use rowhouse_contract::proto::Fault;
use rowhouse_store::Whose;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::file::{Entry, Server};
use super::program::Program;
use super::{ConnectorChange, ConnectorError, credentials};
use crate::access::{Caller, EditableScope};
use crate::scopes::Scope;
use crate::secrets::SecretInput;
use crate::{Control, Error, Result};

/// Programs that download the server first, and the hosts that they need for it.
const LAUNCHERS: [(&[&str], &[&str]); 2] = [
    (&["npx", "bunx", "pnpx"], &["registry.npmjs.org"]),
    (&["uvx", "pipx"], &["pypi.org", "files.pythonhosted.org"]),
];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectorImportRequest {
    /// `org`, `team` or, by default, `member`.
    scope: Option<Scope>,
    /// The file's text: JSON with `mcpServers` or `servers`, in which comments and trailing commas may stand.
    #[schema(value_type = String, format = Password)]
    config: SecretString,
    /// For each local server, what it may reach. Its credentials become secrets that are bound to these.
    hosts: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Serialize, ToSchema)]
pub struct ConnectorImport {
    items: Vec<ImportedConnector>,
}

#[derive(Serialize, ToSchema)]
struct ImportedConnector {
    name: String,
    imported: bool,
    /// Why it was not imported, or what was done and is left to do.
    #[schema(required)]
    note: Option<String>,
}

/// Sentences for the member.
type Notes = Vec<String>;

impl Control {
    pub async fn import_connectors(
        &self,
        caller: &Caller,
        request: ConnectorImportRequest,
    ) -> Result<ConnectorImport> {
        let target = self.connector_scope(caller, request.scope).await?;
        let entries = file::read(request.config.expose_secret()).map_err(ConnectorError::UnreadableFile)?;
        let hosts = request.hosts.unwrap_or_default().into_iter();
        let hosts: BTreeMap<_, _> = hosts.map(|(name, hosts)| (file::connector_name(&name), hosts)).collect();
        if hosts.keys().any(|name| entries.iter().all(|entry| entry.name != *name)) {
            return Err(Error::invalid("hosts", "must name only servers that are in the file"));
        }
        let mut items = Vec::new();
        for Entry { name, server } in entries {
            let hosts = hosts.get(&name).cloned().unwrap_or_default();
            let outcome = match server {
                Ok(Server::Remote { url, header }) => {
                    self.import_remote(caller, &target, &name, url, header).await
                }
                Ok(Server::Local(program)) => self.import_local(caller, &target, &name, program, hosts).await,
                Err(fault) => Err(ConnectorError::Failed(fault).into()),
            };
            let (imported, note) = match outcome {
                Ok(notes) => (true, notes.join(" ")),
                Err(error) => {
                    error.log();
                    (false, error.to_string())
                }
            };
            items.push(ImportedConnector {
                name,
                imported,
                note: Some(note).filter(|note| !note.is_empty()),
            });
        }
        Ok(ConnectorImport { items })
    }

    async fn import_remote(
        &self,
        caller: &Caller,
        target: &EditableScope,
        name: &str,
        url: String,
        header: Option<(String, String)>,
    ) -> Result<Notes> {
        let note = header
            .is_none()
            .then(|| "It has no token. If it wants a sign-in, change its `auth` to `oauth`.".into());
        let (header, token) = header.map(|(name, value)| (name, value.into())).unzip();
        let change = ConnectorChange { url: Some(url), header, token, ..ConnectorChange::default() };
        self.create_connector(caller, target, name, change).await?;
        Ok(Vec::from_iter(note))
    }

    async fn import_local(
        &self,
        caller: &Caller,
        target: &EditableScope,
        name: &str,
        mut program: Program,
        hosts: Vec<String>,
    ) -> Result<Notes> {
        let needs =
            program.needs().map(|secret| format!("Grant it the secret `{secret}` before it is used."));
        let mut notes: Notes = needs.collect();
        let values = take_credentials(name, &mut program);
        if !values.is_empty() && hosts.is_empty() {
            let cause =
                "It has a credential, which can only become a secret together with the hosts that it is for.";
            return Err(ConnectorError::Failed(Fault::new(cause, "Import it again with its hosts.")).into());
        }
        let taken = self.store.read().secrets(&Whose::with_every_agent(caller.member())).await?;
        if let Some(secret) =
            taken.iter().find(|it| it.scope_id == target.id() && values.contains_key(&it.name))
        {
            return Err(Error::NameTaken { what: "secret", name: secret.name.clone() });
        }

        let launcher = program.command.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let registry =
            LAUNCHERS.iter().find(|(programs, _)| programs.contains(&launcher)).map_or(&[][..], |it| it.1);
        let reach: Vec<_> = hosts.iter().cloned().chain(registry.iter().map(|&host| host.into())).collect();
        notes.push(match reach.as_slice() {
            [] => "It may reach no host.".into(),
            reach => format!("It may reach only {}.", reach.join(", ")),
        });
        let (command, env) = (Some(program.command), Some(program.env));
        let change = ConnectorChange { command, env, hosts: Some(reach), ..ConnectorChange::default() };
        let id = self.create_connector(caller, target, name, change).await?.id;

        let mut made = Vec::new();
        for (secret, value) in values {
            let input = secret_input(target.scope(), value, &hosts, &id);
            if let Err(error) = self.set_secret(caller, &secret, input).await {
                self.undo_import(caller, &id, &made).await?;
                return Err(error);
            }
            notes.push(format!(
                "Its credential is now the secret `{secret}`, for the `Authorization` header."
            ));
            made.push(secret);
        }
        Ok(notes)
    }

    async fn undo_import(&self, caller: &Caller, connector: &str, secrets: &[String]) -> Result<()> {
        let connector = self.editable_connector(caller, connector).await?;
        for secret in secrets {
            self.remove_secret(caller, secret, Some(connector.scope().scope())).await?;
        }
        self.remove_connector(&connector).await
    }
}

/// Puts a reference in the place of each credential, and gives those by the names of their secrets. The names
/// start with the connector's, so that none takes the place of a secret that agents use.
fn take_credentials(connector: &str, program: &mut Program) -> BTreeMap<String, SecretString> {
    let literal = program.env.iter_mut().filter(|(name, value)| credentials::is_literal(name, value));
    let taken = literal.map(|(variable, value)| {
        let name = file::secret_name(&format!("MCP_{connector}_{variable}"));
        let value = std::mem::replace(value, format!("${{{name}}}"));
        (name, value.into())
    });
    taken.collect()
}

fn secret_input(scope: Scope, value: SecretString, hosts: &[String], connector: &str) -> SecretInput {
    SecretInput {
        scope: Some(scope),
        value,
        hosts: Some(hosts.to_vec()),
        header: None,
        query: None,
        plain_http: None,
        preset: None,
        agents: Some(Some(Vec::new())),
        connectors: Some(vec![connector.to_owned()]),
    }
}
