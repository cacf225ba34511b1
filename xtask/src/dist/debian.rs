//! The Debian package: the archive's files under `/usr`, with what is in `deploy/debian`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Release, VERSION};
use crate::files::{copy, fresh_folder, replace_in};
use crate::machine;
use crate::shell::{command, output, root, run};

const NO_MAINTAINER: &str = "The Rowhouse contributors <nobody@rowhouse.invalid>";

/// It takes `tree` for its own.
pub(super) fn make(release: &Release, tree: &Path, maintainer: Option<&str>) -> anyhow::Result<PathBuf> {
    machine::install(&[("dpkg-shlibdeps", "dpkg-dev")])?;
    ensure!(machine::has("dpkg-shlibdeps"), "the archive is made, and the Debian package needs dpkg-dev");
    let (sources, package) = (root().join("deploy/debian"), fresh_folder(release.work.join("package"))?);
    let (usr, maintainer) = (package.join("usr"), maintainer.unwrap_or(NO_MAINTAINER));
    // To dpkg only a tilde sorts before the release itself.
    let version = VERSION.replace('-', "~");

    fs::rename(tree, &usr)?;
    replace_in(&usr.join("lib/systemd/system/rowhouse.service"), "=/usr/local/bin/", "=/usr/bin/")?;
    fs::rename(usr.join("share/zsh/site-functions"), usr.join("share/zsh/vendor-completions"))?;
    copy(&sources.join("apparmor"), &usr.join("share/rowhouse/apparmor"))?;
    let documents = usr.join("share/doc/rowhouse");
    fs::remove_file(documents.join("LICENSE-APACHE"))?;
    copy(&sources.join("copyright"), &documents.join("copyright"))?;
    let date = output(command("date", "--utc --rfc-email").arg(format!("--date=@{}", release.time)))?;
    let log = format!(
        "rowhouse ({version}) stable; urgency=medium\n\n  * Rowhouse {VERSION}.\n\n -- {maintainer}  {date}"
    );
    fs::write(documents.join("changelog"), log)?;
    run(command("gzip", "-9n").arg(documents.join("changelog")))?;

    let in_package = |script: &str| output(command("sh", "-c").arg(script).current_dir(&package));
    let architecture = output(&mut command("dpkg", "--print-architecture"))?.trim().to_owned();
    let sizes = in_package("find usr -type f -printf '%s\n'")?;
    let kib: u64 =
        sizes.lines().filter_map(|size| size.parse().ok()).map(|size: u64| size.div_ceil(1024)).sum();
    for file in ["control", "postinst", "postrm", "prerm"] {
        copy(&sources.join(file), &package.join("DEBIAN").join(file))?;
    }
    for (mark, value) in [
        ("@VERSION@", version.as_str()),
        ("@ARCHITECTURE@", &architecture),
        ("@KIB@", &kib.to_string()),
        ("@LIBRARIES@", &libraries(&usr.join("bin/rowhouse"), &release.work)?),
        ("@MAINTAINER@", maintainer),
    ] {
        replace_in(&package.join("DEBIAN/control"), mark, value)?;
    }
    in_package("find usr -type f -exec md5sum {} + | LC_ALL=C sort -k2 >DEBIAN/md5sums")?;
    in_package(&format!("chmod -R u=rwX,go=rX,a-s . && find . -exec touch --date=@{} {{}} +", release.time))?;

    let file = release.out.join(format!("rowhouse_{VERSION}_{architecture}.deb"));
    let mut build = command("dpkg-deb", "--root-owner-group -Zxz --build");
    run(build.args([&package, &file]).env("SOURCE_DATE_EPOCH", &release.time))?;
    Ok(file)
}

/// The packages that the binary links to, with the oldest versions that have its symbols.
fn libraries(binary: &Path, work: &Path) -> anyhow::Result<String> {
    // It only runs in what looks like a source package.
    fs::write(fresh_folder(work.join("debian"))?.join("control"), "Source: rowhouse\n")?;
    let said = output(command("dpkg-shlibdeps", "-O").arg(binary).current_dir(work))?;
    Ok(said.trim().strip_prefix("shlibs:Depends=").context("dpkg-shlibdeps named no library")?.to_owned())
}
