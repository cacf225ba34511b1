//! One use that a box wants, as the broker read it and as a person is shown it.

use rowhouse_contract::hosts::{HostPattern, Hosts, Target};
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{Destination, GatewayFeature, Sending, ToolUse};
use rowhouse_contract::text::head;
use rowhouse_store::{ApprovalRow, BoxRow, Reader};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::grants::Standing;
use crate::guardian::{self, Hold};
use crate::policies::{self, PROVIDER_TOOLS, PolicyKind, REMOTE_INPUTS};
use crate::{Error, Result};

/// The method, path and arguments on a card. What cannot be shown whole cannot be approved.
pub(super) const SHOWN_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalKind {
    #[default]
    Host,
    Secret,
    Connector,
    Tool,
    Gateway,
}

impl ApprovalKind {
    /// The audit log's actions for a use and for a refusal. Hosts and secrets are in the broker's own reports,
    /// and a tool in the box has only the box's word.
    pub(super) fn audited_as(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Connector => Some(["connector.call", "connector.refuse"]),
            Self::Gateway => Some(["gateway.use", "gateway.refuse"]),
            Self::Host | Self::Secret | Self::Tool => None,
        }
    }

    /// `None` for a host, which rules decide.
    pub(crate) fn policy(self) -> Option<PolicyKind> {
        match self {
            Self::Host => None,
            Self::Secret => Some(PolicyKind::Secret),
            Self::Connector => Some(PolicyKind::Connector),
            Self::Tool => Some(PolicyKind::Tool),
            Self::Gateway => Some(PolicyKind::Gateway),
        }
    }
}

/// The text that a request's body starts with.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BodyStart {
    pub(crate) text: String,
    /// Nothing follows it.
    pub(crate) whole: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ask {
    pub(crate) kind: ApprovalKind,
    pub(crate) subject: String,
    pub(crate) host: Option<String>,
    pub(crate) port: Option<u16>,
    pub(crate) method: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) arguments: Option<String>,
    /// It is the box's own doing and does more than read, so the Guardian may hold it.
    pub(crate) sends: bool,
    /// The other secrets that the request carries.
    pub(crate) other_secrets: Vec<String>,
    pub(crate) body: Option<BodyStart>,
    /// Set once the Guardian has held it.
    pub(crate) held: Option<Hold>,
    /// On a card, the name of the workflow whose run asks.
    pub(crate) workflow: Option<String>,
}

impl Ask {
    pub(crate) async fn read(reader: &mut Reader, asker: &BoxRow, subject: Subject) -> Result<Self> {
        let mut ask = match subject {
            Subject::Host(host) => Self::to(ApprovalKind::Host, None, host.destination)?,
            Subject::Secret(secret) => {
                let ask = Self::to(ApprovalKind::Secret, Some(secret.name), secret.destination)?;
                match secret.sending {
                    Some(Sending { body: text, is_whole: whole, other_secrets }) => {
                        let body = (!text.is_empty() || !whole).then_some(BodyStart { text, whole });
                        Self { sends: true, other_secrets, body, ..ask }
                    }
                    None => ask,
                }
            }
            Subject::Tool(tool) => Self::with(ApprovalKind::Tool, tool.name, tool.arguments),
            Subject::Connector(call) => {
                let standing = Standing::of_box(reader, asker).await?.ok_or(Error::NotFound("box"))?;
                let found = standing.connectors.into_iter().find(|it| it.id.as_str() == call.connector_id);
                let connector = found.ok_or(Error::NotFound("connector"))?;
                let ToolUse { name, arguments } = call.tool.unwrap_or_default();
                let reads = call.read_only && guardian::only_reads(reader, &connector, &name).await?;
                let ask =
                    Self::with(ApprovalKind::Connector, format!("{}/{name}", connector.name), arguments);
                // A workflow's step was approved with the workflow.
                Self { sends: !reads && !call.by_edge, ..ask }
            }
            Subject::Gateway(gateway) => {
                let feature = match gateway.feature() {
                    GatewayFeature::ProviderTools => PROVIDER_TOOLS,
                    GatewayFeature::RemoteInputs => REMOTE_INPUTS,
                    GatewayFeature::Unspecified => "",
                };
                Self::with(
                    ApprovalKind::Gateway,
                    feature.into(),
                    json!({ "detail": gateway.detail }).to_string(),
                )
            }
        };
        if let Some(kind) = ask.kind.policy() {
            ask.subject = policies::checked_subject(kind, &ask.subject)?;
        }
        Ok(ask)
    }

