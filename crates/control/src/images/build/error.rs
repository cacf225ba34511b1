//! Why an image is not built.

use crate::{Error, ErrorKind, Explanation};

/// What a box says is quoted in these, and has passed `fields::guest_words`.
#[derive(Debug)]
pub enum BuildError {
    /// Holds the backend's name.
    NotForBackend(String),
    NotAPackage(String),
    UnknownBase(String),
    /// Holds the base's name.
    NoApt(String),
    Mirror {
        said: String,
        hosts: Vec<String>,
    },
    Packages(String),
    Installing(String),
    Incomplete(String),
    Packing(String),
    TooSlow,
}

impl BuildError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.trim_end().into(), remedy: remedy.into() }
        };
        match self {
            Self::NotForBackend(backend) => of(Kind::Conflict, "image_not_for_backend",
                &format!("Rowhouse builds images only on the `native` backend, and this is `{backend}`."),
                "Build the same image with `docker build -t rowhouse-box deploy/box`, and for a cluster push it to a registry."),
            Self::NotAPackage(name) => of(Kind::Invalid, "invalid",
                &format!("`{name}` is not the name of a package."),
                "Write each as Debian does, such as `ffmpeg` or `jq=1.7.1-6`."),
            Self::UnknownBase(name) => of(Kind::Invalid, "no_such_image",
                &format!("`{name}` is neither one of the images nor a registry's reference."),
                "Choose one of `rowhouse image list`, or give a reference such as debian:13."),
            Self::NoApt(base) => of(Kind::Invalid, "build_failed",
                &format!("The image `{base}` lacks a shell, apt or tar, so nothing can be installed on it."),
                "Build on Debian, or on an image that is made from it."),
            Self::Mirror { said, hosts } => of(Kind::Unavailable, "build_failed",
                &format!("The packages could not be fetched. {said}"),
                &format!("The build may reach only {}. Name another mirror with `--mirror URL`, or a further host with \
                    `--allow HOST`, and add `--private` if they are not public.", hosts.join(", "))),
            Self::Packages(said) => of(Kind::Invalid, "build_failed",
                &format!("apt cannot install these packages. {said}"),
                "Check their names, and that the base's release of Debian has them."),
            Self::Installing(said) => of(Kind::Invalid, "build_failed",
                &format!("A package failed to install. {said}"),
                "The operation's log says which. Build without it."),
            Self::Incomplete(said) => of(Kind::Invalid, "build_failed",
                &format!("The packages are installed, and yet the image is not ready. {said}"),
                "Build on Debian, or add `--only` to install nothing but the packages that you name."),
            Self::Packing(said) => of(Kind::BoxFailed, "build_failed",
                &format!("The image's files could not be read from its box. {said}"),
                "Try again. If a package leaves a program running, build without it."),
            Self::TooSlow => of(Kind::Unavailable, "image_too_slow",
                "The build took too long.",
                "Try a nearer mirror with `--mirror URL`, or fewer packages."),
        }
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self::ImageBuild(error)
    }
}
