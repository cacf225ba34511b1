//! The gRPC contracts between Rowhouse's processes, and the few types that both ends must agree on.
//!
//! The processes' crates never import one another: all that they share is here.
#![forbid(unsafe_code)]

pub mod box_token;
mod container_setup;
pub mod egress;
mod fault;
pub mod hosts;
pub mod ids;
pub mod json;
pub mod limits;
pub mod link_token;
pub mod media;
pub mod metrics;
pub mod oci;
pub mod paths;
pub mod sockets;
pub mod text;
pub mod trace;
pub mod wire;

/// The code generated from `proto/`.
#[allow(unreachable_pub, clippy::large_enum_variant)]
pub mod proto {
    tonic::include_proto!("rowhouse.v1");

    impl std::fmt::Debug for ProviderDraft {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("ProviderDraft").field("url", &self.url).finish_non_exhaustive()
        }
    }

    impl std::fmt::Debug for ConnectorDraft {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("ConnectorDraft").field("binding", &self.binding).finish_non_exhaustive()
        }
    }

    impl std::fmt::Debug for DepotKey {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("DepotKey").finish_non_exhaustive()
        }
    }

    impl std::fmt::Debug for GuestNetwork {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("GuestNetwork").field("link_address", &self.link_address).finish_non_exhaustive()
        }
    }

    impl std::fmt::Debug for WebSearchDraft {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("WebSearchDraft").field("binding", &self.binding).finish_non_exhaustive()
        }
    }

    impl std::fmt::Debug for RegistryLogin {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("RegistryLogin").field("user", &self.user).finish_non_exhaustive()
        }
    }

    impl std::fmt::Debug for SecretDraft {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.debug_struct("SecretDraft").field("binding", &self.binding).finish_non_exhaustive()
        }
    }
}

/// Where Linux systems keep the certificates that they trust, in one file.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The tools that the guest's dispatcher offers, by name. The last two need programs that a box may lack.
pub const CORE_TOOLS: [&str; 20] = [
    "shell",
    "read",
    "write",
    "edit",
    "search",
    "process",
    "web_fetch",
    "web_search",
    "share",
    "todo",
    "subagent",
    "memory",
    "history",
    "schedule",
    "skill",
    "remind",
    "preview",
    "workshop",
    "browser",
    "screen",
];

/// Those of [`CORE_TOOLS`] that mean something only inside a turn of our own harness.
pub const HARNESS_TOOLS: [&str; 2] = ["todo", "subagent"];

/// Stands between a connector's name and its tool's, in the name that a model is given. No other tool has it.
pub const CONNECTOR_TOOL_SEPARATOR: &str = "__";

/// What each sentence of a hold's progress says, if it is about the pull of an image.
pub const PULLED_IMAGE: &str = "the image for your box";