    fn to(kind: ApprovalKind, subject: Option<String>, destination: Option<Destination>) -> Result<Self> {
        let Destination { host, port, method, path } = destination.unwrap_or_default();
        let target = Target::parse(&format!("{host}:{port}"), None);
        let Target { host, port } =
            target.map_err(|_| Error::invalid("destination", "must be a host and a port"))?;
        Ok(Self {
            kind,
            subject: subject.unwrap_or_else(|| host.to_string()),
            host: Some(host.to_string()),
            port: Some(port),
            method: Some(method).filter(|method| !method.is_empty()),
            path: Some(path).filter(|path| !path.is_empty()),
            ..Self::default()
        })
    }

    fn with(kind: ApprovalKind, subject: String, arguments: String) -> Self {
        Self { kind, subject, arguments: Some(arguments), ..Self::default() }
    }

    /// Only the Guardian's card is about the body.
    pub(super) fn judged(&self, held: Option<Hold>) -> Self {
        let body = self.body.clone().filter(|_| held.is_some());
        Self { held, body, ..self.clone() }
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = &String> {
        [&self.subject].into_iter().chain(&self.other_secrets)
    }

    pub(crate) fn target(&self) -> Option<Target> {
        Some(Target { host: self.host.as_ref()?.parse().ok()?, port: self.port? })
    }

    pub(super) fn only_its_host(&self) -> Option<HostPattern> {
        self.target().map(|Target { host, port }| HostPattern { hosts: Hosts::Only(host), port: Some(port) })
    }

    /// The start of a sentence about it. It holds neither path nor arguments.
    pub(crate) fn what(&self) -> String {
        let (subject, target) = (&self.subject, self.target().map(|it| it.to_string()).unwrap_or_default());
        match self.kind {
            ApprovalKind::Host => format!("Access to {target}"),
            ApprovalKind::Secret => format!("Sending the secret {subject} to {target}"),
            ApprovalKind::Connector | ApprovalKind::Tool => format!("The tool `{subject}`"),
            ApprovalKind::Gateway => format!("A model call with `{subject}`"),
        }
    }

    /// Asks for one host and port are one. Others are only if they are the same, so that what is approved is
    /// what was shown.
    pub(super) fn fingerprint(&self) -> String {
        let identity = match self.kind {
            ApprovalKind::Host => json!([self.host, self.port]),
            _ => {
                let Self { kind, host, port, method, path, arguments, body, .. } = self;
                json!([kind, self.subjects().collect::<Vec<_>>(), host, port, method, path, arguments, body])
            }
        };
        hex::encode(Sha256::digest(identity.to_string()))
    }

    /// Whether a `once` on the card that this was merged into is for this. A card that shows a tunnel is for
    /// whatever goes to its host, and one that shows a request is for that request alone.
    pub(super) fn is_shown_by(&self, approval: &ApprovalRow) -> bool {
        serde_json::from_str(&approval.ask).is_ok_and(|shown: Self| {
            shown.method.is_none() || (&shown.method, &shown.path) == (&self.method, &self.path)
        })
    }

    /// What its card holds, if one can. A host's card is about the host, so its request may be cut.
    pub(super) fn shown(&self) -> Option<Self> {
        let parts = [&self.method, &self.path, &self.arguments];
        if parts.into_iter().flatten().map(String::len).sum::<usize>() <= SHOWN_BYTES {
            return Some(self.clone());
        }
        let cut = |text: &Option<String>| text.as_deref().map(|text| head(text, SHOWN_BYTES / 2).to_owned());
        (self.kind == ApprovalKind::Host).then(|| Self {
            method: cut(&self.method),
            path: cut(&self.path),
            ..self.clone()
        })
    }
}
