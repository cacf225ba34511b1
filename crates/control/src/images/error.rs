//! Why an image is not added, chosen or run.

use rowhouse_contract::proto::Fault;

use crate::{Error, ErrorKind, Explanation};

/// The agents that a refusal names.
const AGENTS_NAMED: usize = 10;

#[derive(Debug)]
pub enum ImageError {
    NotAReference,
    /// From the broker, or from the box that unpacks it.
    Refused(Fault),
    TooSlow,
    TooLarge(u64),
    UploadCut,
    UploadChanged,
    UploadEmpty,
    BadEnvironment,
    Unknown(String),
    InUse(Vec<String>),
    IsDefault,
    DefaultBySource(String),
    NoDefaultYet,
    NotUnpacked(String),
    /// Each of these three holds the backend's name.
    OnlyReferences(String),
    EnginePulls(String),
    NoRoot(String),
    RootNeedsImage,
}

impl ImageError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::NotAReference => of(Kind::Invalid, "image_source",
                "That is not the name of an image in a registry.",
                "Give one such as debian:13, registry.example.com/team/box:1 or NAME@DIGEST."),
            Self::Refused(fault) => of(Kind::Invalid, "image_refused", &fault.cause, &fault.remedy),
            Self::TooSlow => of(Kind::Unavailable, "image_too_slow",
                "The image took too long to arrive and be unpacked.",
                "Try again, or download it by other means and add the archive."),
            Self::TooLarge(limit) => of(Kind::TooLarge, "image_too_large",
                &format!("The image is larger than {} GiB.", limit >> 30),
                "Choose a smaller one. Large data is best kept in the homes."),
            Self::UploadCut => of(Kind::Invalid, "upload_cut",
                "The upload broke off or stalled, so no image was added.",
                "Send it again."),
            Self::UploadChanged => of(Kind::Invalid, "image_digest",
                "What was uploaded does not have the digest that was given.",
                "Send it again, and let nothing change it meanwhile."),
            Self::UploadEmpty => of(Kind::Invalid, "image_refused",
                "The upload is empty, and this server has no files that could stand in for it.",
                "Check the archive, and add it again."),
            Self::BadEnvironment => of(Kind::Invalid, "image_refused",
                "The image sets more variables than a box may have, or one that no program can be given.",
                "Build it again with fewer `ENV` lines."),
            Self::Unknown(name) => of(Kind::Invalid, "no_such_image",
                &format!("There is no image named `{name}`."),
                "Choose one of `rowhouse image list`. Only the operator adds others, with `rowhouse image add`."),
            Self::InUse(agents) => of(Kind::Conflict, "image_in_use",
                &format!("Agents run on this image: {}{}.",
                    agents[..agents.len().min(AGENTS_NAMED)].join(", "),
                    if agents.len() > AGENTS_NAMED { " and more" } else { "" }),
                "Give them another one first, with `rowhouse agent set NAME --image IMAGE`."),
            Self::IsDefault => of(Kind::Conflict, "image_in_use",
                "This image is the default of all boxes.",
                "Start Rowhouse with another `--image` first, or with none."),
            Self::DefaultBySource(name) => of(Kind::Conflict, "image_in_use",
                &format!("The image `{name}` is the default because of its source, so one from elsewhere cannot replace it."),
                &format!("Choose another name, or first start Rowhouse with `--image {name}`, which makes it the default by name.")),
            Self::NoDefaultYet => of(Kind::Unavailable, "image_missing",
                "The image that boxes are made from is still being added.",
                "Try again in a few minutes. The operator can follow it in the server's log."),
            Self::NotUnpacked(name) => of(Kind::Conflict, "image_missing",
                &format!("The files of the image `{name}` are not on this machine, as after a restore."),
                &format!("The operator should add it again: `rowhouse image add {name} SOURCE`, or `image build {name}` if it was built.")),
            Self::OnlyReferences(backend) => of(Kind::Conflict, "image_not_for_backend",
                &format!("The `{backend}` backend runs only images that it can pull by name, and this one is a set of files."),
                "The operator should push it to a registry, or load it into the engine, and add it by that name."),
            Self::EnginePulls(backend) => of(Kind::Invalid, "image_not_for_backend",
                &format!("On the `{backend}` backend Rowhouse pulls nothing itself, so it has no use for a login or for `private`."),
                "Leave them out. Pull the image into the engine yourself, or give the cluster a pull secret."),
            Self::NoRoot(backend) => of(Kind::Invalid, "root_not_for_backend",
                &format!("The `{backend}` backend gives nobody root in a box."),
                "Turn the agent's `root` off, and put the packages in its image."),
            Self::RootNeedsImage => of(Kind::Invalid, "root_needs_image",
                "Root needs an image, and this agent's boxes have the host's programs.",
                "Choose an image for the agent too, or turn its `root` off."),
        }
    }
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        Self::Image(error)
    }
}
