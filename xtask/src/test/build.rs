//! One build of everything, and where it has put what.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use serde_json::Value;

use crate::shell::{command, output, root};

const BUILD: &str = "build --locked --workspace --all-targets --message-format json-render-diagnostics";

const END_TO_END: &str = "e2e";

/// Cargo's message for each thing that it has built.
pub(super) struct Built(Vec<Value>);

/// A program of tests. Suites run these themselves, as Cargo cannot be told to run all but one.
pub(super) struct Tests<'a> {
    pub(super) program: &'a Path,
    /// That of its package, where Cargo would run it.
    pub(super) folder: &'a Path,
}

impl Built {
    /// A pass of Clippy's own would go over every dependency and every crate of ours a second time.
    pub(super) fn with_lints() -> anyhow::Result<Self> {
        let wrapper = root().join("xtask/linting-rustc");
        let built = Self::by(command("cargo", BUILD).env("RUSTC_WORKSPACE_WRAPPER", wrapper))?;
        let is_ours = |it: &&Value| it["package_id"].as_str().is_some_and(|id| id.starts_with("path+"));
        for library in built.0.iter().filter(is_ours).filter(|it| it["target"]["kind"][0] == "lib") {
            let name = library["target"]["name"].as_str().unwrap_or_default();
            built
                .target(name, true)
                .context("Clippy sees a library only with its tests, so leave those on")?;
        }
        Ok(built)
    }

    /// This one shares its work with `cargo test`.
    pub(super) fn plain() -> anyhow::Result<Self> {
        Self::by(&mut command("cargo", BUILD))
    }

    fn by(cargo: &mut Command) -> anyhow::Result<Self> {
        let printed = output(cargo)?;
        let messages = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Ok(Self(messages.filter(|message| message["reason"] == "compiler-artifact").collect()))
    }

    pub(super) fn program(&self, name: &str) -> anyhow::Result<&Path> {
        path(&self.target(name, false)?["executable"])
    }

    pub(super) fn end_to_end_tests(&self) -> anyhow::Result<Tests<'_>> {
        Tests::of(self.target(END_TO_END, true)?)
    }

    pub(super) fn other_tests(&self) -> impl Iterator<Item = anyhow::Result<Tests<'_>>> {
        let tests = self.0.iter().filter(|it| it["profile"]["test"] == true && it["target"]["test"] == true);
        tests.filter(|it| it["target"]["name"] != END_TO_END).map(Tests::of)
    }

    /// What `linting-rustc` has written beside the library: `rowhouse_store-HASH.mir`.
    pub(super) fn stores_intermediate_code(&self) -> anyhow::Result<PathBuf> {
        let files = self.target("rowhouse_store", false)?["filenames"].as_array().into_iter().flatten();
        let metadata = files.filter_map(Value::as_str).find(|file| file.ends_with(".rmeta"));
        let metadata = metadata.context("Cargo names no metadata of rowhouse-store")?;
        Ok(Path::new(&metadata.replace("/librowhouse_store-", "/rowhouse_store-")).with_extension("mir"))
    }

    fn target(&self, name: &str, is_test: bool) -> anyhow::Result<&Value> {
        let found = self.0.iter().find(|it| it["target"]["name"] == name && it["profile"]["test"] == is_test);
        found.with_context(|| format!("Cargo has built no `{name}`"))
    }
}

impl<'a> Tests<'a> {
    fn of(message: &'a Value) -> anyhow::Result<Self> {
        let folder = path(&message["manifest_path"])?.parent().context("a manifest is in a folder")?;
        Ok(Self { program: path(&message["executable"])?, folder })
    }

    pub(super) fn command(&self) -> Command {
        self.in_place(command(self.program, ""))
    }

    /// They are run by `wrapper`, which takes a command after its own arguments.
    pub(super) fn within(&self, mut wrapper: Command) -> Command {
        wrapper.arg(self.program);
        self.in_place(wrapper)
    }

    /// What Clippy has compiled takes more stack. The product is started without the tests' variables.
    fn in_place(&self, mut command: Command) -> Command {
        command.current_dir(self.folder).env("RUST_MIN_STACK", (8 << 20).to_string());
        command
    }
}

fn path(text: &Value) -> anyhow::Result<&Path> {
    text.as_str().map(Path::new).context("a message of Cargo's lacks a path")
}
