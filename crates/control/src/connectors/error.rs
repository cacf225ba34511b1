//! Why something that is asked of a connector is refused.

use rowhouse_contract::proto::Fault;

use crate::scopes::Scope;
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ConnectorError {
    /// The broker's account of what the connector or its authorisation server did.
    Failed(Fault),
    /// The same, where the member has to sign in again.
    SignInEnded(Fault),
    /// Where the credential is, such as "`env.API_KEY`".
    LiteralCredential(String),
    CredentialInUrl,
    HostDenied(Scope),
    NotForAgent,
    NeedsToken(String),
    Shadowed(Scope),
    NotOAuth,
    NoSuchAttempt,
    SignedOut,
    ChangedMeanwhile,
    MissingSecret {
        secret: String,
        connector: String,
    },
    /// Completes "The file …".
    UnreadableFile(String),
}

impl ConnectorError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Failed(fault) => of(Kind::Invalid, "connector_failed", &fault.cause, &fault.remedy),
            Self::SignInEnded(fault) => of(Kind::Conflict, "signed_out", &fault.cause, &fault.remedy),
            Self::NeedsToken(name) => of(Kind::Conflict, "needs_token",
                "The connector has no token, as a rollback or a file made it.",
                &format!("Whoever may change it can enter one with `rowhouse connector set {name} --token`.")),
            Self::LiteralCredential(place) => of(Kind::Invalid, "literal_credential",
                &format!("{place} seems to hold a credential, which would enter a box."),
                "Write `${NAME}` in its place, and then store it with \
                 `rowhouse secret set NAME --host HOST --for-connector CONNECTOR`."),
            Self::CredentialInUrl => of(Kind::Invalid, "literal_credential",
                "The URL seems to hold a credential, and a URL is no secret.",
                "Give it as the token, with the header that the server takes it in."),
            Self::HostDenied(scope) => of(Kind::Forbidden, "host_denied",
                &format!("The {scope}'s egress rules deny the connector's host."),
                "`rowhouse egress list` shows that rule. Remove it, or ask someone who may."),
            Self::NotForAgent => of(Kind::Conflict, "not_for_agent",
                "This connector is not given to that agent.",
                "Name another agent, or add this one to the connector's `agents`."),
            Self::Shadowed(scope) => of(Kind::Conflict, "shadowed",
                &format!("The {scope}'s connector of the same name takes this one's place."),
                "Remove one of the two."),
            Self::NotOAuth => of(Kind::Conflict, "not_oauth",
                "This connector has no sign-in.",
                "If its server wants one, change its `auth` to `oauth`."),
            Self::NoSuchAttempt => of(Kind::NotFound, "no_such_sign_in",
                "This sign-in has been used or replaced, has expired, or was begun by another member.",
                "Sign in to the connector again."),
            Self::SignedOut => of(Kind::Conflict, "signed_out",
                "Your sign-in to the connector has ended.",
                "Sign in again on the Connectors page, or with `rowhouse connector login`."),
            Self::ChangedMeanwhile => of(Kind::Conflict, "changed_meanwhile",
                "The connector was changed or removed meanwhile.",
                "Look at it again, and then try again."),
            Self::MissingSecret { secret, connector } => of(Kind::Conflict, "missing_secret",
                &format!("It needs the secret `{secret}`, which has not been granted to it."),
                &format!("Run `rowhouse secret set {secret} --host HOST --for-connector {connector}`, or \
                          `rowhouse secret grant` if you have that secret already.")),
            Self::UnreadableFile(why) => of(Kind::Invalid, "unreadable_file",
                &format!("The file {why}."),
                r#"Give JSON such as {"mcpServers": {"NAME": {"url": "https://mcp.example.com/mcp"}}}."#),
        }
    }
}

impl From<ConnectorError> for Error {
    fn from(error: ConnectorError) -> Self {
        Self::Connector(error)
    }
}
