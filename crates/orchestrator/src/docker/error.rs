//! What goes wrong with an engine: for the operator in full, and for a member in plain words.

use std::io;
use std::path::PathBuf;

use bollard::errors::Error as ClientError;
use rowhouse_contract::proto::Fault;

use super::Reference;
use crate::backend::Failure;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the container engine does not answer: {0}. Start Docker or Podman, or name its socket in DOCKER_HOST"
    )]
    Unreachable(String),
    #[error("the container engine refused: {message}")]
    Refused { status: u16, message: String },
    #[error("the container engine's answer was not understood: {0}")]
    Garbled(String),
    #[error(
        "the image {image} is not on the engine, and its pull failed: {cause}. Build it, pull it with `docker pull`, \
         or name another in the setting `image` or in the agent"
    )]
    NoImage { image: Reference, cause: String },
    #[error("nobody waited for it any longer; its image is still being pulled")]
    Abandoned,
    #[error(
        "the engine does not run containers with `{wanted}`, only with: {known}. Add that runtime to Docker's \
         daemon.json, or make it the default in Podman's containers.conf"
    )]
    NoRuntime { wanted: String, known: String },
    #[error(
        "boxes run as the orchestrator's user, which is root. Run all of Rowhouse's services as one other user"
    )]
    Root,
    #[error("the engine cannot show boxes {}, which is only in the orchestrator's container. Put it on a volume", .0.display())]
    NotOnVolume(PathBuf),
    #[error("the guest {0}, and printed {1:?}. If the runtime is gVisor, it needs the flag --host-uds=all")]
    NoGuest(&'static str, String),
    #[error("could not {0}: {1}")]
    Io(&'static str, io::Error),
}

/// For `map_err`. `step` completes the sentence "could not …".
pub(super) fn could_not(step: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| Error::Io(step, error)
}

impl From<ClientError> for Error {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::DockerResponseServerError { status_code, message } => {
                Self::Refused { status: status_code, message: message.trim().to_owned() }
            }
            ClientError::DockerStreamError { error } => Self::Refused { status: 500, message: error },
            ClientError::JsonDataError { .. } | ClientError::JsonSerdeError { .. } => {
                Self::Garbled(error.to_string())
            }
            // The HTTP client's own words say only that something failed.
            ClientError::HyperLegacyError { err } => {
                let causes = std::iter::successors(std::error::Error::source(&err), |cause| cause.source());
                Self::Unreachable(causes.last().map_or_else(|| err.to_string(), ToString::to_string))
            }
            _ => Self::Unreachable(error.to_string()),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = match error {
            Error::Unreachable(_) => "The container engine that runs boxes does not answer.",
            Error::NoImage { .. } => {
                "The image that boxes are made from is missing, and could not be downloaded."
            }
            Error::Abandoned => "The image that boxes are made from is still being downloaded.",
            _ => "The container engine could not run the box.",
        };
        let remedy = "Try again in a while. If it goes on, the operator finds the cause in Rowhouse's log.";
        Self::new(Fault::new(cause, remedy), error)
    }
}
