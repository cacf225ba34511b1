//! Whether a backend can run a box's image, and give it root.
//!
//! The edge refuses such settings as they are made. But an installation can move to another backend, and storage can
//! lose an image.

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::Fault;

use crate::backend::{Failure, Image, Spec};

impl Spec {
    /// For a backend that unpacks images. `is_stored` says whether there is such a home.
    pub(crate) fn check_unpacked_image(&self, is_stored: impl Fn(&BoxId) -> bool) -> Result<(), Failure> {
        match &self.image {
            None if self.root => Err(refusal(
                "The agent gives root but has no image, and a box cannot change the programs of the server.",
                "Ask an admin to give the agent an image, or to turn root off.",
            )),
            Some(Image { name, files, .. }) if !files.as_ref().is_some_and(is_stored) => Err(refusal(
                format!("The files of the image {name} are not on this server."),
                format!(
                    "Ask the operator to add it again, with `rowhouse image add {name} SOURCE` or `image build`."
                ),
            )),
            _ => Ok(()),
        }
    }

    /// For a backend that runs containers: what it is to pull in the place of its default.
    pub(crate) fn image_to_pull(&self) -> Result<Option<&str>, Failure> {
        match &self.image {
            _ if self.root => Err(refusal(
                "The agent gives root, which only the `native` backend can.",
                "Ask an admin to turn root off, and the operator to put what is needed in the image.",
            )),
            Some(Image { name, reference: None, .. }) => Err(refusal(
                format!(
                    "The image {name} came from an archive or a folder, which only the `native` backend runs."
                ),
                format!(
                    "Ask the operator to push it to a registry, and to run `rowhouse image add {name} REFERENCE`."
                ),
            )),
            image => Ok(image.as_ref().and_then(|image| image.reference.as_deref())),
        }
    }
}

pub(crate) fn refusal(cause: impl Into<String>, remedy: impl Into<String>) -> Failure {
    let cause = cause.into();
    Failure::new(Fault::new(cause.clone(), remedy.into()), cause)
}
