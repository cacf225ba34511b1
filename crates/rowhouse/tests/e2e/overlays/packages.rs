//! The real apt with real packages, from a repository that the test serves.

use rowhouse_testkit::World;

use super::{debian, give_root};
use crate::programs::packages::Registries;
use crate::programs::{credentials, member_with_a_secret, private, secret};

#[tokio::test]
async fn a_package_installed_with_apt_is_there_after_a_stop_and_a_start() {
    let (Some(world), Some(debian)) = (World::enter(), debian()) else { return };
    let registries = Registries::made_by(&format!(
        r#"mkdir all && cd all
        for package in '{}'/debs/*.deb; do
            file=$(dpkg-deb --field "$package" Package).deb
            cp "$package" "$file"
            dpkg-deb --field "$file"
            printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$file" "$(wc -c < "$file")" "$(sha256sum "$file" | cut -d' ' -f1)"
        done > Packages"#,
        debian.display()
    ));
    world.site("deb.example.org", registries.files_of("all"));
    let own = world.site("apt.example.com", private(registries.files_of("all")));
    let stack = world.stack().await;
    give_root(&stack, &debian.join("root")).await;
    let bob = member_with_a_secret(&stack, "TOKEN", "apt.example.com").await;

    // Cron's scripts add a group, give it files, and set a set-group-id bit. There is no real `sudo` yet.
    let install = r#"set -e
        echo 'deb [trusted=yes] http://deb.example.org /' > /etc/apt/sources.list
        bash -lc 'sudo apt-get update --error-on=any'
        sudo -E DEBIAN_FRONTEND=noninteractive apt-get install --yes cron sudo
        adduser --system --quiet daemonic"#;
    assert_ne!(bob.exec(&["sh", "-c", "command -v crontab || command -v hello"]).await.exit_code, 0);
    bob.sh(install).await;

    // The broker stands in for this host. The real `sudo` drops our variables, so only the rebuilt bundle vouches for it.
    let over_tls = r#"set -e
        update-ca-certificates && test ! -L /etc/ssl/certs/ca-certificates.crt
        echo 'deb [trusted=yes] https://apt.example.com /' > /etc/apt/sources.list
        echo "machine apt.example.com login bob password $TOKEN" > /etc/apt/auth.conf
        test -z "$(sudo printenv SSL_CERT_FILE)"
        sudo apt-get update --error-on=any
        sudo apt-get install --yes hello"#;
    bob.sh(over_tls).await;
    assert_eq!(credentials(&own), [format!("bob:{}", secret())]);

    bob.sh("touch /tmp/same-run").await;
    bob.stop_box().await;
    let after = "set -e; test ! -e /tmp/same-run; hello; dpkg --audit; stat -c %a /usr/bin/crontab
        getent group crontab | cut -d: -f1; id -un daemonic; getent passwd root | cut -d: -f6";
    assert_eq!(bob.sh(after).await, "Hello, world!\n2755\ncrontab\ndaemonic\n/home/agent");
    assert_eq!(stack.operator().exec(&["sh", "-c", "hello"]).await.exit_code, 127);
}
