//! `cargo xtask dist`: the files of a release, in `target/dist`. The same binary and commit give the same bytes.

mod debian;
mod deployments;
mod notices;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::files::{copy, fresh_folder};
use crate::shell::{command, output, root, run, target};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

const UNIT: &str = "crates/rowhouse/src/server/service/rowhouse.service";

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/rowhouse"),
    ("fish", "share/fish/vendor_completions.d/rowhouse.fish"),
    ("zsh", "share/zsh/site-functions/_rowhouse"),
];

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// Pack this binary, and build none
    #[arg(long, value_name = "FILE")]
    pub(crate) binary: Option<PathBuf>,
    /// Also pack the Compose file and the chart, for the images NAME:VERSION and NAME-box:VERSION
    #[arg(long, value_name = "NAME")]
    pub(crate) images: Option<String>,
    /// Who answers for the Debian package
    #[arg(long, value_name = "NAME <ADDRESS>")]
    pub(crate) maintainer: Option<String>,
    /// In the place of `target/dist`.
    #[arg(skip)]
    pub(crate) out: Option<PathBuf>,
}

/// Gives the Debian package.
pub(crate) fn make(options: Options) -> anyhow::Result<PathBuf> {
    let binary = binary(options.binary)?;
    let release = Release {
        work: fresh_folder(target().join("dist-work"))?,
        out: fresh_folder(options.out.unwrap_or_else(|| target().join("dist")))?,
        time: match std::env::var("SOURCE_DATE_EPOCH") {
            Ok(time) => time,
            Err(_) => output(&mut command("git", "log -1 --format=%ct"))?.trim().to_owned(),
        },
    };

    let name = format!("rowhouse-{VERSION}-{}-linux", std::env::consts::ARCH);
    let tree = release.work.join(&name);
    lay_out(&binary, &tree, &release.work)?;
    release.archive(&name, &format!("{name}.tar.gz"))?;
    let package = debian::make(&release, &tree, options.maintainer.as_deref())?;
    options.images.map(|images| deployments::make(&release, &images)).transpose()?;

    let sums = output(command("sh", "-c").arg("LC_ALL=C sha256sum -- *").current_dir(&release.out))?;
    fs::write(release.out.join("SHA256SUMS"), &sums)?;
    fs::remove_dir_all(&release.work)?;
    eprintln!("\nIn {}:\n{sums}", release.out.display());
    Ok(package)
}

fn binary(given: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    let binary = match given {
        Some(file) => file.canonicalize().with_context(|| format!("could not find {}", file.display()))?,
        None => {
            run(&mut command("cargo", "build --locked --release --package rowhouse"))?;
            target().join("release/rowhouse")
        }
    };
    let said = output(&mut command(&binary, "--version"))?;
    ensure!(
        said.trim() == format!("rowhouse {VERSION}"),
        "{} is `{}`, and this checkout is {VERSION}: pack a binary that was built from it",
        binary.display(),
        said.trim()
    );
    Ok(binary)
}

struct Release {
    work: PathBuf,
    out: PathBuf,
    /// The date of every file, in seconds since 1970.
    time: String,
}

impl Release {
    /// Packs a folder of `work`.
    fn archive(&self, folder: &str, file: &str) -> anyhow::Result<()> {
        let flags = "--create --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s";
        run(command("tar", flags)
            .args(["--use-compress-program=gzip -9n", &format!("--mtime=@{}", self.time), "--file"])
            .arg(self.out.join(file))
            .arg(folder)
            .current_dir(&self.work))
    }
}

/// The files as they go under `/usr/local`.
fn lay_out(binary: &Path, tree: &Path, work: &Path) -> anyhow::Result<()> {
    let program = fresh_folder(tree.join("bin"))?.join("rowhouse");
    run(command("strip", "--remove-section=.comment -o").arg(&program).arg(binary))?;

    for (shell, file) in COMPLETIONS {
        fresh_folder(tree.join(file).with_file_name(""))?;
        fs::write(tree.join(file), output(command(&program, "completions").arg(shell))?)?;
    }
    let pages = tree.join("share/man/man1");
    run(command(&program, "man").arg(&pages))?;
    run(command("gzip", "-9n --recursive").arg(pages))?;

    copy(&root().join(UNIT), &tree.join("lib/systemd/system/rowhouse.service"))?;
    let profile = fs::read_to_string(root().join("deploy/debian/apparmor"))?;
    let profile = profile.replace("rowhouse-package /usr/bin/", "rowhouse /usr/local/bin/");
    fs::write(fresh_folder(tree.join("share/rowhouse"))?.join("apparmor"), profile.replace("usr.bin.", ""))?;

    let documents = tree.join("share/doc/rowhouse");
    for name in ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"] {
        copy(&root().join(name), &documents.join(name))?;
    }
    Ok(fs::write(documents.join("THIRD-PARTY.txt"), notices::gather(work)?)?)
}
