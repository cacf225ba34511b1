#!/bin/sh
# One stage of an image's build, as root in its box. The first argument names the stage.
set -eu
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8

apt() {
    apt-get --yes --quiet --no-install-recommends -o Acquire::Retries=3 -o Acquire::Languages=none \
        -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-unsafe-io "$@"
}

# apt closes its status descriptor for dpkg, so that cannot be stdout itself.
apt_with_status() {
    apt -o APT::Status-Fd=3 "$@" 3>&1
}

has() {
    command -v "$1" >/dev/null
}

# check PROGRAM...
check() {
    for program; do
        has "$program" || { echo "There is no $program." >&2 && exit 1; }
    done
}

# update MIRROR
update() {
    if [ -n "$1" ]; then
        find /etc/apt -type f \( -name '*.list' -o -name '*.sources' \) \
            -exec sed -E -i "s#https?://(deb|security)\.debian\.org#$1#g" {} +
        grep -rqF -e "$1/" /etc/apt ||
            { echo "The base's sources name neither Debian's servers nor this mirror." >&2 && exit 1; }
    fi
    # Otherwise a mirror that cannot be reached is only a warning.
    apt -o APT::Update::Error-Mode=any update
}

# download PACKAGE...
download() {
    size=0
    uris=$(apt --quiet --print-uris install "$@")
    while read -r uri _ bytes _; do
        case $uri in \'*) size=$((size + bytes)) ;; esac
    done <<END
$uris
END
    echo "size:$size"
    apt_with_status --download-only install "$@"
}

# install PACKAGE...
install() {
    # No service is started: it would be ended with this box, and its state would be in the image.
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
    apt_with_status install "$@"
}

# What Rowhouse has added to this box is left out, as each start adds it anew.
pack() {
    apt-get clean
    rm -rf /var/lib/apt/lists/*
    find /etc /usr/local -xdev -type l -lname '/.rowhouse/*' -delete
    [ ! -d /etc/ssl/certs ] || find /etc/ssl/certs -xtype l -delete
    exec tar --create --directory=/ --one-file-system --numeric-owner --anchored --exclude=./.rowhouse \
        --exclude='./home/agent/*' --exclude='./tmp/*' --warning=no-file-ignored .
}

"$@"
