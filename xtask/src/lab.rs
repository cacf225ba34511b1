//! The end-to-end tests that need a Docker engine or a cluster. Each gets a throw-away one.

use std::process::Command;

use anyhow::ensure;

use crate::shell::{command, root, target};
use crate::{machine, postgres, programs};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Lab {
    Docker,
    Kubernetes,
}

impl Lab {
    pub(crate) const ALL: [Self; 2] = [Self::Docker, Self::Kubernetes];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Kubernetes => "kubernetes",
        }
    }

    /// What the tests that belong in it have in their paths.
    pub(crate) fn filter(self) -> String {
        format!("{}::", self.name())
    }

    pub(crate) fn prepare(self) -> anyhow::Result<()> {
        ensure!(machine::is_root(), "run the tests as root, which a lab's namespaces take");
        match self {
            Self::Docker => programs::docker(),
            Self::Kubernetes => postgres::install().and_then(|_| programs::kubernetes()),
        }
    }

    /// It takes the command to run in the lab, from any folder.
    pub(crate) fn command(self) -> Command {
        let mut script = command(root().join(format!("xtask/lab/with-{}", self.name())), "");
        script.env("CARGO_TARGET_DIR", target());
        script
    }
}
