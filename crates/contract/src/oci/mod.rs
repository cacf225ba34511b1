//! What describes an image: its name, and the documents of the OCI and of Docker, which have the same shape.
//!
//! The broker reads them from a registry, and a maintenance box from an archive. Only what Rowhouse uses is read.

mod reference;

use serde::Deserialize;
use sha2::{Digest, Sha256};

pub use self::reference::{InvalidReference, Reference};
use crate::proto::Fault;

/// An index, a manifest or a configuration.
pub const DOCUMENT_BYTES: usize = 4 << 20;

/// The indexes that may stand before a manifest.
pub const INDEXES: usize = 3;

pub const LAYERS: usize = 256;

/// An index, which lists `manifests`, or a manifest, which has the rest.
#[derive(Deserialize)]
pub struct Manifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

pub enum Contents {
    /// The manifest for this machine.
    Index(Descriptor),
    Image {
        config: Descriptor,
        layers: Vec<Descriptor>,
    },
}

#[derive(Deserialize)]
pub struct Descriptor {
    pub digest: String,
    pub size: u64,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    #[serde(default)]
    os: String,
    #[serde(default)]
    architecture: String,
}

#[derive(Deserialize)]
pub struct Configuration {
    #[serde(flatten)]
    platform: Platform,
    config: Option<Settings>,
    rootfs: RootFs,
}

#[derive(Deserialize)]
struct Settings {
    #[serde(rename = "Env")]
    environment: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct RootFs {
    diff_ids: Option<Vec<String>>,
}

impl Manifest {
    /// Each digest in the result is well formed, and so is safe in a path or a URL.
    pub fn contents(self) -> Result<Contents, Fault> {
        let contents = match self {
            Self { manifests: Some(manifests), .. } => Contents::Index(for_this_machine(manifests)?),
            Self { config: Some(config), layers: Some(layers), .. } => Contents::Image { config, layers },
            _ => return Err(malformed("manifest")),
        };
        let is_sound = match &contents {
            Contents::Index(manifest) => is_digest(&manifest.digest),
            Contents::Image { config, layers } => {
                check_count(layers.len())?;
                layers.iter().chain([config]).all(|blob| is_digest(&blob.digest))
            }
        };
        if is_sound { Ok(contents) } else { Err(malformed("manifest")) }
    }
}

/// Of several for one platform the first is for the oldest processors. Several for none are different images.
fn for_this_machine(mut manifests: Vec<Descriptor>) -> Result<Descriptor, Fault> {
    manifests.retain(|manifest| manifest.platform.as_ref().is_none_or(Platform::is_this_machine));
    let stated = manifests.iter().position(|manifest| manifest.platform.is_some());
    match (stated, manifests.len()) {
        (_, 0) => Err(other_platform()),
        (None, 2..) => Err(several_images()),
        (at, _) => Ok(manifests.swap_remove(at.unwrap_or(0))),
    }
}

impl Platform {
    /// What is left unsaid is taken to fit.
    fn is_this_machine(&self) -> bool {
        ["", "linux"].contains(&&*self.os) && ["", architecture()].contains(&&*self.architecture)
    }
}

impl Configuration {
    /// The digests of the layers, once they are decompressed.
    pub fn layer_digests(&self) -> &[String] {
        self.rootfs.diff_ids.as_deref().unwrap_or_default()
    }

    /// Fails if the image's programs would not run here.
    pub fn into_environment(self) -> Result<Vec<String>, Fault> {
        if !self.platform.is_this_machine() {
            return Err(other_platform());
        }
        Ok(self.config.and_then(|settings| settings.environment).unwrap_or_default())
    }
}

/// This machine's, as images name it.
pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

pub fn is_digest(text: &str) -> bool {
    let is_hex = |digits: &str| digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|digits| digits.len() == 64 && is_hex(digits))
}

/// Reckons a digest, such as `sha256:9f86…`.
#[derive(Clone, Default)]
pub struct Digester(Sha256);

impl Digester {
    pub fn of(bytes: &[u8]) -> String {
        let mut digester = Self::default();
        digester.add(bytes);
        digester.finish()
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> String {
        format!("sha256:{}", hex::encode(self.0.finalize()))
    }
}

pub fn check_count(layers: usize) -> Result<(), Fault> {
    if (1..=LAYERS).contains(&layers) {
        return Ok(());
    }
    let cause = format!("The image has {layers} layers, and must have from 1 to {LAYERS}.");
    Err(Fault::new(cause, "Choose another, or flatten it with `docker export`."))
}

pub fn malformed(document: &str) -> Fault {
    Fault::new(
        format!(
            "The image's {document} is missing, too large, or not in the format of the OCI or of Docker."
        ),
        "Check that it is a container image. If so, save or push it again with a current tool.",
    )
}

pub fn several_images() -> Fault {
    Fault::new("That holds several images.", "Give one image, saved by itself.")
}

fn other_platform() -> Fault {
    let ours = format!("linux/{}", architecture());
    Fault::new(format!("The image is not made for {ours}."), format!("Choose or build one for {ours}."))
}
